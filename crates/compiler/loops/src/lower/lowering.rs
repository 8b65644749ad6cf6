//! What is known part way through a graph.

use recanon_ir::{DType, InferError, Value};
use rustc_hash::FxHashMap;

use super::inferred::Inferred;
use crate::eager::Eager;
use crate::id::TensorId;
use crate::layout::Layout;
use crate::loops::Loops;
use crate::tensor::View;

pub(super) type Result<T> = std::result::Result<T, InferError>;

pub(super) fn unsupported<T>(reason: &str) -> Result<T> {
    Err(InferError::Misfit(format!("{reason} is not supported")))
}

pub(super) struct Lowering<'a> {
    pub(super) inferred: &'a Inferred,
    pub(super) eager: Eager,
    pub(super) loops: Loops,
    pub(super) storages: Vec<Storage>,
    /// The storage under each value, or under each of its results.
    pub(super) held: FxHashMap<Value, Vec<usize>>,
    /// What each plain copy is of. A copy of a copy reads that, and so turns no layout back and forth.
    pub(super) originals: FxHashMap<TensorId, View>,
    pub(super) seed_draws: i64,
}

pub(super) struct Storage {
    /// Its layout says which element is at which address.
    pub(super) contents: TensorId,
    /// What it held at the start, if it is an input's.
    pub(super) input: Option<TensorId>,
    /// Whether several inputs lie in it.
    pub(super) is_shared: bool,
    /// Whether `as_strided` may have reached between the elements of its inputs.
    pub(super) is_restrided: bool,
    /// Whether an input of another dtype lies in the same memory.
    pub(super) is_punned: bool,
}

impl Lowering<'_> {
    pub(super) fn copy(&mut self, dtype: DType, layout: Layout, source: &View) -> View {
        self.loops.map(dtype, layout, |b, at| source.read(b, at))
    }
}
