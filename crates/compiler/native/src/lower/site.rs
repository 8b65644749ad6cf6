//! One call, as its lowering rule sees it.

use std::ops::Deref;

use recanon_ir::{Arg, Call, DType, InferError, Node, TensorSpec};

use super::{Lowering, Result, unsupported};
use crate::builder::Builder;
use crate::index::Index;
use crate::layout::Layout;
use crate::scalar::Id;
use crate::tensor::View;

/// A whole new tensor for each of the call's results.
pub(super) type Made = Result<Vec<View>>;

pub(super) struct Site<'a, 'b> {
    pub(super) lowering: &'b mut Lowering<'a>,
    pub(super) node: &'a Node,
    call: Call<'a>,
    results: Vec<&'a TensorSpec>,
    /// Whether the program is sure to compute every element of the result.
    is_whole: bool,
}

impl<'a> Deref for Site<'a, '_> {
    type Target = Call<'a>;

    fn deref(&self) -> &Call<'a> {
        &self.call
    }
}

impl<'a, 'b> Site<'a, 'b> {
    pub(super) fn new(
        lowering: &'b mut Lowering<'a>,
        node: &'a Node,
        results: Vec<&'a TensorSpec>,
        is_whole: bool,
    ) -> Self {
        Site { call: Call::new(node, lowering.types), lowering, node, results, is_whole }
    }

    /// The operator's name without its namespace and overload.
    pub(super) fn name(&self) -> &'a str {
        self.node.op.name().split('.').nth(1).unwrap_or_default()
    }

    pub(super) fn is_cuda(&self) -> bool {
        self.lowering.is_cuda()
    }

    pub(super) fn dtype(&self) -> DType {
        self.results[0].dtype()
    }

    pub(super) fn result_count(&self) -> usize {
        self.results.len()
    }

    pub(super) fn result(&self, which: usize) -> Layout {
        self.results[which].into()
    }

    pub(super) fn input(&self) -> Result<View> {
        self.lowering.view_of(self.node.slot(0).ok_or(InferError::NoRule)?)
    }

    pub(super) fn view(&self, slot: &str) -> Result<View> {
        self.lowering.view_of(self.arg(slot))
    }

    /// A list of tensors and `None`s.
    pub(super) fn views(&self, slot: &str) -> Result<Vec<Option<View>>> {
        let Arg::List(items) = self.arg(slot) else { return Err(InferError::NoRule) };
        items
            .iter()
            .map(|item| (*item != Arg::None).then(|| self.lowering.view_of(item)).transpose())
            .collect()
    }

    pub(super) fn define_result(
        &mut self,
        which: usize,
        body: impl Fn(&mut Builder, &[Index]) -> Id + 'static,
    ) -> View {
        self.lowering.map(self.results[which].dtype(), self.result(which), body)
    }

    /// The only result.
    pub(super) fn define(&mut self, body: impl Fn(&mut Builder, &[Index]) -> Id + 'static) -> Made {
        Ok(vec![self.define_result(0, body)])
    }

    /// Has the checks that `body` makes run at every index of `shape`, unless computing the result makes them anyway.
    pub(super) fn check(&mut self, shape: &[i64], body: impl Fn(&mut Builder, &[Index]) + 'static) {
        if !self.is_whole && self.result(0).count() > 0 {
            let checks = self.lowering.map(DType::Bool, Layout::contiguous(shape), move |b, at| {
                body(b, at);
                b.truth(true)
            });
            self.lowering.checks.push(checks.tensor);
        }
    }

    /// `as_strided` alone can reach the gaps of a tensor, which have no recipe.
    pub(super) fn check_strided_view(&mut self) -> Result<()> {
        if self.name() != "as_strided" {
            return Ok(());
        }
        if let Some(storage) = self.lowering.storage_of(self.arg("self")) {
            self.lowering.storages[storage].is_restrided = true;
        }
        let layout = &self.lowering.tensors[self.input()?.tensor].layout;
        if layout.count() == layout.storage_len() {
            Ok(())
        } else {
            unsupported("a view of a result with gaps")
        }
    }
}
