//! Operators whose result may share memory with their first argument.

use super::{Row, op};

#[rustfmt::skip]
pub(super) static ROWS: &[Row] = &[
    op("aten._unsafe_view.default", "Tensor self, SymInt[] size"),
    op("aten.alias.default", "Tensor(a) self"),
    op("aten.as_strided.default", "Tensor(a) self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None"),
    op("aten.detach.default", "Tensor(a) self"),
    op("aten.diagonal.default", "Tensor(a) self, int offset=0, int dim1=0, int dim2=1"),
    op("aten.expand.default", "Tensor(a) self, SymInt[] size, *, bool implicit=False"),
    op("aten.permute.default", "Tensor(a) self, int[] dims"),
    op("aten.reshape.default", "Tensor(a) self, SymInt[] shape"),
    op("aten.select.int", "Tensor(a) self, int dim, SymInt index"),
    op("aten.slice.Tensor", "Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1"),
    op("aten.split.Tensor", "Tensor(a -> *) self, SymInt split_size, int dim=0"),
    op("aten.split_with_sizes.default", "Tensor(a -> *) self, SymInt[] split_sizes, int dim=0"),
    op("aten.squeeze.default", "Tensor(a) self"),
    op("aten.squeeze.dim", "Tensor(a) self, int dim"),
    op("aten.squeeze.dims", "Tensor(a) self, int[] dim"),
    op("aten.t.default", "Tensor(a) self"),
    op("aten.transpose.int", "Tensor(a) self, int dim0, int dim1"),
    op("aten.unbind.int", "Tensor(a -> *) self, int dim=0"),
    op("aten.unfold.default", "Tensor(a) self, int dimension, int size, int step"),
    op("aten.unsqueeze.default", "Tensor(a) self, int dim"),
    op("aten.view.default", "Tensor(a) self, SymInt[] size"),
    op("aten.view.dtype", "Tensor(a) self, ScalarType dtype"),
];
