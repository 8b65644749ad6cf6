//! The verdict on a kernel at all of its points, as JSON and as a page.

use std::fmt;

use recanon_corpus::Chosen;
use recanon_text::{count, table, time};
use serde::Serialize;
use serde_json::Value;

use crate::{Finding, Ruling, Times, Verdict};

/// The worst verdict, and the ruling at each point.
#[derive(Debug, Serialize)]
pub struct Rulings<'a> {
    /// The worst.
    pub verdict: Verdict,
    /// That of the first point which has it.
    reason: Option<&'a str>,
    seed: u64,
    points: Vec<AtPoint<'a>>,
}

#[derive(Debug, Serialize)]
struct AtPoint<'a> {
    dir: &'a str,
    point: &'a str,
    #[serde(flatten)]
    ruling: &'a Ruling,
}

impl<'a> Rulings<'a> {
    /// Of a run with this `seed`. Without a point there is no verdict.
    pub fn new(points: &'a [Chosen], rulings: &'a [Ruling], seed: u64) -> Option<Rulings<'a>> {
        let worst = rulings.iter().rev().max_by_key(|it| it.verdict)?;
        let points = points.iter().zip(rulings);
        let points =
            points.map(|(it, ruling)| AtPoint { dir: &it.pattern.name, point: &it.point().id, ruling });
        Some(Rulings {
            verdict: worst.verdict,
            reason: worst.reason.as_deref(),
            seed,
            points: points.collect(),
        })
    }
}

impl fmt::Display for Rulings<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for AtPoint { dir, point, ruling } in &self.points {
            writeln!(f, "{}", section(&format!("{dir}@{point}"), ruling))?;
        }
        let worst = self.points.iter().filter(|it| it.ruling.verdict == self.verdict).count();
        let (verdict, points) = (word(self.verdict), count(self.points.len(), "point"));
        write!(f, "The kernel is {verdict} at {worst} of {points}. --seed {} repeats this run.", self.seed)
    }
}

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Right => "right",
        Verdict::Unjudged => "unjudged",
        Verdict::Wrong => "wrong",
    }
}

fn value(figure: &Value) -> String {
    match figure.as_f64() {
        Some(number) if number == 0.0 || (1e-3..1e9).contains(&number.abs()) => (number as f32).to_string(),
        Some(number) => format!("{:e}", number as f32),
        None => figure.as_str().unwrap_or("?").into(),
    }
}

fn error(distance: f64) -> String {
    if distance == 0.0 { "0".into() } else { format!("{distance:.1e}") }
}

fn row(finding: &Finding) -> [String; 9] {
    let [index, own, reference, allowed] = finding.worst.as_ref().map_or_else(Default::default, |it| {
        let allowed = it.allowed.as_f64().map_or("any".into(), error);
        [format!("{:?}", it.index), value(&it.value), value(&it.reference), allowed]
    });
    let (name, kind) = (finding.name.clone(), format!("{}{:?}", finding.dtype, finding.shape));
    let (ours, eagers) = (error(finding.error), error(finding.eager_error));
    [name, kind, finding.wrong.to_string(), ours, eagers, index, own, reference, allowed]
}

fn section(name: &str, ruling: &Ruling) -> String {
    let Ruling { verdict, reason, error, judgement, times, .. } = ruling;
    let mut lines = vec![format!("{name}: {}", word(*verdict))];
    lines.extend(error.clone().or(reason.clone()));
    lines.extend(reason.clone().filter(|reason| error.as_ref().is_some_and(|text| !text.contains(reason))));
    if !judgement.outputs.is_empty() {
        let header = [
            "result",
            "type",
            ">wrong",
            ">error",
            ">eager's",
            "worst at",
            ">value",
            ">reference",
            ">allowed",
        ];
        lines.push(table(header, &Vec::from_iter(judgement.outputs.iter().map(row))));
    }
    for open in judgement.outputs.iter().filter(|it| it.open > 0) {
        let elements = count(open.open as usize, "element");
        lines.push(format!("No reference bounds {elements} of {} one by one.", open.name));
    }
    lines.extend(judgement.draws.iter().map(|draws| match draws.as_str() {
        "masks" => "Random results follow the masks among the outputs, which were tested over seeds.".into(),
        "unknown" => "The draws are unknown, so random results were tested by their distribution.".into(),
        known => format!("Random results have the {known} draws."),
    }));
    if !judgement.estimated.is_empty() {
        lines.push(format!("The errors of {} are estimates.", judgement.estimated.join(", ")));
    }
    if let Some(times @ Times { candidate_us: Some(own), .. }) = times {
        let ratio =
            times.inductor_us.map(|it| format!(", {:.2} times Inductor's", own / it)).unwrap_or_default();
        lines.push(format!("Time: {}{ratio}. Beside it: {}.", time(*own), times.of_peers()));
    }
    lines.join("\n") + "\n"
}
