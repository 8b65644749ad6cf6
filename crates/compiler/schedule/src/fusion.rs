//! Puts the tensors that have to be computed into as few loop nests as it can.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use recanon_loops::{Index, Loops, Recipe, Tensor, TensorId, WriteBack};
use recanon_tape::Size;

use crate::cuts::{Cuts, Role, wanted};
use crate::domain::Domain;
use crate::fused::Fused;
use crate::fuser::Fuser;
use crate::geometry::Machine;
use crate::nest::Nest;
use crate::orders::layout_of;
use crate::overwriting::in_safe_order;
use crate::task::Task;

/// In instructions for each element.
const MOST_IN_NEST: i64 = 700;
/// The same for tasks that share nothing, unless they have few elements.
const MOST_UNRELATED: i64 = 80;
const SMALL_NEST: i64 = 1 << 18;
const MOST_BUFFERS_IN_NEST: usize = 200;
/// A task may compute what its nest keeps for other elements again, if that stays about this cheap.
const MOST_REPEATED: i64 = 40;
const MOST_REDUCTIONS_IN_NEST: usize = 8;
/// How many of the latest nests a task tries to join.
const LOOKBACK: usize = 64;

pub(crate) struct Fusion {
    pub(crate) roles: Vec<Role>,
    /// Whether something reads the tensor's buffer.
    pub(crate) is_needed: Vec<bool>,
    /// The nests of a level depend only on earlier levels.
    pub(crate) levels: Vec<Vec<Nest>>,
}

struct Scheduler<'a> {
    tensors: &'a [Tensor],
    machine: &'a Machine,
    crossings: &'a BTreeSet<TensorId>,
    cuts: Cuts,
    nests: Vec<Nest>,
    /// The nests that write each tensor.
    writers: Vec<Vec<usize>>,
}

/// What a task asks of the nest that it joins.
struct Needs {
    count: Size,
    loads: Vec<(TensorId, Index)>,
    reads: BTreeSet<TensorId>,
    domain: Option<Domain>,
    is_turned: bool,
    /// The nests whose results it uses, or that must run first.
    after: BTreeSet<usize>,
    /// Those that it cannot join.
    closed: BTreeSet<usize>,
}

/// Why a task would join a nest, the best reason first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Affinity {
    Producer,
    SameReduction,
    SameData,
    /// As that, for one that writes in another order.
    SameDataTurned,
    RunsAnyway,
}

/// `crossings` are the reductions that are to run in nests which fold the other way.
pub(crate) fn fuse(loops: &Loops, crossings: &BTreeSet<TensorId>, machine: &Machine) -> Fusion {
    let (Loops { tensors, write_backs, .. }, outputs, cuts) =
        (loops, wanted(loops), Cuts::of(loops, &machine.tuning));
    let mut scheduler = Scheduler {
        tensors,
        machine,
        crossings,
        cuts,
        nests: Vec::new(),
        writers: vec![Vec::new(); tensors.len()],
    };
    for id in 0..tensors.len() {
        if scheduler.cuts.is_live[id] && (scheduler.cuts.roles[id] != Role::Inlined || outputs.contains(&id))
        {
            scheduler.add_tensor(id);
        }
    }
    scheduler.add_write_backs(write_backs);

    let mut is_needed: Vec<bool> = (0..tensors.len()).map(|id| outputs.contains(&id)).collect();
    for nest in &scheduler.nests {
        nest.reads.iter().filter(|&&id| nest.member(id).is_none()).for_each(|&id| is_needed[id] = true);
    }
    write_backs.iter().for_each(|write_back| is_needed[write_back.input] = true);
    Fusion { levels: levels(scheduler.nests), roles: scheduler.cuts.roles, is_needed }
}

fn levels(nests: Vec<Nest>) -> Vec<Vec<Nest>> {
    let (mut left, mut levels): (Vec<_>, _) = (nests.into_iter().enumerate().collect(), Vec::new());
    let mut done = BTreeSet::new();
    while !left.is_empty() {
        let (numbers, level): (Vec<_>, Vec<_>) =
            left.extract_if(.., |(_, nest)| nest.after.is_subset(&done)).unzip();
        assert!(!level.is_empty(), "no task joins a nest that it waits for");
        done.extend(numbers);
        levels.push(level);
    }
    levels
}

impl Scheduler<'_> {
    fn add_tensor(&mut self, id: TensorId) {
        let (tensors, Tensor { layout, recipe, .. }) = (self.tensors, &self.tensors[id]);
        match recipe {
            Recipe::Input(_) => {}
            Recipe::Joined(_, pieces) if self.cuts.is_pieced(tensors, id) => {
                pieces
                    .iter()
                    .for_each(|(piece, layout)| self.add(Task::new(tensors, *piece, id, layout), &[]));
            }
            Recipe::Scatter(scatter) => {
                self.add(Task::new(tensors, scatter.initial, id, layout), &[]);
                self.add(Task::new(tensors, id, id, layout), &self.writers[id].clone());
            }
            _ if self.crossings.contains(&id) => self.add(Task::new(tensors, id, id, layout).crossing(), &[]),
            _ => self.add(Task::new(tensors, id, id, layout), &[]),
        }
    }

    /// An input is overwritten after everything that reads it, or element by element in a nest that does.
    fn add_write_backs(&mut self, write_backs: &[WriteBack]) {
        let tensors = self.tensors;
        let task = |it: &WriteBack| Task::new(tensors, it.values, it.input, &it.layout);
        let (order, stored) = in_safe_order(write_backs, |it| self.loads(&task(it)));
        for values in stored.into_iter().map(|at| write_backs[at].values) {
            self.cuts.roles[values] = Role::Stored;
            self.add_tensor(values);
        }
        for write_back in order.into_iter().map(|at| &write_backs[at]) {
            let readers =
                (0..self.nests.len()).filter(|&it| self.nests[it].reads.contains(&write_back.input));
            self.add(task(write_back), &readers.collect::<Vec<_>>());
        }
    }

    /// What `task` would load in a nest of its own, with one variable for each of its dimensions.
    fn loads(&self, task: &Task) -> Vec<(TensorId, Index)> {
        let is_loaded = |id| self.cuts.roles[id] != Role::Inlined && (id, id) != (task.source, task.home);
        let mut b = Fuser::new(self.tensors, is_loaded);
        task.fuse(&mut b);
        b.loads().map(|(tensor, address)| (tensor, address.clone())).collect()
    }

    fn add(&mut self, task: Task, barriers: &[usize]) {
        let Some(needs) = self.needs(&task, barriers) else { return };
        let joined = self.best_nest(&task, &needs);
        let Needs { count, reads, domain, is_turned, mut after, .. } = needs;
        let (number, task) = joined.unwrap_or_else(|| {
            self.nests.push(Nest { count, is_turned, ..Nest::default() });
            (self.nests.len() - 1, task)
        });
        after.remove(&number);
        // An input is read as it was at the start.
        if !self.is_write_back(&task) {
            self.writers[task.home].push(number);
        }
        let depth = self.depth_after(&after);
        let nest = &mut self.nests[number];
        nest.depth = nest.depth.max(depth);
        nest.domain = nest.domain.take().or(domain);
        nest.after.extend(after);
        nest.reads.extend(reads);
        nest.inlined.extend(self.cuts.inlined(task.source));
        nest.tasks.push(task);
    }

    /// `None` if it has no element.
    fn needs(&self, task: &Task, barriers: &[usize]) -> Option<Needs> {
        let count = Some(task.count()).filter(|&count| count != 0)?;
        let loads = self.loads(task);
        let reads: BTreeSet<TensorId> = loads.iter().map(|(tensor, _)| *tensor).collect();
        let writers_of = |role| {
            let read = reads.iter().filter(move |&&id| self.cuts.roles[id] == role);
            read.flat_map(|&id| self.writers[id].iter().copied())
        };
        let earlier = || writers_of(Role::Stored).chain(barriers.iter().copied());
        let after: BTreeSet<usize> = writers_of(Role::Kept).chain(earlier()).collect();
        let is_open = |&number: &usize| self.is_write_back(task) && self.nests[number].domain.is_none();
        let mut closed = self.ancestors(&after);
        closed.extend(writers_of(Role::Stored).chain(barriers.iter().copied().filter(|it| !is_open(it))));
        let domain = task.domain(self.tensors);
        let is_turned = domain.is_none()
            && loads.iter().any(|(id, address)| self.is_large(*id, count) && task.strides_through(address));
        Some(Needs { count, loads, reads, domain, is_turned, after, closed })
    }

    /// The nest to join, and `task` as it would be there.
    fn best_nest(&self, task: &Task, needs: &Needs) -> Option<(usize, Task)> {
        let Needs { count, reads, domain, is_turned, after, .. } = needs;
        let depth = self.depth_after(after);
        let rank = |number: usize| {
            let nest = &self.nests[number];
            let inlined = nest.inlined.intersection(self.cuts.inlined(task.source));
            let shares = nest.reads.intersection(reads).chain(inlined).any(|&id| self.is_large(id, *count));
            let turns_alike = nest.is_turned == *is_turned;
            let affinity = if after.contains(&number) {
                Affinity::Producer
            } else if nest.tasks[0].is_scan(self.tensors) {
                return None;
            } else if domain.is_some() && nest.domain == *domain && nest.depth <= depth {
                Affinity::SameReduction
            } else if shares && (domain.is_some() || nest.domain.is_some() || turns_alike) {
                Affinity::SameData
            } else if shares && nest.count == *count {
                Affinity::SameDataTurned
            } else if nest.depth == depth && nest.count == *count && turns_alike && self.is_light(task, nest)
            {
                Affinity::RunsAnyway
            } else {
                return None;
            };
            Some((affinity, nest.depth.abs_diff(depth), nest.domain.is_none(), Reverse(number)))
        };
        let latest = (0..self.nests.len()).rev().take(LOOKBACK);
        let open = latest.chain(after.iter().copied()).filter(|number| !needs.closed.contains(number));
        let ranked: BTreeSet<_> = open.filter_map(rank).collect();
        ranked.into_iter().find_map(|(affinity, .., Reverse(number))| {
            let nest = &self.nests[number];
            let turned = if affinity == Affinity::SameDataTurned { &self.turned(task, nest)? } else { task };
            let fitted = self.fitted(turned, &needs.loads, nest)?;
            self.overwrites_safely(&fitted, reads, nest).then_some((number, fitted))
        })
    }

    fn is_write_back(&self, task: &Task) -> bool {
        matches!(self.tensors[task.home].recipe, Recipe::Input(_))
    }

    /// Whether `nest` still does once `task` has joined it. One with rows overwrites nothing that it read before.
    fn overwrites_safely(&self, task: &Task, reads: &BTreeSet<TensorId>, nest: &Nest) -> bool {
        if !self.is_write_back(task) || nest.domain.is_some() {
            return true;
        }
        let mut nest = Nest { reads: &nest.reads | reads, ..nest.clone() };
        nest.tasks.push(task.clone());
        let mut write_backs = nest.tasks.iter().filter(|it| self.is_write_back(it));
        write_backs.all(|it| nest.may_overwrite(self.tensors, &self.cuts.roles, it, it.home))
    }

    /// `task` in an order in which it loads nothing large that `nest` does not.
    fn turned(&self, task: &Task, nest: &Nest) -> Option<Task> {
        let large_loads = |tasks: &[Task]| {
            let mut b = Fuser::new(self.tensors, |id| nest.loads(&self.cuts.roles, id) && id != task.source);
            tasks.iter().for_each(|it| _ = it.nth(&mut b, &nest.variables()[0]));
            let large = b.loads().filter(|(id, _)| self.is_large(*id, nest.count));
            BTreeSet::from_iter(large.map(|(id, address)| (id, address.clone())))
        };
        let theirs = large_loads(&nest.tasks);
        let rotations =
            (0..task.order.len()).flat_map(|start| (1..task.order.len() - start).map(move |by| (start, by)));
        let mut rotated = rotations.map(|(start, by)| {
            let mut task = task.clone();
            task.order[start..].rotate_left(by);
            task
        });
        rotated.find(|it| large_loads(std::slice::from_ref(it)).is_subset(&theirs))
    }

    /// Otherwise a thread could not take enough elements to share their broadcast values.
    fn is_light(&self, task: &Task, nest: &Nest) -> bool {
        nest.count <= SMALL_NEST
            || self.cuts.cost(nest.inlined.union(self.cuts.inlined(task.source))) <= MOST_UNRELATED
    }

    /// For a task of `count` elements.
    fn is_large(&self, tensor: TensorId, count: Size) -> bool {
        2 * self.tensors[tensor].layout.count() >= count
    }

    fn depth_after(&self, nests: &BTreeSet<usize>) -> usize {
        nests.iter().map(|&number| self.nests[number].depth + 1).max().unwrap_or(0)
    }

    /// The nests that any of `nests` waits for, however indirectly.
    fn ancestors(&self, nests: &BTreeSet<usize>) -> BTreeSet<usize> {
        let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(nests.iter().copied()));
        while let Some(number) = pending.pop() {
            pending.extend(self.nests[number].after.iter().filter(|&&earlier| found.insert(earlier)));
        }
        found
    }

    /// `task` as it would be in `nest`, if each reduction there that it reads is then of its own row.
    fn fitted(&self, task: &Task, loads: &[(TensorId, Index)], nest: &Nest) -> Option<Task> {
        let (tensors, shape, count) = (self.tensors, &task.shape, task.count());
        let reductions = nest.tasks.iter().filter(|it| it.reduction(tensors).is_some()).count();
        let is_per_row = count != nest.count;
        let has_room = match (task.domain(tensors), &nest.domain) {
            _ if task.is_scan(tensors) => false,
            (own, _) if nest.tasks[0].is_scan(tensors) => own.is_none() && !is_per_row,
            (Some(own), None) if nest.is_turned && self.machine.transposes_before(&own) => false,
            (Some(own), Some(domain)) => {
                own == *domain && reductions < MOST_REDUCTIONS_IN_NEST && walks_alike(tensors, task, nest)
            }
            (None, Some(domain)) if is_per_row => count == domain.rows && domain.splits == 1,
            _ => !is_per_row,
        };
        let cost = self.cuts.cost(nest.inlined.union(self.cuts.inlined(task.source)));
        let buffers = nest.reads.len() + nest.tasks.len() + loads.len();
        let is_full = cost > MOST_IN_NEST || buffers > MOST_BUFFERS_IN_NEST;
        if !has_room || is_full || task.is_scatter(tensors) || nest.tasks[0].is_scatter(tensors) {
            return None;
        }
        let members = loads
            .iter()
            .filter_map(|(id, _)| nest.member(*id).filter(|_| self.cuts.roles[*id] != Role::Inlined));
        let latest = members.map(|it| it.phase + usize::from(it.reduction(tensors).is_some())).max();
        let phase = latest.unwrap_or(0);
        let mut orders = vec![task.order.clone()];
        if task.reduction(tensors).is_none() {
            let theirs = loads.iter().filter_map(|(_, address)| Some(layout_of(address, shape)?.order()));
            orders.extend(theirs.filter(|order| is_per_row || order.last() == task.order.last()).take(3));
        }
        orders.into_iter().map(|order| Task { order, is_per_row, phase, ..task.clone() }).find(|task| {
            let is_loaded = |id| nest.loads(&self.cuts.roles, id) && (id, id) != (task.source, task.home);
            let mut b = Fuser::new(tensors, is_loaded);
            let [row, column] = match task.reduction(tensors) {
                Some(_) => [0, 1].map(|side| Index::variable(side, shape[side])),
                None => nest.variables(),
            };
            match task.reduction(tensors) {
                _ if latest.is_none() => {}
                Some(_) => _ = task.tuple(&mut b, &row, &column),
                None => _ = nest.element(&mut b, task, &row, &column),
            }
            let own = nest.tasks[0].scanned_place(tensors, &row, &column).unwrap_or(row);
            b.cost() <= 2 * cost + MOST_REPEATED
                && b.leaves().all(|it| !matches!(it, Fused::Reduced { row: other, .. } if *other != own))
        })
    }
}

/// The crossing reductions of a nest have one partial result for each of its blocks.
fn walks_alike(tensors: &[Tensor], task: &Task, nest: &Nest) -> bool {
    let own = task.reduction(tensors).filter(|_| task.is_crossing);
    own.zip(nest.walkers(tensors)).is_none_or(|(own, walkers)| own.splits == walkers)
}
