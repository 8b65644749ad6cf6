//! One pass over a graph that gives each value its type.

use super::call::Call;
use super::error::{InferError, Result, misfit};
use super::sizes::{Numbers, Sizes};
use super::types::{Type, Types};
use super::{layout, rules};
use crate::{Arg, Graph, Inputs, Node, NumberFunction, OpClass, Scalar};

impl Types {
    /// Infers what it can. A node that fails leaves the nodes that use it unknown, and no others.
    pub fn infer(graph: &Graph, inputs: &Inputs) -> Types {
        let mut types = Types::of_inputs(inputs, graph.params().len());
        for node in graph.nodes() {
            let mut is_known = true;
            node.all_args().for_each(|arg| {
                arg.for_each_value(&mut |value| is_known &= !matches!(types.of(value), Type::Unknown))
            });
            let has_rule =
                node.op.has_shape_rule() || matches!(node.op.class(), OpClass::GetItem | OpClass::Python);
            let inferred = if is_known || !has_rule { types.apply(node) } else { Ok(Type::Unknown) };
            let shares_storage = matches!(node.op.class(), OpClass::View | OpClass::GetItem);
            types.push(inferred, node.slot(0).filter(|_| shares_storage));
        }
        types
    }

    /// The type of one call, in which `Value::Param(i)` stands for `inputs.specs()[i]`.
    pub fn of_call(node: &Node, inputs: &Inputs) -> Result<Type> {
        Types::of_inputs(inputs, inputs.specs().len()).apply(node)
    }

    /// Runs the shape rule of `node`, whose operands have these types, over dimensions of any kind.
    pub fn apply_rule<S: Sizes>(&self, node: &Node, sizes: &mut S) -> Result<S::Output> {
        match node.op.shape_rule() {
            Some(rule) if node.fits_schema() => rules::apply(rule, &Call::new(node, self), sizes),
            Some(_) => misfit("the arguments do not fit its schema"),
            None => Err(InferError::NoRule),
        }
    }

    fn apply(&self, node: &Node) -> Result<Type> {
        match node.op.class() {
            OpClass::GetItem => self.item(&node.args),
            OpClass::Effect => Ok(Type::Constant(Arg::None)),
            OpClass::Python => self
                .arithmetic(node)
                .map(|result| Type::Constant(Arg::Scalar(result)))
                .ok_or(InferError::NoRule),
            _ => self.apply_rule(node, &mut Numbers),
        }
    }

    fn item(&self, args: &[Arg]) -> Result<Type> {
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
