//! The shape, dtype and strides of every value of a graph, as PyTorch's meta tensors have them.

mod bytes;
mod call;
mod layout;
mod promotion;
pub(crate) mod rules;

use crate::{
    Arg, Graph, InputSpec, Inputs, Node, NumberFunction, OpClass, Scalar, SpecError, TensorSpec, Value,
};
pub use call::Call;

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

/// Why a node has no type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InferError {
    /// There is no rule for the operator, or its result depends on the values in a tensor.
    #[error("recanon has no shape rule for it")]
    NoRule,
    /// PyTorch would refuse these arguments.
    #[error("{0}")]
    Misfit(String),
}

impl From<SpecError> for InferError {
    fn from(error: SpecError) -> InferError {
        InferError::Misfit(error.to_string())
    }
}

pub(crate) type Result<T = Type> = std::result::Result<T, InferError>;

pub(crate) fn misfit<T>(reason: impl Into<String>) -> Result<T> {
    Err(InferError::Misfit(reason.into()))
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
    /// Infers what it can. A node that fails leaves the nodes that use it unknown, and no others.
    pub fn infer(graph: &Graph, inputs: &Inputs) -> Types {
        let mut types = Types::of_inputs(inputs, graph.params().len());
        for (index, node) in graph.nodes().iter().enumerate() {
            let mut is_known = true;
            node.all_args().for_each(|arg| {
                arg.for_each_value(&mut |value| is_known &= !matches!(types.of(value), Type::Unknown))
            });
            let has_rule =
                node.op.has_shape_rule() || matches!(node.op.class(), OpClass::GetItem | OpClass::Python);
            let inferred = if is_known || !has_rule { types.apply(node) } else { Ok(Type::Unknown) };
            let inferred = inferred.unwrap_or_else(|error| {
                types.failures.push((index, error));
                Type::Unknown
            });
            let shares_storage = matches!(node.op.class(), OpClass::View | OpClass::GetItem);
            let shared = node.slot(0).filter(|_| shares_storage).map_or(0, |base| types.storage_bytes(base));
            types.storage_bytes.push(shared.max(own_bytes(&inferred)));
            types.nodes.push(inferred);
        }
        types
    }

    /// The type of one call, in which `Value::Param(i)` stands for `inputs.specs()[i]`.
    pub fn of_call(node: &Node, inputs: &Inputs) -> Result<Type> {
        Types::of_inputs(inputs, inputs.specs().len()).apply(node)
    }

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

    fn of_inputs(inputs: &Inputs, params: usize) -> Types {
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

    fn storage_bytes(&self, arg: &Arg) -> u64 {
        let place = match arg.as_value() {
            Some(Value::Param(index)) => index,
            Some(Value::Node(index)) => self.params.len().saturating_add(index),
            None => return 0,
        };
        self.storage_bytes.get(place).copied().unwrap_or(0)
    }

    fn apply(&self, node: &Node) -> Result {
        match node.op.class() {
            OpClass::GetItem => self.item(&node.args),
            OpClass::Effect => Ok(Type::Constant(Arg::None)),
            OpClass::Python => self
                .arithmetic(node)
                .map(|result| Type::Constant(Arg::Scalar(result)))
                .ok_or(InferError::NoRule),
            _ => match node.op.shape_rule() {
                Some(rule) if node.fits_schema() => rules::apply(rule, &Call::new(node, self)),
                Some(_) => misfit("the arguments do not fit its schema"),
                None => Err(InferError::NoRule),
            },
        }
    }

    fn item(&self, args: &[Arg]) -> Result {
        let [Arg::Value(base), index] = args else { return Err(InferError::NoRule) };
        let place = |length: usize| match index.as_int().and_then(|index| layout::wrap(index, length as u64))
        {
            Some(place) => Ok(place as usize),
            None => misfit(format!("there are only {length} results")),
        };
        match self.of(*base) {
            Type::Tuple(results) => Ok(results[place(results.len())?].clone()),
            Type::Constant(Arg::List(items)) => Ok(Type::Constant(items[place(items.len())?].clone())),
            _ => Err(InferError::NoRule),
        }
    }

    fn arithmetic(&self, node: &Node) -> Option<Scalar> {
        let number = |arg| if let Arg::Scalar(value) = self.constant(arg) { Some(*value) } else { None };
        let operands = match &node.args[..] {
            [Arg::List(items)] => items,
            args => args,
        };
        // FX spells out the `None` of `round(x, None)`.
        let given = operands.iter().filter(|operand| **operand != Arg::None);
        NumberFunction::from_name(node.op.name())?.apply(&given.map(number).collect::<Option<Vec<_>>>()?)
    }
}

fn own_bytes(inferred: &Type) -> u64 {
    inferred.as_tensor().map_or(0, |tensor| tensor.storage_len() * tensor.dtype().size())
}
