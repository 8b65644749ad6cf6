//! The shape of reductions whose rows are neighbours in memory.

use recanon_tape::{Size, ceil_div, gcd};

use super::{IN_FLIGHT, MOST_UNROLLED, Machine, cheapest, doubled, elements_for, power_below};
use crate::domain::Domain;
use crate::shape::{BLOCK, FoldShape, LARGEST_BLOCK, WARP};
use crate::survey::Survey;

/// The number of row threads, from 8 to 32, that leaves the fewest idle.
pub(super) fn row_threads_for(vectors: Size) -> i64 {
    let fitting = cheapest(&[32, 16, 8], |threads| ceil_div(vectors, threads) * threads * 8 / vectors);
    vectors.power_above().min(fitting.unwrap_or(WARP)).fixed()
}

impl Machine {
    pub(super) fn lanes_across(&self, domain: &Domain) -> i64 {
        gcd(domain.fastest_size(), doubled(4, self.tuning.rows)).fixed()
    }

    pub(super) fn across(&self, survey: &Survey, domain: &Domain) -> FoldShape {
        let unrolled = power_below(MOST_UNROLLED / survey.cost.max(1));
        let mut lanes = self.lanes_across(domain).min(unrolled);
        let mut row_threads = row_threads_for(domain.rows / lanes);
        let mut block = BLOCK;
        if domain.splits == 1 {
            while domain.rows / lanes / row_threads < self.processors() && (row_threads > 8 || lanes > 1) {
                if row_threads > 8 { row_threads /= 2 } else { lanes /= 2 }
            }
            row_threads = row_threads.max((domain.rows / lanes).power_above().min(8).fixed());
            let blocks = ceil_div(domain.rows / lanes, row_threads);
            let widest = if survey.cost * lanes > 100 { 2 * BLOCK } else { LARGEST_BLOCK };
            block = (self.processors() * LARGEST_BLOCK / blocks).power_below().clamp(BLOCK, widest).fixed();
        }
        let elements = doubled(elements_for(2.0 * IN_FLIGHT, survey).fixed(), self.tuning.elements);
        let chunks = (elements.min(unrolled) / lanes).clamp(1, 16);
        let column_threads = ceil_div(domain.columns, 4).power_above().min(block / row_threads).fixed();
        let column_threads = doubled(column_threads, self.tuning.threads).max(WARP / row_threads);
        let needed = ceil_div(domain.columns, column_threads * domain.splits);
        let is_resident = domain.splits == 1 && needed <= chunks;
        // Neighbouring columns need fewer checks, and are neighbours in a transposed input.
        let column_lanes = gcd(domain.columns, needed.min(chunks).power_below()).fixed();
        let chunks = ceil_div(needed.min(chunks), column_lanes).fixed();
        FoldShape {
            row_lanes: lanes,
            column_lanes,
            chunks,
            row_threads,
            column_threads,
            is_resident,
            ..FoldShape::SERIAL
        }
    }
}
