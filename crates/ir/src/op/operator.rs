//! The operator registry: one [`Definition`] for each operator that recanon knows something about.
//!
//! A new operator is one definition here. Its schemas are in `schemas.tsv` already, and no hash depends on this file.
//!
//! ```
//! use recanon_ir::operator::{Domain, Pointwise};
//! use recanon_ir::{Op, Operator};
//!
//! let log1p = Op::torch("aten.log1p.default").operator();
//! assert_eq!(log1p, Some(Operator::Pointwise(Pointwise::Log1p)));
//! assert_eq!(log1p.unwrap().definition().domain, Some((&[0][..], Domain::Above(-1.0))));
//! ```

use std::f64::consts::LN_2;

use super::definition::Access;
use super::definition::Domain::{Above, Base, Between, Divisor, Exponent};
use super::definition::Passage::{Part, Whole};
use super::definition::Range::{
    Among, Comparison, FirstOrZero, LooselyWithin, Monotonic, MonotonicInBoth, Within,
};
pub use super::definition::{Definition, Domain, Range};
use super::family::families;
use super::shape_rule::ShapeRule::{self as Rule, Bitwise, Floating, Predicate, Promoted};

families! {
    /// Computes each element from those at the same place in its operands, which are broadcast and promoted.
    Pointwise {
        Abs = ["aten.abs.default"].shape(Rule::Magnitude);
        Acos = ["aten.acos.default"].shape(Floating).domain(&[0], Between(-1.0, 1.0));
        Acosh = ["aten.acosh.default"].shape(Floating).domain(&[0], Above(1.0));
        Add = ["aten.add.Tensor", "aten.add.Scalar"].shape(Promoted).commutes();
        Addcdiv = ["aten.addcdiv.default"].shape(Floating).domain(&[2], Divisor);
        Addcmul = ["aten.addcmul.default"].shape(Promoted);
        Asin = ["aten.asin.default"].shape(Floating).domain(&[0], Between(-1.0, 1.0));
        Asinh = ["aten.asinh.default"].shape(Floating);
        Atan = ["aten.atan.default"].shape(Floating).range(Monotonic(f64::atan));
        Atan2 = ["aten.atan2.default"].shape(Floating);
        Atanh = ["aten.atanh.default"].shape(Floating).domain(&[0], Between(-1.0, 1.0));
        BitwiseAnd = ["aten.bitwise_and.Tensor", "aten.bitwise_and.Scalar"].shape(Bitwise).commutes();
        BitwiseLeftShift = ["aten.bitwise_left_shift.Tensor_Scalar", "aten.__lshift__.Scalar"].shape(Bitwise);
        BitwiseNot = ["aten.bitwise_not.default"].shape(Bitwise);
        BitwiseOr = ["aten.bitwise_or.Tensor", "aten.bitwise_or.Scalar"].shape(Bitwise).commutes();
        BitwiseRightShift = ["aten.bitwise_right_shift.Tensor_Scalar", "aten.__rshift__.Scalar"].shape(Bitwise);
        BitwiseXor = ["aten.bitwise_xor.Tensor", "aten.bitwise_xor.Scalar"].shape(Bitwise).commutes();
        Ceil = ["aten.ceil.default"].shape(Promoted).range(Monotonic(f64::ceil));
        Clamp = ["aten.clamp.default", "aten.clamp.Tensor"].shape(Promoted).saturates();
        ClampMax = ["aten.clamp_max.default", "aten.clamp_max.Tensor"].shape(Promoted)
            .range(MonotonicInBoth(f64::min)).saturates();
        ClampMin = ["aten.clamp_min.default", "aten.clamp_min.Tensor"].shape(Promoted)
            .range(MonotonicInBoth(f64::max));
        Complex = ["aten.complex.default"].shape(Rule::OfParts).access(Access::Elementwise);
        ConjPhysical = ["aten._conj_physical.default"].shape(Promoted)
            .access(Access::Elementwise);
        Copysign = ["aten.copysign.Tensor", "aten.copysign.Scalar"].shape(Floating);
        Cos = ["aten.cos.default"].shape(Floating).range(Within(-1.0, 1.0));
        Cosh = ["aten.cosh.default"].shape(Floating);
        Div = ["aten.div.Tensor", "aten.div.Scalar", "aten.div.Tensor_mode"].shape(Rule::Division)
            .domain(&[1], Divisor);
        Elu = ["aten.elu.default"].shape(Promoted);
        Eq = ["aten.eq.Tensor", "aten.eq.Scalar"].shape(Predicate).range(Comparison([false, true, false]))
            .commutes();
        Erf = ["aten.erf.default"].shape(Floating).range(Within(-1.0, 1.0));
        Erfc = ["aten.erfc.default"].shape(Floating);
        Erfinv = ["aten.erfinv.default"].shape(Floating).domain(&[0], Between(-1.0, 1.0));
        Exp = ["aten.exp.default"].shape(Floating).range(Monotonic(f64::exp)).domain(&[0], Exponent(1.0));
        Exp2 = ["aten.exp2.default"].shape(Floating).range(Monotonic(f64::exp2)).domain(&[0], Exponent(LN_2));
        Expm1 = ["aten.expm1.default"].shape(Floating).range(Monotonic(f64::exp_m1)).domain(&[0], Exponent(1.0));
        Floor = ["aten.floor.default"].shape(Promoted).range(Monotonic(f64::floor));
        Fma = ["prims.fma.default"].shape(Promoted).access(Access::Elementwise);
        Fmod = ["aten.fmod.Tensor", "aten.fmod.Scalar"].shape(Promoted).domain(&[1], Divisor);
        Ge = ["aten.ge.Tensor", "aten.ge.Scalar"].shape(Predicate).range(Comparison([false, true, true]));
        Gelu = ["aten.gelu.default"].shape(Promoted);
        Gt = ["aten.gt.Tensor", "aten.gt.Scalar"].shape(Predicate).range(Comparison([false, false, true]));
        Hardtanh = ["aten.hardtanh.default"].shape(Promoted);
        Isinf = ["aten.isinf.default"].shape(Predicate);
        Isnan = ["aten.isnan.default"].shape(Predicate);
        Le = ["aten.le.Tensor", "aten.le.Scalar"].shape(Predicate).range(Comparison([true, true, false]));
        LeakyRelu = ["aten.leaky_relu.default"].shape(Promoted);
        Lerp = ["aten.lerp.Tensor", "aten.lerp.Scalar"].shape(Promoted);
        Lgamma = ["aten.lgamma.default"].shape(Floating);
        Log = ["aten.log.default"].shape(Floating).range(Monotonic(|x| x.max(0.0).ln()))
            .domain(&[0], Above(0.0)).pole();
        Log10 = ["aten.log10.default"].shape(Floating).range(Monotonic(|x| x.max(0.0).log10()))
            .domain(&[0], Above(0.0)).pole();
        Log1p = ["aten.log1p.default"].shape(Floating).range(Monotonic(|x| x.max(-1.0).ln_1p()))
            .domain(&[0], Above(-1.0));
        Log2 = ["aten.log2.default"].shape(Floating).range(Monotonic(|x| x.max(0.0).log2()))
            .domain(&[0], Above(0.0)).pole();
        LogicalAnd = ["aten.logical_and.default"].shape(Predicate).commutes();
        LogicalNot = ["aten.logical_not.default"].shape(Predicate);
        LogicalOr = ["aten.logical_or.default"].shape(Predicate).commutes();
        LogicalXor = ["aten.logical_xor.default"].shape(Predicate);
        Lt = ["aten.lt.Tensor", "aten.lt.Scalar"].shape(Predicate).range(Comparison([true, false, false]));
        MaskedFill = ["aten.masked_fill.Scalar"].shape(Rule::MaskedFill).access(Access::Select)
            .range(Among(&[0, 2]));
        Maximum = ["aten.maximum.default"].shape(Promoted).range(MonotonicInBoth(f64::max)).commutes();
        Minimum = ["aten.minimum.default"].shape(Promoted).range(MonotonicInBoth(f64::min)).commutes()
            .saturates();
        Mul = ["aten.mul.Tensor", "aten.mul.Scalar"].shape(Promoted).commutes();
        Ne = ["aten.ne.Tensor", "aten.ne.Scalar"].shape(Predicate).range(Comparison([true, false, true]))
            .commutes();
        Neg = ["aten.neg.default"].shape(Promoted).range(Monotonic(|x| -x));
        Polar = ["aten.polar.default"].shape(Rule::OfParts).access(Access::Elementwise);
        Pow = ["aten.pow.Tensor_Tensor", "aten.pow.Tensor_Scalar", "aten.pow.Scalar"].shape(Promoted)
            .domain(&[0], Above(0.0));
        Reciprocal = ["aten.reciprocal.default"].shape(Floating).domain(&[0], Divisor).saturates();
        Relu = ["aten.relu.default"].shape(Promoted).range(Monotonic(|x| x.max(0.0)));
        Remainder = ["aten.remainder.Tensor", "aten.remainder.Scalar"].shape(Promoted).domain(&[1], Divisor);
        Round = ["aten.round.default", "aten.round.decimals"].shape(Promoted)
            .range(Monotonic(f64::round_ties_even));
        Rsqrt = ["aten.rsqrt.default"].shape(Floating).range(Monotonic(|x| x.max(0.0).sqrt().recip()))
            .domain(&[0], Above(0.0)).pole();
        Rsub = ["aten.rsub.Scalar"].shape(Promoted);
        Sgn = ["aten.sgn.default"].shape(Promoted);
        Sigmoid = ["aten.sigmoid.default"].shape(Floating).range(Monotonic(|x| 1.0 / (1.0 + (-x).exp())))
            .saturates();
        Sign = ["aten.sign.default"].shape(Promoted).range(Within(-1.0, 1.0));
        Signbit = ["aten.signbit.default"].shape(Predicate);
        Silu = ["aten.silu.default"].shape(Promoted);
        Sin = ["aten.sin.default"].shape(Floating).range(Within(-1.0, 1.0));
        Sinh = ["aten.sinh.default"].shape(Floating);
        Sqrt = ["aten.sqrt.default"].shape(Floating).range(Monotonic(|x| x.max(0.0).sqrt()))
            .domain(&[0], Above(0.0));
        Sub = ["aten.sub.Tensor", "aten.sub.Scalar"].shape(Promoted);
        Tan = ["aten.tan.default"].shape(Floating);
        Tanh = ["aten.tanh.default"].shape(Floating).range(Monotonic(f64::tanh)).saturates();
        TrueDivide = ["aten.true_divide.Tensor"].shape(Floating);
        Trunc = ["aten.trunc.default"].shape(Promoted).range(Monotonic(f64::trunc));
        Where = ["aten.where.self"].shape(Promoted).access(Access::Select).saturates();
    }

    /// Shows the memory of its first argument, or may. `ViewDtype`, `ViewAsComplex` and `ViewAsReal` read it as
    /// another type.
    View {
        Alias = ["aten.alias.default"].shape(Rule::Same).passes(Whole).keeps_order();
        AsStrided = ["aten.as_strided.default"].shape(Rule::AsStrided).access(Access::View).passes(Part)
            .reads_storage();
        BroadcastInDim = ["prims.broadcast_in_dim.default"].passes(Whole);
        BroadcastTo = ["aten.broadcast_to.default"].passes(Whole);
        Chunk = ["aten.chunk.default"].passes(Part);
        Contiguous = ["aten.contiguous.default"].access(Access::Elementwise).passes(Whole);
        Detach = ["aten.detach.default"].shape(Rule::Same).access(Access::View).passes(Whole);
        DevicePut = ["prims.device_put.default"].shape(Rule::Same).access(Access::Elementwise).passes(Whole);
        Diagonal = ["aten.diagonal.default"].shape(Rule::Diagonal).passes(Part);
        Expand = ["aten.expand.default"].shape(Rule::Expand).passes(Whole);
        ExpandAs = ["aten.expand_as.default"].passes(Whole);
        Flatten = ["aten.flatten.using_ints"].access(Access::ViewOrCopy).passes(Whole);
        Narrow = ["aten.narrow.default"].passes(Part);
        Permute = ["aten.permute.default"].shape(Rule::Permute).passes(Whole);
        Reshape = ["aten.reshape.default"].shape(Rule::Reshape).access(Access::ViewOrCopy).passes(Whole)
            .keeps_order();
        Select = ["aten.select.int"].shape(Rule::Select).passes(Part);
        Slice = ["aten.slice.Tensor"].shape(Rule::Slice).passes(Part);
        Split = ["aten.split.Tensor"].shape(Rule::Split).passes(Part);
        SplitWithSizes = ["aten.split_with_sizes.default"].shape(Rule::SplitWithSizes).passes(Part);
        Squeeze = ["aten.squeeze.default", "aten.squeeze.dim", "aten.squeeze.dims"].shape(Rule::Squeeze)
            .access(Access::View).passes(Whole).keeps_order();
        T = ["aten.t.default"].shape(Rule::TransposeMatrix).access(Access::View).passes(Whole);
        To = ["aten.to.dtype"].access(Access::Elementwise).passes(Whole);
        Transpose = ["aten.transpose.int"].shape(Rule::Transpose).access(Access::View).passes(Whole);
        TypeAs = ["aten.type_as.default"].access(Access::Elementwise).passes(Whole);
        Unbind = ["aten.unbind.int"].shape(Rule::Unbind).passes(Part);
        Unflatten = ["aten.unflatten.int"].passes(Whole);
        Unfold = ["aten.unfold.default"].shape(Rule::Unfold).passes(Part);
        UnsafeView = ["aten._unsafe_view.default"].shape(Rule::View).passes(Whole).keeps_order();
        Unsqueeze = ["aten.unsqueeze.default"].shape(Rule::Unsqueeze).access(Access::View).passes(Whole)
            .keeps_order();
        View = ["aten.view.default"].shape(Rule::View).passes(Whole).keeps_order();
        ViewAsComplex = ["aten.view_as_complex.default"].shape(Rule::AsComplex).passes(Whole);
        ViewAsReal = ["aten.view_as_real.default"].shape(Rule::AsReal).passes(Whole);
        ViewDtype = ["aten.view.dtype"].shape(Rule::ViewDtype).keeps_order();
    }

    /// Puts the elements of one tensor into other memory, perhaps as another type.
    Copying {
        Clone = ["aten.clone.default"].shape(Rule::Like).passes(Whole).range(Among(&[0])).keeps_order();
        ConvertElementType = ["prims.convert_element_type.default"].shape(Rule::Convert).passes(Whole)
            .range(Among(&[0])).keeps_order();
        Copy = ["aten.copy.default"].shape(Rule::Copy).access(Access::Overwrite).range(Among(&[1]));
        CopyInPlace = ["aten.copy_.default"].shape(Rule::CopyInPlace).range(Among(&[1]));
        LiftFreshCopy = ["aten.lift_fresh_copy.default"].shape(Rule::ContiguousCopy).passes(Whole)
            .range(Among(&[0]));
        ToCopy = ["aten._to_copy.default"].shape(Rule::Like).passes(Whole).range(Among(&[0]));
    }

    /// Joins, pads, tiles or rearranges tensors, at places that depend on no data.
    Assembly {
        AsStridedScatter = ["aten.as_strided_scatter.default"].shape(Rule::AsStridedScatter)
            .access(Access::Replace).range(Among(&[0, 1])).reads_storage();
        Cat = ["aten.cat.default"].shape(Rule::Cat).access(Access::Concatenate).range(Among(&[0]));
        ConstantPad = ["aten.constant_pad_nd.default"].shape(Rule::ConstantPad).access(Access::Assemble)
            .range(Among(&[0, 2]));
        Flip = ["aten.flip.default", "prims.rev.default"].shape(Rule::Flip).access(Access::Concatenate)
            .range(Among(&[0]));
        Glu = ["aten.glu.default"].shape(Rule::Glu).access(Access::Whole);
        ReflectionPad2d = ["aten.reflection_pad2d.default"].shape(Rule::ReflectionPad).access(Access::Assemble)
            .range(Among(&[0]));
        Repeat = ["aten.repeat.default"].shape(Rule::Repeat).access(Access::Concatenate).range(Among(&[0]));
        SelectScatter = ["aten.select_scatter.default"].shape(Rule::SelectScatter).access(Access::Replace)
            .range(Among(&[0, 1]));
        SliceScatter = ["aten.slice_scatter.default"].shape(Rule::SliceScatter).access(Access::Replace)
            .range(Among(&[0, 1]));
        Tril = ["aten.tril.default"].shape(Rule::Triangle).access(Access::Assemble).range(FirstOrZero);
        Triu = ["aten.triu.default"].shape(Rule::Triangle).access(Access::Assemble).range(FirstOrZero);
    }

    /// Makes a tensor from numbers or seeds.
    Factory {
        Arange = ["aten.arange.start_step"].shape(Rule::Arange);
        Empty = ["aten.empty.memory_format"].shape(Rule::Empty).uninitialised();
        EmptyStrided = ["aten.empty_strided.default"].shape(Rule::EmptyStrided).uninitialised();
        Full = ["aten.full.default"].shape(Rule::Full).range(Among(&[1]));
        FullLike = ["aten.full_like.default"].shape(Rule::Like).access(Access::Sizes).range(Among(&[1]));
        InductorLookupSeed = ["prims.inductor_lookup_seed.default"].shape(Rule::LookupSeed)
            .access(Access::Assemble);
        InductorRandint = ["prims.inductor_randint.default"].shape(Rule::RandomIntegers);
        InductorRandom = ["prims.inductor_random.default"].shape(Rule::Empty);
        InductorSeeds = ["prims.inductor_seeds.default"].shape(Rule::Seeds);
        Iota = ["prims.iota.default"].shape(Rule::Iota);
        NewEmptyStrided = ["aten.new_empty_strided.default"].shape(Rule::EmptyStrided).access(Access::Sizes)
            .uninitialised();
        ScalarTensor = ["aten.scalar_tensor.default"].shape(Rule::Scalar).range(Among(&[0]));
    }

    /// Reads or writes where tensors of indices say.
    Indexing {
        Embedding = ["aten.embedding.default"].shape(Rule::Embedding).access(Access::Gather).range(Among(&[0]));
        Gather = ["aten.gather.default"].shape(Rule::Gather).access(Access::Gather).range(Among(&[0]));
        Index = ["aten.index.Tensor"].shape(Rule::Index).access(Access::Gather).range(Among(&[0]));
        IndexPut = ["aten.index_put.default"].shape(Rule::IndexPut).access(Access::Scatter);
        IndexPutInPlace = ["aten.index_put_.default"].shape(Rule::IndexPutInPlace);
        IndexSelect = ["aten.index_select.default"].shape(Rule::IndexSelect).access(Access::Gather)
            .range(Among(&[0]));
        Scatter = ["aten.scatter.src", "aten.scatter.value"].shape(Rule::Scatter).access(Access::Scatter)
            .range(Among(&[0, 3]));
        ScatterAdd = ["aten.scatter_add.default"].shape(Rule::Scatter).access(Access::Scatter);
        ScatterReduce = ["aten.scatter_reduce.two"].shape(Rule::Scatter).access(Access::Scatter);
        UnsafeIndex = ["aten._unsafe_index.Tensor"].shape(Rule::Index).access(Access::Gather).range(Among(&[0]));
        UnsafeIndexPut = ["aten._unsafe_index_put.default"].shape(Rule::IndexPut).access(Access::Scatter);
        UnsafeMaskedIndex = ["aten._unsafe_masked_index.default"].shape(Rule::Index).access(Access::Gather);
        UnsafeMaskedIndexPutAccumulate = ["aten._unsafe_masked_index_put_accumulate.default"]
            .shape(Rule::IndexPut);
    }

    /// Works on windows of an image.
    Pooling {
        AdaptiveAvgPool2d = ["aten._adaptive_avg_pool2d.default"].shape(Rule::AdaptivePool).range(Among(&[0]));
        AdaptiveAvgPool2dBackward = ["aten._adaptive_avg_pool2d_backward.default"]
            .shape(Rule::AdaptivePoolBackward);
        AdaptiveAvgPool3d = ["aten._adaptive_avg_pool3d.default"].shape(Rule::AdaptivePool).range(Among(&[0]));
        AdaptiveAvgPool3dBackward = ["aten._adaptive_avg_pool3d_backward.default"]
            .shape(Rule::AdaptivePoolBackward);
        AvgPool2d = ["aten.avg_pool2d.default"].shape(Rule::Pool).access(Access::Pool).range(FirstOrZero);
        AvgPool2dBackward = ["aten.avg_pool2d_backward.default"].shape(Rule::PoolBackward);
        AvgPool3d = ["aten.avg_pool3d.default"].shape(Rule::Pool).access(Access::Pool).range(FirstOrZero);
        AvgPool3dBackward = ["aten.avg_pool3d_backward.default"].shape(Rule::PoolBackward);
        MaxPool2dWithIndices = ["aten.max_pool2d_with_indices.default"].shape(Rule::PoolWithIndices)
            .access(Access::Pool);
        MaxPool2dWithIndicesBackward = ["aten.max_pool2d_with_indices_backward.default"]
            .shape(Rule::PoolBackward);
        MaxPool3dWithIndices = ["aten.max_pool3d_with_indices.default"].shape(Rule::PoolWithIndices)
            .access(Access::Pool);
        MaxPool3dWithIndicesBackward = ["aten.max_pool3d_with_indices_backward.default"]
            .shape(Rule::PoolBackward);
        MaxPoolOffsetsToIndices = ["prims._low_memory_max_pool_offsets_to_indices.default"]
            .shape(Rule::OffsetsToIndices);
        MaxPoolWithOffsets = ["prims._low_memory_max_pool_with_offsets.default"].shape(Rule::PoolWithOffsets)
            .access(Access::Pool);
    }

    /// A matrix product or a convolution.
    Product {
        Addmm = ["aten.addmm.default"].shape(Rule::AddedProduct).access(Access::Whole);
        Bmm = ["aten.bmm.default"].shape(Rule::Product).access(Access::Whole);
        Convolution = ["aten.convolution.default"].shape(Rule::Convolution);
        ConvolutionBackward = ["aten.convolution_backward.default"].shape(Rule::ConvolutionBackward);
        Mm = ["aten.mm.default"].shape(Rule::Product).access(Access::Whole);
    }

    /// Folds dimensions into one value. A softmax then spreads that over them again.
    Reduction {
        // One element can settle these two.
        All = ["aten.all.default", "aten.all.dim"].shape(Rule::Truth).access(Access::Other);
        Any = ["aten.any.default", "aten.any.dim", "aten.any.dims"].shape(Rule::Truth).access(Access::Other);
        Amax = ["aten.amax.default"].shape(Rule::Extreme).range(Among(&[0]));
        Amin = ["aten.amin.default"].shape(Rule::Extreme).range(Among(&[0]));
        Argmax = ["aten.argmax.default"].shape(Rule::Position);
        Argmin = ["aten.argmin.default"].shape(Rule::Position);
        LogSoftmax = ["aten._log_softmax.default"].shape(Rule::Softmax).access(Access::Whole)
            .range(LooselyWithin(f64::NEG_INFINITY, 0.0));
        Max = ["aten.max.default", "aten.max.dim"].shape(Rule::Extreme).range(Among(&[0]));
        Mean = ["aten.mean.default", "aten.mean.dim"].shape(Rule::Mean).range(Among(&[0]));
        Min = ["aten.min.default", "aten.min.dim"].shape(Rule::Extreme).range(Among(&[0]));
        PrepareSoftmaxOnline = ["prims.prepare_softmax_online.default"].shape(Rule::SoftmaxStatistics)
            .access(Access::Whole);
        Prod = ["aten.prod.default", "aten.prod.dim_int"].shape(Rule::Total);
        Softmax = ["aten._softmax.default"].shape(Rule::Softmax).access(Access::Whole).range(Within(0.0, 1.0));
        Sum = ["aten.sum.default", "aten.sum.dim_IntList"].shape(Rule::Total);
        Var = ["aten.var.correction"].shape(Rule::Variance);
        VarMean = ["aten.var_mean.correction"].shape(Rule::VarianceAndMean);
    }

    /// Gives the running fold along a dimension.
    Scan {
        Cummax = ["aten.cummax.default"].shape(Rule::RunningExtreme).access(Access::Whole);
        Cummin = ["aten.cummin.default"].shape(Rule::RunningExtreme).access(Access::Whole);
        Cumprod = ["aten.cumprod.default"].shape(Rule::Cumulative);
        Cumsum = ["aten.cumsum.default"].shape(Rule::Cumulative).access(Access::Whole);
        Logcumsumexp = ["aten.logcumsumexp.default"].shape(Rule::Softmax).access(Access::Whole);
    }

    /// Orders a dimension, and gives values and positions.
    Sorting {
        Sort = ["aten.sort.default", "aten.sort.stable"].shape(Rule::Sort).access(Access::Whole);
        Topk = ["aten.topk.default"].shape(Rule::Top).access(Access::Whole);
    }

    /// Gives a number from the layout of a tensor.
    Measure {
        SymNumel = ["aten.sym_numel.default"].shape(Rule::CountOf).access(Access::Sizes);
        SymSize = ["aten.sym_size.int"].shape(Rule::SizeOf).access(Access::Sizes);
        SymStorageOffset = ["aten.sym_storage_offset.default"].access(Access::Sizes);
        SymStride = ["aten.sym_stride.int"].shape(Rule::StrideOf).access(Access::Sizes);
    }

    /// A pointwise operator on each tensor of a list.
    Foreach {
        Mul = ["aten._foreach_mul.Scalar"].shape(Rule::EachPromoted);
    }

    /// Has no shape rule, so nothing compiles it. It moves to its family when it gets one.
    Unshaped {
        AsStridedCopy = ["aten.as_strided_copy.default"].reads_storage();
        BinaryCrossEntropy = ["aten.binary_cross_entropy.default"].domain(&[0, 1], Between(0.0, 1.0));
        DiagonalScatter = ["aten.diagonal_scatter.default"].access(Access::Replace);
        EmptyLike = ["aten.empty_like.default", "aten.new_empty.default"].access(Access::Sizes).uninitialised();
        EmptyOfOtherLayout = [
            "aten.empty_permuted.default", "aten.empty_quantized.default", "aten._empty_affine_quantized.default",
            "aten._empty_per_channel_affine_quantized.default",
        ].uninitialised();
        Fill = ["aten.fill.Scalar", "aten.zero.default"].access(Access::Overwrite);
        FilledLike = [
            "aten.new_full.default", "aten.new_ones.default", "aten.new_zeros.default", "aten.ones_like.default",
            "aten.rand_like.default", "aten.randn_like.default", "aten.zeros_like.default",
        ].access(Access::Sizes);
        FloorDivide = ["aten.floor_divide.default"].domain(&[1], Divisor);
        IndexAdd = ["aten.index_add.default"].access(Access::Scatter);
        IndexCopy = ["aten.index_copy.default"].access(Access::Scatter);
        IndexFill = ["aten.index_fill.int_Scalar"];
        IndexReduce = ["aten.index_reduce.default"];
        Logit = ["aten.logit.default"].domain(&[0], Between(0.0, 1.0));
        NllLoss = [
            "aten.nll_loss.default", "aten.nll_loss_backward.default", "aten.nll_loss_forward.default",
            "aten.nll_loss_nd.default", "aten.nll_loss2d.default", "aten.nll_loss2d_backward.default",
            "aten.nll_loss2d_forward.default",
        ];
        Softplus = ["aten.softplus.default"].range(LooselyWithin(0.0, f64::INFINITY));
        Square = ["aten.square.default"].domain(&[0], Base(2.0));
        Take = ["aten.take.default"].access(Access::Gather);
        Token = ["prims._make_token.default", "prims._sink_tokens.default"];
        VectorNorm = ["aten.linalg_vector_norm.default"].range(LooselyWithin(0.0, f64::INFINITY));
        Xlogy = ["aten.xlogy.Tensor"].domain(&[1], Above(0.0));
    }

    /// Is left to a library or a runtime, so only whole graphs have it. Those outside `aten` have no schema.
    External {
        CpuFlashAttention = ["aten._scaled_dot_product_flash_attention_for_cpu.default"];
        CpuFlashAttentionBackward = ["aten._scaled_dot_product_flash_attention_for_cpu_backward.default"];
        CudnnAttention = ["aten._scaled_dot_product_cudnn_attention.default"];
        CudnnAttentionBackward = ["aten._scaled_dot_product_cudnn_attention_backward.default"];
        EfficientAttention = ["aten._scaled_dot_product_efficient_attention.default"];
        EfficientAttentionBackward = ["aten._scaled_dot_product_efficient_attention_backward.default"];
        FlashAttention = ["aten._scaled_dot_product_flash_attention.default"];
        FlashAttentionBackward = ["aten._scaled_dot_product_flash_attention_backward.default"];
        FlexAttention = ["higher_order.flex_attention"];

        AllGather = [
            "_c10d_functional.all_gather_into_tensor", "_c10d_functional.all_gather_into_tensor_coalesced",
            "_c10d_functional.all_gather_into_tensor_out",
        ];
        AllReduce = ["_c10d_functional.all_reduce"];
        AllReduceCoalesced = ["_c10d_functional.all_reduce_coalesced"];
        AllToAll = ["_c10d_functional.all_to_all_single"];
        Broadcast = ["_c10d_functional.broadcast"];
        ReduceScatter = [
            "_c10d_functional.reduce_scatter_tensor", "_c10d_functional.reduce_scatter_tensor_coalesced",
            "_c10d_functional.reduce_scatter_tensor_out",
        ];
        Wait = [
            "_c10d_functional.wait_tensor", "_c10d_functional.wait_tensors", "_c10d_functional._wrap_tensor_autograd",
        ];

        Cond = ["higher_order.cond"];
        GraphsafeRunWithRngState = ["higher_order.graphsafe_run_with_rng_state"];
        InvokeSubgraph = ["higher_order.invoke_subgraph"];
        Map = ["higher_order.map_impl"];
        RunAndSaveRngState = ["higher_order.run_and_save_rng_state"];
        RunWithRngState = ["higher_order.run_with_rng_state"];
        Scan = ["higher_order.scan"];
        TritonKernel = ["higher_order.triton_kernel_wrapper_functional"];
        WhileLoop = ["higher_order.while_loop"];
        WithEffects = ["higher_order.with_effects"];
    }
}
