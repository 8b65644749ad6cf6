//! Whether a definition can be copied into a script without running any of the user's program.

use tree_sitter::Node;

use crate::bindings::{Bindings, Meaning};
use crate::python::children;

/// What may be called, or be a decorator: these only compute a value or wrap a definition, and call nothing that
/// they are given.
const PURE: &str = "abs bool dict divmod float int len list pow range round set staticmethod str sum tuple \
    dataclasses.dataclass enum.auto enum.unique functools.cache functools.lru_cache \
    torch.finfo torch.iinfo triton.cdiv triton.next_power_of_2";
/// The same, in whichever module of Triton's.
const PURE_IN_TRITON: &str =
    "jit constexpr constexpr_function dtype pointer_type builtin extern aggregate _aggregate";

/// Whether executing `statement` has no effect but to bind names.
pub(crate) fn is_inert(statement: Node, bindings: &Bindings) -> bool {
    active_parts(statement, bindings).is_empty()
}

/// The parts of `statement` that could do more, or give another value than they gave when it was traced.
pub(crate) fn active_parts<'a>(statement: Node<'a>, bindings: &Bindings) -> Vec<Node<'a>> {
    let (mut active, mut pending) = (Vec::new(), vec![statement]);
    while let Some(node) = pending.pop() {
        let inside = children(node);
        let path = |part: Node| full_name(bindings.module.text(part), bindings).unwrap_or_default();
        match (node.kind(), &inside[..]) {
            ("function_definition" | "lambda", _) => {
                pending.extend(
                    inside.into_iter().filter(|part| Some(*part) != node.child_by_field_name("body")),
                );
                continue;
            }
            ("call", [callee, arguments]) => {
                // With a `key`, they call it.
                let is_extreme = ["min", "max"].contains(&&*path(*callee))
                    && children(*arguments)
                        .iter()
                        .all(|it| !["keyword_argument", "dictionary_splat"].contains(&it.kind()));
                active.extend((!is_pure(&path(*callee)) && !is_extreme).then_some(*callee));
            }
            ("decorator", [wrapper]) if wrapper.kind() != "call" && !is_pure(&path(*wrapper)) => {
                active.push(*wrapper)
            }
            // Its `__init_subclass__` would run.
            ("class_definition", _) => {
                let bases = node.child_by_field_name("superclasses").map(children).unwrap_or_default();
                active.extend(bases.into_iter().filter(|base| path(*base).is_empty()));
            }
            ("identifier", _) if path(node).split('.').next() == Some("os") => active.push(node),
            ("import_statement" | "import_from_statement" | "with_statement" | "while_statement", _) => {
                active.push(node)
            }
            _ => {}
        }
        pending.extend(inside);
    }
    active
}

/// Such as `triton.language.constexpr`, if `dotted` is a builtin or in a portable package.
fn full_name(dotted: &str, bindings: &Bindings) -> Option<String> {
    let (first, rest) = dotted.split_at(dotted.find('.').unwrap_or(dotted.len()));
    match bindings.meaning(first) {
        Meaning::Builtin => Some(dotted.into()),
        Meaning::Package { path, .. } => Some(format!("{path}{rest}")),
        _ => None,
    }
}

fn is_pure(path: &str) -> bool {
    let is_in = |names: &str, name: &str| names.split(' ').any(|known| known == name);
    match path.rsplit_once('.') {
        Some(("math", _)) => true,
        Some((module, name)) if module.starts_with("triton") && is_in(PURE_IN_TRITON, name) => true,
        _ => is_in(PURE, path),
    }
}
