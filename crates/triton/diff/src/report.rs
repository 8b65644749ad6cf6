//! Two traces, set against each other.

use std::fmt::{self, Display, Formatter};

use recanon_replay::{Assembler, NoWorker, Supervisor};
use recanon_text::{count, time};
use recanon_trace::{Launch, Recording};
use serde::Serialize;

use crate::kernel::{Kernel, kernels};
use crate::pair::Pair;
use crate::pairing;

/// A kernel's launches of one kind that are listed, unless all are asked for.
const MOST_LISTED: usize = 4;

/// What differs. It displays as a list, and with `{:#}` adds the diffs.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct TraceDiff<'a> {
    /// The kernels that only the second trace has.
    pub added: Vec<&'a str>,
    /// Those that only the first has.
    pub gone: Vec<&'a str>,
    /// Those that both have, changed or not.
    pub pairs: Vec<Pair>,
    #[serde(skip)]
    recordings: [&'a Recording; 2],
    /// Of each pair, without trials.
    #[serde(skip)]
    launches: Vec<[Vec<&'a Launch>; 2]>,
}

impl<'a> TraceDiff<'a> {
    /// Registers and spills are compared if `assembler` has a `ptxas` that knows the PTX.
    pub fn new(recordings: [&'a Recording; 2], assembler: &Assembler) -> TraceDiff<'a> {
        let [before, after] = recordings.map(kernels);
        let places = pairing::pairs(&before, &after);
        let alone = |all: &[Kernel<'a>], side: fn(&(usize, usize)) -> usize| {
            (0..all.len())
                .filter(|&place| places.iter().all(|it| side(it) != place))
                .map(|it| all[it].name)
                .collect()
        };
        TraceDiff {
            added: alone(&after, |it| it.1),
            gone: alone(&before, |it| it.0),
            pairs: places.iter().map(|&(a, b)| Pair::new(&before[a], &after[b], assembler)).collect(),
            recordings,
            launches: places
                .iter()
                .map(|&(a, b)| [&before[a], &after[b]].map(|it| it.launches.clone()))
                .collect(),
        }
    }

    /// Whether nothing differs.
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.gone.is_empty() && self.pairs.iter().all(|it| it.differences.is_empty())
    }

    /// Times each pair that is changed or retuned, as first, second, second, first. Gives why some have no times.
    ///
    /// # Errors
    /// If there is no GPU to use.
    pub fn replay(&mut self, supervisor: &mut Supervisor) -> Result<Vec<String>, NoWorker> {
        let mut problems = Vec::new();
        'pairs: for (pair, launches) in
            self.pairs.iter_mut().zip(&self.launches).filter(|it| it.0.is_notable())
        {
            let mut times = [0.0; 2];
            for side in [0, 1, 1, 0] {
                let distinct = recanon_replay::distinct(launches[side].iter().copied());
                let report = supervisor.replay(self.recordings[side], distinct.into_iter())?;
                if let Some((_, problem)) =
                    report.problems().into_iter().next().filter(|_| !report.is_complete())
                {
                    problems.push(problem);
                    continue 'pairs;
                }
                times[side] += report.total_us() / 2.0;
            }
            pair.times_us = Some(times).filter(|it| !it.contains(&0.0));
        }
        Ok(problems)
    }
}

impl Pair {
    fn is_notable(&self) -> bool {
        !self.differences.is_empty() || !self.retuned.is_empty()
    }
}

impl Display for Pair {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let ([before, after], is_whole) = (&self.names, f.alternate());
        let verb = if self.differences.is_empty() { "retuned" } else { "changed" };
        writeln!(
            f,
            "{verb} {before}{}",
            if before == after { String::new() } else { format!(", now {after}") }
        )?;
        if let Some([a, b]) = self.times_us {
            writeln!(f, "  time: {} to {} ({:+.1}%)", time(a), time(b), 100.0 * (b / a - 1.0))?;
        }
        if !self.retuned.is_empty() {
            writeln!(f, "  the autotuner chose otherwise: {}", self.retuned.join(", "))?;
        }
        for alike in self.differences.chunk_by(|a, b| a.part == b.part) {
            let (listed, rest) =
                alike.split_at(if is_whole { alike.len() } else { alike.len().min(MOST_LISTED) });
            for it in listed {
                writeln!(f, "  {}: {}", it.part, it.summary)?;
                it.diff
                    .iter()
                    .filter(|_| is_whole)
                    .flat_map(|it| it.lines())
                    .try_for_each(|line| writeln!(f, "    {line}"))?;
            }
            rest.first().into_iter().try_for_each(|it| writeln!(f, "  {}: {} more", it.part, rest.len()))?;
        }
        Ok(())
    }
}

impl Display for TraceDiff<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.gone.iter().try_for_each(|name| writeln!(f, "gone    {name}"))?;
        self.added.iter().try_for_each(|name| writeln!(f, "added   {name}"))?;
        self.pairs.iter().filter(|it| it.is_notable()).try_for_each(|it| it.fmt(f))?;
        let same = self.pairs.iter().filter(|it| it.differences.is_empty()).count();
        let (changed, added, gone) = (self.pairs.len() - same, self.added.len(), self.gone.len());
        write!(f, "{} the same, {changed} changed, {added} added, {gone} gone", count(same, "kernel"))
    }
}
