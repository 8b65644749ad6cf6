//! A point's program, kernel by kernel, as a worker reports it.

use serde::{Deserialize, Serialize};

/// What [`Job::explained`](crate::Job::explained) asks for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Anatomy {
    /// In the order in which they run.
    pub kernels: Vec<KernelFacts>,
    /// Only PyTorch's workers tell of it.
    pub gpu: Option<GpuFacts>,
}

/// One launch. What is not known of it, as of a library's kernel, is empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelFacts {
    /// As a profiler shows it.
    pub name: String,
    /// For how long it runs, in microseconds.
    pub run_us: f64,
    /// For how long the device waits before that.
    pub wait_us: f64,
    /// Their positions in the graph.
    pub nodes: Vec<usize>,
    /// In the order of its loops.
    pub accesses: Vec<Access>,
    /// How its work is dealt out.
    pub configuration: String,
    /// The size of its grid.
    pub blocks: Option<u64>,
    /// The size of a block.
    pub threads: Option<u64>,
    /// For each thread.
    pub registers: Option<u64>,
    /// For each thread.
    pub spilled_bytes: Option<u64>,
    /// For each block.
    pub shared_bytes: Option<u64>,
    /// How often each of its loops turns.
    pub trips: Option<u64>,
    /// Its source.
    pub code: String,
    /// What Triton made of that.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub ptx: String,
}

/// What one loop reads of a buffer, or writes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Access {
    /// Its name within the program.
    pub buffer: String,
    /// What it is to the graph.
    pub role: Role,
    /// Whether it is written.
    pub is_write: bool,
    /// No byte counts twice.
    pub bytes: u64,
    /// Of the whole buffer.
    pub size: u64,
}

/// What a buffer is to a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// It is given.
    Input,
    /// It is returned, or is an input that is changed.
    Output,
    /// It need not exist.
    Temporary,
}

/// What bounds a kernel on a GPU.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct GpuFacts {
    /// Its multiprocessors.
    pub processors: u64,
    /// What each of those can hold at once.
    pub threads: u64,
    /// The same.
    pub registers: u64,
    /// The same.
    pub shared_bytes: u64,
    /// The size of the cache.
    pub l2_bytes: u64,
    /// At its highest.
    pub clock_mhz: f64,
    /// The time that the timer gives a kernel with nothing to do.
    pub launch_us: f64,
    /// For how much of that the kernel runs.
    pub least_run_us: f64,
}
