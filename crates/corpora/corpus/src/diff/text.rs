//! A difference as a page for people.

use std::fmt::{self, Display};

use recanon_text::{bytes, count, table};

use super::{Both, Change, Diff, PatternChange, PointChange, Surplus, Totals};

/// Items of one list that the text shows. The JSON has all.
const SHOWN: usize = 6;

fn sign(change: Change) -> char {
    match change {
        Change::Removed => '-',
        Change::Added => '+',
        Change::Changed => '~',
    }
}

/// `a -> b`, or one of them if the other is the same or missing.
fn transition<T, U: Display + PartialEq>(sides: &Both<Option<T>>, show: impl Fn(&T) -> U) -> String {
    let mut shown: Vec<_> = sides.old.iter().chain(&sides.new).map(show).collect();
    shown.dedup();
    shown.iter().map(U::to_string).collect::<Vec<_>>().join(" -> ")
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<_> = items.into_iter().collect();
    if items.len() > SHOWN + 1 {
        let more = items.drain(SHOWN..).count();
        items.push(format!("and {more} more"));
    }
    items.join(", ")
}

/// A line for each side that has something.
fn surplus(indent: &str, what: &str, surplus: &Surplus) -> Vec<String> {
    let item = |(name, &times): (&String, &usize)| {
        if times == 1 { name.clone() } else { format!("{name} (x{times})") }
    };
    let sides = [("removed", &surplus.removed), ("added", &surplus.added)].into_iter();
    let sides = sides.filter(|(_, items)| !items.is_empty());
    sides.map(|(verb, items)| format!("{indent}{what} {verb}: {}", list(items.iter().map(item)))).collect()
}

fn totals<T>(sides: &Both<Option<T>>, totals: impl Fn(&T) -> Totals) -> String {
    format!(
        "points {}, runs {}, bytes {}",
        transition(sides, |side| totals(side).points),
        transition(sides, |side| totals(side).occurrences),
        transition(sides, |side| bytes(totals(side).bytes))
    )
}

fn point(change: &PointChange) -> Vec<String> {
    let sides = &change.sides;
    let mut lines = vec![format!(
        "    {} @{} ({}): runs {}, bytes each {}",
        sign(change.change),
        transition(sides, |side| side.point.clone()),
        transition(sides, |side| list(side.tensors.clone())),
        transition(sides, |side| side.occurrences),
        transition(sides, |side| side.bytes.map_or("unknown".into(), bytes))
    )];
    let indent = "        ";
    lines.extend(surplus(indent, "constants", &change.constants));
    lines.extend(surplus(indent, "inputs", &change.inputs));
    lines
        .extend(change.rearranged.then(|| format!("{indent}the same constants and inputs, in other places")));
    let model = |(model, runs): (&String, &Both<Option<u64>>)| {
        format!("{model} {} -> {}", runs.old.unwrap_or(0), runs.new.unwrap_or(0))
    };
    let models = list(change.models.iter().map(model));
    lines.extend((!models.is_empty()).then(|| format!("{indent}runs: {models}")));
    lines
}

fn pattern(change: &PatternChange) -> Vec<String> {
    let names = transition(&change.sides, |side| list(side.dirs.clone()));
    let mut lines =
        vec![format!("{} {names}: {}", sign(change.change), totals(&change.sides, |side| side.totals))];
    match &change.operators {
        Some(same) if same.is_empty() => {
            lines.push("    the same operators, with other wiring or arguments".into())
        }
        Some(operators) => lines.extend(surplus("    ", "operators", operators)),
        None => {}
    }
    if let Some((old, new)) = change.sides.old.as_ref().zip(change.sides.new.as_ref())
        && old.outputs != new.outputs
    {
        lines.push(format!("    outputs: {} -> {}", old.outputs, new.outputs));
    }
    if change.change == Change::Changed {
        lines.extend(change.points.iter().flat_map(point));
    }
    lines
}

/// The summary comes last, where a long report leaves it in view.
fn text(diff: &Diff) -> String {
    let mut lines: Vec<_> = diff.patterns.iter().flat_map(pattern).collect();
    for (model, sides) in &diff.models {
        lines.push(format!("{} model {model}: {}", sign(Change::of(sides)), totals(sides, |totals| *totals)));
    }
    lines.extend((!lines.is_empty()).then(String::new));
    let row = |name: &str, patterns: usize, models: usize, totals: Totals| {
        let bytes = match totals.points_without_bytes {
            0 => bytes(totals.bytes),
            unknown => {
                format!("{} and {} unknown", bytes(totals.bytes), count(unknown, "point"))
            }
        };
        let (points, runs) = (totals.points.to_string(), totals.occurrences.to_string());
        [name.into(), patterns.to_string(), points, models.to_string(), runs, bytes]
    };
    let rows = [
        row("old", diff.pattern_count.old, diff.model_count.old, diff.totals.old),
        row("new", diff.pattern_count.new, diff.model_count.new, diff.totals.new),
    ];
    lines.push(table(["", ">programs", ">points", ">models", ">runs", ">bytes"], &rows));
    let [added, removed, changed] = [Change::Added, Change::Removed, Change::Changed]
        .map(|change| diff.patterns.iter().filter(|pattern| pattern.change == change).count());
    lines.push(match diff.patterns.len() {
        0 => "No differences".into(),
        _ => format!("{} added, {removed} removed, {changed} changed", count(added, "pattern")),
    });
    lines.join("\n")
}

impl Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text(self))
    }
}
