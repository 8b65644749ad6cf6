//! A number with the step that has made it.

use std::fmt;
use std::hash::{Hash, Hasher};

use recanon_ir::Scalar;

use crate::tape::{self, Blank, Operand};

/// What a step can take and give.
pub trait Plain: Copy + 'static {
    /// As a tape holds it.
    fn scalar(self) -> Scalar;

    /// The reverse of [`Plain::scalar`].
    fn of(scalar: Scalar) -> Self;
}

macro_rules! plain {
    ($($ty:ty: $wrap:expr, $unwrap:expr;)*) => {$(
        impl Plain for $ty {
            #[inline]
            fn scalar(self) -> Scalar {
                $wrap(self)
            }

            #[inline]
            fn of(scalar: Scalar) -> Self {
                $unwrap(scalar)
            }
        }
    )*};
}

plain! {
    bool: Scalar::Bool, |it| it == Scalar::Bool(true);
    i64: Scalar::Int, |it: Scalar| it.as_i64().unwrap_or_default();
    f64: Scalar::Float, Scalar::as_f64;
    Scalar: std::convert::identity, std::convert::identity;
}

/// A number that may depend on the inputs of a [`Tape`](crate::Tape). Whatever reveals it is a guard, but for printing
/// and hashing: text is for people, and a missed entry of a map is only made twice.
#[derive(Clone, Copy, Default)]
pub struct Traced<T> {
    value: T,
    /// `None` for a constant.
    step: Option<u32>,
}

impl<T: Plain> Traced<T> {
    /// One that depends on no input.
    pub const fn constant(value: T) -> Self {
        Traced { value, step: None }
    }

    /// The input that has this value. Without a tape it is a constant.
    ///
    /// # Panics
    /// If the tape has no such input.
    pub fn input(value: T) -> Self {
        Traced { value, step: tape::input(value.scalar()) }
    }

    /// Its value, which the tape then demands.
    #[inline]
    pub fn fixed(self) -> T {
        self.step.into_iter().for_each(|step| tape::guard(step, self.value.scalar()));
        self.value
    }

    /// What `function` makes of it and `other`. That may capture nothing.
    #[inline]
    pub fn with<U: Plain, R: Plain>(
        self,
        other: Traced<U>,
        function: impl Fn(T, U) -> R + Send + Sync + 'static,
    ) -> Traced<R> {
        let value = function(self.value, other.value);
        let step = self.step.or(other.step).and_then(|_| {
            tape::call(move |a, b| function(T::of(a), U::of(b)).scalar(), [self.operand(), other.operand()])
        });
        Traced { value, step }
    }

    /// As [`Traced::with`], of it alone.
    #[inline]
    pub fn map<R: Plain>(self, function: impl Fn(T) -> R + Send + Sync + 'static) -> Traced<R> {
        self.with(Traced::constant(false), move |value, _| function(value))
    }

    /// Whether it passes `test`. The tape demands only the same answer.
    #[inline]
    pub fn is(self, test: impl Fn(T) -> bool + Send + Sync + 'static) -> bool {
        self.map(test).fixed()
    }

    /// Whether it is `value` for all inputs. This decides nothing, so it may only spare steps.
    #[inline]
    pub(crate) fn is_always(self, value: T) -> bool {
        self.step.is_none() && self.value.scalar() == value.scalar()
    }

    /// Whether they are one step, and so equal for all inputs.
    #[inline]
    pub(crate) fn is_twin_of(self, other: Self) -> bool {
        self.step.is_some() && self.step == other.step
    }

    fn operand(self) -> Operand {
        self.step.map_or(Operand::Constant(self.value.scalar()), Operand::Step)
    }
}

impl Traced<i64> {
    /// For a result: it is left open, and no guard.
    pub fn blank(self) -> Blank {
        Blank(self.operand())
    }
}

impl<T: Plain> From<T> for Traced<T> {
    #[inline]
    fn from(value: T) -> Self {
        Traced::constant(value)
    }
}

impl<T: Plain> From<&Traced<T>> for Traced<T> {
    #[inline]
    fn from(traced: &Traced<T>) -> Self {
        *traced
    }
}

impl<T: Hash> Hash for Traced<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}

impl<T: fmt::Debug> fmt::Debug for Traced<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<T: fmt::Display> fmt::Display for Traced<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}
