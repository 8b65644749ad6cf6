//! Integer values, the twin of `kernels/integers.cuh`.

use super::philox::Random;

#[inline(always)]
pub(super) fn uniform(bits: u64, low: i64, count: u64) -> i64 {
    low.wrapping_add_unsigned(scale(bits, count))
}

#[inline(always)]
pub(super) fn uniform_word(bits: u32, low: u32, count: u32) -> u32 {
    low.wrapping_add(bits.carrying_mul(count, 0).1)
}

/// Four values from one word: two digits in base `count` of its bytes read downwards, and two read upwards.
///
/// Each digit comes from a fraction of 24 uniform bits, so no product needs more than 32.
#[inline(always)]
pub(super) fn uniform_bytes(bits: u32, low: u8, count: u32) -> [u8; 4] {
    let two_digits = |bits: u32| {
        let first = (bits >> 8) * count;
        // An even `count` shifts zeros into the remainder, which the unused byte replaces.
        let second = (first & 0x00FF_FF00 | bits & 0xFF) * count;
        (low.wrapping_add((first >> 24) as u8), low.wrapping_add((second >> 24) as u8))
    };
    let ((a, b), (c, d)) = (two_digits(bits), two_digits(bits.swap_bytes()));
    [a, b, c, d]
}

/// Fills `values` with those from `position` on, of one permutation of `0..size` after another.
///
/// A Feistel network permutes the next power of two; applied until the result is in range, it permutes `size`.
#[inline(always)]
pub(super) fn permute(random: Random, size: u64, mut position: u64, mut values: &mut [u64]) {
    // Halves of a single bit would mix too little.
    let bits = (u64::BITS - (size - 1).leading_zeros()).max(4);
    while !values.is_empty() {
        let (keys, start) = (random.block(position / size), position % size);
        let (run, rest) = values.split_at_mut((size - start).min(values.len() as u64) as usize);
        // Most values need only this pass, which is apart so that it is vectorised.
        for (index, value) in run.iter_mut().enumerate() {
            *value = feistel(keys, bits, start + index as u64);
        }
        for value in &mut *run {
            while *value >= size {
                *value = feistel(keys, bits, *value);
            }
        }
        position += run.len() as u64;
        values = rest;
    }
}

#[inline(always)]
fn feistel(keys: [u32; 4], bits: u32, value: u64) -> u64 {
    let low_bits = bits / 2;
    let (low_mask, high_mask) = (u32::MAX >> (32 - low_bits), u32::MAX >> (32 - (bits - low_bits)));
    let (mut low, mut high) = (value as u32 & low_mask, (value >> low_bits) as u32);
    for round in 0..4 {
        high = high.wrapping_add(scramble(low ^ keys[round])) & high_mask;
        low = low.wrapping_add(scramble(high ^ !keys[(round + 2) % 4])) & low_mask;
    }
    u64::from(high) << low_bits | u64::from(low)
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

#[inline(always)]
fn scramble(x: u32) -> u32 {
    let x = x.wrapping_mul(0x9E37_79B9);
    let x = (x ^ x >> 15).wrapping_mul(0xD251_1F53);
    x ^ x >> 16
}
