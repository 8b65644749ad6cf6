//! Tasks that share their loops.

use std::collections::BTreeSet;

use recanon_loops::{Index, Tensor, TensorId};
use recanon_tape::Size;

use crate::cuts::Role;
use crate::domain::Domain;
use crate::fuser::Fuser;
use crate::task::{Store, Task};

/// Tasks that run over the same elements, together.
#[derive(Clone, Debug, Default)]
pub struct Nest {
    /// How many elements.
    pub count: Size,
    /// `None` if it has no reduction and no scan.
    pub domain: Option<Domain>,
    /// Each reads only earlier ones.
    pub tasks: Vec<Task>,
    /// The tensors that are not inlined which its tasks read, its own included.
    pub(crate) reads: BTreeSet<TensorId>,
    /// Those that it computes, its tasks' own included.
    pub inlined: BTreeSet<TensorId>,
    /// Whether its first task transposes.
    pub(crate) is_turned: bool,
    /// About how many launches come before it.
    pub(crate) depth: usize,
    /// The nests that must have ended before it starts.
    pub(crate) after: BTreeSet<usize>,
}

impl Nest {
    pub(crate) fn member(&self, tensor: TensorId) -> Option<&Task> {
        self.tasks.iter().find(|task| task.source == tensor && task.home == tensor)
    }

    pub(crate) fn walkers(&self, tensors: &[Tensor]) -> Option<Size> {
        Some(self.tasks.iter().find(|task| task.is_crossing)?.reduction(tensors)?.splits)
    }

    /// Its crossing reductions, if it has no other that they would save a pass.
    pub(crate) fn idle_crossings(&self, tensors: &[Tensor]) -> impl Iterator<Item = TensorId> {
        let folds_rows = self.tasks.iter().any(|task| !task.is_crossing && task.reduction(tensors).is_some());
        self.tasks.iter().filter(move |task| task.is_crossing && !folds_rows).map(|task| task.source)
    }

    pub(crate) fn loads(&self, roles: &[Role], tensor: TensorId) -> bool {
        roles[tensor] != Role::Inlined && self.member(tensor).is_none()
    }

    /// What `task`, which is no reduction, stores at a row and a column. Without a domain, each element is a row.
    pub fn element(&self, b: &mut Fuser, task: &Task, row: &Index, column: &Index) -> Store {
        match &self.domain {
            Some(domain) if !task.is_per_row => task.nth(b, &domain.flat(row, column)),
            _ => task.nth(b, row),
        }
    }

    /// What all its tasks compute, in terms of its variables.
    pub(crate) fn rehearsed<'a>(&'a self, tensors: &'a [Tensor], roles: &'a [Role]) -> Fuser<'a> {
        let (mut b, [row, column]) = (Fuser::new(tensors, |id| self.loads(roles, id)), self.variables());
        for task in &self.tasks {
            match task.has_tuples(tensors) {
                true => _ = task.tuple(&mut b, &row, &column),
                false => _ = self.element(&mut b, task, &row, &column),
            }
        }
        b
    }

    pub(crate) fn variables(&self) -> [Index; 2] {
        let (rows, columns) =
            self.domain.as_ref().map_or((self.count, Size::ONE), |domain| (domain.rows, domain.columns));
        [Index::variable(0, rows), Index::variable(1, columns)]
    }
}
