//! The operators of traced numbers. Each computes what that of a plain number does.

use std::cmp::Ordering;
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, Sub, SubAssign};

use recanon_ir::Scalar;

use crate::traced::Traced;

/// A size, a stride, a count or any other integer.
pub type Size = Traced<i64>;
/// A float.
pub type Real = Traced<f64>;
/// A number or a bool, as Python has them.
pub type Number = Traced<Scalar>;

/// With a plain number or a reference on either side.
macro_rules! operator {
    ($plain:ty, $trait:ident::$name:ident, |$a:ident, $b:ident| $body:expr) => {
        impl<R: Into<Traced<$plain>>> $trait<R> for Traced<$plain> {
            type Output = Self;

            #[inline]
            fn $name(self, other: R) -> Self {
                let ($a, $b): (Self, Self) = (self, other.into());
                $body
            }
        }

        impl<R: Into<Traced<$plain>>> $trait<R> for &Traced<$plain> {
            type Output = Traced<$plain>;

            #[inline]
            fn $name(self, other: R) -> Traced<$plain> {
                (*self).$name(other)
            }
        }

        impl $trait<Traced<$plain>> for $plain {
            type Output = Traced<$plain>;

            #[inline]
            fn $name(self, other: Traced<$plain>) -> Traced<$plain> {
                Traced::constant(self).$name(other)
            }
        }
    };
}

// Sums and products of integers wrap around, as those of a kernel's indices do.
operator!(i64, Add::add, |a, b| match () {
    () if b.is_always(0) => a,
    () if a.is_always(0) => b,
    () => a.with(b, i64::wrapping_add),
});
operator!(i64, Sub::sub, |a, b| if b.is_always(0) { a } else { a.with(b, i64::wrapping_sub) });
operator!(i64, Mul::mul, |a, b| match () {
    () if b.is_always(1) || a.is_always(0) => a,
    () if a.is_always(1) || b.is_always(0) => b,
    () => a.with(b, i64::wrapping_mul),
});
operator!(i64, Div::div, |a, b| if b.is_always(1) { a } else { a.with(b, |a, b| a / b) });
operator!(i64, Rem::rem, |a, b| a.with(b, |a, b| a % b));
operator!(f64, Add::add, |a, b| a.with(b, |a, b| a + b));
operator!(f64, Sub::sub, |a, b| a.with(b, |a, b| a - b));
operator!(f64, Mul::mul, |a, b| a.with(b, |a, b| a * b));
operator!(f64, Div::div, |a, b| a.with(b, |a, b| a / b));

macro_rules! assignments {
    ($($trait:ident::$name:ident $symbol:tt)*) => {$(
        impl<R: Into<Size>> $trait<R> for Size {
            fn $name(&mut self, other: R) {
                *self = *self $symbol other;
            }
        }
    )*};
}

assignments! { AddAssign::add_assign + SubAssign::sub_assign - MulAssign::mul_assign * DivAssign::div_assign / }

/// Each demands its own answer, which is less than the order that `partial_cmp` demands.
macro_rules! comparisons {
    ($left:ty, $right:ty) => {
        #[allow(clippy::non_canonical_partial_ord_impl, reason = "floats share it, and `cmp` calls it")]
        impl PartialOrd<$right> for $left {
            fn partial_cmp(&self, other: &$right) -> Option<Ordering> {
                match () {
                    () if self == other => Some(Ordering::Equal),
                    () if self < other => Some(Ordering::Less),
                    () => (self > other).then_some(Ordering::Greater),
                }
            }

            comparisons!(@each $left, $right, lt < le <= gt > ge >=);
        }
    };
    (@each $left:ty, $right:ty, $($name:ident $symbol:tt)*) => {$(
        #[inline]
        fn $name(&self, other: &$right) -> bool {
            self.with(<$left>::from(*other), |a, b| a $symbol b).fixed()
        }
    )*};
}

comparisons!(Size, Size);
comparisons!(Size, i64);
comparisons!(Real, Real);
comparisons!(Real, f64);

macro_rules! equality {
    ($($plain:ty: $is_reflexive:literal),*) => {$(
        impl PartialEq for Traced<$plain> {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                ($is_reflexive && self.is_twin_of(*other)) || self.with(*other, |a, b| a == b).fixed()
            }
        }

        impl PartialEq<$plain> for Traced<$plain> {
            #[inline]
            fn eq(&self, other: &$plain) -> bool {
                *self == Self::constant(*other)
            }
        }
    )*};
}

equality!(i64: true, Scalar: true, f64: false);

impl Eq for Size {}
impl Eq for Number {}

impl Ord for Size {
    #[inline]
    fn cmp(&self, other: &Size) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }
}

impl Neg for Size {
    type Output = Size;

    fn neg(self) -> Size {
        self * -1
    }
}

impl<T: Into<Size>> Sum<T> for Size {
    fn sum<I: Iterator<Item = T>>(terms: I) -> Size {
        terms.fold(Size::ZERO, Size::add)
    }
}

impl<T: Into<Size>> Product<T> for Size {
    fn product<I: Iterator<Item = T>>(factors: I) -> Size {
        factors.fold(Size::ONE, Size::mul)
    }
}

impl Sum for Real {
    fn sum<I: Iterator<Item = Real>>(terms: I) -> Real {
        terms.fold(Real::constant(0.0), Real::add)
    }
}

/// Unlike those of `Ord`, `min` and `max` decide nothing.
macro_rules! methods {
    ($plain:ty: $($name:ident)*) => {
        impl Traced<$plain> {$(
            #[doc = concat!("As [`", stringify!($plain), "::", stringify!($name), "`].")]
            #[inline]
            pub fn $name(self, other: impl Into<Self>) -> Self {
                self.with(other.into(), <$plain>::$name)
            }
        )*}
    };
}

methods!(i64: min max saturating_add saturating_mul div_euclid rem_euclid);
methods!(f64: min max);

impl Size {
    /// The constant.
    pub const ZERO: Size = Size::constant(0);
    /// The constant.
    pub const ONE: Size = Size::constant(1);

    /// As [`i64::wrapping_abs`].
    pub fn abs(self) -> Size {
        self.map(i64::wrapping_abs)
    }

    /// As [`Ord::clamp`].
    pub fn clamp(self, least: impl Into<Size>, most: impl Into<Size>) -> Size {
        self.max(least).min(most)
    }

    /// As a float.
    pub fn real(self) -> Real {
        self.map(|it| it as f64)
    }

    /// The least power of two that is not below it.
    pub fn power_above(self) -> Size {
        self.map(|it| it.max(1).cast_unsigned().next_power_of_two().cast_signed())
    }

    /// The greatest power of two that is not above it, or 1.
    pub fn power_below(self) -> Size {
        self.map(|it| 1_i64 << it.max(1).ilog2())
    }
}

impl Real {
    /// Rounded toward zero.
    pub fn whole(self) -> Size {
        self.map(|it| it as i64)
    }
}

impl Number {
    /// As [`Scalar::as_f64`].
    pub fn as_f64(self) -> Real {
        self.map(Scalar::as_f64)
    }

    /// As [`Scalar::as_i64`].
    pub fn as_i64(self) -> Option<Size> {
        self.is(|it| it.as_i64().is_some()).then(|| self.map(|it| it.as_i64().unwrap_or_default()))
    }
}

impl From<Size> for Number {
    fn from(size: Size) -> Number {
        size.map(Scalar::Int)
    }
}

impl From<Real> for Number {
    fn from(real: Real) -> Number {
        real.map(Scalar::Float)
    }
}

/// `a / b`, rounded up. Both must be positive.
pub fn ceil_div(a: impl Into<Size>, b: impl Into<Size>) -> Size {
    let (a, b): (Size, Size) = (a.into(), b.into());
    (a + b - 1) / b
}

/// The greatest common divisor.
pub fn gcd(a: impl Into<Size>, b: impl Into<Size>) -> Size {
    fn of(a: i64, b: i64) -> i64 {
        if b == 0 { a.abs() } else { of(b, a % b) }
    }
    a.into().with(b.into(), of)
}
