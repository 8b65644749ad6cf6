//! The shape of a nest on the CPU.

use recanon_tape::{Size, ceil_div};

use super::Machine;
use crate::domain::Domain;
use crate::nest::Nest;
use crate::shape::Strips;
use crate::survey::Survey;

/// The strips of a row are folded onto each other, and then the one that is left in halves.
const ALONG: i64 = 128;
/// The running results of so many rows stay in L1.
const ACROSS: i64 = 512;
const OF_A_MAP: i64 = 4096;
/// The cache lines of a transposed input that are in use at a time.
const TILED: i64 = 32;
/// The fewest elements that are worth a core of their own.
const LEAST_SHARE: i64 = 1 << 14;

impl Machine {
    pub(crate) fn strips(&self, survey: &Survey, nest: &Nest) -> Strips {
        let (run, length) = match &nest.domain {
            Some(domain) if domain.is_across() => (survey.even_run(0, domain.fastest_size()), ACROSS),
            Some(domain) => (survey.even_run(1, domain.fastest_size()), ALONG),
            None => (survey.even_run(0, nest.count), OF_A_MAP),
        };
        let is_tiled = nest.domain.is_none() && !survey.is_scatter && survey.transposition().is_some();
        let length = run.min(if is_tiled { TILED } else { length });
        Strips { run, length, is_tiled, work: nest.count.saturating_mul(survey.cost.max(1)) }
    }

    pub(super) fn splits_among_cores(&self, domain: &Domain) -> Size {
        let items = match domain.is_across() {
            true => domain.rows / domain.fastest_size() * ceil_div(domain.fastest_size(), ACROSS),
            false => domain.rows,
        };
        (self.processors() / items).min(domain.rows * domain.columns / items / LEAST_SHARE).max(1)
    }
}
