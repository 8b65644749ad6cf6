//! What recanon knows about operators beyond their schemas. A new shape rule is a name here and a case in
//! `tests/test_inference.py`.

use super::Access;
use crate::infer::rules::{
    Rule, assembling, factories, indexing, pointwise, pooling, products, reductions, views,
};

#[rustfmt::skip]
pub(super) static COMMUTATIVE: &[&str] = &[
    "aten.add.Tensor", "aten.bitwise_and.Tensor", "aten.bitwise_or.Tensor", "aten.bitwise_xor.Tensor",
    "aten.eq.Tensor", "aten.logical_and.default", "aten.logical_or.default", "aten.maximum.default",
    "aten.minimum.default", "aten.mul.Tensor", "aten.ne.Tensor",
];

/// Casts, copies, and views that show every element of their first argument.
#[rustfmt::skip]
pub(super) static PASSES_WHOLE: &[&str] = &[
    "aten._to_copy.default", "aten._unsafe_view.default", "aten.alias.default", "aten.broadcast_to.default",
    "aten.clone.default", "aten.contiguous.default", "aten.detach.default", "aten.expand.default",
    "aten.expand_as.default", "aten.flatten.using_ints", "aten.lift_fresh_copy.default",
    "aten.permute.default", "aten.reshape.default", "aten.squeeze.default", "aten.squeeze.dim",
    "aten.squeeze.dims", "aten.t.default", "aten.to.dtype", "aten.transpose.int", "aten.type_as.default",
    "aten.unflatten.int", "aten.unsqueeze.default", "aten.view.default", "aten.view_as_complex.default",
    "aten.view_as_real.default", "prims.broadcast_in_dim.default", "prims.convert_element_type.default",
    "prims.device_put.default",
];

/// Views that may leave elements out.
#[rustfmt::skip]
pub(super) static PASSES_PART: &[&str] = &[
    "aten.as_strided.default", "aten.chunk.default", "aten.diagonal.default", "aten.narrow.default",
    "aten.select.int", "aten.slice.Tensor", "aten.split.Tensor", "aten.split_with_sizes.default",
    "aten.unbind.int", "aten.unfold.default",
];

/// The operators whose class does not tell how they touch memory, by short name. Each stands for its in-place form too.
#[rustfmt::skip]
pub(super) static ACCESSES: &[(Access, &[&str])] = &[
    (Access::View, &["_unsafe_view", "as_strided", "detach", "squeeze", "t", "transpose", "unsqueeze"]),
    (Access::ViewOrCopy, &["flatten", "reshape"]),
    (Access::Sizes, &[
        "empty_like", "full_like", "new_empty", "new_empty_strided", "new_full", "new_ones", "new_zeros",
        "ones_like", "rand_like", "randn_like", "sym_numel", "sym_size", "sym_storage_offset", "sym_stride",
        "zeros_like",
    ]),
    (Access::Elementwise, &["contiguous", "device_put", "fma", "to", "type_as"]),
    (Access::Overwrite, &["copy", "fill", "zero"]),
    (Access::Select, &["masked_fill", "where"]),
    (Access::Concatenate, &["cat", "flip", "repeat", "rev"]),
    (Access::Assemble, &["constant_pad_nd", "inductor_lookup_seed", "reflection_pad2d", "tril", "triu"]),
    (Access::Whole, &[
        "_log_softmax", "_softmax", "addmm", "bmm", "cumsum", "glu", "mm", "prepare_softmax_online", "sort", "topk",
    ]),
    (Access::Gather, &[
        "_unsafe_index", "_unsafe_masked_index", "embedding", "gather", "index", "index_select", "take",
    ]),
    (Access::Scatter, &[
        "_unsafe_index_put", "index_add", "index_copy", "index_put", "scatter", "scatter_add", "scatter_reduce",
    ]),
    (Access::Replace, &["as_strided_scatter", "diagonal_scatter", "select_scatter", "slice_scatter"]),
    (Access::Pool, &["_low_memory_max_pool_with_offsets", "avg_pool2d", "max_pool2d_with_indices"]),
    // One element can settle these.
    (Access::Other, &["all", "any"]),
];

#[rustfmt::skip]
pub(super) static RULES: &[(Rule, &[&str])] = &[
    (assembling::cat, &["aten.cat.default"]),
    (assembling::constant_pad, &["aten.constant_pad_nd.default"]),
    (assembling::contiguous_copy, &["aten.lift_fresh_copy.default"]),
    (assembling::flip, &["aten.flip.default", "prims.rev.default"]),
    (assembling::glu, &["aten.glu.default"]),
    (assembling::reflection_pad, &["aten.reflection_pad2d.default"]),
    (assembling::repeat, &["aten.repeat.default"]),
    (assembling::triangle, &["aten.tril.default", "aten.triu.default"]),
    (factories::arange, &["aten.arange.start_step"]),
    (factories::empty, &["aten.empty.memory_format", "prims.inductor_random.default"]),
    (factories::empty_strided, &["aten.empty_strided.default", "aten.new_empty_strided.default"]),
    (factories::full, &["aten.full.default"]),
    (factories::iota, &["prims.iota.default"]),
    (factories::lookup_seed, &["prims.inductor_lookup_seed.default"]),
    (factories::random_integers, &["prims.inductor_randint.default"]),
    (factories::scalar, &["aten.scalar_tensor.default"]),
    (factories::seeds, &["prims.inductor_seeds.default"]),
    (indexing::as_strided_scatter, &["aten.as_strided_scatter.default"]),
    (indexing::copy, &["aten.copy.default"]),
    (indexing::copy_in_place, &["aten.copy_.default"]),
    (indexing::embedding, &["aten.embedding.default"]),
    (indexing::gather, &["aten.gather.default"]),
    (indexing::index, &[
        "aten._unsafe_index.Tensor", "aten._unsafe_masked_index.default", "aten.index.Tensor",
    ]),
    (indexing::index_put, &[
        "aten._unsafe_index_put.default", "aten._unsafe_masked_index_put_accumulate.default",
        "aten.index_put.default",
    ]),
    (indexing::index_put_in_place, &["aten.index_put_.default"]),
    (indexing::index_select, &["aten.index_select.default"]),
    (indexing::scatter, &[
        "aten.scatter.src", "aten.scatter.value", "aten.scatter_add.default", "aten.scatter_reduce.two",
    ]),
    (indexing::select_scatter, &["aten.select_scatter.default"]),
    (indexing::slice_scatter, &["aten.slice_scatter.default"]),
    (pointwise::bitwise, &[
        "aten.__lshift__.Scalar", "aten.__rshift__.Scalar", "aten.bitwise_and.Scalar",
        "aten.bitwise_and.Tensor", "aten.bitwise_left_shift.Tensor_Scalar", "aten.bitwise_not.default",
        "aten.bitwise_or.Scalar", "aten.bitwise_or.Tensor", "aten.bitwise_right_shift.Tensor_Scalar",
        "aten.bitwise_xor.Scalar", "aten.bitwise_xor.Tensor",
    ]),
    (pointwise::convert, &["prims.convert_element_type.default"]),
    (pointwise::division, &["aten.div.Tensor_mode"]),
    (pointwise::each_promoted, &["aten._foreach_mul.Scalar"]),
    (pointwise::floating, &[
        "aten.acos.default", "aten.acosh.default", "aten.addcdiv.default", "aten.asin.default",
        "aten.asinh.default", "aten.atan.default", "aten.atan2.default", "aten.atanh.default",
        "aten.copysign.Tensor", "aten.cos.default", "aten.cosh.default", "aten.div.Scalar",
        "aten.div.Tensor", "aten.erf.default", "aten.erfc.default", "aten.erfinv.default",
        "aten.exp.default", "aten.exp2.default", "aten.expm1.default", "aten.lgamma.default",
        "aten.log.default", "aten.log10.default", "aten.log1p.default", "aten.log2.default",
        "aten.reciprocal.default", "aten.rsqrt.default", "aten.sigmoid.default", "aten.sin.default",
        "aten.sinh.default", "aten.sqrt.default", "aten.tan.default", "aten.tanh.default",
        "aten.true_divide.Tensor",
    ]),
    (pointwise::like, &[
        "aten.clone.default", "aten._to_copy.default", "aten.full_like.default",
    ]),
    (pointwise::magnitude, &["aten.abs.default"]),
    (pointwise::masked_fill, &["aten.masked_fill.Scalar"]),
    (pointwise::predicate, &[
        "aten.eq.Scalar", "aten.eq.Tensor", "aten.ge.Scalar", "aten.ge.Tensor", "aten.gt.Scalar",
        "aten.gt.Tensor", "aten.isinf.default", "aten.isnan.default", "aten.le.Scalar", "aten.le.Tensor",
        "aten.logical_and.default", "aten.logical_not.default", "aten.logical_or.default",
        "aten.logical_xor.default", "aten.lt.Scalar", "aten.lt.Tensor", "aten.ne.Scalar", "aten.ne.Tensor",
        "aten.signbit.default",
    ]),
    (pointwise::promoted, &[
        "aten.add.Scalar", "aten.add.Tensor", "aten.addcmul.default", "aten.ceil.default",
        "aten.clamp.Tensor", "aten.clamp.default", "aten.clamp_max.Tensor", "aten.clamp_max.default",
        "aten.clamp_min.Tensor", "aten.clamp_min.default", "aten.elu.default", "aten.floor.default",
        "aten.fmod.Scalar", "aten.fmod.Tensor", "aten.gelu.default", "aten.hardtanh.default",
        "aten.leaky_relu.default", "aten.lerp.Scalar", "aten.lerp.Tensor", "aten.maximum.default",
        "aten.minimum.default", "aten.mul.Scalar", "aten.mul.Tensor", "aten.neg.default", "aten.pow.Scalar",
        "aten.pow.Tensor_Scalar", "aten.pow.Tensor_Tensor", "aten.relu.default", "aten.remainder.Scalar",
        "aten.remainder.Tensor", "aten.round.decimals", "aten.round.default", "aten.rsub.Scalar",
        "aten.sgn.default", "aten.sign.default", "aten.silu.default", "aten.sub.Scalar", "aten.sub.Tensor",
        "aten.trunc.default", "aten.where.self", "prims.fma.default",
    ]),
    (pooling::adaptive, &["aten._adaptive_avg_pool2d.default"]),
    (pooling::adaptive_backward, &["aten._adaptive_avg_pool2d_backward.default"]),
    (pooling::average, &["aten.avg_pool2d.default"]),
    (pooling::backward, &[
        "aten.avg_pool2d_backward.default", "aten.max_pool2d_with_indices_backward.default",
    ]),
    (pooling::max_with_indices, &["aten.max_pool2d_with_indices.default"]),
    (pooling::max_with_offsets, &["prims._low_memory_max_pool_with_offsets.default"]),
    (pooling::offsets_to_indices, &["prims._low_memory_max_pool_offsets_to_indices.default"]),
    (products::added_product, &["aten.addmm.default"]),
    (products::convolution, &["aten.convolution.default"]),
    (products::convolution_backward, &["aten.convolution_backward.default"]),
    (products::product, &["aten.bmm.default", "aten.mm.default"]),
    (reductions::cumulative, &["aten.cumprod.default", "aten.cumsum.default"]),
    (reductions::extreme, &[
        "aten.amax.default", "aten.amin.default", "aten.max.default", "aten.min.default",
    ]),
    (reductions::extreme_and_position, &["aten.max.dim", "aten.min.dim"]),
    (reductions::mean, &["aten.mean.default", "aten.mean.dim"]),
    (reductions::position, &["aten.argmax.default", "aten.argmin.default"]),
    (reductions::softmax, &["aten._log_softmax.default", "aten._softmax.default"]),
    (reductions::softmax_statistics, &["prims.prepare_softmax_online.default"]),
    (reductions::sort, &["aten.sort.default", "aten.sort.stable"]),
    (reductions::top, &["aten.topk.default"]),
    (reductions::total, &[
        "aten.prod.default", "aten.prod.dim_int", "aten.sum.default", "aten.sum.dim_IntList",
    ]),
    (reductions::truth, &[
        "aten.all.default", "aten.all.dim", "aten.any.default", "aten.any.dim", "aten.any.dims",
    ]),
    (reductions::variance, &["aten.var.correction"]),
    (reductions::variance_and_mean, &["aten.var_mean.correction"]),
    (views::as_complex, &["aten.view_as_complex.default"]),
    (views::as_real, &["aten.view_as_real.default"]),
    (views::as_strided, &["aten.as_strided.default"]),
    (views::count_of, &["aten.sym_numel.default"]),
    (views::diagonal, &["aten.diagonal.default"]),
    (views::expand, &["aten.expand.default"]),
    (views::permute, &["aten.permute.default"]),
    (views::reshape, &["aten.reshape.default"]),
    (views::same, &["aten.alias.default", "aten.detach.default", "prims.device_put.default"]),
    (views::select, &["aten.select.int"]),
    (views::size_of, &["aten.sym_size.int"]),
    (views::slice, &["aten.slice.Tensor"]),
    (views::split, &["aten.split.Tensor"]),
    (views::split_with_sizes, &["aten.split_with_sizes.default"]),
    (views::squeeze, &["aten.squeeze.default", "aten.squeeze.dim", "aten.squeeze.dims"]),
    (views::stride_of, &["aten.sym_stride.int"]),
    (views::transpose, &["aten.transpose.int"]),
    (views::transpose_matrix, &["aten.t.default"]),
    (views::unbind, &["aten.unbind.int"]),
    (views::unfold, &["aten.unfold.default"]),
    (views::unsqueeze, &["aten.unsqueeze.default"]),
    (views::view, &["aten._unsafe_view.default", "aten.view.default"]),
    (views::view_dtype, &["aten.view.dtype"]),
];
