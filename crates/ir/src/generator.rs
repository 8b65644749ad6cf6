use crate::Scalar;

/// How a tensor's values are drawn.
///
/// A tensor without one holds standard normal floats, fair coins, or integers in `[0, 100)`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Generator {
    /// Uniform integers in `[low, high)`, as far as the tensor's type holds them; `low` if the range is empty.
    Index {
        /// The least value.
        low: i64,
        /// One past the greatest value.
        high: i64,
    },
    /// As `Index` for integer tensors. Other tensors keep their default values.
    RandInt {
        /// The least value.
        low: i64,
        /// One past the greatest value.
        high: i64,
    },
    /// Each run of `size` elements, in logical order, is a permutation of `0..size`.
    Perm {
        /// The length of a run; the whole tensor if absent.
        size: Option<u64>,
    },
    /// Integers in `[0, high)` that never fall along the last dimension, the first being 0.
    Offsets {
        /// One past the greatest value.
        high: i64,
    },
    /// Uniform reals in `[low, high)`.
    Uniform {
        /// The least value.
        low: f64,
        /// The upper bound.
        high: f64,
    },
    /// Normal reals, clamped to `[min, max]`. Recorded statistics may be infinite or NaN.
    Normal {
        /// The mean before clamping.
        mean: f64,
        /// The standard deviation before clamping.
        deviation: f64,
        /// The least value, or minus infinity.
        min: f64,
        /// The greatest value, or infinity.
        max: f64,
    },
    /// One value everywhere.
    Const(Scalar),
    /// Exact values, in logical order.
    Data(Vec<Scalar>),
}

impl Generator {
    /// The range `[low, high)` of an integer tensor that has no generator.
    pub const DEFAULT_INTEGER_RANGE: (i64, i64) = (0, 100);

    /// The same for the bits of a [raw](crate::DTypeKind::Raw) type: any byte.
    pub const DEFAULT_RAW_RANGE: (i64, i64) = (0, 256);

    /// The integers `[low, high)` that can stand in for a positive `Uniform`, for readers that know only `Index`.
    pub fn stand_in(&self) -> Option<(i64, i64)> {
        let Generator::Uniform { low, high } = *self else { return None };
        Some((low.ceil() as i64, high.ceil() as i64)).filter(|&(first, end)| low > 0.0 && first < end)
    }

    /// A normal distribution that is not clamped.
    pub fn normal(mean: f64, deviation: f64) -> Generator {
        Generator::Normal { mean, deviation, min: f64::NEG_INFINITY, max: f64::INFINITY }
    }
}
