//! All that a graph computes.

use std::rc::Rc;

use recanon_ir::{Arg, DType, Scalar, TensorSpec};
use recanon_tape::Size;

use crate::body::Body;
use crate::builder::Builder;
use crate::combiner::{Combiner, common_dtype};
use crate::extent::Extent;
use crate::id::{Id, TensorId};
use crate::index::Index;
use crate::layout::Layout;
use crate::scalar::Ty;
use crate::tensor::{Fold, Recipe, Reduction, Scan, Tensor, View};

/// What a graph computes at one point, with nothing said of how. It prints as text.
#[derive(Clone, Debug, Default)]
pub struct Loops {
    /// Each reads only earlier ones. Some may be of no use.
    pub tensors: Vec<Tensor>,
    /// One for each of the graph's outputs.
    pub outputs: Vec<Returned>,
    /// One for each input that is mutated.
    pub write_backs: Vec<WriteBack>,
    /// Tensors that are computed only for the faults that this finds.
    pub checks: Vec<TensorId>,
}

/// Something that the graph returns.
#[derive(Clone, Debug)]
pub enum Returned {
    /// A view of this tensor's buffer.
    Tensor(TensorId, TensorSpec),
    /// A number, a list of numbers, or `None`.
    Constant(Arg),
}

/// The final values of an input that is mutated.
#[derive(Clone, Debug)]
pub struct WriteBack {
    /// Among the graph's parameters.
    pub position: usize,
    /// The storage that it lies in.
    pub input: TensorId,
    /// Where it lies there.
    pub layout: Layout,
    /// What it gets.
    pub values: TensorId,
}

impl Loops {
    /// Adds a tensor, and gives all of it.
    pub fn add(&mut self, dtype: DType, layout: Layout, recipe: Recipe) -> View {
        self.tensors.push(Tensor { dtype, layout: layout.clone(), recipe, origin: None });
        View::whole(self.tensors.len() - 1, dtype, layout)
    }

    /// For the tensors from `first` on.
    pub(crate) fn set_origins(&mut self, first: TensorId, origin: Option<&Rc<str>>) {
        self.tensors[first..].iter_mut().for_each(|it| it.origin = origin.cloned());
    }

    /// Adds a tensor whose elements are what `build` gives, converted to `dtype`.
    pub fn map(
        &mut self,
        dtype: DType,
        layout: Layout,
        build: impl FnOnce(&mut Builder, &[Index]) -> Id,
    ) -> View {
        let body = Builder::body(&layout.shape, |b, at| {
            vec![if layout.count() == 0 { b.constant(Ty::of(dtype), Scalar::Int(0)) } else { build(b, at) }]
        });
        self.add(dtype, layout, Recipe::Map(body))
    }

    /// Adds a reduction, and gives each member of its result. If it is split, the split is their first dimension.
    pub fn reduce(&mut self, reduction: Reduction) -> Vec<View> {
        let Reduction { fold, splits, .. } = reduction;
        let members = match fold {
            Fold::By(combiner) => combiner.arity(),
            Fold::Moments => 2 + usize::from(splits > 1),
        };
        let (kept, dtype) = (reduction.extent.kept(), common_dtype(&reduction.body.tys()));
        let each = kept.stacked(splits);
        let whole = self.add(dtype, each.stacked((members as i64).into()), Recipe::Reduce(reduction));
        match splits == 1 {
            true => slices(&whole, &kept, (0..members).map(|member| vec![member, 0])),
            false => slices(&whole, &each, (0..members).map(|member| vec![member])),
        }
    }

    /// Adds a reduction of what `build` gives. Folded axes stay, with size 1.
    pub fn fold(
        &mut self,
        fold: Fold,
        extent: &Extent,
        build: impl FnOnce(&mut Builder, &[Index]) -> Vec<Id>,
    ) -> Vec<View> {
        let body = Builder::body(&extent.layout.shape, build);
        self.reduce(Reduction { fold, extent: extent.clone(), splits: Size::ONE, body })
    }

    /// Adds a scan, and gives each member of its result, laid out as `layout`, which must be dense.
    pub fn scan(&mut self, combiner: Combiner, layout: &Layout, axis: usize, body: Body) -> Vec<View> {
        let (dtype, members) = (common_dtype(&body.tys()), combiner.arity());
        let whole = self.add(
            dtype,
            layout.stacked((members as i64).into()),
            Recipe::Scan(Scan { combiner, axis, body }),
        );
        slices(&whole, layout, (0..members).map(|member| vec![member]))
    }
}

/// The views of `whole` whose first indices are fixed to each of `leading`.
fn slices(whole: &View, layout: &Layout, leading: impl Iterator<Item = Vec<usize>>) -> Vec<View> {
    let slice = |fixed: Vec<usize>| {
        let map = fixed.into_iter().map(|it| Index::from(it as i64)).chain(Index::variables(&layout.shape));
        View { map: map.collect(), layout: layout.clone(), ..whole.clone() }
    };
    leading.map(slice).collect()
}
