//! Fills one small piece of a buffer, the twin of `kernels/fill.cu`.
//!
//! Random bits are made for the whole tile and then turned into values: two plain loops that the compiler
//! vectorises. The helpers are always inlined, so that they get the instruction set chosen at run time.

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use multiversion::multiversion;
use recanon_ir::Scalar;

use super::philox::{Random, halves};
use super::{integers, normal, real};
use crate::fill::{CHUNK_BYTES, Chunk, Fill, Sampler};
use crate::format::{Element, Format, to_e4m3, to_e5m2};
use crate::real::Real;

/// The most chunks in a tile. It and its random bits stay in the first-level cache.
pub(super) const CHUNKS: usize = 256;

/// This many blocks make eight rows of as many chunks of coins, a row from each bit of their bytes.
const COIN_ROW: usize = 32;

type Block = [u32; 4];

/// Fills `tile` with the chunks from number `first` on, which is a multiple of [`CHUNKS`].
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl+fma", "x86_64+avx2+fma"))]
pub(super) fn fill(fill: &Fill, seed: u64, first: u64, tile: &mut [Chunk]) {
    let random = Random { seed, argument: fill.argument };
    let element = fill.element;
    let mut blocks = [[0; 4]; CHUNKS];
    match fill.sampler {
        Sampler::Constant(chunk) => tile.fill(chunk),
        Sampler::StandardNormal => fill_standard_normal(element.format, random, first, tile),
        Sampler::Real(real) => fill_real(element, real, random, first, tile),
        Sampler::Coins => {
            const { assert!(CHUNKS == 8 * COIN_ROW, "a tile takes each bit of one row of blocks") };
            let words = draw(random, first / 8, &mut blocks[..COIN_ROW]).as_flattened();
            for (bit, row) in tile.chunks_mut(COIN_ROW).enumerate() {
                for (slot, bits) in slots(row).zip(words) {
                    *slot = (bits >> bit & 0x0101_0101).to_le_bytes();
                }
            }
        }
        Sampler::Words { low, count } if element.bytes() == 4 => {
            fill_words::<4>(random, first, tile, low, count)
        }
        Sampler::Words { low, count } => fill_words::<2>(random, first, tile, low, count),
        Sampler::Bytes { low, count } => {
            let words = draw(random, first, &mut blocks[..tile.len()]).as_flattened();
            for (slot, &bits) in slots(tile).zip(words) {
                *slot = integers::uniform_bytes(bits, low, count);
            }
        }
        Sampler::Uniform { low, count } if element.format == Format::Integer && element.bytes() == 8 => {
            let blocks = draw(random, first, &mut blocks[..tile.len()]);
            for (slot, bits) in slots(tile).zip(blocks.iter().copied().flat_map(halves)) {
                *slot = integers::uniform(bits, low, count).to_le_bytes();
            }
        }
        Sampler::Uniform { low, count } => {
            fill_elements(element, first, tile, |position| {
                integers::uniform(random.wide(position), low, count)
            });
        }
        Sampler::Permutation { size } => fill_permutation(element, random, size, first, tile),
        Sampler::Rising { row_length, count } => fill_elements(element, first, tile, |position| {
            integers::rising(random, position, row_length, count) as i64
        }),
    }
}

#[inline(always)]
fn draw(random: Random, first: u64, blocks: &mut [Block]) -> &[Block] {
    for (index, block) in blocks.iter_mut().enumerate() {
        *block = random.block(first + index as u64);
    }
    blocks
}

#[inline(always)]
fn slots<const BYTES: usize>(tile: &mut [Chunk]) -> std::slice::IterMut<'_, [u8; BYTES]> {
    tile.as_flattened_mut().as_chunks_mut().0.iter_mut()
}

#[inline(always)]
fn fill_words<const BYTES: usize>(random: Random, first: u64, tile: &mut [Chunk], low: u32, count: u32) {
    let mut blocks = [[0; 4]; 2 * CHUNKS];
    let blocks_per_chunk = 4 / BYTES;
    let blocks = draw(random, first * blocks_per_chunk as u64, &mut blocks[..tile.len() * blocks_per_chunk]);
    for (slot, &bits) in slots::<BYTES>(tile).zip(blocks.as_flattened()) {
        slot.copy_from_slice(&integers::uniform_word(bits, low, count).to_le_bytes()[..BYTES]);
    }
}

#[inline(always)]
fn fill_standard_normal(format: Format, random: Random, first: u64, tile: &mut [Chunk]) {
    let mut blocks = [[0; 4]; CHUNKS];
    if format == Format::F32 {
        let words = draw(random, first, &mut blocks[..tile.len()]).as_flattened();
        for (slot, &[radius_bits, angle_bits]) in slots::<8>(tile).zip(words.as_chunks().0) {
            let [a, b] = normal::pair(radius_bits, angle_bits, 1.0);
            *slot = (u64::from(b.to_bits()) << 32 | u64::from(a.to_bits())).to_le_bytes();
        }
        return;
    }
    if format == Format::BF16 {
        let words = draw(random, first, &mut blocks[..tile.len()]).as_flattened();
        for (slot, &bits) in slots(tile).zip(words) {
            let [a, b] = normal::narrow_pair(bits, normal::BF16_CUT_GAIN);
            *slot = (a.to_bits() >> 16 | b.to_bits() & 0xFFFF_0000).to_le_bytes();
        }
        return;
    }
    let blocks_per_chunk = if format.is_fp8() { 2 } else { 1 };
    let mut pairs = [[0.0; 2]; 4 * CHUNKS];
    for (index, part) in tile.chunks_mut(CHUNKS / blocks_per_chunk).enumerate() {
        let first_block = first * blocks_per_chunk as u64 + (index * CHUNKS) as u64;
        let words = draw(random, first_block, &mut blocks[..part.len() * blocks_per_chunk]).as_flattened();
        for (pair, &bits) in pairs.iter_mut().zip(words) {
            *pair = normal::narrow_pair(bits, 1.0);
        }
        store_floats(format, pairs[..words.len()].as_flattened(), part);
    }
}

#[inline(always)]
fn fill_real(element: Element, real: Real, random: Random, first: u64, tile: &mut [Chunk]) {
    let centres = [real.centre, if real.centres_only_even_lanes(element) { 0.0 } else { real.centre }];
    let mut blocks = [[0; 4]; CHUNKS];
    let blocks_per_chunk = match element.format {
        Format::Integer => {
            return fill_elements(element, first, tile, |position| {
                let pair = real::wide_pair(real, centres, random.block(position / 2));
                pair[position as usize % 2].round_ties_even() as i64
            });
        }
        Format::F64 => {
            let blocks = draw(random, first, &mut blocks[..tile.len()]);
            for (chunk, &block) in tile.iter_mut().zip(blocks) {
                let [a, b] = real::wide_pair(real, centres, block);
                *chunk = bytemuck::cast([a.to_le_bytes(), b.to_le_bytes()]);
            }
            return;
        }
        Format::F32 => 1,
        Format::F16 | Format::BF16 => 2,
        _ => 4,
    };
    let mut pairs = [[0.0; 2]; 2 * CHUNKS];
    for (index, part) in tile.chunks_mut(CHUNKS / blocks_per_chunk).enumerate() {
        let first_block = first * blocks_per_chunk as u64 + (index * CHUNKS) as u64;
        let words = draw(random, first_block, &mut blocks[..part.len() * blocks_per_chunk]).as_flattened();
        for (pair, &bits) in pairs.iter_mut().zip(words.as_chunks().0) {
            *pair = real::pair(real, centres, bits);
        }
        store_floats(element.format, &pairs.as_flattened()[..words.len()], part);
    }
}

#[inline(always)]
fn fill_permutation(element: Element, random: Random, size: u64, first: u64, tile: &mut [Chunk]) {
    let per_chunk = CHUNK_BYTES / element.bytes();
    let mut values = [0; 2 * CHUNKS];
    let part_chunks = values.len() / per_chunk;
    for (part, first_chunk) in tile.chunks_mut(part_chunks).zip((first..).step_by(part_chunks)) {
        let values = &mut values[..part.len() * per_chunk];
        integers::permute(random, size, first_chunk * per_chunk as u64, values);
        if element.format == Format::Integer && element.bytes() == 8 {
            slots(part).zip(values).for_each(|(slot, value)| *slot = value.to_le_bytes());
        } else {
            fill_elements(element, 0, part, |index| values[index as usize] as i64);
        }
    }
}

/// Rounds `values`, which are as many as `part` holds, to a format of at most 32 bits.
#[inline(always)]
fn store_floats(format: Format, values: &[f32], part: &mut [Chunk]) {
    match format {
        Format::E4M3 => slots(part).zip(values).for_each(|(slot, &value)| *slot = [to_e4m3(value)]),
        Format::E5M2 => slots(part).zip(values).for_each(|(slot, &value)| *slot = [to_e5m2(value)]),
        Format::F16 => {
            // Only the conversion of a whole slice uses the processor's instruction for it.
            let mut rounded = [f16::ZERO; 8 * CHUNKS];
            rounded[..values.len()].convert_from_f32_slice(values);
            slots(part).zip(&rounded).for_each(|(slot, value)| *slot = value.to_le_bytes());
        }
        Format::BF16 => {
            slots(part).zip(values).for_each(|(slot, &value)| *slot = bf16::from_f32(value).to_le_bytes());
        }
        _ if format.is_fp8() => {
            slots(part).zip(values).for_each(|(slot, &value)| *slot = [format.fp8_code(value)])
        }
        _ => slots(part).zip(values).for_each(|(slot, value)| *slot = value.to_le_bytes()),
    }
}

/// For any element type, from one integer per position.
#[inline(always)]
fn fill_elements(element: Element, first_chunk: u64, tile: &mut [Chunk], value_at: impl Fn(u64) -> i64) {
    let first = first_chunk * (CHUNK_BYTES / element.bytes()) as u64;
    for (slot, position) in tile.as_flattened_mut().chunks_exact_mut(element.bytes()).zip(first..) {
        slot.copy_from_slice(&element.encode(Scalar::Int(value_at(position)))[..element.bytes()]);
    }
}
