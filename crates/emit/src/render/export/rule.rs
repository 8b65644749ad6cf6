//! The judge's rule, cut down to the definitions that one graph needs.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use recanon_ir::{Graph, OpClass};

use crate::render::excerpt::{self, Definition, Excerpt, words};

macro_rules! modules {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../../../python/recanon/_judge/", $name)))),*] };
}

/// The files of `python/recanon/_judge` by name, each after those that it imports.
#[rustfmt::skip]
pub const JUDGE_MODULES: &[(&str, &str)] = modules![
    "ball.py", "shadows.py", "call.py", "arithmetic.py", "decisions.py", "sums.py", "moves.py", "composites.py",
    "estimate.py", "draws.py", "reference.py", "labels.py", "survey.py", "elements.py", "poison.py",
    "distribution.py", "variations.py", "trials.py"
];

/// Only a graph that draws reaches what these define.
const FOR_DRAWS: [&str; 2] = ["draws.py", "distribution.py"];
/// What a view may come down to.
const COPIES: [&str; 2] = ["clone", "_to_copy"];
/// What a composite may do without naming it.
const ARITHMETIC: [&str; 5] = ["add", "sub", "mul", "div", "sum"];

/// Each with the name of its module.
static DEFINITIONS: LazyLock<Vec<(&str, Definition)>> = LazyLock::new(|| {
    let of_module = |&(name, text)| excerpt::definitions(text).into_iter().map(move |it| (name, it));
    JUDGE_MODULES.iter().flat_map(of_module).collect()
});

/// The start of a decorator that names operators, those names, and its end.
fn registration(line: &str) -> Option<(&str, &str, &str)> {
    let (start, rest) =
        line.split_once('"').filter(|(start, _)| ["@rule(", "@composite("].contains(start))?;
    rest.split_once('"').map(|(names, end)| (start, names, end))
}

fn operators(definition: &Definition) -> impl Iterator<Item = &'static str> {
    definition.lines.iter().filter_map(|line| registration(line)).flat_map(|(_, names, _)| names.split(' '))
}

/// It is registered only for the operators that are needed.
fn text(definition: &Definition, is_needed: impl Fn(&str) -> bool) -> String {
    let line = |line: &&str| match registration(line) {
        None => Some(format!("{line}\n")),
        Some((start, names, end)) => {
            let names = Vec::from_iter(names.split(' ').filter(|name| is_needed(name))).join(" ");
            (!names.is_empty()).then(|| format!("{start}\"{names}\"{end}\n"))
        }
    };
    definition.lines.iter().filter_map(line).collect()
}

/// The operators that the reference may meet in `graph`, or `None` if one has no rule, and so may become any.
fn operators_of(graph: &Graph, draws: bool) -> Option<BTreeSet<&str>> {
    let mut needed = BTreeSet::from(COPIES);
    needed.extend(ARITHMETIC.iter().filter(|_| draws));
    for node in graph.nodes() {
        let name = node.op.short_name().trim_end_matches('_');
        let is_free =
            matches!(node.op.class(), OpClass::View | OpClass::GetItem | OpClass::Python | OpClass::Effect);
        match DEFINITIONS.iter().find(|(_, it)| operators(it).any(|known| known == name)) {
            Some((_, known)) if known.lines.iter().any(|line| line.starts_with("@composite")) => {
                for name in known.code().flat_map(words).chain(ARITHMETIC) {
                    needed.insert(name);
                }
            }
            Some(_) => _ = needed.insert(name),
            None if is_free || name.starts_with("inductor_") => {}
            None => return None,
        }
    }
    Some(needed)
}

/// Python that defines `Judge`, `VARIATIONS` and `Unjudged`.
pub(super) fn excerpt(graph: &Graph) -> Excerpt {
    let draws = graph.nodes().iter().any(|it| it.op.draws());
    let needed = operators_of(graph, draws);
    let is_needed = |name: &str| needed.as_ref().is_none_or(|needed| needed.contains(name));
    let available = DEFINITIONS.iter().filter(|(module, it)| {
        (draws || needed.is_none() || !FOR_DRAWS.contains(module)) && !it.lines[0].starts_with("from .")
    });
    let is_root = |it: &Definition| {
        it.names().iter().any(|name| ["Judge", "VARIATIONS"].contains(name)) || operators(it).any(is_needed)
    };
    Excerpt::reaching(available.map(|(_, it)| it), is_root, |it| text(it, is_needed))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::HARNESS;

    #[test]
    fn the_modules_and_the_harness_can_share_one_namespace() {
        let (mut seen, harness) = (BTreeSet::new(), excerpt::definitions(HARNESS));
        for definition in DEFINITIONS.iter().map(|(_, it)| it).chain(&harness) {
            if definition.is_import() {
                let is_one_line = definition.lines[1..].iter().all(|it| it.is_empty());
                assert!(is_one_line || definition.lines[0].starts_with("from ."), "{}", definition.lines[0]);
            } else {
                definition.names().into_iter().for_each(|name| assert!(seen.insert(name), "{name}"));
            }
        }
        assert!(seen.contains("Judge") && !seen.contains("Repro") && !seen.contains("device"));
    }
}
