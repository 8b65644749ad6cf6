//! Reads Python source: a function's signature, and the globals that it names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tree_sitter::{Node, Tree};

use crate::bindings::Bindings;
use crate::inert;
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

#[derive(Clone)]
pub(crate) struct Parameter {
    pub name: String,
    pub has_default: bool,
    pub is_positional_only: bool,
}

pub(crate) struct Function {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// `triton.jit` or `gluon.jit`.
    pub jit: &'static str,
    /// The arguments of that decorator that are literals, as `key=value`.
    pub jit_options: Vec<String>,
    /// From `def` on, at the left margin.
    pub text: String,
    /// The globals that it names.
    pub uses: BTreeSet<String>,
    /// What no script can give it: the variables of a function around it, and the calls in its signature.
    pub lacks: BTreeSet<String>,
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

    /// The first function whose `def` is on line `row`, counted from 0, or below it. It is taken for the kernel.
    pub fn function_from(&mut self, row: usize) -> Option<Function> {
        let node = descendants(self.tree.root_node())
            .find(|node| node.kind() == "function_definition" && node.start_position().row >= row)
            .filter(|node| !node.has_error())?;
        self.kernel_at = Some(node.start_byte());
        let mut parameters = Vec::<Parameter>::new();
        for parameter in children(node.child_by_field_name("parameters")?) {
            if parameter.kind() == "positional_separator" {
                parameters.iter_mut().for_each(|earlier| earlier.is_positional_only = true);
            }
            parameters.extend(targets(parameter).first().map(|&name| Parameter {
                name: self.text(name).into(),
                has_default: parameter.child_by_field_name("value").is_some(),
                is_positional_only: false,
            }));
        }
        let decorators = node.parent().filter(|parent| parent.kind() == "decorated_definition").map(children);
        let jit =
            decorators.into_iter().flatten().filter_map(|decorator| decorator.named_child(0)).find(|&jit| {
                self.field(jit, "function").unwrap_or(self.text(jit)).ends_with(".jit")
                    || self.text(jit).starts_with("jit(")
            });
        let options = jit.and_then(|jit| jit.child_by_field_name("arguments")).map(children);
        let option = |option| {
            let value = self.field(option, "value")?.split_whitespace().collect::<Vec<_>>().join(" ");
            Some(format!("{}={}", self.field(option, "name")?, python::literal(&value)?))
        };
        let (uses, active) = (self.globals_in(node), inert::active_parts(node, &Bindings::of(self)));
        let mut lacks = BTreeSet::from_iter(active.into_iter().map(|part| self.text(part).to_string()));
        let around = std::iter::successors(node.parent(), Node::parent);
        if let Some(outermost) = around.filter(|outer| outer.kind() == "function_definition").last() {
            lacks.extend(uses.difference(&self.globals_in(outermost)).cloned());
        }
        Some(Function {
            name: self.field(node, "name")?.into(),
            parameters,
            jit: if jit.is_some_and(|jit| self.text(jit).starts_with("gluon")) {
                "gluon.jit"
            } else {
                "triton.jit"
            },
            jit_options: options.into_iter().flatten().filter_map(option).collect(),
            text: self.statement(node),
            uses,
            lacks,
        })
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
