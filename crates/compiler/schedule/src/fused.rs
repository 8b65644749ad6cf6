//! How values enter a computation once tensors are fused, and what such a computation costs.

use recanon_ir::DType;
use recanon_loops::{Binary, Expression, Id, Index, Leaf, Math, Primitive, Scalars, TensorId};
use recanon_tape::Size;

/// What a fused computation does besides arithmetic.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fused {
    /// An element of a stored tensor.
    Load(Load),
    /// A result of a reduction or a scan in the same loop nest.
    Reduced {
        /// The reduction or the scan.
        tensor: TensorId,
        /// Of its tuple.
        member: i64,
        /// Of its domain. For a scan, the place of the element.
        row: Index,
    },
    /// An integer forced into `0..size`.
    Checked {
        /// An `I64`.
        value: Id,
        /// Of the dimension that it indexes.
        size: Size,
        /// Where this holds, having to force it is a fault.
        guard: Id,
    },
    /// A condition that is a fault where it holds.
    DividesByZero(Id),
    /// A variable of the kernel, by its number.
    Local(usize),
}

/// A read of memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Load {
    /// Whose buffer is read.
    pub tensor: TensorId,
    /// The tensor's.
    pub dtype: DType,
    /// In elements.
    pub address: Index,
    /// Where it is false, nothing is read and the value is zero.
    pub guard: Id,
}

impl Leaf for Fused {
    fn for_each_operand(&self, visit: &mut dyn FnMut(Id)) {
        match self {
            Fused::Load(load) => {
                visit(load.guard);
                load.address.for_each_value(visit);
            }
            Fused::Checked { value, guard, .. } => [*value, *guard].into_iter().for_each(visit),
            Fused::DividesByZero(condition) => visit(*condition),
            Fused::Reduced { .. } | Fused::Local(_) => {}
        }
    }

    fn dtype(&self) -> Option<DType> {
        if let Fused::Load(load) = self { Some(load.dtype) } else { None }
    }
}

/// About how many instructions all the expressions take on a GPU.
pub(crate) fn cost(scalars: &Scalars<Fused>) -> i64 {
    use Expression as E;
    use Math::*;
    let cost = |expression: &Expression<Fused>| match expression {
        E::Constant(_) | E::Seed | E::Leaf(Fused::Reduced { .. }) => 0,
        E::Math(Fabs | Fma | Floor | Ceil | Trunc | Rint | Copysign, _) => 1,
        E::Math(Pow | Sin | Cos | Tan | Lgamma | Fmod, _) => 50,
        E::Math(..) => 14,
        E::Binary(Binary::Over, _)
        | E::Philox(_)
        | E::Primitive(Primitive::Quotient | Primitive::Remainder, _) => 10,
        _ => 1,
    };
    scalars.iter().map(|(_, _, expression)| cost(expression)).sum()
}
