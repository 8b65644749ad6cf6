//! From a schedule to kernels. A thread's work is unrolled, equal expressions are computed once, and aligned
//! neighbours are accessed together.

mod accumulator;
mod batch;
mod crew;
mod crossing;
mod fold;
mod launch;
mod map;
mod memory;
mod parameters;
mod scan;
mod share;
mod strips;
mod values;
mod vectors;
mod writer;

pub(crate) use launch::launch;
pub(crate) use parameters::Buffers;
