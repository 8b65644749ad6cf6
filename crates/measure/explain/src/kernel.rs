//! One launch, with its bytes sorted into those that the graph needs and those that it does not.

use std::collections::HashMap;

use recanon_bench::{Anatomy, GpuFacts, KernelFacts, Role};
use recanon_ir::Graph;
use serde::Serialize;

use crate::ptx::{self, Mix};

const WARP: u64 = 32;
/// Those that a multiprocessor holds at once, however small.
const MOST_BLOCKS: u64 = 32;

/// One launch. What is not known of it, as of a library's kernel or on the CPU, is empty.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Kernel {
    /// As a profiler shows it.
    pub name: String,
    /// From the end of the kernel before it, or from the launch.
    pub time_us: f64,
    /// The part of that before it starts.
    pub wait_us: f64,
    /// The names of the nodes that it computes.
    pub nodes: Vec<String>,
    /// The lines of the model that those came from.
    pub source_lines: Vec<String>,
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
    /// The share of a multiprocessor's threads that its blocks can take, from 0 to 1.
    pub occupancy: Option<f64>,
    /// All that it reads.
    pub read_bytes: u64,
    /// All that it writes.
    pub written_bytes: u64,
    /// Of those, the first reads of inputs and the writes of outputs.
    pub least_bytes: u64,
    /// The reads of inputs and outputs that the program has had before.
    pub reread_bytes: u64,
    /// The writes and reads of what is neither.
    pub temporary_bytes: u64,
    /// Its source.
    pub code: String,
    #[serde(skip)]
    pub(crate) mix: Mix,
    /// Its reads of a part of a buffer of which a part was read before. Only the graph's bytes show if that is the same part.
    #[serde(skip)]
    pub(crate) doubtful_bytes: u64,
}

/// `needed` are the bytes that the whole graph must move.
pub(crate) fn kernels(
    anatomy: Anatomy,
    graph: &Graph,
    needed: Option<u64>,
    gpu: Option<&GpuFacts>,
) -> Vec<Kernel> {
    let mut seen = HashMap::<String, u64>::new();
    let kernel = |facts: KernelFacts| {
        let held = gpu.and_then(|gpu| blocks_held(&facts, gpu));
        let mut kernel = Kernel {
            time_us: facts.run_us + facts.wait_us,
            wait_us: facts.wait_us,
            nodes: facts
                .nodes
                .iter()
                .filter_map(|&at| Some(graph.nodes().get(at)?.name.to_string()))
                .collect(),
            source_lines: source_lines(graph, &facts.nodes),
            occupancy: gpu
                .zip(held)
                .zip(facts.threads)
                .map(|((gpu, held), it)| (held * it) as f64 / gpu.threads as f64),
            mix: ptx::mix(&facts.ptx, facts.trips.unwrap_or(1)),
            ..Kernel::default()
        };
        for access in &facts.accesses {
            *if access.is_write { &mut kernel.written_bytes } else { &mut kernel.read_bytes } += access.bytes;
            let known = seen.entry(access.buffer.clone()).or_default();
            let new = if access.is_write {
                access.bytes
            } else {
                access.bytes.min(access.size.saturating_sub(*known))
            };
            let is_doubtful = *known > 0 && !access.is_write && access.role != Role::Temporary;
            kernel.doubtful_bytes += if is_doubtful { new } else { 0 };
            *known += new;
            if access.role == Role::Temporary {
                kernel.temporary_bytes += access.bytes;
            } else {
                kernel.least_bytes += new;
                kernel.reread_bytes += access.bytes - new;
            }
        }
        let again = gpu.zip(held).map_or(0, |(gpu, held)| read_again(&facts, kernel.read_bytes, gpu, held));
        (kernel.read_bytes, kernel.reread_bytes) = (kernel.read_bytes + again, kernel.reread_bytes + again);
        let KernelFacts { name, configuration, blocks, threads, registers, spilled_bytes, code, .. } = facts;
        Kernel { name, configuration, blocks, threads, registers, spilled_bytes, code, ..kernel }
    };
    let mut kernels = Vec::from_iter(anatomy.kernels.into_iter().map(kernel));
    let mut excess =
        kernels.iter().map(|it| it.least_bytes).sum::<u64>().saturating_sub(needed.unwrap_or(u64::MAX));
    for kernel in kernels.iter_mut().rev() {
        let again = excess.min(kernel.doubtful_bytes);
        (kernel.least_bytes, kernel.reread_bytes) = (kernel.least_bytes - again, kernel.reread_bytes + again);
        excess -= again;
    }
    kernels
}

/// By one multiprocessor.
fn blocks_held(facts: &KernelFacts, gpu: &GpuFacts) -> Option<u64> {
    let threads = facts.threads?.max(1).next_multiple_of(WARP);
    let registers = facts.registers?.max(1).next_multiple_of(8) * threads;
    let by_memory = gpu.shared_bytes.checked_div(facts.shared_bytes?).unwrap_or(MOST_BLOCKS);
    [gpu.threads / threads, gpu.registers / registers, by_memory, MOST_BLOCKS].into_iter().min()
}

/// What the later loops of a Triton kernel load, if L2 cannot have kept it for all the blocks that run at once.
fn read_again(facts: &KernelFacts, read_bytes: u64, gpu: &GpuFacts, held: u64) -> u64 {
    let loading = facts.code.split("\n    for ").skip(1).filter(|it| it.contains("tl.load(")).count() as u64;
    let at_once = (held * gpu.processors) as f64 / facts.blocks.unwrap_or(1).max(1) as f64;
    let is_lost = read_bytes as f64 * at_once.min(1.0) > gpu.l2_bytes as f64 / 2.0;
    if is_lost { loading.saturating_sub(1) * read_bytes } else { 0 }
}

/// A node has the line of the nearest one before it that names any.
fn source_lines(graph: &Graph, positions: &[usize]) -> Vec<String> {
    let mut lines = Vec::new();
    for earlier in positions.iter().filter_map(|&at| graph.nodes().get(..=at)) {
        let line = earlier.iter().rev().find_map(|node| node.source.as_deref()?.strip_prefix("File: "));
        lines.extend(line.map(String::from).filter(|line| !lines.contains(line)));
    }
    lines
}
