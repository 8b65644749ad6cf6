//! Lays out the buffers of one point, and decides how each is filled.

use recanon_ir::Inputs;

use crate::Error;
use crate::compose::{Layer, common_fill};
use crate::fill::Fill;

/// What `cudaMalloc` guarantees, and so what a kernel may assume.
const LEAST_ALIGNMENT: u64 = 256;
/// What PyTorch's allocator gives most large tensors.
const MOST_ALIGNMENT: u64 = 2 << 20;

/// The storage of one tensor or one alias group.
#[derive(Debug)]
pub(crate) struct Buffer<'a> {
    /// Bytes from the start of the point.
    pub start: u64,
    pub bytes: u64,
    pub contents: Contents<'a>,
}

#[derive(Debug)]
pub(crate) enum Contents<'a> {
    Filled(Fill),
    Composed(Vec<Layer<'a>>),
}

#[derive(Debug)]
pub(crate) struct Plan<'a> {
    pub inputs: &'a Inputs,
    pub buffers: Vec<Buffer<'a>>,
    /// For each parameter, the start of its buffer; 0 if it has no elements.
    pub starts: Vec<u64>,
    /// The pool memory that the point takes, padding included.
    pub footprint: u64,
    /// The most host memory that composing one of its buffers takes.
    pub scratch_bytes: u64,
}

impl<'a> Plan<'a> {
    pub fn new(inputs: &'a Inputs) -> Result<Plan<'a>, Error> {
        let starts = vec![0; inputs.specs().len()];
        let mut plan = Plan { inputs, buffers: Vec::new(), starts, footprint: 0, scratch_bytes: 0 };
        let mut groups: Vec<Vec<_>> = inputs.alias_group_bytes().iter().map(|_| Vec::new()).collect();
        for (position, tensor) in inputs.tensors().filter(|(_, tensor)| tensor.element_count() > 0) {
            let member = (position, Layer::new(position, tensor)?);
            match tensor.alias_group {
                Some(group) => groups[group].push(member),
                None => plan.add_buffer(tensor.storage_len() * tensor.dtype().size(), vec![member]),
            }
        }
        for (members, &bytes) in groups.into_iter().zip(inputs.alias_group_bytes()) {
            if !members.is_empty() {
                plan.add_buffer(bytes, members);
            }
        }
        Ok(plan)
    }

    /// The bytes of storage, without padding.
    pub fn bytes(&self) -> u64 {
        self.buffers.iter().map(|buffer| buffer.bytes).sum()
    }

    fn add_buffer(&mut self, bytes: u64, members: Vec<(usize, Layer<'a>)>) {
        let alignment = (bytes / 16).clamp(LEAST_ALIGNMENT, MOST_ALIGNMENT).next_power_of_two();
        let start = self.footprint.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        self.footprint = start.saturating_add(bytes.next_multiple_of(LEAST_ALIGNMENT));
        for &(position, _) in &members {
            self.starts[position] = start;
        }
        let layers: Vec<_> = members.into_iter().map(|(_, layer)| layer).collect();
        let contents = match common_fill(&layers) {
            Some(fill) if fill.element.format.has_kernel() => Contents::Filled(fill),
            fill => {
                let layers =
                    fill.and_then(|fill| Layer::spanning(fill, bytes)).map_or(layers, |whole| vec![whole]);
                let largest = layers.iter().map(Layer::bytes).max().unwrap_or(0);
                self.scratch_bytes = self.scratch_bytes.max(bytes + largest);
                Contents::Composed(layers)
            }
        };
        self.buffers.push(Buffer { start, bytes, contents });
    }
}
