//! What compiling gives: sources, and how to launch them.

use std::collections::BTreeSet;

use recanon_ir::{Arg, TensorSpec};

/// All that is needed to run a graph on one point.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Program {
    /// The memory that the launches use. Each must start at a multiple of 16 bytes.
    pub buffers: Vec<Buffer>,
    /// To be run in order. On a GPU, each but the first waits by itself for the one before it, and so may be started early.
    pub launches: Vec<Launch>,
    /// One for each of the graph's outputs.
    pub outputs: Vec<Output>,
    /// The positions of the inputs that a run changes.
    pub mutated: Vec<usize>,
    /// Candidates with the same number have the same buffers, and each launch can stand in for the other's.
    pub family: usize,
}

/// A piece of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Buffer {
    /// The storage of the input at this position: its first element, less its offset.
    Input(usize),
    /// So many bytes, which need no initial value.
    Fresh(u64),
    /// Four bytes of zero, in which a kernel leaves the code of a [`Fault`] that it meets. On a GPU the address may be
    /// null, and such a kernel then traps.
    Fault,
}

/// What fails a run, as it does in eager PyTorch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Fault {
    /// An index is out of range.
    Index = 1,
    /// An integer is divided by zero, on the CPU.
    Division = 2,
}

/// One run of one kernel.
///
/// CUDA source defines `extern "C" __global__ void kernel(...)`, with a parameter for each argument. C source defines
/// `void kernel(const uint64_t *arguments)`, and spreads its work over the cores itself, with OpenMP.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// A whole translation unit. It holds everything that shaped the code, so it is the kernel's signature.
    pub source: String,
    /// The size of a CUDA grid.
    pub blocks: u32,
    /// The size of a CUDA block.
    pub threads: u32,
    /// Addresses, sizes and constants.
    pub arguments: Vec<Argument>,
    /// How the work of each of its nests is dealt out, for a person.
    pub shapes: Vec<String>,
    /// The names of the nodes that it computes. Views are not among them.
    pub nodes: BTreeSet<String>,
    /// What each of its nests reads and writes.
    pub traffic: Vec<Traffic>,
}

impl Launch {
    /// The bits of its arguments, given the addresses of the program's buffers.
    pub fn words(&self, addresses: &[u64], seed: u64) -> Vec<u64> {
        let bits = |argument: &Argument| match *argument {
            Argument::Buffer(index) => addresses[index],
            Argument::Seed => seed,
            Argument::Bits32(bits) => bits.into(),
            Argument::Bits64(bits) => bits,
        };
        self.arguments.iter().map(bits).collect()
    }

    /// Its source without the helpers that all kernels have.
    pub fn body(&self) -> &str {
        self.source.split_once("signed_idx;\n\n").map_or(&self.source, |(_, body)| body)
    }
}

/// What a nest reads of a buffer, or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traffic {
    /// Its place among [`Program::buffers`].
    pub buffer: usize,
    /// Tells apart the tensors that lie in one buffer, one after the other.
    pub tensor: usize,
    /// Whether that is among the program's outputs.
    pub is_returned: bool,
    /// Whether it is written.
    pub is_write: bool,
    /// At most; no byte counts twice.
    pub bytes: u64,
    /// Of the whole buffer.
    pub size: u64,
}

/// What a kernel is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Argument {
    /// The address of one of [`Program::buffers`].
    Buffer(usize),
    /// The 64 bits from which this run's `inductor_seeds` are drawn.
    Seed,
    /// A size or a constant of four bytes.
    Bits32(u32),
    /// A size or a constant of eight bytes.
    Bits64(u64),
}

/// Something that the graph returns.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Output {
    /// A view of one of [`Program::buffers`], laid out as in eager PyTorch.
    Tensor {
        /// Its place among the buffers.
        buffer: usize,
        /// The dtype, shape, strides and offset.
        layout: TensorSpec,
    },
    /// A number, a list of numbers, or `None`.
    Constant(Arg),
}
