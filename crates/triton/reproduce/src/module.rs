//! Reads Python source: its statements, and the globals that they name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tree_sitter::{Node, Tree};

use crate::python::{self, children};

/// A larger file is not read.
const MAX_SOURCE_BYTES: u64 = 16 << 20;

pub(crate) struct Module {
    text: String,
    tree: Tree,
    /// Where it is on this machine.
    pub path: Option<PathBuf>,
    /// The byte at which the traced kernel begins, if it is in this module.
    pub kernel_at: Option<usize>,
}

/// `text` without the first line's indentation.
pub(crate) fn dedented(text: &str) -> String {
    let margin = &text[..text.len() - text.trim_start_matches([' ', '\t']).len()];
    text.lines().map(|line| line.strip_prefix(margin).unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

/// `root` and all below it, in the order of the text.
pub(crate) fn descendants(root: Node) -> impl Iterator<Item = Node> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        pending.extend(children(node).into_iter().rev());
        Some(node)
    })
}

/// The identifiers that an assignment's target or a list of parameters binds.
pub(crate) fn targets(root: Node) -> Vec<Node> {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(node) = pending.pop() {
        match node.kind() {
            "identifier" => found.push(node),
            "attribute" | "subscript" => {}
            "typed_parameter" | "default_parameter" | "typed_default_parameter" => {
                pending.extend(node.named_child(0))
            }
            _ => pending.extend(children(node)),
        }
    }
    found
}

impl Module {
    pub fn parse(text: String) -> Option<Module> {
        Some(Module { tree: python::parse(&text)?, text, path: None, kernel_at: None })
    }

    pub fn read(path: &Path) -> Option<Module> {
        path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_SOURCE_BYTES)?;
        let text = String::from_utf8_lossy(&std::fs::read(path).ok()?).replace("\r\n", "\n");
        Some(Module { path: path.canonicalize().ok(), ..Module::parse(text)? })
    }

    /// The line, counted from 0, on which `code` begins.
    pub fn row_of(&self, code: &str) -> Option<usize> {
        Some(self.text[..self.text.find(code.trim_end())?].matches('\n').count())
    }

    /// A statement's text, at the left margin.
    pub fn statement(&self, node: Node) -> String {
        let before = &self.text[node.start_byte() - node.start_position().column..node.start_byte()];
        dedented(&format!("{}{}", if before.trim().is_empty() { before } else { "" }, self.text(node)))
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn text(&self, node: Node) -> &str {
        &self.text[node.byte_range()]
    }

    pub fn field(&self, node: Node, name: &str) -> Option<&str> {
        node.child_by_field_name(name).map(|child| self.text(child))
    }

    pub fn globals_in(&self, root: Node) -> BTreeSet<String> {
        let (mut named, mut bound, mut labels) = (BTreeSet::new(), Vec::new(), BTreeSet::new());
        for node in descendants(root) {
            let field = |name| node.child_by_field_name(name);
            match node.kind() {
                "identifier" if !labels.contains(&node.id()) => _ = named.insert(self.text(node)),
                "attribute" => labels.extend(field("attribute").map(|label| label.id())),
                "keyword_argument" => labels.extend(field("name").map(|label| label.id())),
                "assignment" | "for_statement" | "for_in_clause" => bound.extend(field("left")),
                "function_definition" | "class_definition" | "named_expression" => {
                    bound.extend(field("name"))
                }
                "parameters" | "lambda_parameters" | "as_pattern_target" => bound.push(node),
                _ => {}
            }
        }
        for local in bound.into_iter().flat_map(targets) {
            named.remove(self.text(local));
        }
        named.into_iter().map(String::from).collect()
    }
}
