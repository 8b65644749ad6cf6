//! Fills one small piece of a buffer, the twin of `kernels/fill.cu`.
//!
//! Random bits are made for the whole tile and then turned into values: two plain loops that the compiler
//! vectorises. The helpers are always inlined, so that they get the instruction set chosen at run time.

use half::f16;
use half::slice::HalfFloatSliceExt;
use multiversion::multiversion;
use recanon_ir::Scalar;

use super::philox::{Random, halves};
use super::{integers, normal};
use crate::fill::{CHUNK_BYTES, Chunk, Fill, Sampler};
use crate::format::{Element, Format, to_e4m3, to_e5m2};

/// The most chunks in a tile. It and its random bits stay in the first-level cache.
pub(super) const CHUNKS: usize = 256;

type Block = [u32; 4];

/// Fills `tile` with the chunks from number `first` on.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn fill(fill: &Fill, seed: u64, first: u64, tile: &mut [Chunk]) {
    let random = Random { seed, argument: fill.argument };
    let element = fill.element;
    let mut blocks = [[0; 4]; 2 * CHUNKS];
    match fill.sampler {
        Sampler::Constant(chunk) => tile.fill(chunk),
        Sampler::Normal { deviation } => {
            let per_chunk = if element.bytes() == 1 { 2 } else { 1 };
            let blocks = draw(random, first * per_chunk as u64, &mut blocks[..tile.len() * per_chunk]);
            fill_normal(element.format, deviation, blocks, tile);
        }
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
        Sampler::Permutation { size } => {
            fill_elements(element, first, tile, |position| integers::permuted(random, position, size) as i64);
        }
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
fn fill_normal(format: Format, deviation: f64, blocks: &[Block], tile: &mut [Chunk]) {
    let words = blocks.as_flattened();
    match format {
        Format::E4M3 | Format::E5M2 => {
            for (slot, &bits) in slots(tile).zip(words) {
                let [a, b] = normal::narrow_pair(bits, deviation as f32);
                *slot =
                    if format == Format::E4M3 { [to_e4m3(a), to_e4m3(b)] } else { [to_e5m2(a), to_e5m2(b)] };
            }
        }
        Format::F16 => {
            let mut pairs = [[0.0; 2]; 4 * CHUNKS];
            for (pair, &bits) in pairs.iter_mut().zip(words) {
                *pair = normal::narrow_pair(bits, deviation as f32);
            }
            let mut values = [f16::ZERO; 8 * CHUNKS];
            values.convert_from_f32_slice(pairs.as_flattened());
            for (slot, value) in slots(tile).zip(&values) {
                *slot = value.to_le_bytes();
            }
        }
        Format::BF16 => {
            for (slot, &bits) in slots(tile).zip(words) {
                let [a, b] = normal::narrow_pair(bits, deviation as f32);
                *slot = ((a.to_bits() + 0x8000) >> 16 | (b.to_bits() + 0x8000) & 0xFFFF_0000).to_le_bytes();
            }
        }
        Format::F32 => {
            for (slot, &[radius_bits, angle_bits]) in slots::<8>(tile).zip(words.as_chunks().0) {
                let [a, b] = normal::pair(radius_bits, angle_bits, deviation as f32);
                *slot = (u64::from(b.to_bits()) << 32 | u64::from(a.to_bits())).to_le_bytes();
            }
        }
        Format::F64 | Format::Integer => {
            for (chunk, &block) in tile.iter_mut().zip(blocks) {
                *chunk = bytemuck::cast(normal::wide_pair(halves(block), deviation).map(f64::to_le_bytes));
            }
        }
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
