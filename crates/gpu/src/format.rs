//! Numbers to the bits of an element, the twin of `kernels/format.cuh`.

use half::{bf16, f16};
use recanon_ir::{DType, DTypeKind, Scalar};

/// How a number is encoded. A complex type has the format of its parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Format {
    #[default]
    Integer,
    E4M3,
    E5M2,
    F16,
    BF16,
    F32,
    F64,
    // The kernels lack those from here on.
    E4M3Uz,
    E5M2Uz,
    E5M3U,
    E8M0U,
}

impl Format {
    /// Whether the GPU has a kernel for it. Other formats are drawn on the host and copied.
    pub fn has_kernel(self) -> bool {
        self as u8 <= Format::F64 as u8
    }

    pub fn is_fp8(self) -> bool {
        !matches!(self, Format::Integer | Format::F16 | Format::BF16 | Format::F32 | Format::F64)
    }

    /// The code of `value` in a format of 8 bits. Those without a sign take its magnitude.
    #[inline]
    pub fn fp8_code(self, value: f32) -> u8 {
        // In the `fnuz` types, the code of minus zero is NaN.
        let signed = |code: u8| code | u8::from(value < 0.0 && code != 0) << 7;
        match self {
            Format::E4M3 => to_e4m3(value),
            Format::E5M2 => to_e5m2(value),
            Format::E4M3Uz => signed(to_fp8::<3, 8>(value.abs(), 0x80)),
            Format::E5M2Uz => signed(to_fp8::<2, 16>(value.abs(), 0x80)),
            Format::E5M3U => to_fp8::<3, 15>(value.abs(), if value.is_nan() { 0xFF } else { 0xFE }),
            _ => to_e8m0(value),
        }
    }
}

/// An element type, as the generators see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Element {
    pub dtype: DType,
    pub format: Format,
}

impl Element {
    pub fn new(dtype: DType) -> Option<Element> {
        let dtype = dtype.carrier();
        let format = match dtype.real_part() {
            DType::F8E4M3Fn => Format::E4M3,
            DType::F8E5M2 => Format::E5M2,
            DType::F8E4M3FnUz => Format::E4M3Uz,
            DType::F8E5M2FnUz => Format::E5M2Uz,
            DType::F8E5M3FnU => Format::E5M3U,
            DType::F8E8M0FnU => Format::E8M0U,
            DType::F16 => Format::F16,
            DType::BF16 => Format::BF16,
            DType::F32 => Format::F32,
            DType::F64 => Format::F64,
            _ if dtype == DType::Bool || dtype.is_integer() => Format::Integer,
            _ => return None,
        };
        Some(Element { dtype, format })
    }

    pub fn bytes(self) -> usize {
        self.dtype.size() as usize
    }

    /// Casts as PyTorch does. The element is the first [`Element::bytes`] of the result.
    #[inline]
    pub fn encode(self, value: Scalar) -> [u8; 16] {
        let single = match value {
            // Going through f64 would round twice.
            Scalar::Int(value) => value as f32,
            _ => value.as_f64() as f32,
        };
        let bits: u64 = match (self.format, value) {
            _ if self.dtype == DType::Bool => (value.as_f64() != 0.0).into(),
            (Format::Integer, Scalar::Int(value)) => value as u64,
            (Format::Integer, _) => value.as_f64() as i128 as u64,
            (Format::F16, _) => f16::from_f32(single).to_bits().into(),
            (Format::BF16, _) => bf16::from_f32(single).to_bits().into(),
            (Format::F32, _) => single.to_bits().into(),
            (Format::F64, _) => value.as_f64().to_bits(),
            (fp8, _) => fp8.fp8_code(single).into(),
        };
        u128::from(bits).to_le_bytes()
    }

    /// The least and greatest of the integers `low..=last` that the type holds exactly, so that casting a
    /// value between them cannot leave the range. If it holds none, both are a value next to the range.
    pub fn narrow_range(self, low: i64, last: i64) -> (i64, i64) {
        let (least, greatest, digits) = self.integer_limits();
        let round_down = |value: i128| {
            let dropped = (i128::BITS - value.unsigned_abs().leading_zeros()).saturating_sub(digits);
            value >> dropped << dropped
        };
        let clamp = |value: i128| value.clamp(least.into(), greatest.into()) as i64;
        let last = clamp(round_down(clamp(last.into()).into()));
        (clamp(-round_down(-i128::from(low))).min(last), last)
    }

    /// The least and greatest integer that the type holds, and how many binary digits it keeps.
    fn integer_limits(self) -> (i64, i64, u32) {
        let unused_bits = 64_u32.saturating_sub(8 * self.bytes() as u32);
        match (self.format, self.dtype.kind()) {
            (Format::Integer, DTypeKind::Bool) => (0, 1, 64),
            (Format::Integer, DTypeKind::Signed) => (i64::MIN >> unused_bits, i64::MAX >> unused_bits, 64),
            (Format::Integer, _) => (0, (u64::MAX >> unused_bits.max(1)) as i64, 64),
            (Format::E4M3, _) => (-448, 448, 4),
            (Format::E4M3Uz, _) => (-240, 240, 4),
            (Format::E5M2 | Format::E5M2Uz, _) => (-57344, 57344, 3),
            (Format::E5M3U, _) => (0, 114_688, 4),
            (Format::E8M0U, _) => (1, 1 << 62, 1),
            (Format::F16, _) => (-65504, 65504, f16::MANTISSA_DIGITS),
            (Format::BF16, _) => (i64::MIN, i64::MAX, bf16::MANTISSA_DIGITS),
            (Format::F32, _) => (i64::MIN, i64::MAX, f32::MANTISSA_DIGITS),
            (Format::F64, _) => (i64::MIN, i64::MAX, f64::MANTISSA_DIGITS),
        }
    }

    /// The least and greatest finite value that is generated.
    pub fn real_limits(self) -> (f64, f64) {
        let (least, greatest, _) = self.integer_limits();
        match self.format {
            Format::E8M0U => (f64::from(f32::MIN_POSITIVE) / 2.0, (1_u128 << 127) as f64),
            Format::BF16 => (bf16::MIN.into(), bf16::MAX.into()),
            Format::F32 => (f32::MIN.into(), f32::MAX.into()),
            Format::F64 => (f64::MIN, f64::MAX),
            // The greatest i64 would round up, out of the type.
            _ => (least as f64, (greatest as f64).min((i64::MAX as f64).next_down())),
        }
    }

    /// The greatest value of the type that is at most `value`, which lies within [`Element::real_limits`].
    pub fn round_down(self, value: f64) -> f64 {
        let least_normal_exponent = match self.format {
            Format::Integer => return value.floor(),
            Format::F64 => return value,
            Format::E4M3 => -6,
            Format::E4M3Uz => -7,
            Format::E5M2 | Format::E5M3U | Format::F16 => -14,
            Format::E5M2Uz => -15,
            Format::E8M0U => -127,
            Format::BF16 | Format::F32 => -126,
        };
        let exponent = ((value.abs().to_bits() >> 52) as i64 - 1023).max(least_normal_exponent);
        let (_, _, digits) = self.integer_limits();
        let spacing = f64::from_bits(((exponent + 1 - i64::from(digits) + 1023) as u64) << 52);
        (value / spacing).floor() * spacing
    }

    /// Whether the type holds each of the integers `0..count` exactly.
    pub fn counts_to(self, count: u64) -> bool {
        let (least, greatest, digits) = self.integer_limits();
        least <= 0 && u128::from(count.saturating_sub(1)) <= (greatest as u128).min(1 << digits)
    }
}

/// This type has no infinity: what is too large becomes NaN.
#[inline]
pub(crate) fn to_e4m3(value: f32) -> u8 {
    to_fp8::<3, 7>(value, 0x7F)
}

#[inline]
pub(crate) fn to_e5m2(value: f32) -> u8 {
    to_fp8::<2, 15>(value, if value.is_nan() { 0x7F } else { 0x7C })
}

/// Only an exponent. A tie goes up, except from the least value, which is a subnormal f32.
fn to_e8m0(value: f32) -> u8 {
    let bits = value.abs().to_bits();
    let halfway = if bits < 1 << 23 { 0x60_0000 } else { 0x40_0000 };
    ((bits >> 23) as u8).saturating_add(u8::from(bits & 0x7F_FFFF >= halfway))
}

/// Rounds to nearest even; `overflow` is the code of everything past the greatest finite value.
#[inline]
fn to_fp8<const MANTISSA: u32, const BIAS: u32>(value: f32, overflow: u32) -> u8 {
    let magnitude = value.abs().to_bits();
    let is_subnormal = magnitude < (128 - BIAS) << 23;
    let code = if is_subnormal {
        (value.abs() * (1 << (BIAS - 1 + MANTISSA)) as f32).round_ties_even() as u32
    } else {
        let dropped = 23 - MANTISSA;
        let rounded = magnitude + (1 << (dropped - 1)) - 1 + (magnitude >> dropped & 1);
        (rounded >> dropped) - ((127 - BIAS) << MANTISSA)
    };
    u8::from(value.is_sign_negative()) << 7 | code.min(overflow) as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fp8_rounds_as_pytorch_does() {
        // From `torch.tensor(value).to(dtype).view(torch.uint8)` in PyTorch 2.11.
        let cases = [
            (0.0, 0, 0),
            (-0.0, 128, 128),
            (1.0625, 56, 60),
            (1.1875, 58, 61),
            (0.3, 42, 53),
            (-2.7, 195, 193),
            (1.0 / 512.0, 1, 24),
            (1.0 / 1024.0, 0, 20),
            (0.003, 2, 26),
            (0.0155, 8, 36),
            (1e-5, 0, 1),
            (464.0, 126, 95),
            (465.0, 127, 95),
            (61439.0, 127, 123),
            (61440.0, 127, 124),
            (f32::NEG_INFINITY, 255, 252),
            (f32::NAN, 127, 127),
        ];
        for (value, e4m3, e5m2) in cases {
            assert_eq!((to_e4m3(value), to_e5m2(value)), (e4m3, e5m2), "{value}");
        }
    }

    #[test]
    fn ranges_shrink_to_what_the_type_holds() {
        let cases = [
            (DType::I8, (-1000, 1000), (-128, 127)),
            (DType::I8, (200, 300), (127, 127)),
            (DType::U32, (-5, i64::MAX), (0, 0xFFFF_FFFF)),
            (DType::U64, (-5, i64::MAX), (0, i64::MAX)),
            (DType::Bool, (0, 99), (0, 1)),
            (DType::BF16, (257, 2046), (258, 2040)),
            (DType::BF16, (-2046, -257), (-2040, -258)),
            (DType::F16, (0, 100_000), (0, 65504)),
            (DType::F64, (i64::MIN, i64::MAX), (i64::MIN, i64::MAX - 1023)),
        ];
        for (dtype, (low, last), expected) in cases {
            assert_eq!(Element::new(dtype).unwrap().narrow_range(low, last), expected, "{dtype}");
        }
    }
}
