//! One pass over a graph that gives each value its dimensions, by running the shape rules over symbols.

use std::borrow::Cow;

use recanon_ir::{Arg, Generator, Graph, InferError, Node, OpClass, Sizes, TensorSpec, Type, Types, Value};

use super::symbols::{Dim, Symbols};

pub(super) type Shape = Vec<Dim>;

/// An argument that spells out sizes, and so changes with them.
#[derive(Clone, Debug)]
pub(super) struct Spelling {
    pub(super) node: usize,
    pub(super) slot: &'static str,
    pub(super) dims: Shape,
}

/// What a graph demands of its sizes.
#[derive(Clone, Debug, Default)]
pub(super) struct Solution {
    pub(super) symbols: Symbols,
    /// The shape of each tensor that a parameter is: one or none.
    pub(super) params: Vec<Vec<Shape>>,
    /// The shape of each tensor that a node gives.
    pub(super) nodes: Vec<Vec<Shape>>,
    pub(super) spellings: Vec<Spelling>,
    /// The first of each pair may not exceed the second.
    pub(super) bounds: Vec<(Dim, Dim)>,
}

impl Solution {
    pub(super) fn new(graph: &Graph, types: &Types) -> Solution {
        let mut solution = Solution::default();
        for index in 0..graph.params().len() {
            let shape = types.of(Value::Param(index)).as_tensor().map(|tensor| {
                let is_listed = matches!(tensor.generator, Some(Generator::Data(_)));
                let new = if is_listed { Symbols::fixed } else { Symbols::open };
                tensor.shape().iter().map(|&size| new(&mut solution.symbols, size)).collect()
            });
            solution.params.push(shape.into_iter().collect());
        }
        for (index, node) in graph.nodes().iter().enumerate() {
            let results = match types.of(Value::Node(index)) {
                Type::Tuple(results) => results,
                single => std::slice::from_ref(single),
            };
            let results =
                Vec::from_iter(results.iter().filter_map(|result| Some(result.as_tensor()?.shape())));
            let ruled = if results.is_empty() { None } else { solution.by_rule(types, index, node) };
            let shapes = ruled.unwrap_or_else(|| solution.fix_all(graph, node, &results));
            solution.nodes.push(shapes);
        }
        solution
    }

    pub(super) fn shapes(&self, value: Value) -> &[Shape] {
        match value {
            Value::Param(index) => self.params.get(index),
            Value::Node(index) => self.nodes.get(index),
        }
        .map_or(&[], Vec::as_slice)
    }

    /// The shapes of a node that gives tensors, unless its rule holds only for their present sizes.
    fn by_rule(&mut self, types: &Types, index: usize, node: &Node) -> Option<Vec<Shape>> {
        if node.op.class() != OpClass::GetItem {
            return types.apply_rule(node, &mut Demands { solution: self, node: index }).ok();
        }
        let results = self.shapes(node.args.first()?.as_value()?);
        let item = node.args.get(1)?.as_int()?.checked_rem_euclid(results.len() as i64)?;
        Some(vec![results[item as usize].clone()])
    }

    /// Without a rule, nothing that the node touches may change.
    fn fix_all(&mut self, graph: &Graph, node: &Node, results: &[&[u64]]) -> Vec<Shape> {
        let mut todo = Vec::new();
        node.all_args().for_each(|arg| arg.for_each_value(&mut |value| todo.push(value)));
        while let Some(value) = todo.pop() {
            let factors = self.shapes(value).concat().concat();
            self.symbols.fix(&factors);
            if let (true, Value::Node(index)) = (node.op.reads_storage(), value) {
                let base = &graph.nodes()[index];
                let is_view = matches!(base.op.class(), OpClass::View | OpClass::GetItem);
                todo.extend(base.slot(0).and_then(Arg::as_value).filter(|_| is_view));
            }
        }
        results.iter().map(|sizes| sizes.iter().map(|&size| self.symbols.fixed(size)).collect()).collect()
    }
}

/// A dimension as a shape rule sees it.
#[derive(Clone, Debug)]
struct Symbolic {
    size: u64,
    factors: Dim,
}

impl recanon_ir::Dim for Symbolic {
    const ONE: Symbolic = Symbolic { size: 1, factors: Dim::new() };

    fn size(&self) -> u64 {
        self.size
    }

    fn times(mut self, inner: &Symbolic) -> Symbolic {
        self.factors.extend(&inner.factors);
        Symbolic { size: self.size.saturating_mul(inner.size), ..self }
    }
}

fn factors(dims: &[Symbolic]) -> Shape {
    dims.iter().map(|dim| dim.factors.clone()).collect()
}

/// Adds to the solution what the rule of one node demands.
struct Demands<'a> {
    solution: &'a mut Solution,
    node: usize,
}

impl Sizes for Demands<'_> {
    type Dim = Symbolic;
    type Output = Vec<Shape>;

    fn shape<'a>(&self, value: Value, tensor: &'a TensorSpec) -> Cow<'a, [Symbolic]> {
        let dims = self.solution.shapes(value).iter().flatten().zip(tensor.shape());
        dims.map(|(factors, &size)| Symbolic { size, factors: factors.clone() }).collect()
    }

    fn open(&mut self, size: u64) -> Symbolic {
        Symbolic { size, factors: self.solution.symbols.open(size) }
    }

    fn fixed(&mut self, size: u64) -> Symbolic {
        Symbolic { size, factors: self.solution.symbols.fixed(size) }
    }

    fn sum(&mut self, parts: &[Symbolic], constant: i64) -> Symbolic {
        let factors = self.solution.symbols.sum(&factors(parts), constant);
        let sum = Symbolic { size: self.solution.symbols.size(&factors), factors };
        if constant < 0 {
            self.at_least(&sum, sum.size.min(1));
        }
        sum
    }

    fn fix(&mut self, dim: &Symbolic) {
        self.solution.symbols.fix(&dim.factors);
    }

    fn unify(&mut self, left: &Symbolic, right: &Symbolic) {
        self.solution.symbols.unify(&left.factors, &right.factors);
    }

    fn at_most(&mut self, smaller: &Symbolic, larger: &Symbolic) {
        self.solution.bounds.push((smaller.factors.clone(), larger.factors.clone()));
    }

    fn spells(&mut self, slot: &'static str, dims: &[Symbolic]) {
        self.solution.spellings.push(Spelling { node: self.node, slot, dims: factors(dims) });
    }

    fn tensor(
        shape: Cow<[Symbolic]>,
        _: impl FnOnce(Cow<[u64]>) -> Result<TensorSpec, InferError>,
    ) -> Result<Vec<Shape>, InferError> {
        Ok(vec![factors(&shape)])
    }

    fn tuple(
        results: impl IntoIterator<Item = Result<Vec<Shape>, InferError>>,
    ) -> Result<Vec<Shape>, InferError> {
        Ok(results.into_iter().collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn unchanging(_: Type) -> Result<Vec<Shape>, InferError> {
        Err(InferError::NoRule)
    }
}
