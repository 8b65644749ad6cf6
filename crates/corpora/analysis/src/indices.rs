//! Inputs that are used as indices: whether they stay inside what they index, and how to make them.

use recanon_ir::operator::{Indexing, Pooling, Unshaped};
use recanon_ir::{Arg, Generator, Graph, Inputs, Node, Operator, Types};

use crate::ranges::{self, Interval, Ranges, Typed};

/// Narrowings tried for one call. Each costs a pass over the graph.
const MAX_TRIALS: usize = 4096;

/// Inputs whose values can lead outside the tensor that they index.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct UnsafeIndex {
    /// The node that indexes.
    pub node: usize,
    /// The parameters that the index is computed from.
    pub inputs: Vec<usize>,
    /// The least and the greatest index that they can give.
    pub reach: (f64, f64),
    /// The size of what is indexed.
    pub size: u64,
}

/// A place where a tensor is used as an index.
struct Site<'a> {
    node: usize,
    index: &'a Arg,
    size: u64,
    /// Whether a negative index counts from the end.
    wraps: bool,
}

impl Site<'_> {
    fn escape(&self, ranges: &Ranges) -> Option<Interval> {
        let allowed =
            Interval::new(if self.wraps { -(self.size as f64) } else { 0.0 }, self.size as f64 - 1.0);
        ranges.of(self.index).filter(|&reach| !allowed.contains(reach))
    }
}

fn sites_of<'a>(typed: Typed<'a>, at: usize, node: &'a Node) -> Option<Vec<Site<'a>>> {
    let site = |index: Option<&'a Arg>, size: Option<u64>| {
        Some(vec![Site { node: at, index: index?, size: size?, wraps: false }])
    };
    match node.op.out_of_place()? {
        Operator::Indexing(Indexing::Embedding) => {
            site(node.slot(1), typed.shape(node.slot(0))?.first().copied())
        }
        Operator::Indexing(
            Indexing::Gather
            | Indexing::Scatter
            | Indexing::ScatterAdd
            | Indexing::ScatterReduce
            | Indexing::IndexSelect,
        )
        | Operator::Unshaped(
            Unshaped::IndexAdd | Unshaped::IndexCopy | Unshaped::IndexFill | Unshaped::IndexReduce,
        ) => site(node.named_slot("index"), typed.size_along_dim(node)),
        Operator::Unshaped(Unshaped::NllLoss) => {
            let scores = typed.shape(node.named_slot("self"))?;
            site(node.named_slot("target"), scores.get(1).or(scores.first()).copied())
        }
        Operator::Pooling(Pooling::MaxPool2dWithIndicesBackward) => {
            site(node.named_slot("indices"), Some(typed.shape(node.slot(1))?.iter().rev().take(2).product()))
        }
        Operator::Pooling(Pooling::MaxPoolOffsetsToIndices) => {
            let kernel = typed.types.ints(node.slot(1)?)?;
            site(
                node.slot(0),
                kernel.into_iter().try_fold(1_u64, |area, side| area.checked_mul(side.try_into().ok()?)),
            )
        }
        Operator::Indexing(
            Indexing::Index | Indexing::UnsafeIndex | Indexing::IndexPut | Indexing::UnsafeIndexPut,
        ) => {
            let Arg::List(indices) = node.slot(1)? else { return None };
            // A mask covers several dimensions, so the indices after it are not matched to theirs.
            let is_mask =
                |index: &Arg| typed.types.tensor(index).is_some_and(|tensor| tensor.dtype().size() == 1);
            let pairs = indices.iter().take_while(|index| !is_mask(index)).zip(typed.shape(node.slot(0))?);
            Some(pairs.map(|(index, &size)| Site { node: at, index, size, wraps: true }).collect())
        }
        _ => None,
    }
}

fn sites(typed: Typed<'_>) -> Vec<Site<'_>> {
    let all =
        typed.graph.nodes().iter().enumerate().filter_map(|(at, node)| sites_of(typed, at, node)).flatten();
    all.filter(|site| typed.types.tensor(site.index).is_some_and(|index| index.element_count() > 0)).collect()
}

/// Whether `graph` has a node that this module looks at, which can be told without inferring types.
pub(crate) fn may_index(graph: &Graph) -> bool {
    let takes_indices = |node: &Node| {
        let index = ["indices", "index", "target"].into_iter().find_map(|name| node.named_slot(name));
        index.is_some_and(|index| index.as_int().is_none())
    };
    graph.nodes().iter().any(|node| takes_indices(node) || node.op.is(Pooling::MaxPoolOffsetsToIndices))
}

/// Finds the indices that the generators of `inputs` can push out of bounds. `types` are those of this call.
pub fn unsafe_indices(graph: &Graph, inputs: &Inputs, types: &Types) -> Vec<UnsafeIndex> {
    let typed = Typed { graph, types };
    let sites = sites(typed);
    if sites.is_empty() {
        return Vec::new();
    }
    let drawn = ranges::drawn(inputs);
    let ranges = Ranges::new(typed, &drawn);
    let found = sites.iter().filter_map(|site| {
        let (reach, inputs) = (site.escape(&ranges)?, typed.sources(site.index));
        (!inputs.is_empty()).then_some(UnsafeIndex {
            node: site.node,
            inputs,
            reach: (reach.low, reach.high),
            size: site.size,
        })
    });
    found.collect()
}

/// The nodes with an index that can be out of bounds, whether it comes from inputs or from the graph itself.
pub(crate) fn escaping_nodes(typed: Typed, inputs: &Inputs) -> Vec<usize> {
    if !may_index(typed.graph) {
        return Vec::new();
    }
    let drawn = ranges::drawn(inputs);
    let ranges = Ranges::new(typed, &drawn);
    sites(typed).iter().filter(|site| site.escape(&ranges).is_some()).map(|site| site.node).collect()
}

/// Whether every index that `before` keeps in bounds is still so under `after`.
pub(crate) fn stays_safe(typed: Typed, before: &[Option<Interval>], after: &[Option<Interval>]) -> bool {
    let (before, after) = (Ranges::new(typed, before), Ranges::new(typed, after));
    sites(typed).iter().all(|site| site.escape(&before).is_some() || site.escape(&after).is_none())
}

/// Narrows the generators of index inputs until every index that can be is in bounds.
pub(crate) fn narrow(typed: Typed, inputs: &mut Inputs) {
    let (sites, mut trials) = (sites(typed), 0);
    if sites.is_empty() {
        return;
    }
    let mut drawn = ranges::drawn(inputs);
    let escapes = |drawn: &[Option<Interval>]| -> Vec<bool> {
        let ranges = Ranges::new(typed, drawn);
        sites.iter().map(|site| site.escape(&ranges).is_some()).collect()
    };
    let mut escaping = escapes(&drawn);
    for (at, site) in sites.iter().enumerate() {
        if !escaping[at] {
            continue;
        }
        let is_free = |&input: &usize| {
            inputs.specs()[input]
                .as_tensor()
                .is_some_and(|tensor| !matches!(tensor.generator, Some(Generator::Data(_))))
        };
        let sources: Vec<usize> = typed.sources(site.index).into_iter().filter(is_free).collect();
        let alone = sources.chunks(1).filter(|_| sources.len() > 1);
        let narrowing = alone.chain([&sources[..]]).find_map(|group| {
            let old = group
                .iter()
                .filter_map(|&input| drawn[input])
                .reduce(|a, b| Interval::new(a.low.max(b.low), a.high.min(b.high)))?;
            let is_safe = |interval: Interval| {
                let mut trial = drawn.clone();
                group.iter().for_each(|&input| trial[input] = Some(interval));
                trials += 1;
                trials < MAX_TRIALS
                    && escapes(&trial)
                        .iter()
                        .enumerate()
                        .all(|(other, &escapes)| !escapes || (other != at && escaping[other]))
            };
            Some((group, widest(old, is_safe)?))
        });
        let Some((group, (low, last))) = narrowing else { continue };
        for &input in group {
            // The public harness honours `const` for integer tensors only, and `index` for all.
            inputs.set_generator(input, Generator::Index { low, high: last.saturating_add(1) });
        }
        drawn = ranges::drawn(inputs);
        escaping = escapes(&drawn);
    }
}

/// A safe range of integers that keeps as much of `old` as it can: one safe value, grown both ways.
fn widest(old: Interval, mut is_safe: impl FnMut(Interval) -> bool) -> Option<(i64, i64)> {
    let (low, last) = (old.low.ceil().max(-1e15) as i64, old.high.min(1e15) as i64);
    let mut is_safe = |low: i64, last: i64| is_safe(Interval::new(low as f64, last as f64));
    // Window offsets are 8 bits wide, and may be safe only at the window's centre.
    let anchor = [low.max(0), last].into_iter().chain(0..128).find(|&value| is_safe(value, value))?;
    let last = furthest(anchor, last.max(anchor), |last| is_safe(anchor, last));
    Some((furthest(anchor, low.min(anchor), |low| is_safe(low, last)), last))
}

/// The value nearest to `limit` that passes, given that `start` does and that passing ends only once.
fn furthest(mut start: i64, mut limit: i64, mut passes: impl FnMut(i64) -> bool) -> i64 {
    while start != limit {
        let middle = limit - (limit - start) / 2;
        if passes(middle) { start = middle } else { limit = middle - (limit - start).signum() }
    }
    start
}
