//! Tensors as recipes: how to compute an element, given its index.

use std::rc::Rc;

use recanon_ir::{DType, Scalar};
use recanon_tape::Size;

use crate::body::{Body, Host};
use crate::combiner::Combiner;
use crate::extent::Extent;
use crate::id::{Id, TensorId};
use crate::index::Index;
use crate::layout::Layout;
use crate::scalar::Ty;

/// An input, or something computed from earlier tensors.
#[derive(Clone, Debug)]
pub struct Tensor {
    /// What its elements are rounded to.
    pub dtype: DType,
    /// How it lies in memory, if it is stored.
    pub layout: Layout,
    /// Where its elements come from.
    pub recipe: Recipe,
    /// The name of the node that it was made for, if there is one.
    pub origin: Option<Rc<str>>,
}

/// Where the elements of a tensor come from.
#[derive(Clone, Debug)]
pub enum Recipe {
    /// The whole storage of the input at this position, as a vector.
    Input(usize),
    /// Each is computed alone.
    Map(Body),
    /// A map whose pieces can also be written side by side, each to its layout.
    Joined(Body, Vec<(TensorId, Layout)>),
    /// Its axes are the member of the tuple, the split, and those of [`Extent::kept`].
    Reduce(Reduction),
    /// Its axes are the member of the tuple, and those of the body.
    Scan(Scan),
    /// Another tensor, with updates at computed places.
    Scatter(Scatter),
}

/// Folds the columns of each row.
#[derive(Clone, Debug)]
pub struct Reduction {
    /// What is made of a row.
    pub fold: Fold,
    /// The axes of `body`.
    pub extent: Extent,
    /// Among how many partial results the columns are dealt, in no stated way. Only a schedule makes it more than 1.
    pub splits: Size,
    /// Gives the tuples.
    pub body: Body,
}

/// What is made of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// Its tuples, joined in any order.
    By(Combiner),
    /// Of single values: the mean, the sum of squared deviations and, if it is split, the count.
    Moments,
}

/// Joins each tuple with all before it along an axis.
#[derive(Clone, Debug)]
pub struct Scan {
    /// How they are joined.
    pub combiner: Combiner,
    /// Among the axes of `body`.
    pub axis: usize,
    /// Gives the tuples.
    pub body: Body,
}

/// Writes or combines values at computed places.
#[derive(Clone, Debug)]
pub struct Scatter {
    /// What it holds before the updates.
    pub initial: TensorId,
    /// The axes of `body`, and the order in which to visit them.
    pub updates: Layout,
    /// Gives an update and its place.
    pub body: Body,
    /// What joins an update with the value at its place. Without one it replaces that.
    pub combiner: Option<Combiner>,
}

/// A tensor, seen through a change of indices.
#[derive(Clone, Debug)]
pub struct View {
    /// What is seen.
    pub tensor: TensorId,
    /// The tensor's.
    pub dtype: DType,
    /// As in eager PyTorch.
    pub layout: Layout,
    /// The tensor's index, in terms of one variable for each of the view's dimensions.
    pub(crate) map: Rc<[Index]>,
}

impl Tensor {
    /// If it is a scan: that, and the axes of its body.
    pub fn as_scan(&self) -> Option<(&Scan, Extent)> {
        let Recipe::Scan(scan) = &self.recipe else { return None };
        let layout = self.layout.unstacked();
        let folded = (0..layout.shape.len()).map(|axis| axis == scan.axis).collect();
        Some((scan, Extent { layout, folded }))
    }
}

impl View {
    pub(crate) fn whole(tensor: TensorId, dtype: DType, layout: Layout) -> View {
        View { tensor, dtype, map: Index::variables(&layout.shape).into(), layout }
    }

    /// That of its layout.
    pub fn shape(&self) -> &[Size] {
        &self.layout.shape
    }

    /// Broadcasts: `at` may have more or fewer dimensions, and any index where the size is 1.
    pub fn read(&self, b: &mut impl Host, at: &[Index]) -> Id {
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
        b.read(self.tensor, self.dtype, self.map.iter().map(|index| index.at(at)).collect())
    }
}
