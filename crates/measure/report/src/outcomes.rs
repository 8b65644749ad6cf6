//! Lining sweeps up, point by point.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use recanon_corpus::{Corpus, Places, Point};
use recanon_sweep::{Entry, Miss, Pair, Share, Split, Sweep};
use serde::Serialize;

const DEFAULT_LABEL: &str = "default";

/// What one sweep says of one point.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome<'a> {
    /// It was timed.
    Measured(Time),
    /// It was tried in vain.
    Failed {
        /// Why.
        cause: &'a str,
    },
    /// It was left out on purpose.
    Skipped {
        /// Why.
        cause: &'a str,
    },
    /// The sweep does not name it.
    Missing,
}

/// What was measured, in microseconds, as it is compared.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Time {
    /// The median; or the shortest run, if a sweep has only that for the point.
    pub time_us: f64,
    /// Whether it is the shortest run.
    pub is_minimum: bool,
    /// The standard error.
    pub noise_us: Option<f64>,
    /// The time of a plain copy of as many bytes.
    pub sol_us: Option<f64>,
    /// What one run reads and writes.
    pub bytes: Option<u64>,
    /// The kernels that one run launches.
    pub kernels: Option<u64>,
    /// The seconds of compiling and of the first run.
    pub compile_s: Option<f64>,
    /// The most memory that one run holds at a time.
    pub peak_bytes: Option<u64>,
    #[serde(skip)]
    pub(crate) min_us: Option<f64>,
    #[serde(skip)]
    pub(crate) cuda_graph: Option<bool>,
    #[serde(skip)]
    pub(crate) work: Option<u64>,
    #[serde(skip)]
    pub(crate) has_default_label: bool,
    /// A digest of the calls that a whole graph was timed without.
    #[serde(skip)]
    pub(crate) left_open: Option<u64>,
}

impl<'a> Outcome<'a> {
    /// The measurement, if there is one.
    pub fn time(self) -> Option<Time> {
        if let Outcome::Measured(time) = self { Some(time) } else { None }
    }

    fn of(entry: &'a Entry) -> Outcome<'a> {
        match &entry.result {
            Ok(timing) => Outcome::Measured(Time {
                time_us: timing.compiled_us,
                is_minimum: timing.is_minimum,
                noise_us: timing.noise_us,
                sol_us: timing.sol_us,
                bytes: timing.bytes,
                kernels: timing.kernels,
                compile_s: timing.compile_s,
                peak_bytes: timing.peak_bytes,
                min_us: timing.min_us,
                cuda_graph: timing.cuda_graph,
                work: timing.work,
                left_open: entry
                    .split
                    .as_ref()
                    .map(|it| BuildHasherDefault::<DefaultHasher>::new().hash_one(&it.open)),
                has_default_label: entry.label.as_deref() == Some(DEFAULT_LABEL),
            }),
            Err(Miss { is_skipped: true, cause, .. }) => Outcome::Skipped { cause },
            Err(Miss { cause, .. }) => Outcome::Failed { cause },
        }
    }

    /// Of several for one point the lowest counts: a failure, which must not be hidden, then a result that names
    /// the point, then the fastest.
    fn rank(self) -> (u8, f64) {
        match self {
            Outcome::Failed { .. } => (0, 0.0),
            Outcome::Measured(time) => (1 + u8::from(time.has_default_label), time.time_us),
            Outcome::Skipped { .. } => (3, 0.0),
            Outcome::Missing => (4, 0.0),
        }
    }
}

/// A pattern's folder and a point's id.
pub(crate) type Name<'a> = (&'a str, &'a str);

pub(crate) struct Row<'a> {
    /// None for a point that the corpus lacks.
    pub(crate) point: Option<&'a Point>,
    /// One for each sweep.
    pub(crate) outcomes: Vec<Outcome<'a>>,
    pub(crate) pairs: Vec<Option<&'a Pair>>,
    /// If it is a whole graph, as the first sweep that has them says.
    pub(crate) share: Option<&'a Share>,
    pub(crate) split: Option<&'a Split>,
}

impl Row<'_> {
    /// A minimum is below the median of the very same runs, so it is set only against another minimum.
    fn use_one_statistic(&mut self) {
        if !self.outcomes.iter().filter_map(|it| it.time()).any(|time| time.is_minimum) {
            return;
        }
        for outcome in &mut self.outcomes {
            if let Outcome::Measured(time) = outcome
                && let Some(min_us) = time.min_us
            {
                (time.time_us, time.is_minimum) = (min_us, true);
            }
        }
    }
}

/// A row for each point that any of `sweeps` names.
pub(crate) fn line_up<'a>(sweeps: &[&'a Sweep], corpus: Option<&'a Corpus>) -> BTreeMap<Name<'a>, Row<'a>> {
    let names = Names::of(sweeps, corpus);
    let mut rows = BTreeMap::new();
    let empty = |point| Row {
        point,
        outcomes: vec![Outcome::Missing; sweeps.len()],
        pairs: vec![None; sweeps.len()],
        share: None,
        split: None,
    };
    for (side, sweep) in sweeps.iter().enumerate() {
        for entry in sweep.entries() {
            let Some(label) = &entry.label else { continue };
            let (name, point) = names.find(&entry.folder, label, entry.point.as_deref());
            let outcome = Outcome::of(entry);
            let row = rows.entry(name).or_insert_with(|| empty(point));
            (row.share, row.split) = (row.share.or(entry.share.as_ref()), row.split.or(entry.split.as_ref()));
            if outcome.rank() < row.outcomes[side].rank() {
                (row.outcomes[side], row.pairs[side]) = (outcome, entry.pair.as_ref());
            }
        }
    }
    // The failure of a whole folder holds for those of its points that any sweep names, or else for its first.
    for (side, sweep) in sweeps.iter().enumerate() {
        for failure in sweep.entries().iter().filter(|failure| failure.label.is_none()) {
            let (first @ (dir, _), point) = names.find(&failure.folder, DEFAULT_LABEL, None);
            if rows.range((dir, "")..).next().is_none_or(|(name, _)| name.0 != dir) {
                rows.insert(first, empty(point));
            }
            for (_, row) in rows.range_mut((dir, "")..).take_while(|(name, _)| name.0 == dir) {
                if row.outcomes[side] == Outcome::Missing {
                    row.outcomes[side] = Outcome::of(failure);
                }
            }
        }
    }
    rows.values_mut().for_each(Row::use_one_statistic);
    rows
}

struct Names<'a> {
    places: Option<Places<'a>>,
    /// By folder and label, from the results that have both. They name the points of a sweep that has only labels.
    ids: HashMap<(&'a str, &'a str), &'a str>,
}

impl<'a> Names<'a> {
    fn of(sweeps: &[&'a Sweep], corpus: Option<&'a Corpus>) -> Names<'a> {
        let timings = sweeps.iter().flat_map(|sweep| sweep.timings());
        let ids =
            timings.filter_map(|(it, _)| Some(((&*it.folder, it.label.as_deref()?), it.point.as_deref()?)));
        Names { places: corpus.map(Places::of), ids: ids.collect() }
    }

    fn find(&self, folder: &'a str, label: &'a str, id: Option<&'a str>) -> (Name<'a>, Option<&'a Point>) {
        if let Some((pattern, point)) = self.places.as_ref().and_then(|it| it.find(folder, label, id)) {
            return ((&pattern.name, &point.id), Some(point));
        }
        let is_shape_hash = |end: &&str| end.len() == 8 && end.bytes().all(|byte| byte.is_ascii_hexdigit());
        let id = id.or_else(|| self.ids.get(&(folder, label)).copied());
        ((folder, id.or_else(|| label.rsplit('_').next().filter(is_shape_hash)).unwrap_or(label)), None)
    }
}
