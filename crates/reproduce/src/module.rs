//! Reads Python source: a function's signature, and the definitions that it depends on.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::{Node, Tree};

use crate::python::{self, children};

const BUILTINS: &str = "abs all any bool dict divmod enumerate float getattr hasattr int isinstance len list map \
    max min object pow print range reversed round set slice sorted staticmethod str sum tuple type zip \
    AssertionError NotImplementedError RuntimeError TypeError ValueError";

/// The packages that every machine with PyTorch and Triton has.
const PORTABLE: [&str; 9] =
    ["torch", "triton", "math", "os", "typing", "functools", "operator", "enum", "dataclasses"];

/// What these names mean by custom, and in Inductor's kernels.
const CUSTOMARY: [(&str, &str); 9] = [
    ("gl", "from triton.experimental.gluon import language as gl"),
    ("gluon", "from triton.experimental import gluon"),
    ("libdevice", "from triton.language.extra import libdevice"),
    ("math", "import math"),
    ("tl", "import triton.language as tl"),
    ("tl_math", "from triton.language import math as tl_math"),
    ("torch", "import torch"),
    ("triton", "import triton"),
    ("triton_helpers", "from torch._inductor.runtime import triton_helpers"),
];

pub(crate) struct Module {
    text: String,
    tree: Tree,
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
}

#[derive(Default)]
pub(crate) struct Dependencies {
    pub imports: BTreeSet<String>,
    /// In the order of the file.
    pub definitions: Vec<String>,
    /// The names that `definitions` bind.
    pub defined: BTreeSet<String>,
    pub missing: BTreeSet<String>,
}

/// `text` without the first line's indentation.
pub(crate) fn dedented(text: &str) -> String {
    let margin = &text[..text.len() - text.trim_start_matches([' ', '\t']).len()];
    text.lines().map(|line| line.strip_prefix(margin).unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

/// `root` and all below it, in the order of the text.
fn descendants(root: Node) -> impl Iterator<Item = Node> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        pending.extend(children(node).into_iter().rev());
        Some(node)
    })
}

/// The identifiers that an assignment's target or a list of parameters binds.
fn targets(root: Node) -> Vec<Node> {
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
        Some(Module { tree: python::parse(&text)?, text })
    }

    fn text(&self, node: Node) -> &str {
        &self.text[node.byte_range()]
    }

    fn field(&self, node: Node, name: &str) -> Option<&str> {
        node.child_by_field_name(name).map(|child| self.text(child))
    }

    /// The first function whose `def` is on line `row`, counted from 0, or below it.
    pub fn function_from(&self, row: usize) -> Option<Function> {
        let node = descendants(self.tree.root_node())
            .find(|node| node.kind() == "function_definition" && node.start_position().row >= row)
            .filter(|node| !node.has_error())?;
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
        let line_start = node.start_byte() - node.start_position().column;
        Some(Function {
            name: self.field(node, "name")?.into(),
            parameters,
            jit: if jit.is_some_and(|jit| self.text(jit).starts_with("gluon")) {
                "gluon.jit"
            } else {
                "triton.jit"
            },
            jit_options: options.into_iter().flatten().filter_map(option).collect(),
            text: dedented(self.text.get(line_start..node.end_byte())?),
            uses: self.globals_in(node),
        })
    }

    fn globals_in(&self, root: Node) -> BTreeSet<String> {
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

    /// The portable imports by the name that they bind, and the top-level statements that bind each name.
    fn bindings(&self) -> (BTreeMap<&str, String>, BTreeMap<&str, Vec<Node<'_>>>) {
        let (mut imports, mut statements) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for statement in children(self.tree.root_node()).into_iter().filter(|node| !node.has_error()) {
            let from = self.field(statement, "module_name");
            let names = match statement.kind() {
                "import_statement" | "import_from_statement" => {
                    for item in statement.children_by_field_name("name", &mut statement.walk()) {
                        let package = |path| str::split(path, ['.', ' ']).next().unwrap_or_default();
                        let (text, name) = (self.text(item), self.field(item, "alias"));
                        if PORTABLE.contains(&package(from.unwrap_or(text))) {
                            let from = from.map(|from| format!("from {from} ")).unwrap_or_default();
                            imports.insert(name.unwrap_or(package(text)), format!("{from}import {text}"));
                        }
                    }
                    None
                }
                "function_definition" | "class_definition" => statement.child_by_field_name("name"),
                "decorated_definition" => statement
                    .child_by_field_name("definition")
                    .and_then(|definition| definition.child_by_field_name("name")),
                "expression_statement" => statement
                    .named_child(0)
                    .filter(|inner| inner.kind().ends_with("assignment"))
                    .and_then(|assignment| assignment.child_by_field_name("left")),
                _ => None,
            };
            for name in names.into_iter().flat_map(targets) {
                statements.entry(self.text(name)).or_default().push(statement);
            }
        }
        (imports, statements)
    }

    /// The globals that an `if`, a `try` or the like binds. Only running the file would tell their values.
    fn bound_conditionally(&self) -> BTreeSet<&str> {
        let is_compound = |node: &Node| {
            ["if", "try", "with", "for", "while"].contains(&node.kind().trim_end_matches("_statement"))
        };
        let mut pending: Vec<Node> =
            children(self.tree.root_node()).into_iter().filter(is_compound).collect();
        let mut bound = Vec::new();
        while let Some(node) = pending.pop() {
            match node.kind() {
                "function_definition" | "class_definition" => bound.extend(node.child_by_field_name("name")),
                "assignment" | "augmented_assignment" => bound.extend(node.child_by_field_name("left")),
                _ => pending.extend(children(node)),
            }
        }
        bound.into_iter().flat_map(targets).map(|name| self.text(name)).collect()
    }

    /// What a script needs to give `names` their meaning. `kernel` is defined there already.
    pub fn dependencies(&self, names: BTreeSet<String>, kernel: &str) -> Dependencies {
        let ((imports, statements), uncertain) = (self.bindings(), self.bound_conditionally());
        let (mut found, mut taken) = (Dependencies::default(), BTreeMap::new());
        let (mut pending, mut seen) = (Vec::from_iter(names), BTreeSet::from([kernel.to_string()]));
        while let Some(name) = pending.pop() {
            if !seen.insert(name.clone()) {
                continue;
            }
            let customary = CUSTOMARY.iter().find(|(known, _)| *known == name).map(|(_, line)| *line);
            if uncertain.contains(name.as_str()) {
                found.missing.insert(name);
            } else if let Some(statements) = statements.get(name.as_str()) {
                for &statement in statements {
                    taken.insert(statement.start_byte(), self.text(statement).replace("\r\n", "\n"));
                    pending.extend(self.globals_in(statement));
                }
                found.defined.insert(name);
            } else if let Some(line) = imports.get(name.as_str()).map(String::as_str).or(customary) {
                found.imports.insert(line.into());
            } else if !BUILTINS.split(' ').any(|builtin| builtin == name) {
                found.missing.insert(name);
            }
        }
        found.definitions = taken.into_values().collect();
        found
    }
}
