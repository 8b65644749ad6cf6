//! How each operator is lowered.

use recanon_ir::Operator;
use recanon_ir::operator::{Assembly, Copying, Factory, Indexing, Pooling, Reduction, Scan, View};

use super::site::{Made, Site};
use super::{assembling, complex, factories, indexing, pointwise, pooling, reductions, sorting};

pub(super) enum Method {
    /// Shape inference has its strides, and so its addresses.
    View,
    /// Makes new tensors.
    Rule(fn(&mut Site) -> Made),
    /// Makes what replaces the values of the first argument.
    InPlace(fn(&mut Site) -> Made),
    None,
}

/// Such a rule needs only the bits of a complex number.
fn only_moves(operator: Operator) -> bool {
    matches!(
        operator,
        Operator::View(_)
            | Operator::Copying(_)
            | Operator::Assembly(Assembly::Flip | Assembly::Repeat)
            | Operator::Indexing(
                Indexing::Embedding | Indexing::Gather | Indexing::Index | Indexing::IndexSelect
            )
    )
}

/// Each serves the overloads that have a shape rule.
pub(super) fn method(operator: Operator, site: &Site) -> Method {
    use Method::{InPlace, Rule};
    match operator {
        Operator::Pointwise(_) if site.has_complex() => Rule(complex::formula),
        Operator::Reduction(Reduction::Mean | Reduction::Sum) if site.has_complex() => {
            Rule(reductions::complex_total)
        }
        _ if site.has_complex() && !only_moves(operator) => Method::None,
        Operator::Pointwise(_) => Rule(pointwise::formula),
        Operator::View(View::Reshape) if assembling::must_copy(site) => Rule(assembling::reshape),
        Operator::View(_) => Method::View,
        Operator::Copying(Copying::CopyInPlace) => InPlace(pointwise::copy),
        Operator::Copying(_) => Rule(pointwise::copy),
        Operator::Assembly(operator) => Rule(match operator {
            Assembly::AsStridedScatter => assembling::strided_scatter,
            Assembly::Cat => assembling::cat,
            Assembly::ConstantPad => assembling::constant_pad,
            Assembly::Flip => assembling::flip,
            Assembly::Glu => pointwise::glu,
            Assembly::ReflectionPad2d => assembling::reflection_pad,
            Assembly::Repeat => assembling::repeat,
            Assembly::SelectScatter | Assembly::SliceScatter => assembling::slice_scatter,
            Assembly::Tril | Assembly::Triu => assembling::triangle,
        }),
        Operator::Factory(operator) => Rule(match operator {
            Factory::Arange | Factory::Iota => factories::sequence,
            Factory::Empty | Factory::EmptyStrided | Factory::NewEmptyStrided => factories::empty,
            Factory::Full | Factory::FullLike | Factory::ScalarTensor => factories::full,
            Factory::InductorLookupSeed => factories::lookup_seed,
            Factory::InductorRandint => factories::random_integers,
            Factory::InductorRandom => factories::random,
            Factory::InductorSeeds => factories::seeds,
        }),
        Operator::Indexing(operator) => match operator {
            Indexing::Embedding => Rule(indexing::embedding),
            Indexing::Gather | Indexing::IndexSelect => Rule(indexing::gather),
            Indexing::Index | Indexing::UnsafeIndex | Indexing::UnsafeMaskedIndex => Rule(indexing::index),
            Indexing::IndexPut | Indexing::UnsafeIndexPut | Indexing::UnsafeMaskedIndexPutAccumulate => {
                Rule(indexing::index_put)
            }
            Indexing::IndexPutInPlace => InPlace(indexing::index_put),
            Indexing::Scatter | Indexing::ScatterAdd => Rule(indexing::scatter),
            Indexing::ScatterReduce => Rule(indexing::scatter_reduce),
        },
        Operator::Pooling(operator) => Rule(match operator {
            Pooling::AdaptiveAvgPool2d | Pooling::AdaptiveAvgPool3d => pooling::adaptive_average,
            Pooling::AdaptiveAvgPool2dBackward | Pooling::AdaptiveAvgPool3dBackward => {
                pooling::adaptive_average_backward
            }
            Pooling::AvgPool2d | Pooling::AvgPool3d => pooling::average,
            Pooling::AvgPool2dBackward | Pooling::AvgPool3dBackward => pooling::average_backward,
            Pooling::MaxPool2dWithIndices | Pooling::MaxPool3dWithIndices | Pooling::MaxPoolWithOffsets => {
                pooling::maximum
            }
            Pooling::MaxPool2dWithIndicesBackward | Pooling::MaxPool3dWithIndicesBackward => {
                pooling::maximum_backward
            }
            Pooling::MaxPoolOffsetsToIndices => pooling::offsets_to_indices,
        }),
        Operator::Reduction(operator) => match operator {
            Reduction::All | Reduction::Any | Reduction::Mean | Reduction::Prod | Reduction::Sum => {
                Rule(reductions::total)
            }
            Reduction::Amax | Reduction::Argmax | Reduction::Max => Rule(reductions::greatest),
            Reduction::Amin | Reduction::Argmin | Reduction::Min => Rule(reductions::least),
            Reduction::LogSoftmax | Reduction::PrepareSoftmaxOnline | Reduction::Softmax => {
                Rule(reductions::softmax)
            }
            Reduction::VarMean => Rule(reductions::variance_and_mean),
            // A rule has replaced it.
            Reduction::Var => Method::None,
        },
        Operator::Scan(Scan::Cummax | Scan::Cummin) => Rule(reductions::running_extreme),
        Operator::Scan(Scan::Cumprod | Scan::Cumsum | Scan::Logcumsumexp) => Rule(reductions::running_total),
        Operator::Sorting(_) => Rule(sorting::order),
        Operator::External(_)
        | Operator::Foreach(_)
        | Operator::Measure(_)
        | Operator::Product(_)
        | Operator::Unshaped(_) => Method::None,
    }
}
