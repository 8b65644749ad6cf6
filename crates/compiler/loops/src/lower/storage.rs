//! What each storage holds at the present point of the graph, and views of it.

use recanon_ir::{Arg, InferError, Value};
use recanon_tape::Size;
use rustc_hash::FxHashMap;

use super::bits::held;
use super::inferred::Spec;
use super::lowering::{Lowering, Result, Storage, unsupported};
use crate::id::TensorId;
use crate::index::Index;
use crate::layout::Layout;
use crate::loops::WriteBack;
use crate::tensor::{Recipe, Tensor, View};

impl Lowering<'_> {
    pub(super) fn add_inputs(&mut self, inputs: &[(usize, Spec)]) {
        let mut groups = FxHashMap::default();
        for &(position, ref spec) in inputs {
            let (dtype, group) = (held(spec.dtype), spec.alias_group.filter(|_| spec.layout.count() > 0));
            let storage =
                groups.get(&(group, dtype)).copied().filter(|_| group.is_some()).unwrap_or_else(|| {
                    let shared =
                        group.map(|group| self.inferred.alias_group_bytes(group) / dtype.size() as i64);
                    let layout = Layout::contiguous(&[shared.unwrap_or(spec.layout.storage_len())]);
                    let contents = self.loops.add(dtype, layout, Recipe::Input(position)).tensor;
                    let is_shared = group.is_some();
                    let is_punned = is_shared
                        && inputs.iter().any(|(_, it)| it.alias_group == group && held(it.dtype) != dtype);
                    self.storages.push(Storage {
                        contents,
                        input: Some(contents),
                        is_shared,
                        is_restrided: false,
                        is_punned,
                    });
                    self.storages.len() - 1
                });
            groups.insert((group, dtype), storage);
            self.held.insert(Value::Param(position), vec![storage]);
        }
    }

    pub(super) fn new_storage(&mut self, contents: TensorId) -> usize {
        self.storages.push(Storage {
            contents,
            input: None,
            is_shared: false,
            is_restrided: false,
            is_punned: false,
        });
        self.storages.len() - 1
    }

    pub(super) fn storage_of(&self, arg: &Arg) -> Option<usize> {
        self.held.get(&arg.as_value()?)?.first().copied()
    }

    pub(super) fn view_of(&mut self, arg: &Arg) -> Result<View> {
        let (spec, storage) =
            self.inferred.tensor(arg).zip(self.storage_of(arg)).ok_or(InferError::NoRule)?;
        let (contents, dtype) = (self.storages[storage].contents, held(spec.dtype));
        if self.loops.tensors[contents].dtype == dtype {
            self.view(contents, spec.layout)
        } else {
            self.reinterpreted(contents, dtype, spec.layout)
        }
    }

    /// The elements of `tensor` at the addresses of `layout`.
    pub(super) fn view(&self, tensor: TensorId, layout: Layout) -> Result<View> {
        let Tensor { dtype, layout: own, .. } = &self.loops.tensors[tensor];
        if *own == layout || layout.count() == 0 {
            return Ok(View::whole(tensor, *dtype, layout));
        }
        if !own.is_nested() {
            return unsupported("a view of a result whose elements overlap");
        }
        let (map, _) = own.locate(&layout.address(&Index::variables(&layout.shape)));
        Ok(View { tensor, dtype: *dtype, layout, map: map.into() })
    }

    /// A tensor like `old`, with `values` at the addresses of `target`.
    pub(super) fn patched(&mut self, old: &View, target: &Layout, values: &View) -> Result<View> {
        if target.count() == 0 {
            return Ok(self.copy(old.dtype, old.layout.clone(), old));
        }
        if !target.is_nested() {
            return unsupported("writing to a view whose elements overlap");
        }
        let dtype = old.dtype;
        Ok(self.loops.map(dtype, old.layout.clone(), |b, at| {
            let (within, gap) = target.locate(&old.layout.address(at));
            let is_hit =
                b.all_within(within.iter().zip(target.shape.iter().copied()).chain([(&gap, Size::ONE)]));
            b.either(is_hit, dtype, |b| values.read(b, &within), |b| old.read(b, at))
        }))
    }

    /// `values` must be a whole tensor with the layout `target`.
    pub(super) fn overwrite(&mut self, storage: usize, target: &Layout, values: &View) -> Result<()> {
        let Storage { contents, is_shared, is_punned, .. } = self.storages[storage];
        if is_punned {
            return unsupported("writing to memory that inputs of two dtypes share");
        }
        let Tensor { dtype, layout, .. } = &self.loops.tensors[contents];
        if *dtype != values.dtype {
            return unsupported("writing through a view of another dtype");
        }
        let replaces_all = !is_shared && target.count() == layout.count() && target.is_nested();
        self.storages[storage].contents = if replaces_all {
            values.tensor
        } else {
            self.patched(&View::whole(contents, *dtype, layout.clone()), target, values)?.tensor
        };
        Ok(())
    }

    pub(super) fn write_backs(&mut self, inputs: &[(usize, Spec)]) -> Result<Vec<WriteBack>> {
        let mut write_backs = Vec::new();
        for &(position, ref spec) in inputs {
            let arg = Arg::Value(Value::Param(position));
            let storage = self.storage_of(&arg).map(|storage| &self.storages[storage]);
            if let Some(input) = storage.and_then(|it| it.input.filter(|&input| input != it.contents)) {
                let has_gaps = spec.layout.count() != spec.layout.storage_len() - spec.layout.offset;
                if has_gaps && storage.is_some_and(|it| it.is_restrided) {
                    return unsupported("writing to an input with gaps that `as_strided` views");
                }
                let view = self.view_of(&arg)?;
                let layout = view.layout.clone();
                let values = self.copy(view.dtype, layout.clone(), &view).tensor;
                write_backs.push(WriteBack { position, input, layout, values });
            }
        }
        Ok(write_backs)
    }
}
