//! The parameter of the `fill` kernel. These constants and types mirror `kernels/fill.cu`.

use cust::memory::DeviceCopy;

use crate::fill::{Fill, Sampler};
use crate::format::Format;
use crate::pool::Job;
use crate::real::Curve;

pub(super) const PTX: &str = include_str!("../../kernels/fill.ptx");
pub(super) const THREADS: u32 = 256;
const TILE_CHUNKS: u64 = 8192;

/// A power of two for the kernel's binary search, and few enough for the 4 KiB that parameters may take.
pub(super) const MAX_JOBS: usize = 64;

#[derive(Clone, Copy, Default)]
#[repr(u8)]
enum KernelSampler {
    #[default]
    Constant,
    StandardNormal,
    Bell,
    ComplexBell,
    Flat,
    Coins,
    Bytes,
    Words,
    Uniform,
    Permutation,
    Rising,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct KernelJob {
    address: u64,
    chunks: u64,
    parameters: [u64; 4],
    argument: u32,
    sampler: KernelSampler,
    format: Format,
    element_bytes: u16,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Launch {
    seed: u64,
    first_tiles: [u32; MAX_JOBS],
    jobs: [KernelJob; MAX_JOBS],
}

// SAFETY: a `Launch` is plain numbers, with no reference to host memory.
unsafe impl DeviceCopy for Launch {}

impl Launch {
    /// A launch in which one thread block has nothing to write.
    pub fn idle() -> Launch {
        let mut first_tiles = [u32::MAX; MAX_JOBS];
        first_tiles[0] = 0;
        Launch { seed: 0, first_tiles, jobs: [KernelJob::default(); MAX_JOBS] }
    }

    /// The launch of up to [`MAX_JOBS`] jobs in the pool at `address`, and how many thread blocks it takes.
    pub fn new(address: u64, jobs: &[Job], seed: u64) -> (Launch, u32) {
        let mut launch = Launch { seed, ..Launch::idle() };
        let mut tiles = 0;
        for (index, job) in jobs.iter().enumerate() {
            let (sampler, parameters) = encode(job.fill);
            launch.first_tiles[index] = tiles;
            launch.jobs[index] = KernelJob {
                address: address + job.start,
                chunks: job.chunks,
                parameters,
                argument: job.fill.argument,
                sampler,
                format: job.fill.element.format,
                element_bytes: job.fill.element.bytes() as u16,
            };
            // The jobs lie in one GPU's memory, which is far smaller than 2^31 tiles.
            tiles += job.chunks.div_ceil(TILE_CHUNKS) as u32;
        }
        (launch, tiles)
    }
}

fn encode(fill: Fill) -> (KernelSampler, [u64; 4]) {
    match fill.sampler {
        Sampler::Constant(chunk) => (KernelSampler::Constant, bytemuck::cast([chunk, [0; 16]])),
        Sampler::StandardNormal => (KernelSampler::StandardNormal, [0; 4]),
        Sampler::Real(real) => {
            let sampler = match real.curve {
                _ if real.centres_only_even_lanes(fill.element) => KernelSampler::ComplexBell,
                Curve::Bell => KernelSampler::Bell,
                Curve::Flat => KernelSampler::Flat,
            };
            (sampler, [real.centre, real.scale, real.min, real.max].map(f64::to_bits))
        }
        Sampler::Coins => (KernelSampler::Coins, [0; 4]),
        Sampler::Bytes { low, count } => (KernelSampler::Bytes, [low.into(), count.into(), 0, 0]),
        Sampler::Words { low, count } => (KernelSampler::Words, [low.into(), count.into(), 0, 0]),
        Sampler::Uniform { low, count } => (KernelSampler::Uniform, [low as u64, count, 0, 0]),
        Sampler::Permutation { size } => (KernelSampler::Permutation, [size, 0, 0, 0]),
        Sampler::Rising { row_length, count } => (KernelSampler::Rising, [row_length, count, 0, 0]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ptx_takes_this_launch() {
        assert!(PTX.contains(&format!(".param .align 8 .b8 fill_param_0[{}]", size_of::<Launch>())));
        assert!(PTX.contains(&format!(".maxntid {THREADS}, 1, 1")));
        let source = include_str!("../../kernels/fill.cu");
        assert!(source.contains(&format!("TILE_CHUNKS = {TILE_CHUNKS};")));
    }

    #[test]
    fn the_ptx_loads_on_the_oldest_supported_driver_and_gpu() {
        let header: Vec<_> = PTX.lines().filter(|line| line.starts_with('.')).take(2).collect();
        assert_eq!(header, [".version 8.0", ".target sm_75"]);
    }
}
