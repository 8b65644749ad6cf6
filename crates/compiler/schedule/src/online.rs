//! Finds the sums of `exp(x - max(x))`, which need no pass of their own: they can be scaled as the maximum grows.

use recanon_loops::{Binary, Combiner, Expression, Fold, Math, Tensor};

use crate::cuts::Role;
use crate::fused::Fused;
use crate::fuser::Fuser;
use crate::nest::Nest;
use crate::task::Task;

impl Nest {
    /// With each such sum in the pass of its maximum.
    pub(crate) fn online(&self, tensors: &[Tensor], roles: &[Role]) -> Nest {
        let moved = |task: &Task| match self.peak_of(task, tensors, roles) {
            Some(peak) => Task { phase: peak.phase, peak: Some(peak.clone().into()), ..task.clone() },
            None => task.clone(),
        };
        Nest { tasks: self.tasks.iter().map(moved).collect(), ..self.clone() }
    }

    fn peak_of(&self, task: &Task, tensors: &[Tensor], roles: &[Role]) -> Option<&Task> {
        let folds = |task: &Task, by| task.reduction(tensors).is_some_and(|it| it.fold == Fold::By(by));
        if task.phase == 0 || task.is_crossing || !folds(task, Combiner::Sum) {
            return None;
        }
        let (mut b, [row, column]) = (Fuser::new(tensors, |id| self.loads(roles, id)), self.variables());
        let term = task.tuple(&mut b, &row, &column)[0];
        let Expression::Math(Math::Exp, shifted) = b.expression(term) else { return None };
        let Expression::Binary(Binary::Minus, [value, mut most]) = *b.expression(shifted[0]) else {
            return None;
        };
        // The greatest of values that a narrow type holds loses nothing in it.
        if let Expression::Round(dtype, exact) = *b.expression(most)
            && b.convert(value, dtype) == value
        {
            most = exact;
        }
        let Expression::Leaf(Fused::Reduced { tensor, .. }) = *b.expression(most) else { return None };
        self.member(tensor)
            .filter(|it| folds(it, Combiner::Maximum) && it.tuple(&mut b, &row, &column) == [value])
    }
}
