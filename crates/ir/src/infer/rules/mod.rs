//! The shape rules that the definitions of operators name.
//!
//! A rule that takes `sizes` says which dimensions are tied to which. One that does not works on numbers alone, so
//! nothing that it touches may change.

mod assembling;
mod factories;
pub(super) mod indexing;
mod pointwise;
pub(super) mod pooling;
mod products;
mod reductions;
mod views;

use super::call::Call;
use super::error::Result;
use super::sizes::Sizes;
use crate::op::ShapeRule;

pub(super) fn apply<S: Sizes>(rule: ShapeRule, call: &Call, sizes: &mut S) -> Result<S::Output> {
    match rule {
        ShapeRule::Cat => assembling::cat(call, sizes),
        ShapeRule::ConstantPad => assembling::constant_pad(call, sizes),
        ShapeRule::ContiguousCopy => assembling::contiguous_copy(call, sizes),
        ShapeRule::Flip => assembling::flip(call, sizes),
        ShapeRule::Glu => S::unchanging(assembling::glu(call)?),
        ShapeRule::ReflectionPad => S::unchanging(assembling::reflection_pad(call)?),
        ShapeRule::Repeat => assembling::repeat(call, sizes),
        ShapeRule::Triangle => assembling::triangle(call, sizes),
        ShapeRule::Arange => S::unchanging(factories::arange(call)?),
        ShapeRule::Empty => factories::empty(call, sizes),
        ShapeRule::EmptyStrided => S::unchanging(factories::empty_strided(call)?),
        ShapeRule::Full => factories::full(call, sizes),
        ShapeRule::Iota => factories::iota(call, sizes),
        ShapeRule::LookupSeed => S::unchanging(factories::lookup_seed(call)?),
        ShapeRule::RandomIntegers => factories::random_integers(call, sizes),
        ShapeRule::Scalar => S::unchanging(factories::scalar(call)?),
        ShapeRule::Seeds => S::unchanging(factories::seeds(call)?),
        ShapeRule::AsStridedScatter => S::unchanging(indexing::as_strided_scatter(call)?),
        ShapeRule::Copy => indexing::copy(call, sizes),
        ShapeRule::CopyInPlace => indexing::copy_in_place(call, sizes),
        ShapeRule::Embedding => indexing::embedding(call, sizes),
        ShapeRule::Gather => indexing::gather(call, sizes),
        ShapeRule::Index => indexing::index(call, sizes),
        ShapeRule::IndexPut => indexing::index_put(call, sizes),
        ShapeRule::IndexPutInPlace => indexing::index_put_in_place(call, sizes),
        ShapeRule::IndexSelect => indexing::index_select(call, sizes),
        ShapeRule::Scatter => indexing::scatter(call, sizes),
        ShapeRule::SelectScatter => indexing::select_scatter(call, sizes),
        ShapeRule::SliceScatter => indexing::slice_scatter(call, sizes),
        ShapeRule::Bitwise => pointwise::bitwise(call, sizes),
        ShapeRule::Convert => pointwise::convert(call, sizes),
        ShapeRule::Division => pointwise::division(call, sizes),
        ShapeRule::EachPromoted => S::unchanging(pointwise::each_promoted(call)?),
        ShapeRule::Floating => pointwise::floating(call, sizes),
        ShapeRule::Like => pointwise::like(call, sizes),
        ShapeRule::Magnitude => pointwise::magnitude(call, sizes),
        ShapeRule::MaskedFill => pointwise::masked_fill(call, sizes),
        ShapeRule::OfParts => pointwise::of_parts(call, sizes),
        ShapeRule::Predicate => pointwise::predicate(call, sizes),
        ShapeRule::Promoted => pointwise::promoted(call, sizes),
        ShapeRule::AdaptivePool => pooling::adaptive(call, sizes),
        ShapeRule::AdaptivePoolBackward => pooling::adaptive_backward(call, sizes),
        ShapeRule::Pool => pooling::average(call, sizes),
        ShapeRule::PoolBackward => pooling::backward(call, sizes),
        ShapeRule::PoolWithIndices => pooling::max_with_indices(call, sizes),
        ShapeRule::PoolWithOffsets => pooling::max_with_offsets(call, sizes),
        ShapeRule::OffsetsToIndices => pooling::offsets_to_indices(call, sizes),
        ShapeRule::AddedProduct => products::added_product(call, sizes),
        ShapeRule::Convolution => products::convolution(call, sizes),
        ShapeRule::ConvolutionBackward => S::unchanging(products::convolution_backward(call)?),
        ShapeRule::Product => products::product(call, sizes),
        ShapeRule::Cumulative => reductions::cumulative(call, sizes),
        ShapeRule::Extreme => reductions::extreme(call, sizes),
        ShapeRule::Mean => reductions::mean(call, sizes),
        ShapeRule::Position => reductions::position(call, sizes),
        ShapeRule::RunningExtreme => reductions::running_extreme(call, sizes),
        ShapeRule::Softmax => reductions::softmax(call, sizes),
        ShapeRule::SoftmaxStatistics => reductions::softmax_statistics(call, sizes),
        ShapeRule::Sort => reductions::sort(call, sizes),
        ShapeRule::Top => reductions::top(call, sizes),
        ShapeRule::Total => reductions::total(call, sizes),
        ShapeRule::Truth => reductions::truth(call, sizes),
        ShapeRule::Variance => reductions::variance(call, sizes),
        ShapeRule::VarianceAndMean => reductions::variance_and_mean(call, sizes),
        ShapeRule::AsComplex => S::unchanging(views::as_complex(call)?),
        ShapeRule::AsReal => S::unchanging(views::as_real(call)?),
        ShapeRule::AsStrided => S::unchanging(views::as_strided(call)?),
        ShapeRule::CountOf => S::unchanging(views::count_of(call)?),
        ShapeRule::Diagonal => S::unchanging(views::diagonal(call)?),
        ShapeRule::Expand => views::expand(call, sizes),
        ShapeRule::Permute => views::permute(call, sizes),
        ShapeRule::Reshape => views::reshape(call, sizes),
        ShapeRule::Same => views::same(call, sizes),
        ShapeRule::Select => views::select(call, sizes),
        ShapeRule::SizeOf => S::unchanging(views::size_of(call)?),
        ShapeRule::Slice => views::slice(call, sizes),
        ShapeRule::Split => views::split(call, sizes),
        ShapeRule::SplitWithSizes => views::split_with_sizes(call, sizes),
        ShapeRule::Squeeze => views::squeeze(call, sizes),
        ShapeRule::StrideOf => S::unchanging(views::stride_of(call)?),
        ShapeRule::Transpose => views::transpose(call, sizes),
        ShapeRule::TransposeMatrix => views::transpose_matrix(call, sizes),
        ShapeRule::Unbind => views::unbind(call, sizes),
        ShapeRule::Unfold => S::unchanging(views::unfold(call)?),
        ShapeRule::Unsqueeze => views::unsqueeze(call, sizes),
        ShapeRule::View => views::view(call, sizes),
        ShapeRule::ViewDtype => views::view_dtype(call, sizes),
    }
}
