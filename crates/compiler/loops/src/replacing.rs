//! Copies loops with other tensors in the place of their reductions and scans.

use recanon_ir::DType;
use recanon_tape::Size;

use crate::body::{Body, Host};
use crate::builder::Builder;
use crate::id::{Id, TensorId};
use crate::index::Index;
use crate::loops::{Loops, Returned};
use crate::relay::{Relay, Source};
use crate::tensor::{Recipe, Tensor, View};

impl Loops {
    /// A copy in which `replace` stands in for each reduction and scan. It gets the copy so far and such a tensor,
    /// whose body already reads from that copy, and gives a view for each member of its tuple.
    pub fn with_tuples_replaced(&self, mut replace: impl FnMut(&mut Loops, &Tensor) -> Vec<View>) -> Loops {
        let (mut new, mut moved) = (Loops::default(), Vec::new());
        for tensor in &self.tensors {
            let (mut copy, first) = (tensor.clone(), new.tensors.len());
            redirect(&mut copy, &moved);
            moved.push(match copy.recipe {
                Recipe::Reduce(_) | Recipe::Scan(_) => Moved::Members(replace(&mut new, &copy)),
                recipe => Moved::Whole(new.add(copy.dtype, copy.layout, recipe).tensor),
            });
            new.set_origins(first, tensor.origin.as_ref());
        }
        (new.outputs, new.write_backs, new.checks) =
            (self.outputs.clone(), self.write_backs.clone(), self.checks.clone());
        let returned = new.outputs.iter_mut().filter_map(|output| match output {
            Returned::Tensor(id, _) => Some(id),
            Returned::Constant(_) => None,
        });
        let written = new.write_backs.iter_mut().flat_map(|it| [&mut it.input, &mut it.values]);
        returned.chain(written).chain(&mut new.checks).for_each(|id| renumber(id, &moved));
        new
    }
}

/// A tuple is only ever read by a body, so `id` is none.
fn renumber(id: &mut TensorId, moved: &[Moved]) {
    if let Moved::Whole(new) = moved[*id] {
        *id = new;
    }
}

fn redirect(tensor: &mut Tensor, moved: &[Moved]) {
    let again = |body: &mut Body, axes: &[Size]| {
        *body = Builder::body(axes, |builder, at| body.apply(&mut Relay { builder, source: moved }, at));
    };
    let shape = &tensor.layout.shape[..];
    match &mut tensor.recipe {
        Recipe::Input(_) => {}
        Recipe::Map(body) => again(body, shape),
        Recipe::Joined(body, pieces) => {
            again(body, shape);
            pieces.iter_mut().for_each(|(piece, _)| renumber(piece, moved));
        }
        Recipe::Reduce(reduction) => again(&mut reduction.body, &reduction.extent.layout.shape),
        Recipe::Scan(scan) => again(&mut scan.body, &shape[1..]),
        Recipe::Scatter(scatter) => {
            again(&mut scatter.body, &scatter.updates.shape);
            renumber(&mut scatter.initial, moved);
        }
    }
}

/// What stands for an old tensor in the copy.
enum Moved {
    Whole(TensorId),
    /// For each member of its tuple. They have the tensor's last axes.
    Members(Vec<View>),
}

impl Source for &[Moved] {
    fn read(relay: &mut Relay<Self>, tensor: TensorId, dtype: DType, at: Vec<Index>) -> Id {
        match &relay.source[tensor] {
            Moved::Whole(new) => relay.builder.read(*new, dtype, at),
            Moved::Members(members) => members[at[0].constant.fixed() as usize].read(relay.builder, &at[1..]),
        }
    }
}
