//! Makes the most of L2: a nest begins with the data that the last has left there, and lets go of what none reads again.

use std::collections::BTreeSet;

use recanon_loops::{Tensor, TensorId};
use recanon_tape::Size;

use crate::geometry::Machine;
use crate::launches::{Group, Part};
use crate::shape::{BLOCK, Shape};

/// The bytes of a nest from which its first have left L2 when it ends.
const BEYOND_L2: i64 = 16 << 20;
/// The most elements that lie between two which share their small, broadcast inputs.
const LONGEST_PERIOD: i64 = 1 << 16;
/// In elements. What a larger nest keeps in L2 is too small a share of its results.
const MOST_STREAMED: i64 = 1 << 25;
const LEAST_STREAMED: i64 = 1 << 16;

pub(crate) fn alternate(tensors: &[Tensor], groups: &mut [Group]) {
    let (mut cached, mut was_reversed) = (BTreeSet::new(), false);
    for part in groups.iter_mut().flat_map(|group| &mut group.parts) {
        let touched = part.nest.reads.iter().copied().chain(part.nest.tasks.iter().map(|task| task.home));
        let large: BTreeSet<TensorId> =
            touched.filter(|&id| 2 * tensors[id].layout.count() >= part.nest.count).collect();
        let bytes: Size = large.iter().map(|&id| part.nest.count * tensors[id].dtype.size() as i64).sum();
        if bytes >= BEYOND_L2 {
            was_reversed = !was_reversed && !cached.is_disjoint(&large) && reverse(part);
            cached = large;
        }
    }
}

/// Leaves in each part's `streamed` only what it should stream.
pub(crate) fn choose_streams(groups: &mut [Group], machine: &Machine) {
    let mut read_later = BTreeSet::new();
    for part in groups.iter_mut().rev().flat_map(|group| group.parts.iter_mut().rev()) {
        let pays = part.nest.count >= LEAST_STREAMED
            && (part.nest.count <= MOST_STREAMED) != machine.tuning.flips_streaming;
        part.streamed.retain(|id| pays && !machine.is_cpu() && !read_later.contains(id));
        read_later.extend(part.nest.reads.iter().copied());
    }
}

/// The least of `choices` that leaves no `rest`. Only whether there is one is a guard.
fn least_without(choices: impl Iterator<Item = Size>, rest: impl Fn(Size) -> Size) -> Option<Size> {
    let or_none = |it: Size| it.with(rest(it), |choice, rest| if rest == 0 { choice } else { i64::MAX });
    choices.map(or_none).reduce(Size::min).filter(|&it| it < i64::MAX)
}

/// Whether it can be.
fn reverse(part: &mut Part) -> bool {
    let (count, first) = (part.nest.count, &part.nest.tasks[0]);
    match &mut part.shape {
        Shape::Map(shape) if !part.is_scatter => {
            // Chunks far apart would be as many fronts, of which only one starts at the end.
            let runs = first.order.iter().rev().scan(Size::ONE, |run, &dim| {
                *run *= first.shape[dim];
                Some(*run)
            });
            let period = runs.take_while(|&run| run <= LONGEST_PERIOD).last().unwrap_or(Size::ONE);
            let least = (BLOCK * shape.lanes / period).max(1);
            let spacings = (0..64).filter(|_| shape.chunks > 1).map(|more| (least + more) * period);
            shape.spacing = least_without(spacings, |it| it % shape.lanes + count % (it * shape.chunks));
            shape.is_reversed = true;
        }
        Shape::Fold(domain, shape) if domain.splits * shape.cluster == 1 && shape.walkers.is_none() => {
            (shape.is_reversed, shape.ahead) = (true, None);
        }
        _ => return false,
    }
    true
}
