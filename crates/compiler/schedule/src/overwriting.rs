//! When a nest may write over what it reads, and in which order inputs may be updated.

use std::collections::BTreeMap;

use recanon_loops::{Index, Tensor, TensorId, WriteBack};

use crate::cuts::Role;
use crate::nest::Nest;
use crate::task::Task;

impl Nest {
    /// Whether no element of `input` is read after `task` has written there, or for another element.
    pub(crate) fn may_overwrite(
        &self,
        tensors: &[Tensor],
        roles: &[Role],
        task: &Task,
        input: TensorId,
    ) -> bool {
        if !self.reads.contains(&input) {
            return true;
        }
        let (mut b, [row, column]) = (self.rehearsed(tensors, roles), self.variables());
        let own = self.element(&mut b, task, &row, &column).address.joined();
        let is_last = self.tasks.iter().all(|it| it.is_per_row || it.phase <= task.phase);
        // A thread without a row of its own reads another's, and would check what it finds there.
        let suits_rows =
            is_last && !task.is_per_row && b.checks.is_empty() && !self.tasks[0].is_scan(tensors);
        (self.domain.is_none() || suits_rows)
            && task.layout.is_nested()
            && b.loads().all(|(id, address)| id != input || address.clone().joined() == own)
    }
}

/// Their places, with each before those that overwrite what it `loads`. Also gives the places of those that no order
/// helps, whose values must be stored first.
pub(crate) fn in_safe_order(
    write_backs: &[WriteBack],
    loads: impl Fn(&WriteBack) -> Vec<(TensorId, Index)>,
) -> (Vec<usize>, Vec<usize>) {
    let mut writers = BTreeMap::<TensorId, Vec<usize>>::new();
    write_backs.iter().enumerate().for_each(|(at, it)| writers.entry(it.input).or_default().push(at));
    let (mut stored, mut followers, mut waits) = (Vec::new(), Vec::new(), vec![0; write_backs.len()]);
    for (at, it) in write_backs.iter().enumerate() {
        let (loads, own) = (loads(it), it.layout.address(&Index::variables(&it.layout.shape)));
        let is_own =
            |address: &Index| *address == own && it.layout.is_nested() && writers[&it.input].len() == 1;
        let is_safe = loads.iter().all(|(id, address)| *id != it.input || is_own(address));
        let overwritten = loads.iter().filter(|_| is_safe).filter_map(|(id, _)| writers.get(id)).flatten();
        let later = followers.push_mut(Vec::from_iter(overwritten.copied().filter(|&other| other != at)));
        later.iter().for_each(|&other| waits[other] += 1);
        stored.extend((!is_safe).then_some(at));
    }
    let mut order = Vec::from_iter((0..write_backs.len()).filter(|&at| waits[at] == 0));
    let mut done = 0;
    while order.len() < write_backs.len() {
        let next = order.get(done).copied().inspect(|_| done += 1).or_else(|| {
            // Those that are left wait for each other.
            followers.iter().position(|it| !it.is_empty()).inspect(|&at| stored.push(at))
        });
        for later in next.map(|at| std::mem::take(&mut followers[at])).unwrap_or_default() {
            waits[later] -= 1;
            order.extend((waits[later] == 0).then_some(later));
        }
    }
    (order, stored)
}
