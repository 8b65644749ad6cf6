//! Tasks that share their loops.

use std::collections::BTreeSet;

use super::{Role, Store, Task};
use crate::builder::Builder;
use crate::domain::Domain;
use crate::index::Index;
use crate::tensor::TensorId;

#[derive(Clone, Default)]
pub(crate) struct Nest {
    pub(crate) count: i64,
    /// `None` if it has no reduction.
    pub(crate) domain: Option<Domain>,
    pub(crate) tasks: Vec<Task>,
    /// The tensors that are not inlined which its tasks read, its own included.
    pub(super) reads: BTreeSet<TensorId>,
    pub(super) inlined: BTreeSet<TensorId>,
    /// Whether its first task transposes.
    pub(super) is_turned: bool,
    /// About how many launches come before it.
    pub(super) depth: usize,
    /// The nests that must have ended before it starts.
    pub(super) after: BTreeSet<usize>,
}

impl Nest {
    pub(super) fn member(&self, tensor: TensorId) -> Option<&Task> {
        self.tasks.iter().find(|task| task.source == tensor && task.home == tensor)
    }

    pub(crate) fn loads(&self, roles: &[Role], tensor: TensorId) -> bool {
        roles[tensor] != Role::Inlined && self.member(tensor).is_none()
    }

    /// What `task` computes at a row and a column. Without a domain, each element is a row.
    pub(crate) fn element(&self, b: &mut Builder, task: &Task, row: &Index, column: &Index) -> Store {
        match &self.domain {
            _ if task.reduction(b.tensors).is_some() => task.element(b, &[row.clone(), column.clone()]),
            Some(domain) if !task.is_per_row => task.nth(b, &domain.flat(row, column)),
            _ => task.nth(b, row),
        }
    }

    pub(crate) fn variables(&self) -> [Index; 2] {
        let (rows, columns) =
            self.domain.as_ref().map_or((self.count, 1), |domain| (domain.rows, domain.columns));
        [Index::variable(0, rows), Index::variable(1, columns)]
    }
}
