//! A verdict for the terminal.

use recanon_bench::{Finding, Ruling, Times, Verdict};
use serde_json::Value;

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

pub(super) fn ruling(name: &str, ruling: &Ruling) -> String {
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
        lines.push(recanon_text::table(header, &Vec::from_iter(judgement.outputs.iter().map(row))));
    }
    for open in judgement.outputs.iter().filter(|it| it.open > 0) {
        let elements = recanon_text::count(open.open as usize, "element");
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
        lines.push(format!("Time: {}{ratio}. Beside it: {}.", recanon_text::time(*own), peers(times)));
    }
    lines.join("\n") + "\n"
}

pub(super) fn peers(times: &Times) -> String {
    let peers = [("Inductor", times.inductor_us), ("recanon", times.native_us), ("a copy", times.copy_us)];
    peers
        .map(|(name, time)| format!("{name} {}", time.map_or("has none".into(), recanon_text::time)))
        .join(", ")
}

pub(super) fn summary(rulings: &[Ruling], verdict: Verdict, seed: u64) -> String {
    let count = rulings.iter().filter(|it| it.verdict == verdict).count();
    let points = recanon_text::count(rulings.len(), "point");
    format!("The kernel is {} at {count} of {points}. --seed {seed} repeats this run.", word(verdict))
}
