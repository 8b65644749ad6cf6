//! Memory as another dtype than it was written in. A complex64 is held as its 64 bits, of which the real part has the
//! lower half.

use recanon_ir::DType;

use super::lowering::{Lowering, Result, unsupported};
use crate::body::Host;
use crate::builder::Builder;
use crate::id::{Id, TensorId};
use crate::layout::Layout;
use crate::scalar::Binary::Or;
use crate::scalar::{Primitive, Ty};
use crate::tensor::{Tensor, View};

/// The dtype that loops have for a tensor of `dtype`.
pub(super) fn held(dtype: DType) -> DType {
    if dtype == DType::C64 { DType::U64 } else { dtype }
}

/// The bits of `parts` side by side, the first lowest.
pub(super) fn joined(b: &mut Builder, dtype: DType, parts: &[Id]) -> Id {
    let shifted = |(part, place): (&Id, u64)| {
        let bits = b.bits(*part, dtype);
        let distance = b.number(bits, (8 * dtype.size() * place) as f64);
        if place == 0 { bits } else { b.primitive(Primitive::ShiftLeft, &[bits, distance]) }
    };
    let shifted = Vec::from_iter(parts.iter().zip(0..).map(shifted));
    shifted[1..].iter().fold(shifted[0], |low, &high| b.binary(Or, low, high))
}

/// The `dtype` that begins `distance` bits into `bits`.
pub(super) fn part(b: &mut Builder, bits: Id, dtype: DType, distance: Id) -> Id {
    let distance = b.cast(distance, Ty::U64);
    let lowered = b.primitive(Primitive::ShiftRight, &[bits, distance]);
    b.value_of_bits(lowered, dtype)
}

impl Lowering<'_> {
    /// The elements of `dtype` at the addresses of `layout`, in the memory of `tensor`.
    pub(super) fn reinterpreted(&mut self, tensor: TensorId, dtype: DType, layout: Layout) -> Result<View> {
        let Tensor { dtype: stored, layout: own, .. } = self.loops.tensors[tensor].clone();
        if !own.is_nested() {
            return unsupported("a view of a result whose elements overlap");
        }
        let (size, stored_size) = (dtype.size() as i64, stored.size() as i64);
        let made = self.loops.map(dtype, layout.dense(), |b, at| {
            let address = layout.address(at);
            if size < stored_size {
                let whole = b.read(tensor, stored, own.locate(&address.divided(stored_size / size)).0);
                let (bits, distance) =
                    (b.bits(whole, stored), b.position(address.modulo(stored_size / size).times(8 * size)));
                return part(b, bits, dtype, distance);
            }
            let each =
                |at| b.read(tensor, stored, own.locate(&address.times(size / stored_size).offset(at)).0);
            let parts = Vec::from_iter((0..size / stored_size).map(each));
            let bits = joined(b, stored, &parts);
            b.value_of_bits(bits, dtype)
        });
        Ok(View { layout, ..made })
    }
}
