//! What a program is compiled for.

/// The language of the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// CUDA C++ with no headers, for NVRTC with `--fmad=false`.
    Cuda,
    /// C11, for a compiler with `-fopenmp -fwrapv -ffp-contract=off -fno-strict-aliasing`.
    Cpu,
}

/// How to compile.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The language.
    pub target: Target,
    /// Whether sizes and constants are written into the source, and not passed as arguments.
    pub specialize: bool,
    /// How many multiprocessors the GPU has, or how many cores the CPU.
    pub processors: u32,
}

impl Options {
    /// For an H100, or for 16 cores, with sizes as arguments.
    pub fn new(target: Target) -> Options {
        Options { target, specialize: false, processors: if target == Target::Cuda { 132 } else { 16 } }
    }
}
