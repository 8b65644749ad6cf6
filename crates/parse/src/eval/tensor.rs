//! Tensors as descriptions: a layout over a storage that knows how it is filled.

use std::cell::RefCell;
use std::rc::Rc;

use recanon_ir::{DType, DTypeKind, Device, Generator, Scalar, TensorSpec};

use super::failure::Failure;

/// The most elements that are kept as exact values.
pub(super) const MAX_EXACT_VALUES: u64 = 1 << 16;

#[derive(Debug)]
pub(crate) struct Storage {
    pub(super) bytes: u64,
    pub(super) device: Device,
    /// `Data` and `Perm` describe the elements in storage order.
    pub(super) generator: RefCell<Option<Generator>>,
}

impl Storage {
    /// The size of one that is as large as its tensors need.
    pub(super) const UNKNOWN_BYTES: u64 = u64::MAX;
}

#[derive(Debug)]
pub(crate) struct Tensor {
    pub(super) storage: Rc<Storage>,
    pub(super) layout: TensorSpec,
}

impl Tensor {
    /// A tensor with a storage of its own. `generator` describes the values in logical order.
    pub(super) fn fresh(layout: TensorSpec, device: Device, generator: Option<Generator>) -> Tensor {
        let generator = match generator {
            Some(Generator::Data(values)) if layout.storage_len() <= MAX_EXACT_VALUES => {
                let mut stored = vec![Scalar::Int(0); layout.storage_len() as usize];
                positions(&layout).zip(values).for_each(|(position, value)| stored[position] = value);
                Some(Generator::Data(stored))
            }
            Some(Generator::Data(_)) => None,
            other => other,
        };
        let storage = Storage {
            bytes: layout.storage_len() * layout.dtype().size(),
            device,
            generator: generator.into(),
        };
        Tensor { storage: Rc::new(storage), layout }
    }

    pub(super) fn over(storage: Rc<Storage>, layout: TensorSpec) -> Result<Tensor, Failure> {
        if layout.storage_len() * layout.dtype().size() > storage.bytes {
            return Err(Failure::Invalid("the view reaches past the end of its storage".into()));
        }
        Ok(Tensor { storage, layout })
    }

    /// Whether the tensor has as many elements as its storage, and reaches the end of it.
    pub(super) fn fills_storage(&self) -> bool {
        let (count, size) = (self.layout.element_count(), self.layout.dtype().size());
        count * size == self.storage.bytes && self.layout.storage_len() == count
    }

    /// How many exact values a copy of the tensor would touch.
    pub(super) fn exact_values(&self) -> usize {
        match &*self.storage.generator.borrow() {
            Some(Generator::Data(values)) => {
                values.len().max(self.layout.element_count().min(MAX_EXACT_VALUES) as usize)
            }
            _ => 0,
        }
    }

    /// How the values are drawn, in logical order.
    pub(super) fn generator(&self) -> Option<Generator> {
        match self.storage.generator.borrow().as_ref()? {
            Generator::Data(stored) if self.layout.element_count() <= MAX_EXACT_VALUES => {
                positions(&self.layout)
                    .map(|at| stored.get(at).copied())
                    .collect::<Option<_>>()
                    .map(Generator::Data)
            }
            Generator::Data(_) => None,
            Generator::Perm { .. } if !self.fills_storage() => Some(Generator::Index {
                low: 0,
                high: (self.storage.bytes / self.layout.dtype().size()) as i64,
            }),
            other => Some(other.clone()),
        }
    }
}

/// The storage position of each element, in logical order.
fn positions(layout: &TensorSpec) -> impl Iterator<Item = usize> {
    (0..layout.element_count()).map(|mut rest| {
        let steps = layout.shape().iter().zip(layout.strides()).rev().map(|(size, stride)| {
            let step = rest % size * stride;
            rest /= size;
            step
        });
        (layout.offset() + steps.sum::<u64>()) as usize
    })
}

/// `value` as a tensor of `dtype` would hold it, rounding apart.
pub(super) fn cast_scalar(value: Scalar, dtype: DType) -> Scalar {
    match dtype.kind() {
        DTypeKind::Bool => Scalar::Bool(value.as_f64() != 0.0),
        DTypeKind::Signed | DTypeKind::Unsigned | DTypeKind::Raw => {
            Scalar::Int(value.as_i64().unwrap_or(value.as_f64() as i64))
        }
        DTypeKind::Float | DTypeKind::Complex if matches!(value, Scalar::Bool(_)) => {
            Scalar::Float(value.as_f64())
        }
        DTypeKind::Float | DTypeKind::Complex => value,
    }
}

/// The generator whose values are closest to those of `generator` cast from one type to another.
pub(super) fn cast_generator(generator: Option<Generator>, from: DType, to: DType) -> Option<Generator> {
    let truncated = |low: f64, high: f64| Generator::Index { low: low as i64, high: high.ceil() as i64 };
    match generator {
        Some(Generator::Const(value)) => Some(Generator::Const(cast_scalar(value, to))),
        Some(Generator::Data(values)) => {
            Some(Generator::Data(values.iter().map(|&value| cast_scalar(value, to)).collect()))
        }
        _ if to == DType::Bool => None,
        Some(Generator::Uniform { low, high }) if to.is_integer() => Some(truncated(low, high)),
        Some(Generator::Normal { mean, deviation, min, max }) if to.is_integer() => {
            Some(truncated(min.max(mean - 3.0 * deviation), max.min(mean + 3.0 * deviation)))
        }
        None if from == DType::Bool => Some(Generator::Index { low: 0, high: 2 }),
        None if to.is_integer() && !from.is_integer() => Some(truncated(-2.0, 3.0)),
        unchanged => unchanged,
    }
}
