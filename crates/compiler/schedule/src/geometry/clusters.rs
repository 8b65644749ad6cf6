//! Reductions with too few rows that still take one launch: the blocks of a cluster share each row, in place of splits.

use recanon_tape::{ceil_div, gcd};

use super::{MOST_UNROLLED, Machine, doubled, elements_for, power_below};
use crate::domain::Domain;
use crate::shape::{BLOCK, FoldShape, LARGEST_CLUSTER, MOST_SHARED_BYTES, WARP};
use crate::survey::Survey;

/// Beyond so many elements, splits that use every multiprocessor gain more than their launches cost.
const MOST_ELEMENTS: i64 = 1 << 23;
const LEAST_ACROSS: i64 = 1024;
/// Fewer neighbouring rows would not fill a sector of memory.
const LEAST_ABREAST: i64 = 16;
/// What a thread should be loading at once, in bytes. There are fewer threads than with splits.
const IN_FLIGHT: f64 = 64.0;

impl Machine {
    /// For a domain that would otherwise be split.
    pub(crate) fn prefers_clusters(&self, domain: &Domain) -> bool {
        let groups = if domain.is_across() { ceil_div(domain.rows, LEAST_ABREAST) } else { domain.rows };
        let (blocks, count) =
            ((groups * LARGEST_CLUSTER).min(self.processors()), domain.rows * domain.columns);
        let share = count * (self.processors() / blocks.max(1));
        // Few rows that are read across leave each block too narrow a strip of memory.
        let is_usual = share <= MOST_ELEMENTS && (!domain.is_across() || domain.rows >= LEAST_ACROSS);
        self.options.has_clusters && share <= 4 * MOST_ELEMENTS && is_usual != self.tuning.flips_splitting
    }

    pub(super) fn in_clusters(&self, survey: &Survey, domain: &Domain) -> FoldShape {
        let unrolled = power_below(MOST_UNROLLED / survey.cost.max(1));
        let wanted = doubled(power_below(self.processors()), self.tuning.splits);
        let mut shape = FoldShape { least_blocks: 2, ..FoldShape::SERIAL };
        if domain.is_across() {
            shape.row_lanes = self.lanes_across(domain).min(unrolled);
            let vectors = domain.rows / shape.row_lanes;
            let least = vectors.power_above().min(LEAST_ABREAST / shape.row_lanes);
            shape.row_threads =
                (vectors * LARGEST_CLUSTER / wanted).power_below().clamp(least.max(1), WARP).fixed();
        } else {
            shape.column_lanes = gcd(domain.fastest_size(), survey.natural_lanes().min(unrolled)).fixed();
        }
        let groups = ceil_div(domain.rows / shape.row_lanes, shape.row_threads);
        shape.cluster = ceil_div(3 * wanted, 2 * groups).power_below().clamp(2, LARGEST_CLUSTER).fixed();
        shape.column_threads = doubled(2 * BLOCK, self.tuning.threads.max(-1)) / shape.row_threads;
        while shape.shared_bytes_for(survey, domain) > MOST_SHARED_BYTES
            && shape.row_threads * shape.row_lanes > 1
        {
            match shape.row_threads {
                1 => shape.row_lanes /= 2,
                _ => {
                    (shape.row_threads, shape.column_threads) =
                        (shape.row_threads / 2, shape.column_threads * 2)
                }
            }
        }

        let elements = doubled(elements_for(IN_FLIGHT, survey).fixed(), self.tuning.elements).min(unrolled);
        let needed = ceil_div(shape.vectors(domain), shape.crew());
        shape.chunks = needed.min((elements / shape.row_lanes / shape.column_lanes).max(1)).fixed();
        FoldShape { is_resident: needed == shape.chunks, ..shape }
    }
}
