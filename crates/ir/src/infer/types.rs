use super::error::{InferError, Result};
use crate::{Arg, InputSpec, Inputs, Scalar, TensorSpec, Value};

/// What a value is, for one set of inputs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Type {
    /// A tensor. Only its dtype and layout mean anything.
    Tensor(TensorSpec),
    /// A number, a list of integers, or any other constant.
    Constant(Arg),
    /// The results of an operator that has several.
    Tuple(Vec<Type>),
    /// It comes from a node that failed.
    Unknown,
}

impl Type {
    /// The tensor, if this is one.
    pub fn as_tensor(&self) -> Option<&TensorSpec> {
        match self {
            Type::Tensor(tensor) => Some(tensor),
            _ => None,
        }
    }
}

/// The type of each value of a graph.
#[derive(Clone, Debug)]
pub struct Types {
    params: Vec<Type>,
    nodes: Vec<Type>,
    failures: Vec<(usize, InferError)>,
    /// For each parameter and then each node, the bytes of the storage under it.
    storage_bytes: Vec<u64>,
}

impl Types {
    /// The type of `value`.
    pub fn of(&self, value: Value) -> &Type {
        match value {
            Value::Param(index) => self.params.get(index),
            Value::Node(index) => self.nodes.get(index),
        }
        .unwrap_or(&Type::Unknown)
    }

    /// The tensor that `arg` names, if it names one.
    pub fn tensor(&self, arg: &Arg) -> Option<&TensorSpec> {
        self.of(arg.as_value()?).as_tensor()
    }

    /// `arg`, or the constant that it names.
    pub fn constant<'a>(&'a self, arg: &'a Arg) -> &'a Arg {
        match arg.as_value().map(|value| self.of(value)) {
            Some(Type::Constant(constant)) => constant,
            _ => arg,
        }
    }

    /// The integers of a list, some of which may be values.
    pub fn ints(&self, arg: &Arg) -> Option<Vec<i64>> {
        match self.constant(arg) {
            Arg::List(items) => items.iter().map(|item| self.constant(item).as_int()).collect(),
            _ => None,
        }
    }

    /// The index of each node that failed, with the reason.
    pub fn failures(&self) -> &[(usize, InferError)] {
        &self.failures
    }

    pub(super) fn of_inputs(inputs: &Inputs, params: usize) -> Types {
        let specs = (0..params).map(|index| inputs.specs().get(index));
        let types = specs.map(|spec| match spec {
            Some(InputSpec::Tensor(tensor)) => Type::Tensor(tensor.clone()),
            Some(InputSpec::Shape(ints)) => Type::Constant(Arg::ints(ints)),
            Some(InputSpec::SymInt(value)) => Type::Constant(Arg::Scalar(Scalar::Int(*value))),
            Some(InputSpec::Scalar(value)) => Type::Constant(Arg::Scalar(*value)),
            None => Type::Unknown,
        });
        let params: Vec<Type> = types.collect();
        let shared = |param: &Type| inputs.alias_group_bytes().get(param.as_tensor()?.alias_group?).copied();
        let storage_bytes =
            params.iter().map(|param| shared(param).unwrap_or_else(|| own_bytes(param))).collect();
        Types { params, nodes: Vec::new(), failures: Vec::new(), storage_bytes }
    }

    pub(super) fn storage_bytes(&self, arg: &Arg) -> u64 {
        let place = match arg.as_value() {
            Some(Value::Param(index)) => index,
            Some(Value::Node(index)) => self.params.len().saturating_add(index),
            None => return 0,
        };
        self.storage_bytes.get(place).copied().unwrap_or(0)
    }

    /// Takes the type of the next node, which shows the memory of `base` if it has one.
    pub(super) fn push(&mut self, inferred: Result<Type>, base: Option<&Arg>) {
        let inferred = inferred.unwrap_or_else(|error| {
            self.failures.push((self.nodes.len(), error));
            Type::Unknown
        });
        self.storage_bytes.push(base.map_or(0, |base| self.storage_bytes(base)).max(own_bytes(&inferred)));
        self.nodes.push(inferred);
    }
}

fn own_bytes(inferred: &Type) -> u64 {
    inferred.as_tensor().map_or(0, |tensor| tensor.storage_len() * tensor.dtype().size())
}
