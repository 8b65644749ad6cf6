//! Normal values by the Box-Muller transform, the twin of `kernels/normal.cuh`.
//!
//! The logarithm, sine and cosine are series without branches: calls to libm would not be vectorised.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, PI};

const TWO_TO_32: f32 = (1_u64 << 32) as f32;
const TWO_TO_64: f64 = (1_u128 << 64) as f64;

/// Cutting a float to bf16 is cheaper than rounding it. On average it takes `2^-8 / (2 ln 2)` of the value,
/// which this gain makes up for.
pub(super) const BF16_CUT_GAIN: f32 = 1.00282;

/// Enough for the precision of f64 in each series.
const WIDE_TERMS: i32 = 11;

#[inline(always)]
pub(super) fn pair(radius_bits: u32, angle_bits: u32, deviation: f32) -> [f32; 2] {
    let radius = deviation * (2.0 * ln((radius_bits as f32 + 0.5) / TWO_TO_32).abs()).sqrt();
    let (sine, cosine) = sin_cos(angle_bits);
    [radius * cosine, radius * sine]
}

/// Two values from one word, for types of 16 bits or fewer.
///
/// The angle is the word times the golden ratio, which spreads the 2^32 pairs over the plane as evenly as
/// the seeds of a sunflower. Splitting the word in two would cut the tails off instead.
#[inline(always)]
pub(super) fn narrow_pair(bits: u32, deviation: f32) -> [f32; 2] {
    pair(bits, bits.wrapping_mul(0x9E37_79B9), deviation)
}

/// Only operations that IEEE 754 defines exactly, so that integers rounded from it are the same everywhere.
#[inline(always)]
pub(super) fn wide_pair(radius_bits: u64, angle_bits: u64) -> [f64; 2] {
    let radius = (2.0 * wide_ln((radius_bits as f64 + 0.5) / TWO_TO_64).abs()).sqrt();
    let sign = angle_bits.wrapping_add(1 << 62) & 1 << 63;
    let x = (angle_bits ^ sign) as i64 as f64 * (std::f64::consts::TAU / TWO_TO_64);
    let (mut sine, mut cosine) = (1.0, 1.0);
    for term in (1..WIDE_TERMS).rev() {
        sine = (x * x * (-1.0 / f64::from(2 * term * (2 * term + 1)))).mul_add(sine, 1.0);
        cosine = (x * x * (-1.0 / f64::from(2 * term * (2 * term - 1)))).mul_add(cosine, 1.0);
    }
    let radius = f64::from_bits(radius.to_bits() ^ sign);
    [radius * cosine, radius * (x * sine)]
}

#[inline(always)]
fn wide_ln(x: f64) -> f64 {
    let exponent = (x.to_bits() as i64 - std::f64::consts::FRAC_1_SQRT_2.to_bits() as i64) >> 52;
    let mantissa = f64::from_bits((x.to_bits() as i64 - (exponent << 52)) as u64);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let mut series = 0.0;
    for term in (0..WIDE_TERMS).rev() {
        series = (ratio * ratio).mul_add(series, 2.0 / f64::from(2 * term + 1));
    }
    f64::from(exponent as i32).mul_add(std::f64::consts::LN_2, ratio * series)
}

/// For a positive, normal `x`.
#[inline(always)]
fn ln(x: f32) -> f32 {
    // x = mantissa * 2^exponent, with the mantissa within a factor of sqrt(2) of 1.
    let exponent = (x.to_bits() as i32 - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f32::from_bits((x.to_bits() as i32 - (exponent << 23)) as u32);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    exponent as f32 * LN_2 + ratio * polynomial(ratio * ratio, [2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0])
}

/// Of an angle in units of 2^-32 turns.
#[inline(always)]
fn sin_cos(angle: u32) -> (f32, f32) {
    const SINE: [f32; 6] =
        [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0, -1.0 / 39_916_800.0];
    const COSINE: [f32; 7] =
        [1.0, -0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40320.0, -1.0 / 3_628_800.0, 1.0 / 479_001_600.0];
    // Half a turn, which only flips both signs, brings any angle within a quarter turn of 0.
    let sign = angle.wrapping_add(1 << 30) & 1 << 31;
    let x = (angle ^ sign) as i32 as f32 * (2.0 * PI / TWO_TO_32);
    let flip = |value: f32| f32::from_bits(value.to_bits() ^ sign);
    (flip(x * polynomial(x * x, SINE)), flip(polynomial(x * x, COSINE)))
}

#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    coefficients[..N - 1].iter().rfold(coefficients[N - 1], |sum, coefficient| sum * x + coefficient)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_agree_with_libm() {
        let mut random = fastrand::Rng::with_seed(1);
        let edges = [0, 1, (1 << 30) - 1, 1 << 30, 1 << 31, 3 << 30, u32::MAX];
        for bits in edges.into_iter().chain((0..100_000).map(|_| random.u32(..) >> random.u32(..32))) {
            let x = (bits as f32 + 0.5) / TWO_TO_32;
            let logarithm = f64::from(x).ln();
            assert!((f64::from(ln(x)) - logarithm).abs() <= 4e-7 * logarithm.abs(), "ln of {x}");

            let (sine, cosine) = (f64::from(bits) / f64::from(TWO_TO_32) * std::f64::consts::TAU).sin_cos();
            let found = sin_cos(bits);
            assert!((f64::from(found.0) - sine).hypot(f64::from(found.1) - cosine) < 5e-7, "angle {bits}");
        }
    }

    #[test]
    fn wide_pairs_agree_with_libm() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let (radius_bits, angle_bits) = (random.u64(..) >> random.u32(..64), random.u64(..));
            let radius = (-2.0 * ((radius_bits as f64 + 0.5) / TWO_TO_64).ln()).sqrt();
            let (sine, cosine) = (angle_bits as f64 / TWO_TO_64 * std::f64::consts::TAU).sin_cos();
            let [x, y] = wide_pair(radius_bits, angle_bits);
            assert!((x - radius * cosine).hypot(y - radius * sine) < 2e-14, "{radius_bits} {angle_bits}");
        }
    }

    #[test]
    fn narrow_pairs_have_the_right_far_tails() {
        // Only the lowest words have a radius over 5, so all of the 2^32 pairs that matter can be counted.
        let values: Vec<_> = (0..20_000).flat_map(|bits| narrow_pair(bits, 1.0)).collect();
        // From `scipy.stats.norm.sf`.
        for (bound, probability) in [(5.0, 2.866_516e-7), (5.5, 1.898_956e-8), (6.0, 9.865_876e-10)] {
            let expected: f64 = probability * 2.0 * f64::from(TWO_TO_32);
            for sign in [1.0, -1.0] {
                let found = values.iter().filter(|&value| sign * value > bound).count() as f64;
                assert!((found - expected).abs() < expected.sqrt(), "{found} past {bound}, not {expected}");
            }
        }
    }
}
