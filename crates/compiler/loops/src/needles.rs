//! Sums whose terms are all alike but one, as in the gradient of a loss, where a column counts only by whether it is the label.

use recanon_ir::{DType, Scalar};
use rustc_hash::FxHashSet;

use crate::body::{Body, Bounds, Host};
use crate::builder::Builder;
use crate::combiner::Combiner;
use crate::id::{Id, TensorId};
use crate::index::{Atom, Index};
use crate::loops::Loops;
use crate::relay::{Relay, Source};
use crate::scalar::Binary::{Equal, Plus, Times};
use crate::scalar::{Expression, Ty};
use crate::tensor::{Fold, Recipe, Reduction, Tensor, View};

/// The maps that are looked into.
const MOST_OPENED: usize = 32;

impl Loops {
    /// Adds the result of `reduction` as two terms, if it is such a sum.
    pub fn sum_with_a_needle(&mut self, reduction: &Reduction, dtype: DType) -> Option<View> {
        let Reduction { fold: Fold::By(Combiner::Sum), extent, body, .. } = reduction else { return None };
        let (shape, count) = (&extent.layout.shape, extent.columns());
        let axis = (0..shape.len()).find(|&it| extent.folded[it] && shape[it] == count && count > 1)?;
        let mut room = MOST_OPENED;
        let mut opened = Builder::body(shape, |builder, at| {
            body.apply(
                &mut Relay { builder, source: Opener { tensors: &self.tensors, axis, room: &mut room } },
                at,
            )
        });
        opened.element.values = vec![label(&opened, axis).filter(|_| room > 0 && body.tys()[0].is_float())?];
        Some(self.map(dtype, extent.kept(), |b, at| {
            let label = opened.apply(b, at).values[0];
            // A label that is no column leaves both terms alike.
            let [needle, other] = [label, b.not(label)].map(|column| {
                let mut at = at.to_vec();
                at[axis] = b.index(column, count, Bounds::Clamped);
                body.apply(b, &at).values[0]
            });
            let (first, rest) =
                (b.with_number(Plus, needle, 0.0), b.with_number(Times, other, (count - 1).real()));
            b.binary(Plus, first, rest)
        }))
    }
}

fn is_of(axis: usize, index: &Index) -> bool {
    index.depends_on(|it| matches!(it, Atom::Variable { number, .. } if *number == axis))
}

/// What the place along `axis` is compared with, if `body` does nothing else with that place.
fn label(body: &Body, axis: usize) -> Option<Id> {
    let (mut places, mut followers, mut label) = (FxHashSet::default(), FxHashSet::default(), None);
    for (id, ty, expression) in body.scalars.iter() {
        let (mut takes_place, mut follows) = (false, false);
        expression.for_each_operand(&mut |it| {
            (takes_place, follows) =
                (takes_place || places.contains(&it), follows || followers.contains(&it));
        });
        match expression {
            Expression::Position(index) if is_of(axis, index) => {
                matches!(index.as_atom(), Some(Atom::Variable { .. })).then_some(())?;
                places.insert(id);
            }
            Expression::Cast(_) if takes_place && ty == Ty::I64 => _ = places.insert(id),
            Expression::Binary(Equal, both) if takes_place && !follows => {
                let other = *both.iter().find(|it| !places.contains(it))?;
                (*label.get_or_insert(other) == other).then_some(())?;
                follows = true;
            }
            Expression::NotNegative(index) | Expression::Uniform(_, index) if is_of(axis, index) => {
                return None;
            }
            _ if takes_place => return None,
            _ => {}
        }
        followers.extend(follows.then_some(id));
    }
    label
}

/// Computes the maps that are read along `axis`. Anything else that is read so takes all the `room`.
struct Opener<'a> {
    tensors: &'a [Tensor],
    axis: usize,
    room: &'a mut usize,
}

impl Source for Opener<'_> {
    fn read(relay: &mut Relay<Self>, tensor: TensorId, dtype: DType, at: Vec<Index>) -> Id {
        match &relay.source.tensors[tensor].recipe {
            _ if !at.iter().any(|it| is_of(relay.source.axis, it)) => relay.builder.read(tensor, dtype, at),
            Recipe::Map(body) if *relay.source.room > 0 => {
                *relay.source.room -= 1;
                let value = body.apply(relay, &at).values[0];
                relay.convert(value, dtype)
            }
            _ => {
                *relay.source.room = 0;
                relay.constant(Ty::of(dtype), Scalar::Int(0))
            }
        }
    }
}
