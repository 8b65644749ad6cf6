//! What `ab` has found in the code of all points.

use std::collections::BTreeSet;

use recanon_sweep::{Code, Numerics, Pair};
use recanon_text::{bytes, count, time};
use serde::Serialize;

use super::{Markup, PointChange};
use crate::Time;

/// Two diffs are alike if they share so much of their marks.
const LIKENESS: f64 = 0.5;
const SHOWN_NAMES: usize = 6;
const SHOWN_LINES: usize = 24;

/// The code of the points that two sides of `ab` have in common.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CodeChange<'a> {
    /// The number of points whose code is the same.
    pub same: usize,
    /// The number of the others.
    pub changed: usize,
    /// Those, the largest group first.
    pub groups: Vec<Group<'a>>,
}

/// Points whose code has changed alike.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Group<'a> {
    /// The marks and causes that all of them have.
    pub marks: BTreeSet<&'a str>,
    /// The one with the shortest diff first.
    pub points: Vec<String>,
    #[serde(skip)]
    example: &'a Pair,
}

fn marks_of(pair: &Pair) -> BTreeSet<&str> {
    pair.marks.iter().chain(&pair.causes).map(String::as_str).collect()
}

impl<'a> CodeChange<'a> {
    pub(super) fn of(points: &[PointChange<'a>]) -> Option<CodeChange<'a>> {
        let paired = Vec::from_iter(points.iter().filter_map(|point| Some((point.pair?, point.name()))));
        let with = |code| paired.iter().filter(move |(pair, _)| pair.code == Some(code));
        let mut changed = Vec::from_iter(with(Code::Changed));
        changed.sort_by_key(|(pair, name)| (pair.diff.len(), name));
        let mut groups: Vec<Group> = Vec::new();
        for (pair, name) in &changed {
            let marks = marks_of(pair);
            let is_like = |group: &&mut Group| {
                let theirs = marks_of(group.example);
                marks.intersection(&theirs).count() as f64 >= LIKENESS * marks.union(&theirs).count() as f64
            };
            match groups.iter_mut().find(is_like) {
                Some(group) => {
                    group.marks.retain(|mark| marks.contains(mark));
                    group.points.push(name.clone());
                }
                None => groups.push(Group { marks, points: vec![name.clone()], example: pair }),
            }
        }
        groups.sort_by_key(|group| std::cmp::Reverse(group.points.len()));
        (!paired.is_empty()).then(|| CodeChange {
            same: with(Code::Same).count(),
            changed: changed.len(),
            groups,
        })
    }

    pub(super) fn summary(&self, points: &[PointChange], graphs: &[PointChange]) -> Vec<String> {
        let on_graphs =
            graphs.iter().filter(|it| it.pair.is_some_and(|it| it.code == Some(Code::Changed))).count();
        let all = count(self.same + self.changed, "point");
        let code = match self.changed {
            0 if self.same == 0 => "No point's code could be written".into(),
            0 if on_graphs > 0 => format!("It fired on no region: the code is the same for {all}"),
            0 => format!("It fired on nothing: the code is the same for {all}"),
            changed => format!("The code changed for {changed} of {all}"),
        };
        let changed =
            || points.iter().filter(|it| it.pair.is_some_and(|pair| pair.code == Some(Code::Changed)));
        let kinds = [
            (Numerics::Wrong, "wrong"),
            (Numerics::Unjudged, "unjudged"),
            (Numerics::Within, "within rounding"),
            (Numerics::Same, "the same bit for bit"),
        ];
        let numerics = kinds.into_iter().filter_map(|(kind, words)| {
            let number =
                changed().filter(|it| it.pair.is_some_and(|pair| pair.numerics == Some(kind))).count();
            (number > 0).then(|| format!("{number} {words}"))
        });
        let sums = |figure: &dyn Fn(Time) -> Option<f64>| {
            let both = changed().filter_map(PointChange::times).filter_map(|(a, b)| figure(a).zip(figure(b)));
            both.reduce(|sum, next| (sum.0 + next.0, sum.1 + next.1))
        };
        let kernels = changed().filter_map(|it| it.pair?.kernels).reduce(|a, b| [a[0] + b[0], a[1] + b[1]]);
        let costs = [
            kernels.map(|[base, head]| format!("kernels {base} to {head}")),
            sums(&|it| it.compile_s)
                .map(|(a, b)| format!("compile time {} to {}", time(a * 1e6), time(b * 1e6))),
            sums(&|it| Some(it.peak_bytes? as f64))
                .map(|(a, b)| format!("peak memory {} to {}", bytes(a as u64), bytes(b as u64))),
        ];
        let line = |title: &str, parts: Vec<String>| {
            (!parts.is_empty()).then(|| format!("{title}: {}", parts.join(", ")))
        };
        let more = [
            (!graphs.is_empty()).then(|| {
                format!("The code changed for {on_graphs} of {}", count(graphs.len(), "whole graph"))
            }),
            line("Their results", numerics.collect()),
            line("Their sums", costs.into_iter().flatten().collect()),
        ];
        [code].into_iter().chain(more.into_iter().flatten()).collect()
    }

    /// Without a `limit`, the diffs are whole.
    pub(super) fn sections(&self, markup: Markup, limit: usize) -> Vec<String> {
        let most_lines = if limit == usize::MAX { limit } else { SHOWN_LINES };
        let section = |group: &Group| {
            let title = format!("Code of {}: {}", count(group.points.len(), "point"), some_of(&group.marks));
            let Pair { causes, diff, .. } = group.example;
            let causes = (!causes.is_empty()).then(|| format!("What runs it differs: {}", some_of(causes)));
            let names = [some_of(&group.points)].into_iter().chain(causes);
            let mut lines = Vec::from_iter(diff.lines().take(most_lines).map(String::from));
            if let more @ 1.. = diff.lines().count() - lines.len() {
                lines.push(format!("and {more} more lines (`-n 0` shows all)"));
            }
            let parts = [markup.heading(&title), markup.list(names), markup.diff(&lines.join("\n"))];
            parts.join("\n").trim_end().into()
        };
        let rest = self.groups.len().checked_sub(limit).filter(|&more| more > 0);
        let rest = rest.map(|more| format!("and {} (`-n 0` lists all)", count(more, "more group")));
        self.groups.iter().take(limit).map(section).chain(rest).collect()
    }
}

fn some_of(names: impl IntoIterator<Item: AsRef<str>>) -> String {
    let mut names = names.into_iter();
    let shown = Vec::from_iter(names.by_ref().take(SHOWN_NAMES).map(|it| it.as_ref().to_owned())).join(", ");
    match names.count() {
        0 if shown.is_empty() => "various changes".into(),
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
