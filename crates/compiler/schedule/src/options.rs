//! What a program is compiled for.

use recanon_loops::Eager;

/// The language of the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// CUDA C++ with no headers, for NVRTC with `--fmad=false`.
    Cuda,
    /// C11, for a compiler with `-fopenmp -fwrapv -ffp-contract=off -fno-strict-aliasing`, and for speed `-fno-trapping-math`.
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
    /// Whether the blocks of a GPU can form clusters.
    pub has_clusters: bool,
    /// Whether a search may try those of 16 blocks, which the driver must be told to allow.
    pub has_wide_clusters: bool,
}

impl Options {
    /// For an H100, or for 16 cores, with sizes as arguments.
    pub fn new(target: Target) -> Options {
        let is_cuda = target == Target::Cuda;
        Options {
            target,
            specialize: false,
            processors: if is_cuda { 132 } else { 16 },
            has_clusters: is_cuda,
            has_wide_clusters: is_cuda,
        }
    }

    /// With what a GPU of this architecture can do, such as `sm_80`.
    pub fn for_architecture(self, architecture: &str) -> Options {
        let number = architecture.trim_matches(|it: char| !it.is_ascii_digit()).parse::<u32>();
        let number = number.ok().filter(|_| self.target == Target::Cuda);
        Options { has_clusters: number >= Some(90), has_wide_clusters: number == Some(90), ..self }
    }
}

/// A departure from the usual choices. Each number doubles something so many times.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    pub(crate) elements: i32,
    pub(crate) splits: i32,
    pub(crate) rows: i32,
    pub(crate) threads: i32,
    /// The instructions that are worth computing again, to save storing an element.
    pub(crate) recomputing: i32,
    pub(crate) without_crossing: bool,
    pub(crate) flips_clustering: bool,
    pub(crate) without_reversing: bool,
    pub(crate) flips_peeling: bool,
    pub(crate) flips_transposing: bool,
    pub(crate) flips_combining: bool,
    pub(crate) flips_looking_ahead: bool,
    pub(crate) flips_loading_early: bool,
    pub(crate) flips_splitting: bool,
    pub(crate) flips_seeking: bool,
    pub(crate) flips_streaming: bool,
    pub(crate) widens_clusters: bool,
    pub(crate) without_bands: bool,
    pub(crate) without_relaying: bool,
}

impl Tuning {
    /// Those that a search tries, the default first.
    pub fn alternatives() -> impl Iterator<Item = Tuning> {
        let usual = Tuning::default();
        let steps = [1, -1].into_iter().flat_map(move |by| {
            [Tuning { elements: by, ..usual }, Tuning { splits: by, ..usual }, Tuning { rows: by, ..usual }]
        });
        [usual].into_iter().chain(steps).chain([
            Tuning { threads: -1, ..usual },
            Tuning { threads: -2, ..usual },
            Tuning { elements: 1, flips_loading_early: true, ..usual },
            Tuning { elements: 1, flips_streaming: true, ..usual },
            Tuning { recomputing: 2, ..usual },
            Tuning { recomputing: -4, ..usual },
            Tuning { flips_splitting: true, ..usual },
            Tuning { flips_loading_early: true, ..usual },
            Tuning { flips_seeking: true, ..usual },
            Tuning { flips_streaming: true, ..usual },
            Tuning { widens_clusters: true, ..usual },
            Tuning { widens_clusters: true, elements: -1, ..usual },
            Tuning { without_bands: true, ..usual },
            Tuning { without_relaying: true, ..usual },
            Tuning { without_crossing: true, ..usual },
            Tuning { without_reversing: true, ..usual },
            Tuning { flips_clustering: true, ..usual },
            Tuning { flips_peeling: true, ..usual },
            Tuning { flips_transposing: true, ..usual },
            Tuning { flips_combining: true, ..usual },
            Tuning { flips_looking_ahead: true, ..usual },
        ])
    }
}

pub(crate) fn doubled(value: i64, times: i32) -> i64 {
    if times < 0 { value >> -times } else { value << times }.max(1)
}
