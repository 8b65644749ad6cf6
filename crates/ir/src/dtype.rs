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
    F16 "f16" "float16" 2 Float,
    BF16 "bf16" "bfloat16" 2 Float,
    F32 "f32" "float32" 4 Float,
    F64 "f64" "float64" 8 Float,
    C64 "c64" "complex64" 8 Complex,
    C128 "c128" "complex128" 16 Complex,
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
            "cfloat" => Some(DType::C64),
            "cdouble" => Some(DType::C128),
            _ => None,
        })
    }

    /// Whether this is a signed or unsigned integer type. `bool` is not.
    pub const fn is_integer(self) -> bool {
        matches!(self.kind(), DTypeKind::Signed | DTypeKind::Unsigned)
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
