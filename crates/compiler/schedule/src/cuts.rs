//! Decides which tensors are worth keeping, and which are computed again wherever they are read.

use std::collections::{BTreeMap, BTreeSet};

use recanon_loops::{Loops, Recipe, Returned, Tensor, TensorId};
use recanon_tape::{Real, Size};

use crate::domain::Domain;
use crate::fuser::Fuser;
use crate::options::{Tuning, doubled};
use crate::task::Task;

/// Costs are in instructions. Memory hides about this many for each element that moves.
const HIDDEN: i64 = 40;
/// What a launch is worth.
const LAUNCH: i64 = 30_000_000;
/// Bounds the size of a kernel's source, and the depth of recursion.
const MOST_INLINED: i64 = 300;
const MOST_INLINED_PIECES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Inlined,
    /// Readers in its own loop nest compute it; others load it.
    Kept,
    /// Every reader loads it, in a later launch.
    Stored,
}

/// What one element of a tensor takes.
#[derive(Default)]
struct Probe {
    /// How many elements of each.
    reads: BTreeMap<TensorId, i64>,
    cost: i64,
    /// How often that is done.
    count: Size,
}

#[derive(Clone, Copy, Default)]
struct Demand {
    users: usize,
    /// The most elements that one user reads in all, and for each of its own.
    reads: Size,
    reads_each: i64,
}

/// What is computed and what is loaded on the way to a tensor.
#[derive(Clone, Default)]
struct Cone {
    inlined: BTreeSet<TensorId>,
    leaves: BTreeSet<TensorId>,
    /// Its cost if no two paths share anything, as when they reach a tensor at different indices.
    worst_cost: i64,
}

pub(crate) struct Cuts {
    pub(crate) roles: Vec<Role>,
    pub(crate) is_live: Vec<bool>,
    costs: Vec<i64>,
    cones: Vec<Cone>,
    /// As [`HIDDEN`], after tuning.
    hidden: i64,
}

/// The tensors that are computed for their own sake.
pub(crate) fn wanted(loops: &Loops) -> BTreeSet<TensorId> {
    let returned = |output: &Returned| if let Returned::Tensor(id, _) = output { Some(*id) } else { None };
    loops.outputs.iter().filter_map(returned).chain(loops.checks.iter().copied()).collect()
}

fn probe(tensors: &[Tensor], id: TensorId, is_inlined: impl Fn(TensorId) -> bool) -> Probe {
    let mut b = Fuser::new(tensors, |other| other != id && !is_inlined(other));
    let Tensor { layout, recipe, .. } = &tensors[id];
    let mut probe = Probe { count: layout.count(), ..Probe::default() };
    if probe.count > 0 && !matches!(recipe, Recipe::Input(_)) {
        let task = Task::new(tensors, id, id, layout);
        probe.count = task.count();
        if let Recipe::Scatter(scatter) = recipe {
            probe.reads.insert(scatter.initial, 0);
        }
        task.fuse(&mut b);
    }
    b.loads().for_each(|(tensor, _)| *probe.reads.entry(tensor).or_default() += 1);
    probe.cost = (b.cost() - probe.reads.values().sum::<i64>()).max(1);
    probe
}

impl Cuts {
    pub(crate) fn of(loops: &Loops, tuning: &Tuning) -> Cuts {
        let (tensors, outputs) = (&loops.tensors[..], &wanted(loops));
        let written_back = loops.write_backs.iter().map(|it| &it.values);
        let mut demands = vec![Demand::default(); tensors.len()];
        outputs.iter().chain(written_back.clone()).for_each(|&root| demands[root].users += 1);
        let mut probes = Vec::from_iter(tensors.iter().map(|_| Probe::default()));
        // A copy or a widening cast: keeping its operand is never worse.
        let mut is_thin = vec![false; tensors.len()];
        for id in (0..tensors.len()).rev() {
            if demands[id].users == 0 {
                continue;
            }
            let own = probe(tensors, id, |_| false);
            is_thin[id] = matches!(tensors[id].recipe, Recipe::Map(_))
                && (own.cost, own.reads.len()) == (1, 1)
                && own.reads.keys().map(|&it| &tensors[it]).all(|operand| {
                    operand.dtype.size() < tensors[id].dtype.size() && operand.layout.count() == own.count
                });
            for (&operand, &each) in &own.reads {
                let direct = Demand { users: 1, reads: own.count.saturating_mul(each), reads_each: each };
                let (more, known) = (if is_thin[id] { demands[id] } else { direct }, &mut demands[operand]);
                known.users += more.users;
                (known.reads, known.reads_each) =
                    (known.reads.max(more.reads), known.reads_each.max(more.reads_each));
            }
            probes[id] = own;
        }

        let largest = probes.iter().zip(tensors).filter(|(_, it)| !matches!(it.recipe, Recipe::Input(_)));
        let largest = largest.map(|(probe, _)| probe.count).fold(Size::ZERO, Size::max);
        let in_all: Real = outputs.iter().chain(written_back).map(|&id| probes[id].count.real()).sum();
        let is_live = demands.iter().map(|demand| demand.users > 0).collect();
        let hidden = doubled(HIDDEN, tuning.recomputing);
        let mut cuts = Cuts { roles: Vec::new(), is_live, costs: Vec::new(), cones: Vec::new(), hidden };
        // The rows of the reduction that each comes from, if it has one element for each.
        let mut follows_reduction: Vec<Option<Size>> = Vec::new();
        for (id, (tensor, probe)) in tensors.iter().zip(&probes).enumerate() {
            cuts.add_cone(tensors, id, probe);
            let (count, cost, demand) = (probe.count, cuts.cost(&cuts.cones[id].inlined), demands[id]);
            let size_of =
                |id: &TensorId| tensors[*id].layout.count().min(count) * tensors[*id].dtype.size() as i64;
            let (read, own) = (cuts.cones[id].leaves.iter().map(size_of).sum::<Size>(), size_of(&id));
            let is_large = count.saturating_mul(8) > largest;
            follows_reduction.push(match &tensor.recipe {
                Recipe::Reduce(reduction) => Some(Domain::new(reduction).rows),
                _ => probe.reads.keys().find_map(|&it| follows_reduction[it].filter(|&rows| rows == count)),
            });
            // Where an element is read very often, the lanes of a thread share it.
            let repeats = (demand.reads - count).max(0) / if demand.reads / 16 >= count { 4 } else { 1 };
            let wasted = repeats.saturating_mul(cost);
            // Where many results each need the like, as in an optimizer, one launch serves them all.
            let launch = (LAUNCH as f64 * (4.0 * demand.reads.real() / in_all).min(1.0)).whole();
            let role = match &tensor.recipe {
                Recipe::Reduce(reduction) if reduction.splits == 1 => Role::Kept,
                Recipe::Scan(_) => Role::Kept,
                Recipe::Input(_) | Recipe::Reduce(_) | Recipe::Scatter(_) => Role::Stored,
                Recipe::Joined(_, pieces) if pieces.len() > 4 * MOST_INLINED_PIECES => Role::Stored,
                _ if demand.reads_each > 1 && demand.reads_each * cost > 2 * MOST_INLINED => Role::Stored,
                _ if cost > MOST_INLINED => Role::Kept,
                _ if follows_reduction[id].is_some() && demand.reads > count => Role::Kept,
                _ if outputs.contains(&id) && is_large && (read > own || cost > HIDDEN / 2) => Role::Kept,
                _ if is_thin[id] => Role::Inlined,
                _ if wasted > launch + hidden * count.max(demand.reads / demand.reads_each.max(1) / 4) => {
                    Role::Stored
                }
                _ if demand.users > 1
                    && is_large
                    && (2 * read >= 5 * own || cost > 2 * hidden.max(HIDDEN)) =>
                {
                    Role::Kept
                }
                _ => Role::Inlined,
            };
            let is_written = role != Role::Inlined || outputs.contains(&id);
            let has_taken_pieces = is_written && cuts.take_pieces(tensors, id, probe);
            let is_pieced = (role == Role::Kept || has_taken_pieces) && cuts.is_pieced(tensors, id);
            cuts.roles.push(if is_pieced { Role::Stored } else { role });
        }
        cuts
    }

    /// The pieces of a `cat` that is written anyway need no buffers of their own. Says whether any had one.
    fn take_pieces(&mut self, tensors: &[Tensor], id: TensorId, own: &Probe) -> bool {
        let Recipe::Joined(_, pieces) = &tensors[id].recipe else { return false };
        let stored =
            Vec::from_iter(pieces.iter().map(|it| it.0).filter(|&it| self.roles[it] == Role::Stored));
        if !stored.is_empty() {
            stored.iter().for_each(|&piece| self.roles[piece] = Role::Inlined);
            (_, _) = (self.cones.pop(), self.costs.pop());
            self.add_cone(tensors, id, own);
        }
        !stored.is_empty()
    }

    fn add_cone(&mut self, tensors: &[Tensor], id: TensorId, own: &Probe) {
        let (mut cone, mut cost) =
            (Cone { inlined: [id].into(), worst_cost: own.cost, ..Cone::default() }, own.cost);
        for (&operand, &each) in &own.reads {
            if self.roles[operand] == Role::Inlined {
                cost += (each - 1).max(0) * self.cost(&self.cones[operand].inlined);
                cone.worst_cost += each * self.cones[operand].worst_cost;
                cone.inlined.extend(&self.cones[operand].inlined);
                cone.leaves.extend(&self.cones[operand].leaves);
            } else {
                (cost, cone.worst_cost) = (cost + each, cone.worst_cost + each);
                cone.leaves.insert(operand);
            }
        }
        self.costs.push(cost);
        if cone.worst_cost > MOST_INLINED {
            let whole = probe(tensors, id, |other| self.roles[other] == Role::Inlined);
            cone.worst_cost = whole.cost + whole.reads.values().sum::<i64>();
            self.costs[id] += (cone.worst_cost - self.cost(&cone.inlined)).max(0);
        }
        self.cones.push(cone);
    }

    /// `id` and the tensors that are computed with it.
    pub(crate) fn inlined(&self, id: TensorId) -> &BTreeSet<TensorId> {
        &self.cones[id].inlined
    }

    pub(crate) fn cost<'a>(&self, inlined: impl IntoIterator<Item = &'a TensorId>) -> i64 {
        inlined.into_iter().map(|&id| self.costs[id]).sum()
    }

    /// Whether a `cat` is written piece by piece, rather than with every piece computed for every element.
    pub(crate) fn is_pieced(&self, tensors: &[Tensor], id: TensorId) -> bool {
        let Recipe::Joined(_, pieces) = &tensors[id].recipe else { return false };
        pieces.len() > MOST_INLINED_PIECES || self.cost(self.inlined(id)) > self.hidden.max(HIDDEN)
    }
}
