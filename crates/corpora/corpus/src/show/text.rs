//! A pattern as a page for people.

use std::collections::BTreeSet;
use std::fmt;

use recanon_ir::TensorSpec;
use recanon_text::{bytes, count, table};

use super::description::{Description, Family, Shaped, source_lines};
use crate::{Choice, Point, Usage};

impl fmt::Display for Description<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Description { choice, forward, family } = self;
        let (pattern, point) = (&choice.pattern, choice.point());
        let models: BTreeSet<_> =
            pattern.points.iter().flat_map(|point| &point.usages).map(|usage| &usage.model).collect();
        let sizes =
            [(pattern.graph.nodes().len(), "node"), (pattern.points.len(), "point"), (models.len(), "model")];
        let sizes = sizes.map(|(number, noun)| count(number, noun)).join(", ");
        let sections = [
            (format!("Graph at {}", point.id), forward.trim_end().into()),
            ("Source lines".into(), source_lines(&pattern.graph).join("\n")),
            ("Shape family".into(), shapes(family)),
            (
                format!("Models at {}", point.id),
                point.usages.iter().map(usage).collect::<Vec<_>>().join("\n"),
            ),
            ("Points".into(), points(choice)),
        ];
        let section = |(title, body): &(String, String)| {
            let lines =
                body.lines().map(|line| if line.is_empty() { "\n".into() } else { format!("\n  {line}") });
            format!("\n\n{title}{}", lines.collect::<String>())
        };
        let sections: String = sections.iter().filter(|(_, body)| !body.is_empty()).map(section).collect();
        write!(f, "{}: {sizes}{sections}", pattern.name)
    }
}

fn usage(usage: &Usage) -> String {
    match usage.occurrences {
        Some(runs @ 2..) => format!("{} ({runs} times)", usage.model),
        _ => usage.model.clone(),
    }
}

fn shapes(family: &Family) -> String {
    let tensors = || family.inputs.iter().chain(&family.outputs);
    let width = tensors().map(|tensor| tensor.name.len()).max().unwrap_or(0);
    let line =
        |role: &str, Shaped { name, dims }: &Shaped| format!("{role:3} {name:width$}  [{}]", dims.join(", "));
    let mut lines: Vec<_> = family.inputs.iter().map(|input| line("in", input)).collect();
    lines.extend(family.outputs.iter().map(|output| line("out", output)));

    let words: BTreeSet<_> = tensors()
        .flat_map(|tensor| &tensor.dims)
        .flat_map(|dim| dim.split(|c: char| !c.is_alphanumeric()))
        .collect();
    let symbols = family.sizes.iter().enumerate().map(|(symbol, size)| (format!("s{symbol}"), size));
    let shown = symbols.filter(|(symbol, _)| words.contains(symbol.as_str()));
    let sizes: Vec<_> = shown.map(|(symbol, size)| format!("{symbol} = {size}")).collect();
    lines.extend((!sizes.is_empty()).then(|| format!("here {}", sizes.join(", "))));
    lines.join("\n")
}

fn points(choice: &Choice) -> String {
    let row = |point: &Point| {
        let largest =
            point.inputs.tensors().map(|(_, tensor)| tensor).reduce(|most, tensor| {
                if tensor.element_count() > most.element_count() { tensor } else { most }
            });
        let described = |tensor: &TensorSpec| format!("{}{:?}", tensor.dtype(), tensor.shape());
        let models = match &point.usages[..] {
            [] => "none".into(),
            [only] => usage(only),
            [first, others @ ..] => format!("{} and {} more", first.model, others.len()),
        };
        let mark = if std::ptr::eq(point, choice.point()) { " *" } else { "" };
        let bytes = point.bytes.map_or("?".into(), bytes);
        let guesses = point.inputs.guesses_text().map(|guesses| format!(" (guessed: {guesses})"));
        let largest = largest.map(described).unwrap_or_default() + &guesses.unwrap_or_default();
        [format!("{}{mark}", point.id), bytes, largest, models]
    };
    table(
        ["point", ">moved", "largest input", "models"],
        &Vec::from_iter(choice.pattern.points.iter().map(row)),
    )
}
