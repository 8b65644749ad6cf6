use recanon_ir::{DType, DTypeKind, Generator, Scalar, TensorSpec};

/// No draw from the standard normal generators goes further from 0.
const NORMAL_REACH: f64 = 9.0;

/// The least and the greatest value that a tensor can hold. Integers past 2^53 are rounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Interval {
    pub(crate) low: f64,
    pub(crate) high: f64,
}

impl Interval {
    pub(crate) const TRUTH: Interval = Interval { low: 0.0, high: 1.0 };

    pub(super) const EVERYTHING: Interval = Interval { low: f64::NEG_INFINITY, high: f64::INFINITY };

    pub(crate) fn new(low: f64, high: f64) -> Interval {
        Interval { low, high }
    }

    pub(crate) fn just(value: f64) -> Interval {
        Interval::new(value, value)
    }

    /// `0..count`
    pub(crate) fn below(count: u64) -> Interval {
        Interval::new(0.0, count.saturating_sub(1) as f64)
    }

    /// NaNs, such as that of zero times infinity, are passed over.
    pub(super) fn around(values: impl IntoIterator<Item = f64>) -> Option<Interval> {
        values.into_iter().filter(|value| !value.is_nan()).map(Interval::just).reduce(Interval::hull)
    }

    pub(super) fn hull(self, other: Interval) -> Interval {
        Interval::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub(crate) fn contains(self, other: Interval) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// The image under a function that only rises or only falls.
    pub(super) fn map(self, function: impl Fn(f64) -> f64) -> Option<Interval> {
        Interval::around([self.low, self.high].map(function))
    }

    /// The image under a function that is monotonic in each argument.
    pub(super) fn combine(self, other: Interval, function: impl Fn(f64, f64) -> f64) -> Option<Interval> {
        Interval::around(
            [self.low, self.high].into_iter().flat_map(|a| [other.low, other.high].map(|b| function(a, b))),
        )
    }

    /// The results of a comparison that has these `outcomes` below, at and above `other`.
    pub(super) fn compare(self, other: Interval, outcomes: [bool; 3]) -> Option<Interval> {
        let possible =
            [self.low < other.high, self.low <= other.high && other.low <= self.high, self.high > other.low];
        let results = outcomes.into_iter().zip(possible).filter(|(_, possible)| *possible);
        Interval::around(results.map(|(holds, _)| f64::from(u8::from(holds))))
    }

    pub(super) fn magnitude(self) -> Interval {
        Interval::new(self.low.max(-self.high).max(0.0), self.high.max(-self.low))
    }

    /// The values once they are stored as `dtype`.
    pub(super) fn cast(self, dtype: DType) -> Interval {
        let (truncated, held) =
            (Interval::new(self.low.trunc(), self.high.trunc()), Interval::held_by(dtype));
        match dtype.kind() {
            DTypeKind::Bool if self.low > 0.0 || self.high < 0.0 => Interval::just(1.0),
            DTypeKind::Bool if self == Interval::just(0.0) => self,
            DTypeKind::Signed | DTypeKind::Unsigned if held.contains(truncated) => truncated,
            DTypeKind::Bool | DTypeKind::Signed | DTypeKind::Unsigned => held,
            DTypeKind::Float | DTypeKind::Complex | DTypeKind::Raw => self,
        }
    }

    fn held_by(dtype: DType) -> Interval {
        let count = 256_f64.powi(dtype.size() as i32);
        match dtype.kind() {
            DTypeKind::Bool => Interval::TRUTH,
            DTypeKind::Unsigned => Interval::new(0.0, count - 1.0),
            DTypeKind::Signed => Interval::new(-count / 2.0, count / 2.0 - 1.0),
            DTypeKind::Float | DTypeKind::Complex | DTypeKind::Raw => Interval::EVERYTHING,
        }
    }

    /// What the generator of an input can draw.
    pub(crate) fn drawn(tensor: &TensorSpec) -> Option<Interval> {
        Interval::drawn_within(tensor, NORMAL_REACH)
    }

    /// The same, if normal values stay within so many `deviations`.
    pub(crate) fn drawn_within(tensor: &TensorSpec, deviations: f64) -> Option<Interval> {
        let dtype = tensor.dtype();
        let integers =
            |low: i64, high: i64| Interval::new(low as f64, high.saturating_sub(1).max(low) as f64);
        let drawn = match tensor.generator.as_ref() {
            Some(&Generator::Index { low, high }) => integers(low, high),
            Some(&Generator::RandInt { low, high }) if dtype.is_integer() => integers(low, high),
            Some(&Generator::Perm { size }) => Interval::below(size.unwrap_or(tensor.element_count())),
            Some(&Generator::Offsets { high }) => integers(0, high),
            Some(&Generator::Uniform { low, high }) => Interval::around([low, high])?,
            Some(Generator::Normal { .. }) if dtype == DType::Bool => Interval::TRUTH,
            Some(&Generator::Normal { mean, deviation, min, max }) => {
                let reach = deviations * deviation;
                Interval::around([(mean - reach).max(min), (mean + reach).min(max)])?
            }
            Some(Generator::Const(value)) => Interval::around([value.as_f64()])?,
            Some(Generator::Data(values)) => Interval::around(values.iter().copied().map(Scalar::as_f64))?,
            _ if dtype.is_integer() => {
                integers(Generator::DEFAULT_INTEGER_RANGE.0, Generator::DEFAULT_INTEGER_RANGE.1)
            }
            _ => Interval::new(-deviations, deviations),
        };
        let held = Interval::held_by(dtype);
        Some(drawn.map(|value| value.clamp(held.low, held.high))?.cast(dtype))
    }
}
