//! The operations on single values.

macro_rules! operations {
    ($(#[$doc:meta])* $kind:ident { $($operation:ident $name:literal)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $kind {
            $(#[doc = concat!("`", $name, "`")] $operation,)*
        }

        impl $kind {
            /// How it is printed.
            pub fn name(self) -> &'static str {
                match self {
                    $($kind::$operation => $name,)*
                }
            }
        }
    };
}

operations! {
    /// Takes two values of one type. Integers wrap around, and only floats are divided.
    Binary {
        Plus "+" Minus "-" Times "*" Over "/" And "&" Or "|" Xor "^"
        Equal "==" Unequal "!=" Less "<" AtMost "<=" Greater ">" AtLeast ">="
    }
}

operations! {
    /// A function of floats, as C defines it. `rsqrt` is as CUDA does.
    Math {
        Acos "acos" Acosh "acosh" Asin "asin" Asinh "asinh" Atan "atan" Atan2 "atan2" Atanh "atanh" Ceil "ceil"
        Copysign "copysign" Cos "cos" Cosh "cosh" Erf "erf" Erfc "erfc" Exp "exp" Exp2 "exp2" Expm1 "expm1"
        Fabs "fabs" Floor "floor" Fma "fma" Fmod "fmod" Lgamma "lgamma" Log "log" Log10 "log10" Log1p "log1p"
        Log2 "log2" Pow "pow" Rint "rint" Rsqrt "rsqrt" Sin "sin" Sinh "sinh" Sqrt "sqrt" Tan "tan" Tanh "tanh"
        Trunc "trunc"
    }
}

operations! {
    /// What C lacks or leaves undefined, as PyTorch defines it. The first three take floats too.
    Primitive {
        Maximum "maximum" Minimum "minimum" Negative "negative" Magnitude "magnitude" Quotient "quotient"
        Remainder "remainder" FlooredQuotient "floored_quotient" ShiftLeft "shift_left" ShiftRight "shift_right"
        Power "power"
    }
}

impl Binary {
    pub(crate) fn compares(self) -> bool {
        use Binary::*;
        matches!(self, Equal | Unequal | Less | AtMost | Greater | AtLeast)
    }
}
