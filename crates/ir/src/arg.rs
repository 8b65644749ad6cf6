use crate::{DType, Device, Scalar};

/// A parameter or a node of a [`Graph`](crate::Graph), by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    /// An index into [`Graph::params`](crate::Graph::params).
    Param(usize),
    /// An index into [`Graph::nodes`](crate::Graph::nodes).
    Node(usize),
}

/// An argument of a call, or something that a graph returns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Arg {
    /// A parameter or an earlier node.
    Value(Value),
    /// A number or bool.
    Scalar(Scalar),
    /// `None`.
    None,
    /// A string.
    Str(Box<str>),
    /// A list or tuple.
    List(Vec<Arg>),
    /// `torch.float32` and the like.
    DType(DType),
    /// `device(type='cuda', index=0)` and the like.
    Device(Device),
    /// `torch.strided`.
    Strided,
    /// `torch.channels_last` and the like.
    MemoryFormat(MemoryFormat),
}

/// One of PyTorch's memory formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryFormat {
    /// `torch.contiguous_format`
    Contiguous,
    /// `torch.channels_last`
    ChannelsLast,
    /// `torch.channels_last_3d`
    ChannelsLast3d,
    /// `torch.preserve_format`
    Preserve,
}

impl MemoryFormat {
    /// Looks up an attribute of `torch`.
    pub fn from_name(name: &str) -> Option<MemoryFormat> {
        use MemoryFormat::*;
        [Contiguous, ChannelsLast, ChannelsLast3d, Preserve]
            .into_iter()
            .find(|format| format.torch_name() == name)
    }

    /// The attribute of `torch`.
    pub fn torch_name(self) -> &'static str {
        match self {
            MemoryFormat::Contiguous => "contiguous_format",
            MemoryFormat::ChannelsLast => "channels_last",
            MemoryFormat::ChannelsLast3d => "channels_last_3d",
            MemoryFormat::Preserve => "preserve_format",
        }
    }
}

impl Arg {
    /// A list of integers.
    pub fn ints(values: &[i64]) -> Arg {
        Arg::List(values.iter().map(|&value| Arg::Scalar(Scalar::Int(value))).collect())
    }

    /// The integer, if this is one.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Arg::Scalar(Scalar::Int(value)) => Some(*value),
            _ => None,
        }
    }

    /// The integers, if this is a list of nothing else.
    pub fn as_ints(&self) -> Option<Vec<i64>> {
        match self {
            Arg::List(items) => items.iter().map(Arg::as_int).collect(),
            _ => None,
        }
    }

    /// The value, if this is one.
    pub fn as_value(&self) -> Option<Value> {
        match self {
            Arg::Value(value) => Some(*value),
            _ => None,
        }
    }

    /// Calls `visit` on each value in the argument, left to right.
    pub fn for_each_value(&self, visit: &mut impl FnMut(Value)) {
        match self {
            Arg::Value(value) => visit(*value),
            Arg::List(items) => items.iter().for_each(|item| item.for_each_value(visit)),
            _ => {}
        }
    }

    /// A copy with each value replaced by what `replace` makes of it.
    #[must_use]
    pub fn map_values(&self, replace: &mut impl FnMut(Value) -> Arg) -> Arg {
        match self {
            Arg::Value(value) => replace(*value),
            Arg::List(items) => Arg::List(items.iter().map(|item| item.map_values(replace)).collect()),
            other => other.clone(),
        }
    }
}
