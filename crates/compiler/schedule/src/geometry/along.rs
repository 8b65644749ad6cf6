//! The shape of reductions whose columns are neighbours in memory.

use recanon_loops::Index;
use recanon_tape::{Size, ceil_div, gcd};

use super::splits::{CROSSED_BY_A_THREAD, WALKING_THREADS};
use super::{MOST_UNROLLED, Machine, cheapest, doubled, power_below, rows_abreast};
use crate::domain::Domain;
use crate::shape::{BLOCK, FoldShape, LARGEST_BLOCK, LARGEST_CLUSTER, WARP};
use crate::survey::Survey;

/// The elements of a row that a thread keeps in registers.
const MOST_HELD: i64 = 40;
/// The same, of all large inputs together, for a thread that has 128 registers.
const MOST_HELD_BY_FEW: i64 = 64;
/// What a multiprocessor should be loading at once, if its threads wait at barriers for half of the time.
const IN_FLIGHT_IN_ALL: f64 = 65536.0;
/// In bytes.
const LEAST_CLUSTERED: f64 = 80_000.0;
/// In multiprocessors. A slice of a GPU may have no room for a wide cluster.
const WHOLE_GPU: i64 = 114;
/// A row with fewer vectors has too large a share of single elements at its ends.
const LEAST_PEELED: i64 = 48;

/// The threads to share a row of `vectors` in registers, each with about `wanted` of them, if any number `suits`.
fn crew_for(vectors: Size, wanted: f64, suits: impl Fn(i64) -> bool) -> Option<i64> {
    let penalty = |threads: i64| {
        let held = ceil_div(vectors, threads);
        let idle = (held * threads).real() / vectors.real();
        let distance = (held.real() / wanted).map(|it| it.log2().abs());
        // The least blocks start too slowly, and the greatest leave a processor idle at each barrier.
        let of_size = match threads {
            ..=WARP => 0.0,
            64 | 513.. => 0.3,
            _ => 0.05,
        };
        (1000.0 * (idle + 0.2 * distance + of_size)).whole()
    };
    let sizes = [1, 2, 4, 8, 16].into_iter().chain((1..=LARGEST_BLOCK / WARP).map(|warps| warps * WARP));
    let fewest = (vectors / 2).power_below().min(8);
    cheapest(&Vec::from_iter(sizes.filter(|&threads| fewest <= threads && suits(threads))), penalty)
}

impl FoldShape {
    fn held_by(self, domain: &Domain, column_threads: i64) -> FoldShape {
        let chunks = ceil_div(self.vectors(domain), column_threads * self.cluster).fixed();
        FoldShape {
            chunks,
            row_threads: rows_abreast(column_threads),
            column_threads,
            is_resident: true,
            ..self
        }
    }
}

impl Machine {
    pub(super) fn along(&self, survey: &Survey, domain: &Domain) -> FoldShape {
        let unrolled = (MOST_UNROLLED / survey.cost.max(1)).max(1);
        let elements = self.elements(survey, domain.rows * domain.columns, 8).max(4);
        let widest = survey.natural_lanes().min(elements).min(power_below(unrolled));
        if let Some(walkers) = survey.walkers {
            return self.walking(survey, domain, walkers);
        }
        let peel = self.peel(survey, domain, widest);
        let lanes = if peel.is_some() { widest } else { gcd(domain.fastest_size(), widest).fixed() };
        let shape = FoldShape { column_lanes: lanes, peel, ..FoldShape::SERIAL };
        let vectors = shape.vectors(domain);
        let holds = |threads: i64| {
            let most = if threads > LARGEST_BLOCK / 2 { MOST_HELD / 2 } else { MOST_HELD };
            let most = doubled(most, self.tuning.elements.min(0)).min(unrolled);
            domain.splits == 1 && ceil_div(vectors, threads) * lanes <= most
        };
        if let Some(threads) = crew_for(vectors, elements as f64 / lanes as f64, holds) {
            let mut shape = shape.held_by(domain, threads);
            if shape.peel.is_none() && shape.chunks * lanes <= unrolled.min(MOST_HELD) / 2 {
                shape.row_lanes = gcd(domain.rows, doubled(1, self.tuning.rows)).fixed();
            }
            return self.looking_ahead(shape, false);
        }
        if let Some(shape) = self.clustered(survey, domain, &shape) {
            return self.looking_ahead(shape, true);
        }
        let looping = if domain.splits > 1 {
            BLOCK
        } else if domain.rows < 4 * self.processors() {
            LARGEST_BLOCK
        } else {
            2 * BLOCK
        };
        let column_threads = (vectors / 4).power_above().clamp(WARP, looping).fixed();
        let chunks = (elements.min(unrolled) / lanes).clamp(1, 8);
        FoldShape { chunks, row_threads: rows_abreast(column_threads), column_threads, ..shape }
    }

    fn peel(&self, survey: &Survey, domain: &Domain, lanes: i64) -> Option<Index> {
        let is_one_run = domain.fastest_size() == domain.columns;
        let is_long = domain.columns >= LEAST_PEELED * lanes;
        let may = is_one_run && domain.columns >= 16 * lanes && is_long != self.tuning.flips_peeling;
        let head = survey.head(lanes).filter(|_| may)?;
        (head != 0.into() || domain.columns % lanes != 0).then_some(head)
    }

    /// Asks for the rows that will be in the same place when these are done.
    fn looking_ahead(&self, shape: FoldShape, is_usual: bool) -> FoldShape {
        let threads = shape.row_threads * shape.column_threads;
        let blocks = self.processors() * shape.least_blocks.max(LARGEST_BLOCK / 2 / threads);
        let blocks = shape.walkers.unwrap_or(ceil_div(blocks, shape.cluster));
        let looks = is_usual != self.tuning.flips_looking_ahead
            && (is_usual || threads >= BLOCK || shape.walkers.is_some());
        FoldShape { ahead: looks.then_some(blocks * shape.row_threads), ..shape }
    }

    /// Holds a row that would be read more than once in the registers of several blocks.
    fn clustered(&self, survey: &Survey, domain: &Domain, shape: &FoldShape) -> Option<FoldShape> {
        // Shorter rows are still in L2 for their next pass, but few of them leave multiprocessors idle.
        let bytes = domain.columns.real() * survey.bytes(|it| it.is_load);
        let pays = bytes >= LEAST_CLUSTERED || domain.rows <= 2 * self.processors();
        let may = self.options.has_clusters && survey.passes > 1 && domain.splits == 1;
        if !may || pays == self.tuning.flips_clustering {
            return None;
        }
        let most =
            (MOST_HELD_BY_FEW / survey.large_loads().clamp(1, 2)).min(2 * MOST_UNROLLED / survey.cost.max(1));
        let usual = doubled(most, self.tuning.elements.min(0));
        let choices = [2, 4, LARGEST_CLUSTER].map(|cluster| (cluster, usual, BLOCK));
        let larger = [usual, most].map(|held| (LARGEST_CLUSTER, held, 2 * BLOCK));
        let widens =
            self.tuning.widens_clusters && self.options.has_wide_clusters && self.processors() >= WHOLE_GPU;
        let wide = widens.then_some((2 * LARGEST_CLUSTER, usual, 2 * BLOCK));
        wide.into_iter().chain(choices).chain(larger).find_map(|(cluster, held, most_threads)| {
            let chunks = (held / shape.column_lanes).max(1);
            let threads = ceil_div(shape.vectors(domain), cluster * chunks * WARP).max(2) * WARP;
            let threads = (threads <= most_threads).then(|| threads.fixed())?;
            let registers = if held * survey.large_loads().max(1) > MOST_HELD { 128 } else { 64 };
            let least_blocks = (65536 / registers / threads).max(1);
            Some(FoldShape { cluster, least_blocks, ..shape.clone() }.held_by(domain, threads))
        })
    }

    /// Each block stays for many rows, and keeps the sums of its threads' columns.
    fn walking(&self, survey: &Survey, domain: &Domain, walkers: Size) -> FoldShape {
        let lanes = gcd(domain.columns, survey.natural_lanes()).fixed();
        let (vectors, wanted) = (domain.columns / lanes, doubled(CROSSED_BY_A_THREAD, self.tuning.elements));
        let blocks = ceil_div(walkers, self.processors());
        let suits = |threads: i64| match domain.columns <= WARP * CROSSED_BY_A_THREAD {
            true => threads <= WARP && ceil_div(vectors, threads) * lanes <= CROSSED_BY_A_THREAD,
            false => threads > WARP && threads <= doubled(WALKING_THREADS, -self.tuning.elements.min(0)),
        };
        let threads = crew_for(vectors, wanted as f64 / lanes as f64, suits).unwrap_or(WARP);
        let shape = FoldShape { column_lanes: lanes, walkers: Some(walkers), ..FoldShape::SERIAL };
        let shape = shape.held_by(domain, threads);

        let (held, rows) = (shape.chunks * lanes, blocks * shape.row_threads);
        let loading = (rows * domain.columns).real() * survey.bytes(|it| it.is_load).max(2.0);
        let room = (MOST_HELD / survey.large_loads().max(1)).min(MOST_UNROLLED / survey.cost.max(1));
        let at_once =
            (IN_FLIGHT_IN_ALL / loading).whole().power_below().min(power_below(room / held)).min(4).fixed();
        let least_blocks = blocks.min(LARGEST_BLOCK / (threads * shape.row_threads)).max(1).fixed();
        let row_lanes = gcd(domain.rows, doubled(at_once, self.tuning.rows)).fixed();
        self.looking_ahead(
            FoldShape { row_lanes, least_blocks, ..shape },
            blocks == 1 || 3.0 * loading <= IN_FLIGHT_IN_ALL,
        )
    }
}
