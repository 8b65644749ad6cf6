//! A comparison as a page for people.

use recanon_sweep::Setup;
use recanon_text::{count, first_of, percent, time};

use super::{Basis, Change, Comparison, Markup, ModelChange, PointChange};
use crate::Outcome;

/// Characters of a failure's cause. The JSON has all.
const CAUSE_LENGTH: usize = 100;

impl Comparison<'_> {
    /// A page whose tables have at most `limit` rows, except for those of failures.
    pub fn to_text(&self, markup: Markup, limit: usize) -> String {
        // The groups list the points of which only the code was asked for.
        let is_untimed = |it: &PointChange| it.change == Change::Unmeasured && it.is_compared();
        let with = |changes: &'static [Change]| {
            self.all().filter(move |it| changes.contains(&it.change) && !is_untimed(it))
        };
        let moved = |title, changes| {
            let header = ["point", ">base", ">head", ">change", ">kernels", "models"];
            markup.table(title, header, with(changes).filter_map(moved_row), limit)
        };
        let uncompared = |title, changes, limit| {
            let rows = with(changes).map(|point| uncompared_row(point, markup));
            markup.table(title, ["point", "base", "head", "models"], rows, limit)
        };
        let is_listed = |model: &&ModelChange| {
            model.change != Change::Unmeasured
                && (model.changed != Some(0) || model.slower + model.faster > 0 || model.basis == Basis::Step)
        };
        let measured = self.models.iter().flatten().filter(is_listed);
        let faults = self.points.iter().filter_map(|it| Some([it.name(), it.pair?.fault.clone()?]));
        let model_header = [
            "model",
            ">base",
            ">head",
            ">change",
            "of",
            "verdict",
            "points",
            ">runs measured",
            ">bytes measured",
        ];

        let mut setups = vec![setup("base", self.base), setup("head", self.head)];
        // Whoever reads a pull request does not see standard error.
        if markup.is_markdown() {
            setups.extend(self.warnings.iter().map(|warning| format!("warning: {warning}")));
        }
        let code = self.code.iter().flat_map(|code| code.summary(&self.points, &self.graphs));
        let groups = self.code.iter().flat_map(|code| code.sections(markup, limit));
        let sections = [
            Some(markup.list(code.chain(summary(self)).chain(setups))),
            uncompared("Broken", &[Change::Broken], usize::MAX),
            markup.table("Results that the judge does not pass", ["point", "finding"], faults, usize::MAX),
            moved("Slower", &[Change::Slower]),
            moved("Faster", &[Change::Faster]),
            moved("Inconclusive", &[Change::Inconclusive]),
            markup.table("Models", model_header, measured.map(model_row), limit),
            markup.table(
                "Regions and graphs disagree",
                ["code"],
                self.disagreements.iter().map(|it| [it.clone()]),
                limit,
            ),
            uncompared("Fixed", &[Change::Fixed], usize::MAX),
            uncompared("Measured in neither", &[Change::Unmeasured], usize::MAX),
            uncompared("Only in the base", &[Change::OnlyBase], limit),
            uncompared("Only in the head", &[Change::OnlyHead], limit),
        ];
        sections.into_iter().flatten().chain(groups).collect::<Vec<_>>().join("\n\n")
    }
}

fn summary(comparison: &Comparison) -> Vec<String> {
    let counts = comparison.counts.iter().map(|(change, number)| format!("{number} {}", words(*change)));
    let mean = comparison.geomean_ratio.map(|ratio| format!("; geometric mean {}", change(Some(ratio))));
    let (points, counts) = (count(comparison.points.len(), "point"), Vec::from_iter(counts).join(", "));
    let models = comparison.models.as_ref().map(|models| {
        let number = |change| models.iter().filter(|model| model.change == change).count();
        let counts = [
            Change::Broken,
            Change::Slower,
            Change::Faster,
            Change::Inconclusive,
            Change::Same,
            Change::Unmeasured,
        ]
        .map(|change| (number(change) > 0).then(|| format!("{} {}", number(change), words(change))));
        match Vec::from_iter(counts.into_iter().flatten()).join(", ") {
            none if none.is_empty() => "The corpus names no model".into(),
            counts => format!("{}: {counts}", count(models.len(), "model")),
        }
    });
    let verdicts = comparison.graphs.chunk_by(|a, b| a.change == b.change);
    let verdicts =
        Vec::from_iter(verdicts.map(|it| format!("{} {}", it.len(), words(it[0].change)))).join(", ");
    let graphs = count(comparison.graphs.len(), "whole graph");
    let lines = [
        (!counts.is_empty() || verdicts.is_empty())
            .then(|| format!("{points}: {counts}{}", mean.unwrap_or_default())),
        (!verdicts.is_empty()).then(|| format!("{graphs}: {verdicts}")),
        models.or_else(|| Some("No roll-up by model, which needs --corpus".into())),
    ];
    lines.into_iter().flatten().collect()
}

fn words(change: Change) -> &'static str {
    match change {
        Change::Broken => "broken",
        Change::Slower => "slower",
        Change::Faster => "faster",
        Change::Inconclusive => "inconclusive",
        Change::Same => "same",
        Change::Fixed => "fixed",
        Change::OnlyBase => "only in the base",
        Change::OnlyHead => "only in the head",
        _ => "not compared",
    }
}

fn setup(side: &str, setup: &Setup) -> String {
    let machine = setup.machines.first();
    let facts = [
        setup.backend.clone().or_else(|| setup.tool.clone()),
        machine.map(|it| it.name.clone()),
        machine.and_then(|it| Some(format!("torch {}", it.torch.as_ref()?))),
        setup.pytorch_commit.as_ref().map(|commit| format!("commit {commit:.10}")),
        setup.l2.as_ref().map(|l2| format!("L2 {l2}")),
    ];
    let settings =
        setup.inductor_config.iter().chain(&setup.side).map(|(name, value)| match value.as_str() {
            Some(written) => format!("{name}={written}"),
            None => format!("{name}={value}"),
        });
    let facts = Vec::from_iter(facts.into_iter().flatten().chain(settings));
    format!("{side}: {}", if facts.is_empty() { "no setup recorded".into() } else { facts.join(", ") })
}

fn change(ratio: Option<f64>) -> String {
    ratio.map_or("-".into(), |ratio| format!("{:+.1}%", 100.0 * (ratio - 1.0)))
}

fn moved_row(point: &PointChange) -> Option<[String; 6]> {
    let (base, head) = point.times()?;
    let kernels = match (base.kernels, head.kernels) {
        (Some(base), Some(head)) if base != head => format!("{base} to {head}"),
        (Some(both), Some(_)) => both.to_string(),
        _ => "-".into(),
    };
    let (base, head) = (time(base.time_us), time(head.time_us));
    Some([point.name(), base, head, change(point.ratio), kernels, first_of(&point.models)])
}

fn uncompared_row(point: &PointChange, markup: Markup) -> [String; 4] {
    // A path that is cut short would no longer be known for one.
    let said = |outcome| match outcome {
        Outcome::Measured(measured) => time(measured.time_us),
        Outcome::Failed { cause } => format!("failed ({:.CAUSE_LENGTH$})", markup.scrub(cause)),
        Outcome::Skipped { cause } => format!("skipped ({:.CAUSE_LENGTH$})", markup.scrub(cause)),
        _ => "missing".into(),
    };
    [point.name(), said(point.base), said(point.head), first_of(&point.models)]
}

fn model_row(model: &ModelChange) -> [String; 9] {
    let moved = [
        (model.broken, Change::Broken),
        (model.slower, Change::Slower),
        (model.faster, Change::Faster),
        (model.inconclusive, Change::Inconclusive),
    ];
    let moved = moved.iter().filter(|(number, _)| *number > 0);
    let about = if model.estimated_us > 0.0 { "about " } else { "" };
    let basis = match model.basis {
        Basis::Step => "the whole step",
        Basis::Projected => "the whole step, projected",
        Basis::Kernels => "captured kernels only",
    };
    let without = first_of(&Vec::from_iter(model.open.iter().copied()));
    [
        model.model.into(),
        format!("{about}{}", time(model.base_us)),
        format!("{about}{}", time(model.head_us)),
        change(model.ratio),
        if model.open.is_empty() { basis.into() } else { format!("{basis}, without {without}") },
        words(model.change).into(),
        Vec::from_iter(moved.map(|(number, change)| format!("{number} {}", words(*change)))).join(", "),
        percent(model.measured_runs),
        model.measured_bytes.map_or("-".into(), percent),
    ]
}
