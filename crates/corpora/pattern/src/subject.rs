//! A graph made ready for matching.

use std::cell::OnceCell;

use recanon_ir::{Annotation, Arg, DType, Graph, InputSpec, Inputs, Node, Passage, Scalar, Types, Value};

use crate::op_set;
use crate::summary::{self, Ancestry, Summary};

/// What a part of a pattern is matched against, and what a name captures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand<'a> {
    /// A parameter or a node.
    Value(Value),
    /// Anything else that a call is given, lists of values included.
    Constant(&'a Arg),
}

impl Operand<'_> {
    /// The operand as an argument.
    pub fn to_arg(self) -> Arg {
        match self {
            Operand::Value(value) => Arg::Value(value),
            Operand::Constant(constant) => constant.clone(),
        }
    }

    /// The number, if this is one.
    pub fn as_number(self) -> Option<f64> {
        match self {
            Operand::Constant(Arg::Scalar(number)) => Some(number.as_f64()),
            _ => None,
        }
    }

    /// The operand as `graph`, which it must come from, spells it.
    pub fn python(self, graph: &Graph) -> String {
        self.to_arg().python(&|value| graph.name_of(value)).to_string()
    }
}

struct Point<'a> {
    inputs: &'a Inputs,
    constants: Vec<Option<Arg>>,
    types: OnceCell<Types>,
}

/// A graph to search, perhaps at one of its points.
pub struct Subject<'a> {
    graph: &'a Graph,
    pub(crate) summaries: Vec<Summary>,
    /// The bits of all its operators.
    pub(crate) bits: u64,
    /// As operands are written, and through views. Each is made on first use.
    ancestries: [OnceCell<Vec<Ancestry>>; 2],
    point: Option<Point<'a>>,
}

impl<'a> Subject<'a> {
    /// The graph alone: every parameter is a value, and dtypes are those of the annotations.
    pub fn new(graph: &'a Graph) -> Subject<'a> {
        let summaries = graph.nodes().iter().map(Summary::of).collect();
        let bits = graph.nodes().iter().fold(0, |bits, node| bits | op_set::bit(&node.op));
        Subject { graph, summaries, bits, ancestries: Default::default(), point: None }
    }

    /// Moves to a point: the parameters that it gives numbers or lists are those constants, and dtypes are inferred.
    pub fn set_inputs(&mut self, inputs: &'a Inputs) {
        let constant = |spec: &InputSpec| match spec {
            InputSpec::Shape(ints) => Some(Arg::ints(ints)),
            InputSpec::SymInt(value) => Some(Arg::Scalar(Scalar::Int(*value))),
            InputSpec::Scalar(value) => Some(Arg::Scalar(*value)),
            _ => None,
        };
        let constants = inputs.specs().iter().map(constant).collect();
        self.point = Some(Point { inputs, constants, types: OnceCell::new() });
    }

    /// The graph.
    pub fn graph(&self) -> &'a Graph {
        self.graph
    }

    /// The types at the current point, if there is one. They are inferred on first use.
    pub fn types(&self) -> Option<&Types> {
        let point = self.point.as_ref()?;
        Some(point.types.get_or_init(|| Types::infer(self.graph, point.inputs)))
    }

    /// The dtype of `value`, if it is known to be a tensor.
    pub fn dtype(&self, value: Value) -> Option<DType> {
        let inferred = self.types().and_then(|types| types.of(value).as_tensor());
        let annotated = || self.annotation(value)?.text().split_once('[').map(|(name, _)| name);
        inferred.map(|tensor| tensor.dtype()).or_else(|| DType::from_name(annotated()?))
    }

    pub(crate) fn annotation(&self, value: Value) -> Option<&'a Annotation> {
        match value {
            Value::Param(index) => self.graph.params().get(index)?.annotation.as_ref(),
            Value::Node(index) => self.graph.nodes().get(index)?.annotation.as_ref(),
        }
    }

    pub(crate) fn node(&self, index: usize) -> &'a Node {
        &self.graph.nodes()[index]
    }

    pub(crate) fn ancestries(&self, through_views: bool) -> &[Ancestry] {
        self.ancestries[usize::from(through_views)]
            .get_or_init(|| summary::ancestries(self.graph, through_views))
    }

    #[inline]
    pub(crate) fn operand<'s>(&'s self, arg: &'s Arg) -> Operand<'s> {
        arg.as_value().map_or(Operand::Constant(arg), |value| self.resolved(value))
    }

    /// The argument in a slot of a node.
    #[inline]
    pub(crate) fn slot(&self, node: usize, slot: usize) -> Option<Operand<'_>> {
        match self.summaries[node].value(slot) {
            Some(value) => Some(self.resolved(value)),
            None => self.node(node).slot(slot).map(|arg| self.operand(arg)),
        }
    }

    #[inline]
    fn resolved(&self, value: Value) -> Operand<'_> {
        match (value, &self.point) {
            (Value::Param(index), Some(point)) if let Some(Some(constant)) = point.constants.get(index) => {
                Operand::Constant(constant)
            }
            _ => Operand::Value(value),
        }
    }

    /// What `value` is a cast or a view of. With `Passage::Whole`, only if it shows all of that.
    #[inline]
    pub(crate) fn behind(&self, value: Value, reach: Passage) -> Option<Value> {
        let Value::Node(index) = value else { return None };
        self.summaries[index].passage.filter(|&passage| passage == Passage::Whole || passage == reach)?;
        self.summaries[index].value(0).or_else(|| self.node(index).slot(0)?.as_value())
    }
}

/// The argument called `name`, however the call gives it.
pub(crate) fn keyword<'a>(node: &'a Node, name: &str) -> Option<&'a Arg> {
    node.named_slot(name).or_else(|| node.kwargs.iter().find(|(own, _)| own == name).map(|(_, arg)| arg))
}
