//! A graph made ready for matching.

use std::cell::OnceCell;

use recanon_ir::{Annotation, Arg, DType, Graph, InputSpec, Inputs, Node, Passage, Scalar, Types, Value};

use crate::op_set;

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

/// The row of every operator that the table lacks.
pub(crate) const NO_ROW: u16 = u16::MAX;

/// What the pass over a graph needs of a node, packed so that most nodes are never looked at themselves.
#[derive(Clone, Copy)]
pub(crate) struct Summary {
    /// The [`op_set::bit`]s of the operators that give its arguments, and the lowest bit, so that it is never empty.
    operands: u64,
    /// The same, and those of what lies behind casts and views.
    operands_through_views: u64,
    pub(crate) row: u16,
    passage: Option<Passage>,
}

impl Summary {
    #[inline]
    pub(crate) fn operands(&self, through_views: bool) -> u64 {
        if through_views { self.operands_through_views } else { self.operands }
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
    point: Option<Point<'a>>,
}

impl<'a> Subject<'a> {
    /// The graph alone: every parameter is a value, and dtypes are those of the annotations.
    pub fn new(graph: &'a Graph) -> Subject<'a> {
        let mut summaries = Vec::with_capacity(graph.nodes().len());
        // For each node, its own bit, and that with the bits of what it passes on.
        let mut bits: Vec<(u64, u64)> = Vec::with_capacity(graph.nodes().len());
        for node in graph.nodes() {
            let bits_of = |arg: &Arg| if let Arg::Value(Value::Node(at)) = arg { bits[*at] } else { (0, 0) };
            let (operands, operands_through_views) =
                node.all_args().map(bits_of).fold((1, 1), |all, one| (all.0 | one.0, all.1 | one.1));
            let row = node.op.table_row().and_then(|row| row.try_into().ok()).unwrap_or(NO_ROW);
            let (own, passage) = (op_set::bit(&node.op), node.op.passage());
            let behind = passage.and_then(|_| node.slot(0)).map_or(0, |base| bits_of(base).1);
            bits.push((own, own | behind));
            summaries.push(Summary { operands, operands_through_views, row, passage });
        }
        Subject { graph, summaries, point: None }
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
        let annotation = match value {
            Value::Param(index) => &self.graph.params().get(index)?.annotation,
            Value::Node(index) => &self.graph.nodes().get(index)?.annotation,
        };
        let inferred = self.types().and_then(|types| types.of(value).as_tensor());
        let annotated = || annotation.as_ref().map(Annotation::text)?.split_once('[').map(|(name, _)| name);
        inferred.map(|tensor| tensor.dtype()).or_else(|| DType::from_name(annotated()?))
    }

    pub(crate) fn node(&self, index: usize) -> &'a Node {
        &self.graph.nodes()[index]
    }

    #[inline]
    pub(crate) fn operand<'s>(&'s self, arg: &'s Arg) -> Operand<'s> {
        match (arg, &self.point) {
            (Arg::Value(Value::Param(index)), Some(point))
                if let Some(Some(constant)) = point.constants.get(*index) =>
            {
                Operand::Constant(constant)
            }
            (Arg::Value(value), _) => Operand::Value(*value),
            _ => Operand::Constant(arg),
        }
    }

    /// What `value` is a cast or a view of. With `Passage::Whole`, only if it shows all of that.
    #[inline]
    pub(crate) fn behind(&self, value: Value, reach: Passage) -> Option<Value> {
        let Value::Node(index) = value else { return None };
        self.summaries[index].passage.filter(|&passage| passage == Passage::Whole || passage == reach)?;
        self.node(index).slot(0)?.as_value()
    }
}

/// The argument called `name`, however the call gives it.
pub(crate) fn keyword<'a>(node: &'a Node, name: &str) -> Option<&'a Arg> {
    node.named_slot(name).or_else(|| node.kwargs.iter().find(|(own, _)| own == name).map(|(_, arg)| arg))
}

/// Whether the first two arguments of `node` can change places.
pub(crate) fn commutes(node: &Node) -> bool {
    // Whatever else such a call is given scales one operand, unless it is 1.
    let is_one = |arg: &Arg| matches!(arg, Arg::Scalar(factor) if factor.as_f64() == 1.0);
    node.op.is_commutative()
        && ((node.args.len() == 2 && node.kwargs.is_empty())
            || (2..).map_while(|slot| node.slot(slot)).all(is_one))
}
