//! Integer values, the twin of `kernels/integers.cuh`.

use super::philox::Random;

#[inline(always)]
pub(super) fn uniform(bits: u64, low: i64, count: u64) -> i64 {
    low.wrapping_add_unsigned(scale(bits, count))
}

/// Four values from one word: the first digits, in base `count`, of the fraction `bits / (2^32 - 1)`.
///
/// With the plainer denominator 2^32, an even `count` would shift zeros in and bias the later digits.
#[inline(always)]
pub(super) fn uniform_bytes(mut bits: u32, low: u8, count: u32) -> [u8; 4] {
    let mut bytes = [0; 4];
    for byte in &mut bytes {
        let (fraction, digit) = bits.carrying_mul(count, 0);
        *byte = low.wrapping_add(digit as u8);
        bits = fraction.wrapping_add(digit);
    }
    bytes
}

/// A Feistel network permutes the next power of two; applied until the result is in range, it permutes `size`.
pub(super) fn permuted(random: Random, position: u64, size: u64) -> u64 {
    let keys = random.block(position / size);
    // Halves of a single bit would mix too little.
    let bits = (u64::BITS - (size - 1).leading_zeros()).max(4);
    let low_bits = bits / 2;
    let (low_mask, high_mask) = (u32::MAX >> (32 - low_bits), u32::MAX >> (32 - (bits - low_bits)));
    let mut value = position % size;
    loop {
        let (mut low, mut high) = (value as u32 & low_mask, (value >> low_bits) as u32);
        for round in 0..4 {
            high = high.wrapping_add(scramble(low ^ keys[round])) & high_mask;
            low = low.wrapping_add(scramble(high ^ !keys[(round + 2) % 4])) & low_mask;
        }
        value = u64::from(high) << low_bits | u64::from(low);
        if value < size {
            return value;
        }
    }
}

/// Each column draws from its own slice of the range, so a row is sorted without sorting.
pub(super) fn rising(random: Random, position: u64, row_length: u64, count: u64) -> u64 {
    let (column, slice) = (position % row_length, u64::MAX / row_length);
    if column == 0 { 0 } else { scale(column * slice + scale(random.wide(position), slice), count) }
}

/// `count` times the fraction `bits / 2^64`, rounded down.
#[inline(always)]
fn scale(bits: u64, count: u64) -> u64 {
    bits.carrying_mul(count, 0).1
}

fn scramble(x: u32) -> u32 {
    let x = x.wrapping_mul(0x9E37_79B9);
    let x = (x ^ x >> 15).wrapping_mul(0xD251_1F53);
    x ^ x >> 16
}
