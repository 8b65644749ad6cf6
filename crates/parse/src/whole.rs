//! A whole graph, in which what cannot be read costs only itself.

use std::cell::Cell;

use recanon_ir::{Graph, InputSpec, Op};
use rustc_hash::FxHashMap;

use crate::ParseError;
use crate::error::Problem;
use crate::eval::{Declared, Evaluator};
use crate::forward::{self, Kind};
use crate::region::{find_forward, parse_signature, source_of};
use crate::syntax::ast::{self, StmtKind};
use crate::syntax::{self, Slim};

/// Finding a problem's line takes a pass over the file, so later ones go without.
const MOST_LOCATED: usize = 1000;

/// A whole graph, read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WholeGraph {
    /// What it reads from `self` are its last parameters, each named after its attribute. A statement that is no plain
    /// call is a call of an unknown operator with the values that it names.
    pub graph: Graph,
    /// For a script, each parameter's input or the reason why it is not known. Else empty.
    pub inputs: Vec<Result<InputSpec, ParseError>>,
    /// The calls that were not understood.
    pub unread: Vec<Unread>,
    /// For each parameter that is a submodule whose class is in the file, its position and its graph.
    pub subgraphs: Vec<(usize, Graph)>,
}

/// A call that stands in the graph as one of an unknown operator.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unread {
    /// Its position among the nodes.
    pub node: usize,
    /// What it calls, if that is an operator.
    pub op: Option<Op>,
    /// What was not understood.
    pub cause: ParseError,
}

/// Reads a whole graph as FX prints it.
pub fn parse_whole_graph(bytes: &[u8]) -> Result<WholeGraph, ParseError> {
    read(bytes, false)
}

/// Reads a whole graph from a script that also declares its inputs, such as `fx_graph_runnable.py`.
pub fn parse_script(bytes: &[u8]) -> Result<WholeGraph, ParseError> {
    read(bytes, true)
}

/// Whether `bytes` declare their inputs as the scripts that PyTorch writes for bug reports do.
pub fn is_script(bytes: &[u8]) -> bool {
    crate::decode::decode(bytes).is_ok_and(|source| crate::script::is_script(&source))
}

fn read(bytes: &[u8], with_inputs: bool) -> Result<WholeGraph, ParseError> {
    let source = source_of(bytes)?.replace("class <lambda>(", "class _lambda_(");
    let slim = Slim::new(&source)?;
    let located = Cell::new(0);
    let locate = |problem: Problem| match located.replace(located.get() + 1) {
        ..MOST_LOCATED => slim.locate(problem),
        _ => ParseError::new(problem.message),
    };
    let module = syntax::parse(&slim).map_err(locate)?;
    let (class, function) = find_forward(&module)?;
    let mut evaluator = Evaluator::new(&slim.text, &module, class).map_err(locate)?;
    let forward =
        forward::read(function, &slim.comments, Kind::Whole(&slim.text), &mut evaluator).map_err(locate)?;
    let mut graph = forward.graph;
    graph.imports = crate::imports::needed(&graph, &slim.imports);
    let params: FxHashMap<&str, usize> =
        graph.params().iter().map(|param| param.name.as_str()).zip(0..).collect();
    let subgraphs = module.iter().filter_map(|statement| {
        let StmtKind::Class { name, body } = &statement.kind else { return None };
        // PyTorch names the class after the attribute, with a number.
        let position = *params.get(name.rsplit_once('_')?.0)?;
        let mut evaluator = Evaluator::new(&slim.text, &[], body).ok()?;
        let read =
            forward::read(ast::function(body, "forward")?, &[], Kind::Whole(&slim.text), &mut evaluator);
        Some((position, read.ok()?.graph))
    });
    let subgraphs = subgraphs.collect();
    let unread =
        forward.unread.into_iter().map(|(node, op, cause)| Unread { node, op, cause: locate(cause) });
    let mut whole = WholeGraph { graph, inputs: Vec::new(), unread: unread.collect(), subgraphs };
    if with_inputs {
        let declared = match evaluator.declared_inputs(function)?.map_err(locate)? {
            Declared::Objects(objects, span) => {
                let count = function.inputs().0.len();
                if objects.len() != count {
                    return Err(locate(Problem::new(
                        &span,
                        crate::region::arity_message(count, objects.len()),
                    )));
                }
                evaluator.to_specs(objects, &span)
            }
            Declared::Signature(text) => parse_signature(&text)?.specs().iter().cloned().map(Ok).collect(),
        };
        let attributes =
            forward.attributes.into_iter().flat_map(|it| evaluator.to_specs(vec![it], &function.name_span));
        whole.inputs = declared.into_iter().chain(attributes).map(|input| input.map_err(locate)).collect();
    }
    Ok(whole)
}
