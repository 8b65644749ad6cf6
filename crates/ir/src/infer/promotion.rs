//! PyTorch's type promotion.

use crate::{DType, DTypeKind, Scalar, TensorSpec};

/// Bool, integer, float, complex.
pub(super) fn category(dtype: DType) -> u8 {
    match dtype.kind() {
        DTypeKind::Bool => 0,
        DTypeKind::Signed | DTypeKind::Unsigned | DTypeKind::Raw => 1,
        DTypeKind::Float => 2,
        DTypeKind::Complex => 3,
    }
}

/// The type that a Python number has on its own.
pub(super) fn of_number(number: Scalar) -> DType {
    match number {
        Scalar::Bool(_) => DType::Bool,
        Scalar::Int(_) => DType::I64,
        Scalar::Float(_) => DType::F32,
    }
}

/// As `torch.promote_types`.
pub(super) fn promote(a: DType, b: DType) -> DType {
    match (a.min(b), a.max(b)) {
        (DType::U8, DType::I8) => DType::I16,
        (DType::F16, DType::BF16) => DType::F32,
        (DType::F64, DType::C32 | DType::BC32 | DType::C64) => DType::C128,
        (DType::BF16 | DType::F32, DType::C32) | (DType::F16 | DType::F32 | DType::C32, DType::BC32) => {
            DType::C64
        }
        (_, wider) => wider,
    }
}

/// As `torch.result_type`: 0-d tensors, and then numbers, count only if they are of a higher category.
pub(super) fn result_type(tensors: &[&TensorSpec], numbers: &[Scalar]) -> Option<DType> {
    let of_tensors = |is_scalar: bool| {
        tensors
            .iter()
            .filter(|tensor| tensor.shape().is_empty() == is_scalar)
            .map(|tensor| tensor.dtype())
            .reduce(promote)
    };
    let ranks = [of_tensors(false), of_tensors(true), numbers.iter().copied().map(of_number).reduce(promote)];
    ranks.into_iter().flatten().rev().reduce(|weaker, stronger| {
        match (category(stronger), category(weaker)) {
            (2, 3) if stronger == DType::F16 => DType::C32,
            (2, 3) => promote(stronger, DType::C64),
            (stronger_category, weaker_category) if weaker_category > stronger_category => weaker,
            _ => stronger,
        }
    })
}
