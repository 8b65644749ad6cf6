//! What a program is compiled for.

use recanon_loops::Eager;

/// The language of the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// CUDA C++ with no headers, for NVRTC with `--fmad=false`.
    Cuda,
    /// C11, for a compiler with `-fopenmp -fwrapv -ffp-contract=off -fno-strict-aliasing`.
    Cpu,
}

impl From<Target> for Eager {
    fn from(target: Target) -> Eager {
        match target {
            Target::Cuda => Eager::Cuda,
            Target::Cpu => Eager::Cpu,
        }
    }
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

/// A departure from the usual choices. Each number doubles something so many times.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    pub(crate) elements: i32,
    pub(crate) splits: i32,
}

impl Tuning {
    /// Those that a search tries beside the default.
    pub const ALTERNATIVES: [Tuning; 4] = [
        Tuning { elements: 1, splits: 0 },
        Tuning { elements: -1, splits: 0 },
        Tuning { elements: 0, splits: 1 },
        Tuning { elements: 0, splits: -1 },
    ];
}
