//! Streams points through a pool that is smaller than all of them together.
//!
//! Most points are small, so neighbours are filled together as a batch. Batches take the lanes in turn and
//! follow each other round the pool; a batch is waited for only when its lane or its memory is needed.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};

use crate::compose::compose;
use crate::fill::CHUNK_BYTES;
use crate::plan::{Contents, Plan};
use crate::pool::{Job, Pool};
use crate::{Error, Tensors};

/// Takes a GPU far longer to write than a launch takes to issue, and is larger than its cache.
const BATCH_BYTES: u64 = 256 << 20;

/// A point's plan, or why it is skipped.
pub(crate) type Planned<'a> = Result<Plan<'a>, Error>;

struct Batch<'a> {
    lane: usize,
    memory: Range<u64>,
    /// Each point's index, start in the pool and plan.
    points: Vec<(usize, u64, Planned<'a>)>,
}

fn footprint(point: &Planned) -> u64 {
    point.as_ref().map_or(0, |plan| plan.footprint)
}

/// The size of a pool that keeps every lane busy, as far as `budget` allows.
pub(crate) fn pool_size(points: &[Planned], lanes: usize, budget: u64) -> u64 {
    let total = points.iter().map(footprint).fold(0, u64::saturating_add);
    let largest = points.iter().map(footprint).max().unwrap_or(0);
    // With room for two of the largest, one is being filled while the other is waited for.
    let in_flight = largest.saturating_mul(lanes.min(2) as u64);
    in_flight.saturating_add(BATCH_BYTES * (lanes as u64 - 1)).max(BATCH_BYTES).min(total).min(budget)
}

/// Fills `points`, none larger than `pool_size`, and shows them to `visit` in order.
pub(crate) fn run(
    pool: &mut dyn Pool,
    pool_size: u64,
    points: Vec<Planned>,
    seed: u64,
    mut visit: impl FnMut(usize, Result<Tensors, Error>) -> ControlFlow<()>,
) -> Result<(), Error> {
    let mut points = points.into_iter().enumerate().peekable();
    let mut running: VecDeque<Batch> = VecDeque::new();
    let (mut lane, mut next_free) = (0, 0);
    loop {
        let next = points.peek().map(|(_, first)| {
            let start = if next_free + footprint(first) <= pool_size { next_free } else { 0 };
            start..pool_size.min(start + footprint(first).max(BATCH_BYTES))
        });
        let is_in_the_way = |batch: &Batch| {
            next.as_ref().is_none_or(|room| {
                batch.lane == lane || (batch.memory.start < room.end && room.start < batch.memory.end)
            })
        };
        let must_finish = running.iter().rposition(is_in_the_way).map_or(0, |last| last + 1);
        for batch in running.drain(..must_finish) {
            pool.wait(batch.lane)?;
            for (index, start, point) in batch.points {
                if visit(index, point.map(|plan| Tensors::new(pool, start, plan))).is_break() {
                    return Ok(());
                }
            }
        }

        let Some(room) = next else { return Ok(()) };
        next_free = room.start;
        let mut placed = Vec::new();
        while let Some((index, point)) = points.next_if(|(_, point)| next_free + footprint(point) <= room.end)
        {
            let start = next_free;
            next_free += footprint(&point);
            placed.push((index, start, point));
        }
        let plans = placed.iter().filter_map(|(_, start, point)| Some((*start, point.as_ref().ok()?)));
        start_points(pool, lane, plans, seed)?;
        running.push_back(Batch { lane, memory: room.start..next_free, points: placed });
        lane = (lane + 1) % pool.lanes();
    }
}

/// Starts to fill each plan at its place in the pool.
pub(crate) fn start_points<'a>(
    pool: &mut dyn Pool,
    lane: usize,
    plans: impl IntoIterator<Item = (u64, &'a Plan<'a>)>,
    seed: u64,
) -> Result<(), Error> {
    let mut jobs = Vec::new();
    for (point_start, plan) in plans {
        for buffer in &plan.buffers {
            let start = point_start + buffer.start;
            match &buffer.contents {
                // The last chunk may run into the padding, which spares the kernels a ragged end.
                &Contents::Filled(fill) => {
                    jobs.push(Job { start, chunks: buffer.bytes.div_ceil(CHUNK_BYTES as u64), fill });
                }
                Contents::Composed(layers) => {
                    pool.write(lane, start, compose(layers, buffer.bytes, seed)?)?
                }
            }
        }
    }
    pool.start(lane, &jobs, seed)
}
