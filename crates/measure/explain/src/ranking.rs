//! Causes over many points, by the time that their models would gain.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use recanon_text::{count, percent, table, time};
use serde::Serialize;

use crate::{Cause, Explanation};

/// A compiler team's list of work. It displays as a table.
#[derive(Debug, Serialize)]
pub struct Ranking<'a> {
    causes: Vec<Row>,
    points: &'a [Explanation],
}

#[derive(Debug, Serialize)]
struct Row {
    cause: Cause,
    /// Over one step of each model.
    gain_us: f64,
    points: usize,
    /// The point with the fewest bytes among those where it is the first cause, or else among all.
    example: String,
}

impl<'a> Ranking<'a> {
    /// Each point counts as often as its models run it.
    pub fn new(points: &'a [Explanation]) -> Ranking<'a> {
        let mut by_cause = BTreeMap::<Cause, Vec<_>>::new();
        for point in points {
            for (place, finding) in point.causes.iter().enumerate() {
                by_cause.entry(finding.cause).or_default().push((point, place, finding.time_us));
            }
        }
        let row = |(cause, found): (Cause, Vec<(&Explanation, usize, f64)>)| {
            let example = found.iter().min_by_key(|(point, place, _)| (*place > 0, point.bytes));
            let gain_us = found.iter().map(|(point, _, us)| us * point.occurrences as f64).sum();
            Row {
                cause,
                gain_us,
                points: found.len(),
                example: example.map(|it| it.0.name()).unwrap_or_default(),
            }
        };
        let mut causes = Vec::from_iter(by_cause.into_iter().map(row));
        causes.sort_by(|a, b| b.gain_us.total_cmp(&a.gain_us));
        Ranking { causes, points }
    }
}

impl Display for Ranking<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let total: f64 = self.causes.iter().map(|it| it.gain_us).sum();
        let rows = Vec::from_iter(self.causes.iter().map(|it| {
            [
                it.cause.title().into(),
                time(it.gain_us),
                percent(it.gain_us / total),
                it.points.to_string(),
                it.example.clone(),
            ]
        }));
        if !rows.is_empty() {
            writeln!(f, "{}", table(["cause", ">to gain", ">share", ">points", "smallest example"], &rows))?;
        }
        let timed = Vec::from_iter(self.points.iter().filter(|it| it.copy_us.is_some()));
        let at_limit = timed.iter().filter(|it| it.causes.is_empty()).count();
        let named = timed.iter().filter(|it| it.causes.iter().any(|it| it.cause != Cause::Unknown)).count();
        let mostly =
            timed.iter().filter(|it| it.causes.len() > 1 && it.causes[0].cause == Cause::Unknown).count();
        let (all, unknown) = (self.points.len(), timed.len() - at_limit - named);
        write!(
            f,
            "{}: {named} with a cause ({mostly} of them mostly unknown), {unknown} unknown, {at_limit} at the memory's limit, {} not measured",
            count(all, "point"),
            all - timed.len()
        )
    }
}
