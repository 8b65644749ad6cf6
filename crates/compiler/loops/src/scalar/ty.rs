//! The types that values are computed in, and rounding to the dtypes that they are stored in.

use std::fmt;

use half::{bf16, f16};
use recanon_ir::{DType, Scalar};
use recanon_tape::Number;

/// What a value is computed in. Narrower dtypes are rounded after each operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    /// True or false.
    Bool,
    /// Integers of up to 32 bits.
    I32,
    /// Integers of 64 bits, and positions.
    I64,
    /// NumPy sums unsigned integers in it. A constant holds its bits.
    U64,
    /// Floats of up to 32 bits.
    F32,
    /// Floats of 64 bits.
    F64,
    /// The four words of a block of random bits.
    Words,
}

impl Ty {
    pub(crate) fn supports(dtype: DType) -> bool {
        use DType::*;
        matches!(dtype, Bool | U8 | I8 | U16 | I16 | U32 | I32 | I64 | U64 | F16 | BF16 | F32 | F64 | C64)
            || (is_float8(dtype) && dtype != F8E5M3FnU)
    }

    /// What values of `dtype` are computed in.
    pub fn of(dtype: DType) -> Ty {
        match dtype {
            DType::Bool => Ty::Bool,
            DType::I64 | DType::U32 => Ty::I64,
            DType::U64 | DType::C64 => Ty::U64,
            DType::F64 => Ty::F64,
            _ if dtype.is_float() => Ty::F32,
            _ => Ty::I32,
        }
    }

    /// The dtype that holds every value of this type.
    pub fn dtype(self) -> DType {
        match self {
            Ty::Bool => DType::Bool,
            Ty::I32 => DType::I32,
            Ty::I64 | Ty::Words => DType::I64,
            Ty::U64 => DType::U64,
            Ty::F32 => DType::F32,
            Ty::F64 => DType::F64,
        }
    }

    /// Whether it is `F32` or `F64`.
    pub fn is_float(self) -> bool {
        matches!(self, Ty::F32 | Ty::F64)
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Ty::Words { f.write_str("words") } else { self.dtype().fmt(f) }
    }
}

/// Only kernels round to these.
pub fn is_float8(dtype: DType) -> bool {
    dtype.is_float() && dtype.size() == 1
}

pub(crate) fn rounded(value: Number, dtype: DType) -> Number {
    use Scalar::{Bool, Float, Int};
    fn whole(value: Scalar) -> i64 {
        value.as_i64().unwrap_or(value.as_f64() as i64)
    }
    match dtype {
        DType::Bool => value.map(|it| Bool(it.as_f64() != 0.0)),
        DType::U8 => value.map(|it| Int((whole(it) as u8).into())),
        DType::I8 => value.map(|it| Int((whole(it) as i8).into())),
        DType::U16 => value.map(|it| Int((whole(it) as u16).into())),
        DType::U32 => value.map(|it| Int((whole(it) as u32).into())),
        DType::I16 => value.map(|it| Int((whole(it) as i16).into())),
        DType::I32 => value.map(|it| Int((whole(it) as i32).into())),
        DType::F16 => value.map(|it| Float(f16::from_f32(it.as_f64() as f32).into())),
        DType::BF16 => value.map(|it| Float(bf16::from_f32(it.as_f64() as f32).into())),
        DType::F32 => value.map(|it| Float((it.as_f64() as f32).into())),
        _ if dtype == DType::F64 || is_float8(dtype) => value.map(|it| Float(it.as_f64())),
        _ => value.map(|it| Int(whole(it))),
    }
}
