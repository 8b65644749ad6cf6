//! Buffers that no single fill describes, put together on the host one view at a time.
//!
//! They are rare and small: exact data, ordered values behind strides, aliases that disagree, and formats that
//! have no kernel. Writing them in sequence gives views that overlap the same result on every device.

use std::borrow::Cow;
use std::cmp::Reverse;

use recanon_ir::{Generator, Scalar, TensorSpec};

use crate::fill::{CHUNK_BYTES, Fill, Sampler};
use crate::format::Element;
use crate::{Error, cpu, host_memory, layout};

/// One tensor's share of a buffer.
#[derive(Debug)]
pub(crate) struct Layer<'a> {
    view: Cow<'a, TensorSpec>,
    values: Values<'a>,
}

#[derive(Debug)]
enum Values<'a> {
    Drawn(Fill),
    Exact(Element, &'a [Scalar]),
}

impl<'a> Layer<'a> {
    pub fn new(position: usize, tensor: &'a TensorSpec) -> Result<Layer<'a>, Error> {
        let element = Element::new(tensor.dtype()).ok_or(Error::Unsupported(position))?;
        if let Some(Generator::Data(values)) = &tensor.generator {
            if values.len() as u64 != tensor.element_count() {
                return Err(Error::DataLength(position));
            }
            return Ok(Layer { view: Cow::Borrowed(tensor), values: Values::Exact(element, values) });
        }
        let view = layout::without_broadcast(tensor);
        Ok(Layer { values: Values::Drawn(Fill::new(position, &view, element)?), view })
    }

    /// A whole buffer of `bytes`, with the values that running `fill` over it gives.
    pub fn spanning(fill: Fill, bytes: u64) -> Option<Layer<'a>> {
        let view =
            TensorSpec::contiguous(fill.element.dtype, vec![bytes / fill.element.dtype.size()]).ok()?;
        Some(Layer { view: Cow::Owned(view), values: Values::Drawn(fill) })
    }

    /// The host memory that writing this layer takes.
    pub fn bytes(&self) -> u64 {
        layout::logical_bytes(&self.view)
    }

    /// Layers with a greater key are written later: an index that overlaps a looser one stays in range.
    fn strictness(&self) -> (bool, Reverse<u64>) {
        let width = match self.values {
            Values::Drawn(fill) => match fill.sampler {
                Sampler::StandardNormal => f64::INFINITY,
                Sampler::Real(real) => real.max - real.min,
                Sampler::Uniform { count, .. } => (count - 1) as f64,
                Sampler::Bytes { count, .. } | Sampler::Words { count, .. } => (count - 1).into(),
                Sampler::Coins => 1.0,
                _ => 0.0,
            },
            Values::Exact(..) => 0.0,
        };
        // Floats without a sign are in the order of their bits.
        (self.view.generator.is_some(), Reverse(width.abs().to_bits()))
    }

    fn logical_values(&self, seed: u64) -> Result<Vec<u8>, Error> {
        let mut bytes = host_memory::zeroed(self.bytes().next_multiple_of(CHUNK_BYTES as u64))?;
        match self.values {
            Values::Drawn(fill) => cpu::fill_chunks(fill, seed, bytes.as_chunks_mut().0),
            Values::Exact(element, values) => {
                for (slot, &value) in bytes.chunks_exact_mut(element.bytes()).zip(values) {
                    slot.copy_from_slice(&element.encode(value)[..element.bytes()]);
                }
            }
        }
        Ok(bytes)
    }
}

/// The fill that serves all of `layers` when run over their whole buffer, if there is one.
pub(crate) fn common_fill(layers: &[Layer]) -> Option<Fill> {
    let [first @ Layer { values: Values::Drawn(fill), .. }, others @ ..] = layers else { return None };
    let serves_all = if fill.suits_any_layout() {
        others.iter().all(|other| {
            matches!(other.values, Values::Drawn(own) if (own.element, own.sampler) == (fill.element, fill.sampler))
        })
    } else {
        others.is_empty() && first.view.is_contiguous() && first.view.offset() == 0
    };
    serves_all.then_some(*fill)
}

/// A buffer of `bytes` that holds every layer, and zeros between them.
pub(crate) fn compose(layers: &[Layer], bytes: u64, seed: u64) -> Result<Vec<u8>, Error> {
    let mut buffer = host_memory::zeroed(bytes)?;
    let mut layers: Vec<_> = layers.iter().collect();
    layers.sort_by_key(|layer| layer.strictness());
    for layer in layers {
        let start = layout::extent(&layer.view).start as usize;
        layout::scatter(&layer.view, &layer.logical_values(seed)?, &mut buffer[start..]);
    }
    Ok(buffer)
}
