//! How symmetric branches are lined up between the members of a pattern.
//!
//! Any way is correct, but `x*2 + y*3` should meet `y*3 + x*2` with no constant lifted. A weight grows with
//! the constants and input sizes around a vertex, so that the branch with less meets the branch with less
//! even when the members' numbers are not the same.

use recanon_ir::{InputSpec, Inputs};

use super::skeleton::Skeleton;

/// Of the constants, then of the input sizes, then of the proportions of shapes.
pub(super) type Weight = [i64; 3];

pub(super) fn of(skeleton: &Skeleton, inputs: &Inputs) -> Vec<Weight> {
    let own = skeleton.vertices.iter().map(|vertex| {
        let constants = skeleton.holes[vertex.holes.clone()].iter().map(|hole| match hole.value(inputs) {
            InputSpec::Scalar(value) => rank(value.as_f64()),
            _ => 0,
        });
        let tensor = inputs.specs().get(vertex.value).and_then(InputSpec::as_tensor);
        let size = tensor.map_or(0, |tensor| rank((tensor.element_count() * tensor.dtype().size()) as f64));
        let lists = skeleton.holes[vertex.holes.clone()].iter().map(|hole| match hole.value(inputs) {
            InputSpec::Shape(ints) => proportions(ints.into_iter().map(|int| int as f64)),
            _ => 0,
        });
        let shape = tensor.map_or(0, |tensor| proportions(tensor.shape().iter().map(|&size| size as f64)));
        [constants.fold(0, i64::wrapping_add), size, lists.fold(shape, i64::wrapping_add)]
    });
    let mut weights: Vec<Weight> = own.collect();
    // Each edge passes on a share that depends on its port, first toward the outputs and then back.
    let pass = |weights: &mut [Weight], from: usize, to: usize, port: u32| {
        let share = weights[from].map(|part| part / 16 * (8 - i64::from(port.min(4))));
        weights[to] = [0, 1, 2].map(|part| weights[to][part].wrapping_add(share[part]));
    };
    for (index, vertex) in skeleton.vertices.iter().enumerate() {
        vertex.operands.iter().for_each(|&(port, operand)| pass(&mut weights, operand, index, port));
    }
    for (index, vertex) in skeleton.vertices.iter().enumerate().rev() {
        vertex.operands.iter().for_each(|&(port, operand)| pass(&mut weights, index, operand, port));
    }
    weights
}

/// Tells `[2, 8]` from `[8, 2]`.
fn proportions(sizes: impl Iterator<Item = f64>) -> i64 {
    sizes.zip(1..).map(|(size, place)| rank(size).wrapping_mul(place)).fold(0, i64::wrapping_add)
}

/// Grows with `real`, about as its logarithm does.
fn rank(real: f64) -> i64 {
    let magnitude = (real.abs().to_bits() >> 16) as i64;
    if real < 0.0 { -magnitude } else { magnitude }
}
