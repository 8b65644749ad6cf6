//! Real values with a centre, a scale and bounds, the twin of `kernels/real.cuh`.

use super::normal;
use super::philox::halves;
use crate::real::{Curve, Real};

/// `centres` are those of the first value and of the second.
#[inline(always)]
pub(super) fn pair(real: Real, centres: [f64; 2], [first, second]: [u32; 2]) -> [f32; 2] {
    let flat = |bits: u32| bits as i32 as f32 / (1_u32 << 31) as f32;
    let draws = match real.curve {
        Curve::Bell => normal::pair(first, second, 1.0),
        Curve::Flat => [flat(first), flat(second)],
    };
    let place = |lane: usize| {
        let value = draws[lane].mul_add(real.scale as f32, centres[lane] as f32);
        clamp(value, real.min as f32, real.max as f32)
    };
    [place(0), place(1)]
}

#[inline(always)]
pub(super) fn wide_pair(real: Real, centres: [f64; 2], block: [u32; 4]) -> [f64; 2] {
    let [first, second] = halves(block);
    let flat = |bits: u64| bits as i64 as f64 / (1_u64 << 63) as f64;
    let draws = match real.curve {
        Curve::Bell => normal::wide_pair(first, second),
        Curve::Flat => [flat(first), flat(second)],
    };
    let place = |lane: usize| clamp(draws[lane].mul_add(real.scale, centres[lane]), real.min, real.max);
    [place(0), place(1)]
}

/// The standard one can panic, which keeps a loop from being vectorised.
#[inline(always)]
fn clamp<T: PartialOrd>(value: T, min: T, max: T) -> T {
    if value < min {
        min
    } else if value > max {
        max
    } else {
        value
    }
}
