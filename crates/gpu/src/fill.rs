//! What a generator means for one element type, in the terms that both devices execute.

use recanon_ir::{DType, DTypeKind, Generator, Scalar, TensorSpec};

use crate::Error;
use crate::format::{Element, Format};
use crate::real::Real;

/// Values are made in chunks of this many bytes: one store on the GPU, and usually one Philox block.
pub(crate) const CHUNK_BYTES: usize = 16;

pub(crate) type Chunk = [u8; CHUNK_BYTES];

/// Up to here, one word makes every value of a range equally likely to within 2^-16.
const LONGEST_WORD_RANGE: u64 = 1 << 16;

/// An endless row of elements, any chunk of which can be computed alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Fill {
    /// Selects the random bits, together with the seed.
    pub argument: u32,
    pub element: Element,
    pub sampler: Sampler,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sampler {
    /// This chunk, repeated.
    Constant(Chunk),
    /// Standard normal floats of up to 32 bits: what most tensors hold, so it has no arithmetic to spare.
    StandardNormal,
    /// Any other real distribution, from 32 bits each; from 64 for f64 and integers.
    Real(Real),
    /// One-byte integers that are 0 or 1, from one bit each.
    Coins,
    /// As `Uniform`, for one-byte integers, from a quarter of a word each.
    Bytes { low: u8, count: u32 },
    /// As `Uniform`, for short ranges in integers of two or four bytes, from a word each.
    Words { low: u32, count: u32 },
    /// One of the `count` integers from `low` up, from 64 bits each.
    Uniform { low: i64, count: u64 },
    /// One permutation of `0..size` after another.
    Permutation { size: u64 },
    /// Rows that start at 0 and never fall, of integers below `count`.
    Rising { row_length: u64, count: u64 },
}

impl Fill {
    /// The fill of the tensor at `position`, whose generator is anything but exact data.
    pub fn new(position: usize, tensor: &TensorSpec, element: Element) -> Result<Fill, Error> {
        let dtype = tensor.dtype();
        let sampler = match tensor.generator {
            Some(Generator::Index { low, high }) => Sampler::uniform(element, low, high),
            Some(Generator::RandInt { low, high }) if element.dtype.is_integer() => {
                Sampler::uniform(element, low, high)
            }
            None | Some(Generator::RandInt { .. }) => Sampler::default_for(dtype, element),
            Some(Generator::Uniform { low, high }) => Sampler::between(element, low, high),
            Some(Generator::Normal { mean, deviation, min, max }) => {
                Sampler::Real(Real::normal(element, mean, deviation, min, max))
            }
            Some(Generator::Const(value)) => Sampler::constant(element, value),
            Some(Generator::Perm { size }) => {
                let size = size.unwrap_or(tensor.element_count()).max(1);
                if !element.counts_to(size) {
                    return Err(Error::PermutationTooLong { position, size, dtype });
                }
                Sampler::Permutation { size }
            }
            Some(Generator::Offsets { high }) => Sampler::Rising {
                row_length: tensor.shape().last().map_or(1, |&length| length.max(1)),
                count: element.narrow_range(0, high.max(1) - 1).1 as u64 + 1,
            },
            Some(_) => return Err(Error::Unsupported(position)),
        };
        let argument = position.try_into().map_err(|_| Error::Unsupported(position))?;
        Ok(Fill { argument, element, sampler })
    }

    /// Whether every element is drawn alike, so that any view of the row has the right values.
    pub fn suits_any_layout(&self) -> bool {
        !matches!(self.sampler, Sampler::Permutation { .. } | Sampler::Rising { .. })
    }
}

impl Sampler {
    fn default_for(dtype: DType, element: Element) -> Sampler {
        let (low, high) = Generator::DEFAULT_INTEGER_RANGE;
        match dtype.kind() {
            DTypeKind::Float if element.format != Format::F64 => Sampler::StandardNormal,
            DTypeKind::Float | DTypeKind::Complex => {
                Sampler::Real(Real::normal(element, 0.0, 1.0, f64::NEG_INFINITY, f64::INFINITY))
            }
            DTypeKind::Raw => {
                Sampler::uniform(element, Generator::DEFAULT_RAW_RANGE.0, Generator::DEFAULT_RAW_RANGE.1)
            }
            DTypeKind::Bool => Sampler::uniform(element, 0, 2),
            DTypeKind::Signed | DTypeKind::Unsigned => Sampler::uniform(element, low, high),
        }
    }

    /// Uniform over the values in `[low, high)`. A bound that is NaN is that of `torch.rand`.
    fn between(element: Element, low: f64, high: f64) -> Sampler {
        let (low, high) = (if low.is_nan() { 0.0 } else { low }, if high.is_nan() { 1.0 } else { high });
        match element.format {
            Format::Integer => Sampler::uniform(element, low.ceil() as i64, high.ceil() as i64),
            _ => Sampler::Real(Real::uniform(element, low, high)),
        }
    }

    fn uniform(element: Element, low: i64, high: i64) -> Sampler {
        let (low, last) = element.narrow_range(low, high.saturating_sub(1).max(low));
        let count = last.abs_diff(low) + 1;
        match (element.format, element.bytes()) {
            _ if count == 1 => Sampler::constant(element, Scalar::Int(low)),
            (Format::Integer, 1) if (low, count) == (0, 2) => Sampler::Coins,
            (Format::Integer, 1) => Sampler::Bytes { low: low as u8, count: count as u32 },
            (Format::Integer, 2 | 4) if count <= LONGEST_WORD_RANGE => {
                Sampler::Words { low: low as u32, count: count as u32 }
            }
            _ => Sampler::Uniform { low, count },
        }
    }

    fn constant(element: Element, value: Scalar) -> Sampler {
        let encoded = element.encode(value);
        Sampler::Constant(std::array::from_fn(|byte| encoded[byte % element.bytes()]))
    }
}
