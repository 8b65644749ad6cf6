//! Chooses the launch shapes and the splits that suit a device.

use recanon_loops::gcd;

use crate::domain::Domain;
use crate::options::{Options, Target, Tuning};
use crate::shape::{BLOCK, FoldShape, LARGEST_BLOCK, MOST_SHARED_BYTES, MapShape, Tile, WARP, ceil_div};
use crate::survey::{Access, Survey};

/// The instructions that are unrolled for one thread.
const MOST_UNROLLED: i64 = 2000;
/// What a thread should be loading at once, in bytes, to keep memory busy.
const IN_FLIGHT: f64 = 32.0;
/// The instructions for each element from which a nest no longer waits for memory alone.
const COSTLY: i64 = 36;
/// The elements of a row that a thread keeps in registers.
const MOST_HELD: i64 = 40;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Machine {
    pub(crate) options: Options,
    pub(crate) tuning: Tuning,
}

fn doubled(value: i64, times: i32) -> i64 {
    if times < 0 { value >> -times } else { value << times }.max(1)
}

fn power_above(value: i64) -> i64 {
    value.max(1).cast_unsigned().next_power_of_two().cast_signed()
}

fn power_below(value: i64) -> i64 {
    1 << value.max(1).ilog2()
}

/// The number of row threads, from 8 to 32, that leaves the fewest idle.
fn row_threads_for(vectors: i64) -> i64 {
    let fitting =
        [32, 16, 8].into_iter().min_by_key(|&threads| ceil_div(vectors, threads) * threads * 8 / vectors);
    fitting.unwrap_or(WARP).min(power_above(vectors))
}

impl Machine {
    fn processors(&self) -> i64 {
        self.options.processors.max(1).into()
    }

    fn is_cpu(&self) -> bool {
        self.options.target == Target::Cpu
    }

    fn lanes_across(&self, domain: &Domain) -> i64 {
        gcd(domain.fastest_size(), if self.is_cpu() { 8 } else { 4 })
    }

    pub(crate) fn splits(&self, domain: &Domain) -> i64 {
        let (&Domain { rows, columns, .. }, processors) = (domain, self.processors());
        let vectors = if domain.is_across() { rows / self.lanes_across(domain) } else { rows };
        let (wanted, least_columns, most_unsplit) = match domain.is_across() {
            _ if self.is_cpu() => (processors / vectors, 4096, 0),
            true => {
                let row_threads = row_threads_for(vectors);
                (
                    doubled(4 * processors, self.tuning.splits) / ceil_div(vectors, row_threads),
                    8 * BLOCK / row_threads,
                    1024,
                )
            }
            false if rows >= doubled(2 * processors, 2 * self.tuning.splits) => return 1,
            false => (
                doubled(8 * processors, self.tuning.splits) / rows,
                4096,
                if 4 * rows < processors { 8192 } else { 32768 },
            ),
        };
        let is_short = columns <= doubled(most_unsplit, -2 * self.tuning.splits);
        if is_short { 1 } else { wanted.min(columns / doubled(least_columns, -self.tuning.splits)).max(1) }
    }

    /// How many elements a thread should take at once.
    fn elements(&self, survey: &Survey, count: i64, least: i64) -> i64 {
        // Where there is much to compute, other threads hide the wait.
        let most = if survey.is_scatter {
            4
        } else if survey.cost >= COSTLY {
            8
        } else {
            16
        };
        let wanted =
            power_above((IN_FLIGHT / survey.bytes(|it| it.is_load).max(2.0)) as i64).min(most).max(least);
        // A small nest is over sooner with more threads.
        let spread = wanted.min(power_below(count / (self.processors() * 2 * BLOCK)));
        doubled(spread, self.tuning.elements).min(power_below(MOST_UNROLLED / survey.cost.max(1)))
    }

    pub(crate) fn map(&self, survey: &Survey, count: i64) -> MapShape {
        let natural = survey.natural_lanes();
        let least = if survey.weights() > 1 { 4 * natural } else { natural };
        let elements = self.elements(survey, count, least);
        if self.is_cpu() {
            let lanes = if survey.is_scatter { 1 } else { gcd(count, elements.min(8)) };
            return MapShape { lanes, chunks: 1, tile: None };
        }
        if let Some(turn) = survey.transposition().filter(|_| elements > 1) {
            let area = (4 * elements).min(32).min(power_below(MOST_UNROLLED / survey.cost.max(1)));
            let lanes =
                gcd(gcd(turn.inner_size, turn.step), if survey.is_scatter { 1 } else { natural.min(area) });
            let chunks = gcd(turn.size, (area / lanes).min(16 / turn.element_size));
            // A warp should touch whole sectors on both sides.
            let run = if lanes > 2 { 64 } else { 32 };
            let abreast = (run / (chunks * turn.element_size)).min(8).min(power_above(turn.size / chunks));
            return MapShape {
                lanes,
                chunks,
                tile: Some(Tile { step: turn.step, size: turn.size, abreast }),
            };
        }
        let suits = |lanes: i64| {
            // Misaligned neighbours are loaded one by one, which is worth it only for a few.
            let fits =
                |it: &Access| survey.alignment(it, lanes).is_some_and(|is_aligned| is_aligned || lanes <= 4);
            match survey.is_scatter {
                true => {
                    lanes == 4 && survey.accesses.iter().all(|it| survey.alignment(it, lanes) == Some(true))
                }
                false => 2.0 * survey.bytes(|it| it.is_load && fits(it)) >= survey.bytes(|it| it.is_load),
            }
        };
        let widest = [8, 4, 2]
            .into_iter()
            .find(|&lanes| lanes <= natural.min(elements) && count % lanes == 0 && suits(lanes));
        let lanes = widest.unwrap_or(1);
        MapShape { lanes, chunks: gcd(count / lanes, (elements / lanes).clamp(1, 8)), tile: None }
    }

    pub(crate) fn fold(&self, survey: &Survey, domain: &Domain) -> FoldShape {
        let mut shape = if self.is_cpu() {
            let lanes =
                gcd(domain.fastest_size(), power_below(MOST_UNROLLED / 4 / survey.cost.max(1)).min(8));
            let (row_lanes, column_lanes) = if domain.is_across() { (lanes, 1) } else { (1, lanes) };
            FoldShape {
                row_lanes,
                column_lanes,
                chunks: 1,
                row_threads: 1,
                column_threads: 1,
                is_resident: false,
                shared_bytes: 0,
            }
        } else if domain.is_across() {
            self.across(survey, domain)
        } else {
            self.along(survey, domain)
        };
        let (lanes, stride) = (shape.row_lanes, if domain.is_across() { shape.row_threads } else { 1 });
        loop {
            let warps = if shape.column_threads > 1 { stride * shape.column_threads / WARP } else { 0 };
            shape.shared_bytes = if warps > 1 { warps * stride * lanes * survey.accumulators * 8 } else { 0 };
            if shape.shared_bytes <= MOST_SHARED_BYTES {
                return shape;
            }
            (shape.column_threads, shape.is_resident) = (shape.column_threads / 2, false);
        }
    }

    fn across(&self, survey: &Survey, domain: &Domain) -> FoldShape {
        let unrolled = power_below(MOST_UNROLLED / survey.cost.max(1));
        let mut lanes = self.lanes_across(domain).min(unrolled);
        let mut row_threads = row_threads_for(domain.rows / lanes);
        let mut block = BLOCK;
        if domain.splits == 1 {
            while domain.rows / lanes / row_threads < self.processors() && (row_threads > 8 || lanes > 1) {
                if row_threads > 8 { row_threads /= 2 } else { lanes /= 2 }
            }
            row_threads = row_threads.max(power_above(domain.rows / lanes).min(8));
            let blocks = ceil_div(domain.rows / lanes, row_threads);
            let widest = if survey.cost * lanes > 100 { 2 * BLOCK } else { LARGEST_BLOCK };
            block = power_below(self.processors() * LARGEST_BLOCK / blocks).clamp(BLOCK, widest);
        }
        let elements = doubled(
            power_above((2.0 * IN_FLIGHT / survey.bytes(|it| it.is_load).max(2.0)) as i64),
            self.tuning.elements,
        );
        let chunks = (elements.min(unrolled) / lanes).clamp(1, 16);
        let column_threads =
            power_above(ceil_div(domain.columns, 4)).clamp(WARP / row_threads, block / row_threads);
        let needed = ceil_div(domain.columns, column_threads * domain.splits);
        let is_resident = domain.splits == 1 && needed <= chunks;
        // Neighbouring columns need fewer checks, and are neighbours in a transposed input.
        let column_lanes = gcd(domain.columns, power_below(chunks.min(needed)));
        let chunks = ceil_div(chunks.min(needed), column_lanes);
        FoldShape {
            row_lanes: lanes,
            column_lanes,
            chunks,
            row_threads,
            column_threads,
            is_resident,
            shared_bytes: 0,
        }
    }

    fn along(&self, survey: &Survey, domain: &Domain) -> FoldShape {
        let unrolled = (MOST_UNROLLED / survey.cost.max(1)).max(1);
        let elements = self.elements(survey, domain.rows * domain.columns, 8).max(4);
        let widest = survey.natural_lanes().min(elements).min(power_below(unrolled));
        let lanes = gcd(domain.fastest_size(), widest);
        let vectors = domain.columns / lanes;
        let chunks_for = |threads| ceil_div(vectors, threads);
        let holds = |&threads: &i64| {
            let most = if threads > LARGEST_BLOCK / 2 { MOST_HELD / 2 } else { MOST_HELD };
            let most = doubled(most, self.tuning.elements.min(0)).min(unrolled);
            domain.splits == 1
                && chunks_for(threads) * lanes <= most
                && threads >= power_below(vectors / 2).min(8)
        };
        let penalty = |&threads: &i64| {
            let held = chunks_for(threads) * lanes;
            let (idle, distance) =
                ((held * threads) as f64 / domain.columns as f64, (held as f64 / elements as f64).log2());
            // The least blocks start too slowly, and the greatest leave a processor idle at each barrier.
            let of_size = match threads {
                ..=WARP => 0.0,
                64 | 513.. => 0.3,
                _ => 0.05,
            };
            (1000.0 * (idle + 0.2 * distance.abs() + of_size)) as i64
        };
        let sizes = [1, 2, 4, 8, 16].into_iter().chain((1..=LARGEST_BLOCK / WARP).map(|warps| warps * WARP));
        let resident = sizes.filter(holds).min_by_key(penalty);
        let looping = if domain.splits > 1 {
            BLOCK
        } else if domain.rows < 4 * self.processors() {
            LARGEST_BLOCK
        } else {
            2 * BLOCK
        };
        let column_threads = resident.unwrap_or(looping.min(power_above(vectors / 4).max(WARP)));
        FoldShape {
            row_lanes: 1,
            column_lanes: lanes,
            chunks: resident.map_or((elements.min(unrolled) / lanes).clamp(1, 8), chunks_for),
            row_threads: if column_threads <= WARP { BLOCK / 2 / column_threads } else { 1 },
            column_threads,
            is_resident: resident.is_some(),
            shared_bytes: 0,
        }
    }
}
