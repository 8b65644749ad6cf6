use std::fmt;

/// Declares [`DType`] from one row per type: variant, short name, PyTorch's name, bytes, kind.
macro_rules! dtypes {
    ($($variant:ident $short:literal $torch:literal $size:literal $kind:ident,)*) => {
        /// The element type of a tensor.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`torch.", $torch, "`")] $variant,)*
        }

        impl DType {
            /// Every element type.
            pub const ALL: &'static [DType] = &[$(DType::$variant,)*];

            /// The name in annotations and `shapes.json`, such as `bf16`.
            pub const fn short_name(self) -> &'static str {
                match self { $(DType::$variant => $short,)* }
            }

            /// The attribute of `torch`, such as `bfloat16`.
            pub const fn torch_name(self) -> &'static str {
                match self { $(DType::$variant => $torch,)* }
            }

            /// Bytes per element.
            pub const fn size(self) -> u64 {
                match self { $(DType::$variant => $size,)* }
            }

            /// The family that the type belongs to.
            pub const fn kind(self) -> DTypeKind {
                match self { $(DType::$variant => DTypeKind::$kind,)* }
            }
        }
    };
}

dtypes! {
    Bool "b8" "bool" 1 Bool,
    U8 "u8" "uint8" 1 Unsigned,
    U16 "u16" "uint16" 2 Unsigned,
    U32 "u32" "uint32" 4 Unsigned,
    U64 "u64" "uint64" 8 Unsigned,
    I8 "i8" "int8" 1 Signed,
    I16 "i16" "int16" 2 Signed,
    I32 "i32" "int32" 4 Signed,
    I64 "i64" "int64" 8 Signed,
    F8E4M3Fn "f8e4m3fn" "float8_e4m3fn" 1 Float,
    F8E5M2 "f8e5m2" "float8_e5m2" 1 Float,
    F8E4M3FnUz "f8e4m3fnuz" "float8_e4m3fnuz" 1 Float,
    F8E5M2FnUz "f8e5m2fnuz" "float8_e5m2fnuz" 1 Float,
    F8E5M3FnU "f8e5m3fnu" "float8_e5m3fnu" 1 Float,
    F8E8M0FnU "f8e8m0fnu" "float8_e8m0fnu" 1 Float,
    F16 "f16" "float16" 2 Float,
    BF16 "bf16" "bfloat16" 2 Float,
    F32 "f32" "float32" 4 Float,
    F64 "f64" "float64" 8 Float,
    C32 "c32" "complex32" 4 Complex,
    BC32 "bc32" "bcomplex32" 4 Complex,
    C64 "c64" "complex64" 8 Complex,
    C128 "c128" "complex128" 16 Complex,
    F4E2M1FnX2 "f4e2m1fnx2" "float4_e2m1fn_x2" 1 Raw,
    Bits1x8 "b1x8" "bits1x8" 1 Raw,
    Bits2x4 "b2x4" "bits2x4" 1 Raw,
    Bits4x2 "b4x2" "bits4x2" 1 Raw,
    Bits8 "b8x1" "bits8" 1 Raw,
    Bits16 "b16x1" "bits16" 2 Raw,
    U1 "uint1" "uint1" 1 Raw,
    U2 "uint2" "uint2" 1 Raw,
    U3 "uint3" "uint3" 1 Raw,
    U4 "uint4" "uint4" 1 Raw,
    U5 "uint5" "uint5" 1 Raw,
    U6 "uint6" "uint6" 1 Raw,
    U7 "uint7" "uint7" 1 Raw,
    I1 "int1" "int1" 1 Raw,
    I2 "int2" "int2" 1 Raw,
    I3 "int3" "int3" 1 Raw,
    I4 "int4" "int4" 1 Raw,
    I5 "int5" "int5" 1 Raw,
    I6 "int6" "int6" 1 Raw,
    I7 "int7" "int7" 1 Raw,
}

/// A family of element types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DTypeKind {
    /// True or false.
    Bool,
    /// Unsigned integers.
    Unsigned,
    /// Signed integers.
    Signed,
    /// Real floating point.
    Float,
    /// Pairs of floats.
    Complex,
    /// Bits that PyTorch stores and views but cannot cast, such as two 4-bit floats in a byte.
    Raw,
}

impl DType {
    /// Looks up a short name (`f32`), or any of PyTorch's (`float32`, `torch.float`).
    pub fn from_name(name: &str) -> Option<DType> {
        let name = name.strip_prefix("torch.").unwrap_or(name);
        let listed = DType::ALL.iter().find(|dtype| dtype.short_name() == name || dtype.torch_name() == name);
        listed.copied().or(match name {
            "half" => Some(DType::F16),
            "float" => Some(DType::F32),
            "double" => Some(DType::F64),
            "short" => Some(DType::I16),
            "int" => Some(DType::I32),
            "long" => Some(DType::I64),
            "chalf" => Some(DType::C32),
            "cfloat" => Some(DType::C64),
            "cdouble" => Some(DType::C128),
            // As PyTorch 2.11 prints it.
            "b16" => Some(DType::Bits16),
            _ => None,
        })
    }

    /// Whether this is a signed or unsigned integer type. `bool` is not.
    pub const fn is_integer(self) -> bool {
        matches!(self.kind(), DTypeKind::Signed | DTypeKind::Unsigned)
    }

    /// The type whose values stand for this one's: for a raw type, the unsigned integers of its size.
    pub const fn carrier(self) -> DType {
        match (self.kind(), self.size()) {
            (DTypeKind::Raw, 1) => DType::U8,
            (DTypeKind::Raw, _) => DType::U16,
            _ => self,
        }
    }

    /// The type of each half of a complex number. Any other type is its own.
    pub const fn real_part(self) -> DType {
        match self {
            DType::C32 => DType::F16,
            DType::BC32 => DType::BF16,
            DType::C64 => DType::F32,
            DType::C128 => DType::F64,
            other => other,
        }
    }

    /// Whether this is a real floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self.kind(), DTypeKind::Float)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.short_name())
    }
}
