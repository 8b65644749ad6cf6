//! The judge's rule, cut down to the definitions that one graph needs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use recanon_ir::{Graph, OpClass};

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
/// The starts of the names of operators that draw.
#[rustfmt::skip]
const DRAWING: [&str; 15] = [
    "inductor_rand", "inductor_seed", "rand", "bernoulli", "native_dropout", "dropout", "normal", "uniform",
    "multinomial", "exponential", "poisson", "geometric", "cauchy", "log_normal", "rrelu",
];
/// What a view may come down to.
const COPIES: [&str; 2] = ["clone", "_to_copy"];
/// What a composite may do without naming it.
const ARITHMETIC: [&str; 5] = ["add", "sub", "mul", "div", "sum"];

/// A top-level statement, with its comments and decorators.
struct Definition {
    module: &'static str,
    lines: Vec<&'static str>,
}

static DEFINITIONS: LazyLock<Vec<Definition>> = LazyLock::new(|| {
    let mut definitions = Vec::<Definition>::new();
    for (module, text) in JUDGE_MODULES {
        let mut is_introduced = false;
        for line in text.splitn(3, r#"""""#).nth(2).unwrap_or_default().lines() {
            let is_at_margin = line.starts_with(|c: char| !c.is_whitespace() && !")]}".contains(c));
            if is_at_margin && !is_introduced {
                definitions.push(Definition { module, lines: Vec::new() });
            }
            is_introduced = line.starts_with(['@', '#']);
            definitions.last_mut().into_iter().for_each(|it| it.lines.push(line));
        }
    }
    definitions
});

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The start of a decorator that names operators, those names, and its end.
fn registration(line: &str) -> Option<(&str, &str, &str)> {
    let (start, rest) =
        line.split_once('"').filter(|(start, _)| ["@rule(", "@composite("].contains(start))?;
    rest.split_once('"').map(|(names, end)| (start, names, end))
}

impl Definition {
    fn code(&self) -> impl Iterator<Item = &'static str> {
        self.lines.iter().copied().filter(|line| !line.trim_start().starts_with(['#', '"']))
    }

    fn is_import(&self) -> bool {
        self.lines[0].starts_with("import ") || self.lines[0].starts_with("from ")
    }

    fn names(&self) -> Vec<&'static str> {
        let head = self.code().find(|line| !line.starts_with('@')).unwrap_or_default();
        match words(head).next() {
            Some("def" | "class") => words(head).skip(1).take(1).collect(),
            Some("import" | "from") => words(head.rsplit("import ").next().unwrap_or_default()).collect(),
            _ => words(head.split([':', '=']).next().unwrap_or_default()).collect(),
        }
    }

    fn operators(&self) -> impl Iterator<Item = &'static str> {
        self.lines.iter().filter_map(|line| registration(line)).flat_map(|(_, names, _)| names.split(' '))
    }

    fn text(&self, is_needed: impl Fn(&str) -> bool) -> String {
        let line = |line: &&str| match registration(line) {
            None => Some(format!("{line}\n")),
            Some((start, names, end)) => {
                let names = Vec::from_iter(names.split(' ').filter(|name| is_needed(name))).join(" ");
                (!names.is_empty()).then(|| format!("{start}\"{names}\"{end}\n"))
            }
        };
        self.lines.iter().filter_map(line).collect()
    }
}

/// The operators that the reference may meet in `graph`, or `None` if one has no rule, and so may become any.
fn operators_of(graph: &Graph, draws: bool) -> Option<BTreeSet<&str>> {
    let mut needed = BTreeSet::from(COPIES);
    needed.extend(ARITHMETIC.iter().filter(|_| draws));
    for node in graph.nodes() {
        let name = node.op.short_name().trim_end_matches('_');
        let is_free =
            matches!(node.op.class(), OpClass::View | OpClass::GetItem | OpClass::Python | OpClass::Effect);
        match DEFINITIONS.iter().find(|it| it.operators().any(|known| known == name)) {
            Some(known) if known.lines.iter().any(|line| line.starts_with("@composite")) => {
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

/// Python that defines `Judge`, `VARIATIONS` and `Unjudged`, for a file that has imported `torch`.
pub(super) fn source(graph: &Graph) -> String {
    let draws =
        graph.nodes().iter().any(|it| DRAWING.iter().any(|start| it.op.short_name().starts_with(start)));
    let operators = operators_of(graph, draws);
    let is_needed = |name: &str| operators.as_ref().is_none_or(|needed| needed.contains(name));
    let available = DEFINITIONS.iter().filter(|it| {
        (draws || operators.is_none() || !FOR_DRAWS.contains(&it.module))
            && !it.lines[0].starts_with("from .")
    });
    let mut definitions = Vec::from_iter(available.map(|it| (it, it.names(), false)));
    let mut used = BTreeSet::from(["Judge", "VARIATIONS"]);
    while let Some((definition, _, is_kept)) = definitions.iter_mut().find(|(it, names, is_kept)| {
        !is_kept && (names.iter().any(|name| used.contains(name)) || it.operators().any(is_needed))
    }) {
        *is_kept = true;
        used.extend(definition.code().filter(|_| !definition.is_import()).flat_map(words));
    }
    let kept = definitions.iter().filter(|(_, _, is_kept)| *is_kept).map(|(it, ..)| it);
    let (imports, rest): (Vec<&Definition>, Vec<_>) = kept.partition(|it| it.is_import());
    let imports = joined_imports(imports.iter().map(|it| it.lines[0]).filter(|it| *it != "import torch"));
    let rest = rest.iter().map(|it| format!("{}\n", it.text(is_needed).trim_end()));
    format!("{imports}\n\n{}", Vec::from_iter(rest).join("\n\n"))
}

/// One line for each module.
fn joined_imports<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let mut modules = BTreeMap::<_, BTreeSet<_>>::new();
    for line in lines {
        let (start, names) = line.split_once(" import ").unwrap_or((line, ""));
        modules.entry((!names.is_empty(), start)).or_default().extend(names.split(", "));
    }
    let line = |((has_names, start), names)| match has_names {
        true => format!("{start} import {}\n", Vec::<&str>::from_iter(names).join(", ")),
        false => format!("{start}\n"),
    };
    modules.into_iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_is_imported_once() {
        let lines = ["from a import y", "import b", "from a import x, y", "import b"];
        assert_eq!(joined_imports(lines.into_iter()), "import b\nfrom a import x, y\n");
    }

    #[test]
    fn the_modules_can_share_one_namespace() {
        let mut seen = BTreeSet::new();
        for definition in DEFINITIONS.iter() {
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
