//! Into how many pieces the rows of reductions and scans are cut.

use recanon_tape::{Size, ceil_div};

use super::across::row_threads_for;
use super::{Machine, doubled, rows_abreast};
use crate::domain::Domain;
use crate::shape::{BLOCK, WARP};

/// The fewest columns whose sums are worth keeping in the registers of a block, and the most that it can.
const CROSSED: (i64, i64) = (32, 8192);
/// The threads of a multiprocessor, if each is to have 128 registers.
pub(super) const WALKING_THREADS: i64 = 512;
/// The sums of columns that a thread should keep for each reduction.
pub(super) const CROSSED_BY_A_THREAD: i64 = 8;

impl Machine {
    pub(crate) fn splits(&self, domain: &Domain) -> Size {
        let (&Domain { rows, columns, .. }, processors) = (domain, self.processors());
        let vectors = if domain.is_across() { rows / self.lanes_across(domain) } else { rows };
        let (wanted, least_columns, most_unsplit) = match domain.is_across() {
            _ if self.is_cpu() => return self.splits_among_cores(domain),
            true => {
                let row_threads = row_threads_for(vectors);
                (
                    doubled(4 * processors, self.tuning.splits) / ceil_div(vectors, row_threads),
                    8 * BLOCK / row_threads,
                    1024,
                )
            }
            false if rows >= doubled(2 * processors, 2 * self.tuning.splits) => return Size::ONE,
            false => (
                doubled(8 * processors, self.tuning.splits) / rows,
                4096,
                if 4 * rows < processors { 8192 } else { 32768 },
            ),
        };
        let is_short = columns <= doubled(most_unsplit, -2 * self.tuning.splits);
        if is_short {
            Size::ONE
        } else {
            wanted.min(columns / doubled(least_columns, -self.tuning.splits)).max(1)
        }
    }

    /// Whether a sum that needs no pass is spared one. Without it, odd rows would not be peeled for what follows.
    pub(crate) fn seeks_needles(&self, domain: &Domain) -> bool {
        domain.rows > 0
            && domain.columns > WARP
            && (self.is_cpu() || domain.columns % 8 == 0) != self.tuning.flips_seeking
    }

    /// Whether a transposition that is stored anyway keeps its own nest. The neighbours of a long row's elements would be
    /// those of other blocks.
    pub(crate) fn transposes_before(&self, domain: &Domain) -> bool {
        let is_usual = domain.fastest_size() >= 512 && domain.rows * domain.columns >= 1 << 22;
        !self.is_cpu() && !domain.is_across() && is_usual != self.tuning.flips_transposing
    }

    /// How many blocks walk down the rows of `domain`, if they are to sum its columns on their way.
    pub(crate) fn walkers(&self, domain: &Domain) -> Option<Size> {
        if self.is_cpu()
            || self.tuning.without_crossing
            || domain.columns != domain.columns.clamp(CROSSED.0, CROSSED.1)
        {
            return None;
        }
        let threads = ceil_div(domain.columns, CROSSED_BY_A_THREAD).min(WALKING_THREADS);
        let threads = if threads <= WARP { threads.power_above() } else { threads }.fixed();
        let abreast = rows_abreast(threads);
        let each = doubled(WALKING_THREADS / (threads * abreast), self.tuning.splits);
        // All take as many turns, with the same number of rows in each.
        let turns = ceil_div(domain.rows, self.processors() * each * abreast);
        let turns = ceil_div(turns, 4) * 4;
        // The launch that adds up their sums takes four at a time.
        Some(ceil_div(domain.rows, 4 * turns * abreast) * 4)
    }

    /// The length of the pieces that are scanned side by side, if whole rows would leave the device idle.
    pub(crate) fn segment(&self, domain: &Domain) -> Option<Size> {
        let (rows, least) = match domain.is_across() {
            _ if self.is_cpu() => return None,
            true => (128 * self.processors(), 32),
            false => (doubled(self.processors(), 2 * self.tuning.splits), 4096),
        };
        let least = (domain.columns * domain.rows / (16 * rows)).clamp(least, 4 * least);
        let even = |columns: i64, least: i64| (least..2 * least).find(|it| columns % it == 0 && it % 8 == 0);
        let length =
            move |columns, least| even(columns, least).unwrap_or(Size::from(least).power_above().fixed());
        (domain.rows < rows && domain.columns > 4 * least).then(|| domain.columns.with(least, length))
    }
}
