//! Python text to a syntax tree. No tree-sitter type leaves this module.

pub(crate) mod ast;
mod convert;
mod literal;
mod slim;

use std::cell::RefCell;
use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser};

use crate::error::{Problem, Span};
pub(crate) use slim::Slim;

/// Progress reports to wait after the first error. Recovery can be quadratic, and we use none of it.
const PATIENCE: usize = 50;

thread_local! {
    static PARSER: RefCell<Option<Parser>> = RefCell::new({
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok().map(|()| parser)
    });
}

pub(crate) fn parse<'a>(slim: &'a Slim) -> Result<Vec<ast::Stmt<'a>>, Problem> {
    let masked = slim.masked();
    let (mut error_at, mut waited) = (0, 0);
    let mut watch = |state: &ParseState| {
        if waited == 0 && !state.has_error() {
            error_at = state.current_byte_offset();
        } else {
            waited += 1;
        }
        if waited > PATIENCE { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let tree = PARSER.with_borrow_mut(|parser| {
        let parser = parser.as_mut()?;
        parser.reset();
        let options = ParseOptions::new().progress_callback(&mut watch);
        parser.parse_with_options(&mut |at, _| masked.get(at..).unwrap_or_default(), None, Some(options))
    });
    match tree {
        None => Err(Problem::new(&(error_at..error_at), "syntax error here or soon after")),
        Some(tree) if tree.root_node().has_error() => {
            Err(Problem::new(&first_error(tree.root_node()), "syntax error"))
        }
        Some(tree) => convert::module(tree.root_node(), &slim.text),
    }
}

fn first_error(mut node: Node) -> Span {
    let mut cursor = node.walk();
    while let Some(child) = node.children(&mut cursor).find(Node::has_error) {
        node = child;
    }
    node.byte_range()
}
