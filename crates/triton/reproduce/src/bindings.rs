//! What the globals of a Python file stand for, as far as its text tells.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::Node;

use crate::module::{Module, descendants, targets};
use crate::python::children;

const BUILTINS: &str = "abs all any bool dict divmod enumerate float getattr hasattr int isinstance len list map \
    max min object pow print range reversed round set slice sorted staticmethod str sum tuple type zip \
    AssertionError NotImplementedError RuntimeError TypeError ValueError";

/// The packages that every machine with PyTorch and Triton has.
const PORTABLE: [&str; 9] =
    ["torch", "triton", "math", "os", "typing", "functools", "operator", "enum", "dataclasses"];

/// What these names mean by custom, and in Inductor's kernels: each with its import and its full name.
const CUSTOMARY: [(&str, &str, &str); 9] = [
    ("gl", "from triton.experimental.gluon import language as gl", "triton.experimental.gluon.language"),
    ("gluon", "from triton.experimental import gluon", "triton.experimental.gluon"),
    ("libdevice", "from triton.language.extra import libdevice", "triton.language.extra.libdevice"),
    ("math", "import math", "math"),
    ("tl", "import triton.language as tl", "triton.language"),
    ("tl_math", "from triton.language import math as tl_math", "triton.language.math"),
    ("torch", "import torch", "torch"),
    ("triton", "import triton", "triton"),
    (
        "triton_helpers",
        "from torch._inductor.runtime import triton_helpers",
        "torch._inductor.runtime.triton_helpers",
    ),
];

pub(crate) enum Meaning<'a> {
    Builtin,
    /// A part of a portable package, with the line that imports it and its full name.
    Package {
        line: &'a str,
        path: &'a str,
    },
    /// The top-level statements that bind it.
    Defined(&'a [Node<'a>]),
    /// What another of the user's modules calls `name`.
    Imported {
        from: &'a str,
        name: &'a str,
    },
    /// Only running the file would tell.
    Unknown,
}

pub(crate) struct Bindings<'a> {
    pub module: &'a Module,
    packages: BTreeMap<&'a str, (String, String)>,
    imported: BTreeMap<&'a str, (&'a str, &'a str)>,
    statements: BTreeMap<&'a str, Vec<Node<'a>>>,
    uncertain: BTreeSet<&'a str>,
}

impl<'a> Bindings<'a> {
    pub fn of(module: &'a Module) -> Bindings<'a> {
        let (certain, conditional) = top_level(module);
        let (packages, imported, statements) = Default::default();
        let uncertain = uncertain(module, &certain, conditional);
        let mut bindings = Bindings { module, packages, imported, statements, uncertain };
        for statement in certain.into_iter().filter(|node| !node.has_error()) {
            let names = match statement.kind() {
                "import_statement" | "import_from_statement" => {
                    bindings.add_import(statement);
                    None
                }
                "function_definition" | "class_definition" => statement.child_by_field_name("name"),
                "decorated_definition" => statement
                    .child_by_field_name("definition")
                    .and_then(|definition| definition.child_by_field_name("name")),
                _ => assigned(statement),
            };
            for name in names.into_iter().flat_map(targets) {
                bindings.statements.entry(module.text(name)).or_default().push(statement);
            }
        }
        bindings
    }

    fn add_import(&mut self, statement: Node<'a>) {
        let (module, package) = (self.module, |path| str::split(path, '.').next().unwrap_or_default());
        let from = module.field(statement, "module_name");
        for item in statement.children_by_field_name("name", &mut statement.walk()) {
            let (text, alias) = (module.text(item), module.field(item, "alias"));
            let original = module.field(item, "name").unwrap_or(text);
            let name = alias.unwrap_or(package(original));
            match from {
                Some(from) if PORTABLE.contains(&package(from)) => {
                    self.packages
                        .insert(name, (format!("from {from} import {text}"), format!("{from}.{original}")));
                }
                Some(from) => _ = self.imported.insert(name, (from, original)),
                None if PORTABLE.contains(&package(original)) => {
                    let path = if alias.is_some() { original } else { name };
                    self.packages.insert(name, (format!("import {text}"), path.into()));
                }
                None => {}
            }
        }
    }

    pub fn meaning(&self, name: &str) -> Meaning<'_> {
        let is_certain = !self.uncertain.contains(name);
        if let Some(statements) = self.statements.get(name).filter(|_| is_certain) {
            Meaning::Defined(statements)
        } else if let Some((line, path)) = self.packages.get(name) {
            Meaning::Package { line, path }
        } else if let Some((_, line, path)) = CUSTOMARY.into_iter().find(|(known, ..)| *known == name) {
            Meaning::Package { line, path }
        } else if !is_certain {
            Meaning::Unknown
        } else if let Some((from, name)) = self.imported.get(name) {
            Meaning::Imported { from, name }
        } else if BUILTINS.split(' ').any(|builtin| builtin == name) {
            Meaning::Builtin
        } else {
            Meaning::Unknown
        }
    }
}

/// The left side, if `statement` is an assignment.
fn assigned(statement: Node) -> Option<Node> {
    let inner = statement.named_child(0).filter(|_| statement.kind() == "expression_statement")?;
    inner.child_by_field_name("left").filter(|_| inner.kind().ends_with("assignment"))
}

/// The statements that have surely run, in order, and those that may have. A block that holds the kernel has run.
fn top_level(module: &Module) -> (Vec<Node<'_>>, Vec<Node<'_>>) {
    let (mut certain, mut conditional) = (Vec::new(), Vec::new());
    let mut pending = vec![(module.root(), true)];
    while let Some((node, has_run)) = pending.pop() {
        let holds_kernel = module.kernel_at.is_some_and(|at| node.byte_range().contains(&at));
        let kind = node.kind().trim_end_matches("_statement").trim_end_matches("_clause");
        let is_block = ["module", "block"].contains(&kind);
        let is_compound = ["if", "elif", "else", "try", "with", "for", "while", "match"].contains(&kind);
        if kind == "module" || (holds_kernel && (is_block || is_compound)) {
            pending.extend(children(node).into_iter().rev().map(|child| (child, is_block)));
        } else if has_run && !is_compound {
            certain.push(node);
        } else {
            conditional.push(node);
        }
    }
    (certain, conditional)
}

/// The globals that `pending` binds, that a function rebinds, or that get an item or an attribute replaced.
fn uncertain<'a>(module: &'a Module, certain: &[Node<'a>], mut pending: Vec<Node<'a>>) -> BTreeSet<&'a str> {
    let whole =
        |part: &Node<'a>| part.named_child(0).filter(|_| ["attribute", "subscript"].contains(&part.kind()));
    let changed = certain.iter().filter_map(|it| std::iter::successors(whole(&assigned(*it)?), whole).last());
    let rebound = descendants(module.root()).filter(|node| node.kind() == "global_statement");
    let mut bound = Vec::from_iter(changed.chain(rebound));
    while let Some(node) = pending.pop() {
        match node.kind() {
            "function_definition" | "class_definition" => bound.extend(node.child_by_field_name("name")),
            "assignment" | "augmented_assignment" => bound.extend(node.child_by_field_name("left")),
            _ => pending.extend(children(node)),
        }
    }
    bound.into_iter().flat_map(targets).map(|name| module.text(name)).collect()
}
