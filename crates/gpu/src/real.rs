//! Real distributions with a centre, a scale and bounds, made safe for one element type.

use std::f64::consts::FRAC_1_SQRT_2;

use recanon_ir::DTypeKind;

use crate::format::{Element, Format};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Curve {
    /// Standard normal.
    Bell,
    /// Uniform between -1 and 1.
    Flat,
}

/// `centre + scale * draw`, clamped to `[min, max]` and then rounded to the nearest value of the type.
///
/// All four numbers are finite. The bounds are values of the type, so rounding cannot cross them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Real {
    pub curve: Curve,
    pub centre: f64,
    pub scale: f64,
    pub min: f64,
    pub max: f64,
}

impl Real {
    /// Values with recorded statistics, any of which may be infinite or NaN.
    pub fn normal(element: Element, mean: f64, deviation: f64, min: f64, max: f64) -> Real {
        let finite = |value: f64, otherwise| if value.is_finite() { value } else { otherwise };
        let (centre, scale) = (finite(mean, 0.0), finite(deviation, 1.0));
        let (min, max) = (finite(min, f64::MIN), finite(max, f64::MAX));
        let real = Real { curve: Curve::Bell, centre, scale, min, max };
        match element.dtype.kind() {
            // Complex numbers have no order, and their two parts share the variance.
            DTypeKind::Complex => Real { scale: scale * FRAC_1_SQRT_2, min: f64::MIN, max: f64::MAX, ..real },
            // The mean of bools is their share of true, and this rounds to 1 just that often.
            DTypeKind::Bool => Real { curve: Curve::Flat, centre: finite(mean, 0.5), scale: 0.5, ..real },
            _ => real,
        }
        .fitted_to(element)
    }

    /// Floats in `[low, high)`, or `low` if there are none. Neither is NaN.
    pub fn uniform(element: Element, low: f64, high: f64) -> Real {
        let (least, greatest) = element.real_limits();
        let (min, end) = (low.clamp(least, greatest), high.max(low).clamp(least, greatest));
        // Halved first, because the whole width can overflow.
        let (centre, scale) = (min / 2.0 + end / 2.0, end / 2.0 - min / 2.0);
        Real { curve: Curve::Flat, centre, scale, min, max: high.next_down().max(min) }.fitted_to(element)
    }

    /// Whether odd lanes are imaginary parts, to which a real mean adds nothing.
    pub fn centres_only_even_lanes(self, element: Element) -> bool {
        self.curve == Curve::Bell && element.dtype.kind() == DTypeKind::Complex
    }

    fn fitted_to(self, element: Element) -> Real {
        let (least, greatest) = element.real_limits();
        // As in `torch.clamp`, the upper bound wins over a lower one that exceeds it.
        let (low, high) = (self.min.min(self.max).clamp(least, greatest), self.max.clamp(least, greatest));
        let (mut min, mut max) = (-element.round_down(-low), element.round_down(high));
        if min > max {
            // The type has no value between the bounds; these are the two around them.
            min = if min - high < low - max { min } else { max };
            max = min;
        }
        let is_wide = matches!(element.format, Format::F64 | Format::Integer);
        let limit = if is_wide { f64::MAX } else { f32::MAX.into() };
        let [centre, scale] = [self.centre, self.scale].map(|value| value.clamp(-limit, limit));
        Real { curve: self.curve, centre, scale, min, max }
    }
}
