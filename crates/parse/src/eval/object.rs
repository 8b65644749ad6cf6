use std::rc::Rc;

use recanon_ir::{Arg, DType, Device, Generator, InputSpec, MemoryFormat, Scalar, TensorSpec};

use super::failure::Failure;
use super::tensor::{Storage, Tensor};

/// Items in one list. What makes lists stops one past this, so that a vast one is refused before it exists.
pub(super) const MAX_ITEMS: usize = 1 << 17;

/// A Python value, as far as inputs need one.
#[derive(Clone, Debug)]
pub(crate) enum Object {
    None,
    Scalar(Scalar),
    Str(Rc<str>),
    List(Rc<List>),
    Dict(Rc<Vec<(Rc<str>, Object)>>),
    Slice([Option<i64>; 3]),
    Ellipsis,
    DType(DType),
    Device(Device),
    Strided,
    MemoryFormat(MemoryFormat),
    Tensor(Rc<Tensor>),
    Storage(Rc<Storage>),
    /// `Index(..)` or `Perm(..)` in a signature.
    Generator(Generator),
    /// An input that is already fully described.
    Spec(Rc<InputSpec>),
    /// The argument of `load_args`, which collects the inputs.
    Reader,
}

/// A list or tuple, which knows its extent so that sharing cannot hide a vast or deep one.
#[derive(Debug)]
pub(crate) struct List {
    pub(super) items: Vec<Object>,
    pub(super) extent: Extent,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    pub(super) size: usize,
    pub(super) depth: usize,
}

impl Extent {
    fn of<'a>(items: impl Iterator<Item = &'a Object>) -> Extent {
        items.map(Object::extent).fold(Extent { size: 1, depth: 1 }, |all, item| Extent {
            size: all.size.saturating_add(item.size),
            depth: all.depth.max(item.depth + 1),
        })
    }
}

impl Object {
    pub(super) fn list(items: Vec<Object>) -> Object {
        Object::List(Rc::new(List { extent: Extent::of(items.iter()), items }))
    }

    /// A tensor with a storage of its own. `generator` describes the values in logical order.
    pub(super) fn fresh_tensor(layout: TensorSpec, device: Device, generator: Option<Generator>) -> Object {
        Object::Tensor(Rc::new(Tensor::fresh(layout, device, generator)))
    }

    pub(super) fn tensor_over(storage: Rc<Storage>, layout: TensorSpec) -> Result<Object, Failure> {
        Ok(Object::Tensor(Rc::new(Tensor::over(storage, layout)?)))
    }

    pub(super) fn int(value: i64) -> Object {
        Object::Scalar(Scalar::Int(value))
    }

    pub(super) fn sizes(sizes: &[u64]) -> Object {
        Object::list(sizes.iter().map(|&size| Object::int(size as i64)).collect())
    }

    pub(super) fn extent(&self) -> Extent {
        match self {
            Object::List(list) => list.extent,
            Object::Dict(entries) => Extent::of(entries.iter().map(|(_, value)| value)),
            Object::Spec(spec)
                if let Some(Generator::Data(values)) =
                    spec.as_tensor().and_then(|it| it.generator.as_ref()) =>
            {
                Extent { size: 1 + values.len(), depth: 0 }
            }
            _ => Extent { size: 1, depth: 0 },
        }
    }

    pub(super) fn as_scalar(&self) -> Option<Scalar> {
        match self {
            Object::Scalar(value) => Some(*value),
            _ => None,
        }
    }

    pub(super) fn as_int(&self) -> Option<i64> {
        self.as_scalar()?.as_i64()
    }

    pub(super) fn as_size(&self) -> Option<u64> {
        self.as_int()?.try_into().ok()
    }

    pub(super) fn as_real(&self) -> Option<f64> {
        self.as_scalar().map(Scalar::as_f64)
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match self {
            Object::Str(text) => Some(text),
            _ => None,
        }
    }

    pub(super) fn as_items(&self) -> Option<&[Object]> {
        match self {
            Object::List(list) => Some(&list.items),
            _ => None,
        }
    }

    pub(super) fn as_ints(&self) -> Option<Vec<i64>> {
        self.as_items()?.iter().map(Object::as_int).collect()
    }

    pub(super) fn as_sizes(&self) -> Option<Vec<u64>> {
        self.as_items()?.iter().map(Object::as_size).collect()
    }

    pub(super) fn as_dtype(&self) -> Option<DType> {
        match self {
            Object::DType(dtype) => Some(*dtype),
            _ => None,
        }
    }

    pub(super) fn as_device(&self) -> Option<Device> {
        match self {
            Object::Device(device) => Some(device.clone()),
            Object::Str(name) => Some(Device::from_name(name)),
            Object::Scalar(Scalar::Int(_)) => Some(Device::Cuda),
            _ => None,
        }
    }

    pub(super) fn as_tensor(&self) -> Option<Rc<Tensor>> {
        match self {
            Object::Tensor(tensor) => Some(tensor.clone()),
            _ => None,
        }
    }

    /// `self[index]` for a list or a dict.
    pub(super) fn item(&self, index: &Object) -> Result<Object, Failure> {
        let missing = || Failure::Invalid("there is no such item".into());
        if let (Object::Dict(entries), Object::Str(key)) = (self, index) {
            return entries
                .iter()
                .rfind(|(name, _)| name == key)
                .map(|(_, value)| value.clone())
                .ok_or_else(missing);
        }
        let items = self.as_items().ok_or(Failure::Unsupported)?;
        let length = items.len() as i64;
        let wrapped = |index: i64| if index < 0 { index + length } else { index };
        match *index {
            Object::Slice([start, stop, None | Some(1)]) => {
                let [start, stop] = [start.unwrap_or(0), stop.unwrap_or(length)]
                    .map(|end| wrapped(end).clamp(0, length) as usize);
                Ok(Object::list(items[start..stop.max(start)].to_vec()))
            }
            Object::Slice([None, None, Some(-1)]) => Ok(Object::list(items.iter().rev().cloned().collect())),
            _ => items
                .get(wrapped(index.as_int().ok_or(Failure::Unsupported)?) as usize)
                .cloned()
                .ok_or_else(missing),
        }
    }

    pub(super) fn truth(&self) -> Option<bool> {
        match self {
            Object::None => Some(false),
            Object::Scalar(value) => Some(value.as_f64() != 0.0),
            Object::Str(text) => Some(!text.is_empty()),
            Object::List(list) => Some(!list.items.is_empty()),
            _ => None,
        }
    }

    /// The same constant as an argument of a graph.
    pub(crate) fn to_arg(&self) -> Option<Arg> {
        Some(match self {
            Object::None => Arg::None,
            Object::Scalar(value) => Arg::Scalar(*value),
            Object::Str(text) => Arg::Str(text.as_ref().into()),
            Object::List(list) => Arg::List(list.items.iter().map(Object::to_arg).collect::<Option<_>>()?),
            Object::DType(dtype) => Arg::DType(*dtype),
            Object::Device(device) => Arg::Device(device.clone()),
            Object::Strided => Arg::Strided,
            Object::MemoryFormat(format) => Arg::MemoryFormat(*format),
            _ => return None,
        })
    }
}
