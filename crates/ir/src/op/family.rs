//! Turns the list of definitions into enums.

/// Declares `Operator`, and an enum for each family. `Name = [overloads].fact(..).fact(..);` is a variant, and
/// the calls that build its [`Definition`](super::definition::Definition).
macro_rules! families {
    ($(
        $(#[$about:meta])*
        $family:ident {$(
            $variant:ident = [$($overload:literal),+ $(,)?] $(.$fact:ident($($detail:expr),*))*;
        )+}
    )+) => {
        /// An operator that recanon knows something about. Its overloads share a variant.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Operator {$(
            $(#[$about])*
            $family($family),
        )+}

        impl Operator {
            /// Every operator, in the order of the definitions.
            pub const ALL: &[Operator] = &[$($(Operator::$family($family::$variant),)+)+];

            /// What is known of it.
            pub fn definition(self) -> &'static Definition {
                match self {$($(
                    Operator::$family($family::$variant) => {
                        &const { Definition::of(&[$($overload),+])$(.$fact($($detail),*))* }
                    }
                )+)+}
            }
        }

        $(
            $(#[$about])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub enum $family {$(
                $(#[doc = concat!("`", $overload, "`")])+
                $variant,
            )+}

            impl From<$family> for Operator {
                fn from(operator: $family) -> Operator {
                    Operator::$family(operator)
                }
            }
        )+
    };
}

pub(super) use families;
