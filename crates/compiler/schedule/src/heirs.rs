//! Which tensors take the memory of those that nothing needs after their nest.

use std::collections::BTreeMap;

use recanon_loops::{Recipe, Tensor, TensorId};

use crate::cuts::wanted;
use crate::schedule::Schedule;

impl Schedule {
    /// Lets tensors take the memory of temporaries, and of the inputs at `positions`, which must fill it alone.
    pub fn consume(&mut self, positions: &[usize]) {
        let (tensors, nests) = (&self.loops.tensors, Vec::from_iter(self.nests()));
        let mut kept = wanted(&self.loops);
        kept.extend(self.loops.write_backs.iter().map(|it| it.input));
        let mut heirs = BTreeMap::new();
        for &(turn, nest) in &nests {
            let is_spare = |&id: &TensorId| {
                let mut others = nests.iter().filter(|it| it.0 >= turn && !std::ptr::eq(it.1, nest));
                nest.loads(&self.roles, id)
                    && !matches!(tensors[id].recipe, Recipe::Input(at) if !positions.contains(&at))
                    && !kept.contains(&id)
                    && others.all(|it| !it.1.reads.contains(&id))
            };
            let mut spare = Vec::from_iter(nest.reads.iter().copied().filter(is_spare));
            for task in nest.tasks.iter().filter(|it| it.source == it.home && self.is_needed[it.home]) {
                let Tensor { dtype, layout, recipe: Recipe::Map(_), .. } = &tensors[task.home] else {
                    continue;
                };
                let suits = |&id: &TensorId| {
                    (tensors[id].dtype, tensors[id].layout.storage_len()) == (*dtype, layout.storage_len())
                        && nest.may_overwrite(tensors, &self.roles, task, id)
                };
                if let Some(id) = spare.iter().position(suits).map(|at| spare.remove(at)) {
                    heirs.insert(task.home, heirs.get(&id).copied().unwrap_or(id));
                }
            }
        }
        self.heirs = heirs;
    }

    /// The tensor in whose buffer `tensor` lies: itself, or one that it has consumed.
    pub fn owner(&self, tensor: TensorId) -> TensorId {
        self.heirs.get(&tensor).copied().unwrap_or(tensor)
    }
}
