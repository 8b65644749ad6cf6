//! The types of a kernel's variables.

use recanon_ir::DType;
use recanon_loops::Ty;

/// What a variable holds. Memory is read and written as unsigned integers and vectors of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A bool, an integer or a float of 32 or 64 bits.
    Number(DType),
    /// Unsigned, of as many bits as the kernel's indices.
    Index,
    /// The same, signed.
    SignedIndex,
    /// A block of random bits.
    Words,
    /// Two words, aligned.
    Bytes8,
    /// Four words, aligned.
    Bytes16,
    /// A float with its inverse.
    Divisor,
}

impl From<Ty> for Type {
    fn from(ty: Ty) -> Type {
        if ty == Ty::Words { Type::Words } else { Type::Number(ty.dtype()) }
    }
}

impl Type {
    pub(crate) const BOOL: Type = Type::Number(DType::Bool);
    pub(crate) const U32: Type = Type::Number(DType::U32);
    pub(crate) const U64: Type = Type::Number(DType::U64);

    /// The bits of one element of so many bytes.
    pub(crate) fn element(bytes: u64) -> Type {
        match bytes {
            1 => Type::Number(DType::U8),
            2 => Type::Number(DType::U16),
            4 => Type::U32,
            _ => Type::U64,
        }
    }

    /// The bits of `width` neighbours of `dtype`, which take at most 16 bytes.
    pub(crate) fn vector(dtype: DType, width: usize) -> Type {
        match dtype.size() * width as u64 {
            8 if width > 1 => Type::Bytes8,
            16 => Type::Bytes16,
            bytes => Type::element(bytes),
        }
    }

    /// How it is printed, in source too.
    pub fn name(self) -> &'static str {
        match self {
            Type::BOOL => "bool",
            Type::Number(dtype) => dtype.short_name(),
            Type::Index => "idx",
            Type::SignedIndex => "signed_idx",
            Type::Words => "Words",
            Type::Bytes8 => "Bytes8",
            Type::Bytes16 => "Bytes16",
            Type::Divisor => "Divisor",
        }
    }
}
