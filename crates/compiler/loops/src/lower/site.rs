//! One call, as its lowering rule sees it.

use std::ops::Deref;

use recanon_ir::operator::View as ViewOperator;
use recanon_ir::{Arg, DType, InferError, Node, Operator};
use recanon_tape::Size;

use super::arguments::Arguments;
use super::bits::held;
use super::inferred::Spec;
use super::lowering::{Lowering, Result, unsupported};
use crate::builder::Builder;
use crate::combiner::Combiner;
use crate::eager::Eager;
use crate::extent::Extent;
use crate::id::Id;
use crate::index::Index;
use crate::layout::Layout;
use crate::tensor::{Fold, View};

/// A whole new tensor for each of the call's results.
pub(super) type Made = Result<Vec<View>>;

pub(super) struct Site<'a, 'b> {
    pub(super) lowering: &'b mut Lowering<'a>,
    pub(super) node: &'a Node,
    arguments: Arguments<'a>,
    results: Vec<Spec>,
    /// Whether the program is sure to compute every element of the result.
    is_whole: bool,
}

impl<'a> Deref for Site<'a, '_> {
    type Target = Arguments<'a>;

    fn deref(&self) -> &Arguments<'a> {
        &self.arguments
    }
}

impl<'a, 'b> Site<'a, 'b> {
    pub(super) fn new(
        lowering: &'b mut Lowering<'a>,
        node: &'a Node,
        results: Vec<Spec>,
        is_whole: bool,
    ) -> Self {
        Site { arguments: Arguments::new(node, lowering.inferred), lowering, node, results, is_whole }
    }

    pub(super) fn is(&self, operator: impl Into<Operator>) -> bool {
        self.node.op.is(operator)
    }

    pub(super) fn is_cuda(&self) -> bool {
        self.lowering.eager == Eager::Cuda
    }

    pub(super) fn dtype(&self) -> DType {
        held(self.results[0].dtype)
    }

    pub(super) fn gives_complex(&self) -> bool {
        self.results[0].dtype == DType::C64
    }

    /// Whether it gives or takes a complex tensor.
    pub(super) fn has_complex(&self) -> bool {
        let mut found = self.gives_complex();
        let is_complex = |value| self.lowering.inferred.dtype(value) == Some(DType::C64);
        self.node.all_args().for_each(|arg| arg.for_each_value(&mut |value| found |= is_complex(value)));
        found
    }

    pub(super) fn result_count(&self) -> usize {
        self.results.len()
    }

    pub(super) fn result(&self, which: usize) -> Layout {
        self.results[which].layout.clone()
    }

    pub(super) fn input(&mut self) -> Result<View> {
        self.lowering.view_of(self.node.slot(0).ok_or(InferError::NoRule)?)
    }

    pub(super) fn view(&mut self, slot: &str) -> Result<View> {
        self.lowering.view_of(self.arg(slot))
    }

    /// A list of tensors and `None`s.
    pub(super) fn views(&mut self, slot: &str) -> Result<Vec<Option<View>>> {
        let Arg::List(items) = self.arg(slot) else { return Err(InferError::NoRule) };
        items
            .iter()
            .map(|item| (*item != Arg::None).then(|| self.lowering.view_of(item)).transpose())
            .collect()
    }

    pub(super) fn define_result(
        &mut self,
        which: usize,
        body: impl FnOnce(&mut Builder, &[Index]) -> Id,
    ) -> View {
        let (dtype, layout) = (self.results[which].dtype, self.result(which));
        self.lowering.loops.map(held(dtype), layout, body)
    }

    /// The only result.
    pub(super) fn define(&mut self, body: impl FnOnce(&mut Builder, &[Index]) -> Id) -> Made {
        Ok(vec![self.define_result(0, body)])
    }

    /// Folds the single values that `body` gives. Folded dimensions stay, with size 1.
    pub(super) fn fold(
        &mut self,
        combiner: Combiner,
        extent: &Extent,
        body: impl FnOnce(&mut Builder, &[Index]) -> Id,
    ) -> View {
        self.lowering.loops.fold(Fold::By(combiner), extent, |b, at| vec![body(b, at)]).remove(0)
    }

    /// Has the checks that `body` makes run at every index of `shape`, unless computing the result makes them anyway.
    pub(super) fn check(&mut self, shape: &[Size], body: impl FnOnce(&mut Builder, &[Index])) {
        if !self.is_whole && self.result(0).count() > 0 {
            let checks = self.lowering.loops.map(DType::Bool, Layout::contiguous(shape), |b, at| {
                body(b, at);
                b.truth(true)
            });
            self.lowering.loops.checks.push(checks.tensor);
        }
    }

    /// `as_strided` alone can reach the gaps of a tensor, which have no recipe.
    pub(super) fn check_strided_view(&mut self) -> Result<()> {
        if !self.is(ViewOperator::AsStrided) {
            return Ok(());
        }
        if let Some(storage) = self.lowering.storage_of(self.arg("self")) {
            self.lowering.storages[storage].is_restrided = true;
        }
        let contents =
            self.lowering.storage_of(self.arg("self")).map(|it| self.lowering.storages[it].contents);
        let layout = &self.lowering.loops.tensors[contents.ok_or(InferError::NoRule)?].layout;
        if layout.count() == layout.storage_len() {
            Ok(())
        } else {
            unsupported("a view of a result with gaps")
        }
    }
}
