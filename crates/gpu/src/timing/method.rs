//! The numbers of the method. Changing one makes new times differ from those in stored sweeps.

use serde::Serialize;

/// What the L2 cache holds when a timed run starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum L2 {
    /// None of the kernel's data.
    #[default]
    Cold,
    /// What the run before left there.
    Warm,
}

/// The type of [`METHOD`]. Python's class of this name has the same fields.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Method {
    /// The GPU's cycles in which one that was idle raises its clocks.
    pub wake_cycles: u64,
    /// The runs whose least time is the first estimate.
    pub estimating_runs: usize,
    /// The timed rounds of a program.
    pub rounds: usize,
    /// What a round should take on a GPU, in microseconds.
    pub gpu_round_us: f64,
    /// And on the CPU.
    pub cpu_round_us: f64,
    /// The runs in a round, however slow they are.
    pub fewest_in_round: usize,
    /// And however fast.
    pub most_in_round: usize,
    /// Outputs and temporaries move between rounds unless they are larger. Where larger ones lie evens out.
    pub most_moved_bytes: u64,
    /// The runs that are queued at once. One with more than seven behind it takes up to 1 µs longer.
    pub most_in_batch: usize,
    /// The head start in which the host can queue one run.
    pub lead_cycles: u64,
    /// And the restoring of one input.
    pub restoring_cycles: u64,
    /// The multiples of the head start to try, where the host has more to do than to launch.
    pub lead_factors: [u64; 3],
    /// What is written to leave nothing else in L2.
    pub flush_bytes: u32,
    /// The timed rounds of the copy that a program is compared with.
    pub copy_rounds: usize,
    /// That copy has a multiple of so many elements. An odd count would be copied one element at a time.
    pub copy_multiple: u64,
    /// The timed runs of each candidate for a native program.
    pub native_trial_runs: usize,
    /// And of each launch shape that Inductor tries.
    pub inductor_trial_runs: usize,
}

/// How every time is taken.
pub const METHOD: Method = Method {
    wake_cycles: 40_000_000, // About 20 ms.
    estimating_runs: 2,
    rounds: 5,
    gpu_round_us: 6_000.0,
    cpu_round_us: 20_000.0,
    fewest_in_round: 3,
    most_in_round: 24,
    most_moved_bytes: 1 << 30,
    most_in_batch: 6,
    lead_cycles: 300_000,     // About 0.15 ms.
    restoring_cycles: 20_000, // About 0.01 ms.
    lead_factors: [1, 4, 16],
    flush_bytes: 256 << 20,
    copy_rounds: 1,
    copy_multiple: 256,
    native_trial_runs: 6,
    inductor_trial_runs: 12,
};
