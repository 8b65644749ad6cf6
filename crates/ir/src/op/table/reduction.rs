//! Operators that carry PyTorch's reduction tag.

use super::{Row, op};

#[rustfmt::skip]
pub(super) static ROWS: &[Row] = &[
    op("aten.all.default", "Tensor self"),
    op("aten.all.dim", "Tensor self, int dim, bool keepdim=False"),
    op("aten.amax.default", "Tensor self, int[1] dim=[], bool keepdim=False"),
    op("aten.amin.default", "Tensor self, int[1] dim=[], bool keepdim=False"),
    op("aten.any.default", "Tensor self"),
    op("aten.any.dim", "Tensor self, int dim, bool keepdim=False"),
    op("aten.any.dims", "Tensor self, int[]? dim=None, bool keepdim=False"),
    op("aten.argmax.default", "Tensor self, int? dim=None, bool keepdim=False"),
    op("aten.argmin.default", "Tensor self, int? dim=None, bool keepdim=False"),
    op("aten.max.default", "Tensor self"),
    op("aten.max.dim", "Tensor self, int dim, bool keepdim=False"),
    op("aten.mean.default", "Tensor self, *, ScalarType? dtype=None"),
    op("aten.mean.dim", "Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None"),
    op("aten.min.default", "Tensor self"),
    op("aten.min.dim", "Tensor self, int dim, bool keepdim=False"),
    op("aten.prod.default", "Tensor self, *, ScalarType? dtype=None"),
    op("aten.prod.dim_int", "Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None"),
    op("aten.sum.default", "Tensor self, *, ScalarType? dtype=None"),
    op("aten.sum.dim_IntList", "Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None"),
    op("aten.var.correction", "Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False"),
    op("aten.var_mean.correction", "Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False"),
];
