//! Chooses the launch shapes and the splits that suit a device.

mod across;
mod along;
mod clusters;
mod map;
mod splits;
mod strips;

use recanon_tape::{Size, gcd};

use crate::domain::Domain;
use crate::options::{Options, Target, Tuning, doubled};
use crate::shape::{BLOCK, EarlyLoads, FoldShape, LARGEST_BLOCK, MOST_SHARED_BYTES, WARP};
use crate::survey::Survey;

/// The instructions that are unrolled for one thread.
const MOST_UNROLLED: i64 = 2000;
/// What a thread should be loading at once, in bytes, to keep memory busy.
const IN_FLIGHT: f64 = 32.0;
/// The instructions for each element from which a nest no longer waits for memory alone.
const COSTLY: i64 = 36;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Machine {
    pub(crate) options: Options,
    pub(crate) tuning: Tuning,
}

fn power_below(value: i64) -> i64 {
    Size::from(value).power_below().fixed()
}

/// The first of those that cost least. Only that choice is a guard, and not each comparison on the way to it.
fn cheapest(choices: &[i64], cost: impl Fn(i64) -> Size) -> Option<i64> {
    let count = choices.len() as i64;
    let least = (0..).zip(choices).map(|(place, &it)| cost(it) * count + place).reduce(Size::min)?;
    Some(choices[(least % count).fixed() as usize])
}

/// How many elements a thread must load at once to have `bytes` in flight.
fn elements_for(bytes: f64, survey: &Survey) -> Size {
    (bytes / survey.bytes(|it| it.is_load).max(2.0)).whole().power_above()
}

impl Machine {
    fn processors(&self) -> i64 {
        self.options.processors.max(1).into()
    }

    pub(crate) fn is_cpu(&self) -> bool {
        self.options.target == Target::Cpu
    }

    /// How many elements a thread should take at once.
    fn elements(&self, survey: &Survey, count: Size, least: i64) -> i64 {
        // Where there is much to compute, other threads hide the wait.
        let most = if survey.is_scatter {
            4
        } else if survey.cost >= COSTLY {
            8
        } else {
            16
        };
        let wanted = elements_for(IN_FLIGHT, survey).min(most).max(least);
        // A small nest is over sooner with more threads.
        let spread = wanted.min((count / (self.processors() * 2 * BLOCK)).power_below()).fixed();
        doubled(spread, self.tuning.elements).min(power_below(MOST_UNROLLED / survey.cost.max(1)))
    }

    pub(crate) fn fold(&self, survey: &Survey, domain: &Domain) -> FoldShape {
        let mut shape = match domain.is_across() {
            _ if domain.splits == 1 && self.splits(domain) > 1 && self.prefers_clusters(domain) => {
                self.in_clusters(survey, domain)
            }
            true => self.across(survey, domain),
            false => self.along(survey, domain),
        };
        while shape.shared_bytes_for(survey, domain) > MOST_SHARED_BYTES {
            if domain.is_across() || shape.row_lanes == 1 {
                (shape.column_threads, shape.is_resident) = (shape.column_threads / 2, false);
            } else {
                shape.row_lanes /= 2;
            }
        }
        let threads = shape.blocks(domain) * shape.row_threads * shape.column_threads;
        let is_one_wave = threads <= self.processors() * LARGEST_BLOCK;
        shape.early_loads = match shape.is_resident && is_one_wave != self.tuning.flips_loading_early {
            _ if survey.has_checks || shape.walkers.is_some() => EarlyLoads::None,
            true => EarlyLoads::All,
            false if is_one_wave => EarlyLoads::OfRows,
            false => EarlyLoads::None,
        };
        FoldShape { shared_bytes: shape.shared_bytes_for(survey, domain), ..shape }
    }

    pub(crate) fn scan(&self, survey: &Survey, domain: &Domain) -> FoldShape {
        let unrolled = power_below(MOST_UNROLLED / 4 / survey.cost.max(1));
        if self.is_cpu() {
            return FoldShape::SERIAL;
        } else if domain.is_across() {
            let chunks = domain.columns.power_below().min(unrolled).min(8).fixed();
            return FoldShape { chunks, row_threads: BLOCK / 2, ..FoldShape::SERIAL };
        }
        let elements = doubled(16, self.tuning.elements).min(unrolled);
        let lanes =
            gcd(domain.columns, elements.min(doubled(survey.natural_lanes(), self.tuning.rows))).fixed();
        let vectors = domain.columns / lanes;
        let chunks = (vectors / WARP).power_below().min(elements / lanes).min(4).fixed();
        let column_threads = (vectors / chunks).power_above().min(BLOCK).fixed();
        FoldShape {
            column_lanes: lanes,
            chunks,
            row_threads: rows_abreast(column_threads),
            column_threads,
            shared_bytes: column_threads / WARP * chunks * survey.exchanged_bytes,
            ..FoldShape::SERIAL
        }
    }
}

/// The rows of a block whose threads read along them. Only those of one warp can share a row with others beside it.
fn rows_abreast(column_threads: i64) -> i64 {
    if column_threads <= WARP { BLOCK / 2 / column_threads } else { 1 }
}

impl FoldShape {
    fn shared_bytes_for(&self, survey: &Survey, domain: &Domain) -> i64 {
        let stride = if domain.is_across() { self.row_threads } else { 1 };
        let warps = match stride {
            _ if self.column_threads == 1 => 0,
            1 => self.crew() / WARP,
            _ => stride * self.column_threads / WARP + if self.cluster > 1 { self.cluster } else { 0 },
        };
        let of_rows = if warps > 1 { warps * stride * self.row_lanes * survey.exchanged_bytes } else { 0 };
        let held = if self.row_threads > 1 { self.column_lanes * self.chunks } else { 0 };
        of_rows + self.row_threads * self.column_threads * held * survey.crossings * 4
    }
}
