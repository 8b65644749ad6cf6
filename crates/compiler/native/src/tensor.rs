//! Tensors as recipes: how to compute an element, given its index.

use std::rc::Rc;

use recanon_ir::{DType, Scalar};

use crate::builder::Builder;
use crate::domain::Domain;
use crate::index::Index;
use crate::layout::Layout;
use crate::scalar::{Id, Ty};

/// A place in the list of tensors. A recipe reads only earlier ones.
pub(crate) type TensorId = usize;

pub(crate) type Body<T = Id> = Rc<dyn Fn(&mut Builder, &[Index]) -> T>;

pub(crate) struct Tensor {
    pub(crate) dtype: DType,
    /// How it lies in memory, if it is stored.
    pub(crate) layout: Layout,
    pub(crate) recipe: Recipe,
}

pub(crate) enum Recipe {
    /// The whole storage of the input at this position, as a vector.
    Input(usize),
    Map(Body),
    /// A map whose pieces can also be written side by side, each to its layout.
    Joined(Body, Vec<(TensorId, Layout)>),
    /// It has the shape `[parts, splits, rows]`.
    Reduce(Reduction),
    Scatter(Scatter),
}

pub(crate) struct Reduction {
    pub(crate) fold: Fold,
    pub(crate) domain: Domain,
    /// Of a row and a column.
    pub(crate) body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fold {
    Sum,
    Product,
    Maximum,
    Minimum,
    /// Its parts are the mean, the sum of squared deviations and, if it is split, the count.
    Moments,
}

impl Fold {
    pub(crate) fn identity(self, ty: Ty) -> Scalar {
        let highest = if ty == Ty::I32 { i32::MAX.into() } else { i64::MAX };
        match self {
            Fold::Sum | Fold::Moments => Scalar::Int(0),
            Fold::Product => Scalar::Int(1),
            Fold::Maximum if ty.is_float() => Scalar::Float(f64::NEG_INFINITY),
            Fold::Minimum if ty.is_float() => Scalar::Float(f64::INFINITY),
            Fold::Maximum if ty == Ty::U64 => Scalar::Int(0),
            Fold::Minimum if ty == Ty::U64 => Scalar::Int(u64::MAX.cast_signed()),
            Fold::Maximum => Scalar::Int(-highest - 1),
            Fold::Minimum => Scalar::Int(highest),
        }
    }
}

pub(crate) struct Scatter {
    /// What it holds before the updates.
    pub(crate) initial: TensorId,
    /// The shape of the updates, and the order in which to visit them.
    pub(crate) updates: Layout,
    pub(crate) body: Body<Update>,
    pub(crate) accumulates: bool,
}

pub(crate) struct Update {
    pub(crate) at: Vec<Index>,
    pub(crate) value: Id,
    pub(crate) guard: Id,
}

/// A tensor, seen through a change of indices.
#[derive(Clone, Debug)]
pub(crate) struct View {
    pub(crate) tensor: TensorId,
    pub(crate) dtype: DType,
    /// As in eager PyTorch.
    pub(crate) layout: Layout,
    /// The tensor's index, in terms of one variable for each of the view's dimensions.
    pub(crate) map: Rc<[Index]>,
}

impl View {
    pub(crate) fn whole(tensor: TensorId, dtype: DType, layout: Layout) -> View {
        View { tensor, dtype, map: Index::variables(&layout.shape).into(), layout }
    }

    pub(crate) fn shape(&self) -> &[i64] {
        &self.layout.shape
    }

    /// Broadcasts: `at` may have more dimensions, and any index where the size is 1.
    pub(crate) fn read(&self, b: &mut Builder, at: &[Index]) -> Id {
        if self.layout.count() == 0 {
            return b.constant(Ty::of(self.dtype), Scalar::Int(0));
        }
        let rank = self.shape().len();
        let padded: Vec<Index>;
        let at = if at.len() >= rank {
            &at[at.len() - rank..]
        } else {
            padded =
                std::iter::repeat_n(Index::default(), rank - at.len()).chain(at.iter().cloned()).collect();
            &padded
        };
        b.read(self.tensor, self.map.iter().map(|index| index.at(at)).collect())
    }
}
