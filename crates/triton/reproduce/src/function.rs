//! A kernel's signature and text, and what it needs from its module.

use std::collections::BTreeSet;

use tree_sitter::Node;

use crate::bindings::Bindings;
use crate::inert;
use crate::module::{Module, descendants, targets};
use crate::python::{self, children};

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

impl Function {
    /// The first function whose `def` is on line `row`, counted from 0, or below it. It is taken for the kernel.
    pub fn find(module: &mut Module, row: usize) -> Option<Function> {
        module.kernel_at = Some(definition_from(module, row)?.start_byte());
        let (module, node) = (&*module, definition_from(module, row)?);
        let mut parameters = Vec::<Parameter>::new();
        for parameter in children(node.child_by_field_name("parameters")?) {
            if parameter.kind() == "positional_separator" {
                parameters.iter_mut().for_each(|earlier| earlier.is_positional_only = true);
            }
            parameters.extend(targets(parameter).first().map(|&name| Parameter {
                name: module.text(name).into(),
                has_default: parameter.child_by_field_name("value").is_some(),
                is_positional_only: false,
            }));
        }
        let decorators = node.parent().filter(|parent| parent.kind() == "decorated_definition").map(children);
        let jit =
            decorators.into_iter().flatten().filter_map(|decorator| decorator.named_child(0)).find(|&jit| {
                module.field(jit, "function").unwrap_or(module.text(jit)).ends_with(".jit")
                    || module.text(jit).starts_with("jit(")
            });
        let options = jit.and_then(|jit| jit.child_by_field_name("arguments")).map(children);
        let option = |option| {
            let value = module.field(option, "value")?.split_whitespace().collect::<Vec<_>>().join(" ");
            Some(format!("{}={}", module.field(option, "name")?, python::literal(&value)?))
        };
        let (uses, active) = (module.globals_in(node), inert::active_parts(node, &Bindings::of(module)));
        let mut lacks = BTreeSet::from_iter(active.into_iter().map(|part| module.text(part).to_string()));
        let around = std::iter::successors(node.parent(), Node::parent);
        if let Some(outermost) = around.filter(|outer| outer.kind() == "function_definition").last() {
            lacks.extend(uses.difference(&module.globals_in(outermost)).cloned());
        }
        Some(Function {
            name: module.field(node, "name")?.into(),
            parameters,
            jit: if jit.is_some_and(|jit| module.text(jit).starts_with("gluon")) {
                "gluon.jit"
            } else {
                "triton.jit"
            },
            jit_options: options.into_iter().flatten().filter_map(option).collect(),
            text: module.statement(node),
            uses,
            lacks,
        })
    }
}

fn definition_from(module: &Module, row: usize) -> Option<Node<'_>> {
    descendants(module.root())
        .find(|node| node.kind() == "function_definition" && node.start_position().row >= row)
        .filter(|node| !node.has_error())
}
