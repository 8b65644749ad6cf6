//! One pass over a graph that gives each value its dimensions, and what the rules of operators have in common.

use recanon_ir::{Arg, Generator, Graph, Node, OpClass, Type, Types, Value};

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
            let results = results.iter().filter_map(|result| Some(result.as_tensor()?.shape())).collect();
            let shapes = Call { solution: &mut solution, graph, types, index, node, results }.solve();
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
}

/// One node, while its rule runs.
pub(super) struct Call<'a> {
    pub(super) solution: &'a mut Solution,
    graph: &'a Graph,
    pub(super) types: &'a Types,
    index: usize,
    pub(super) node: &'a Node,
    /// The inferred shape of each result.
    pub(super) results: Vec<&'a [u64]>,
}

impl Call<'_> {
    fn solve(mut self) -> Vec<Shape> {
        let shapes = if self.results.is_empty() { None } else { self.by_rule() };
        let has_sizes = |(shape, sizes): (&Shape, &&[u64])| {
            shape.iter().map(|dim| self.size(dim)).eq(sizes.iter().copied())
        };
        shapes
            .filter(|shapes| {
                shapes.len() == self.results.len() && shapes.iter().zip(&self.results).all(has_sizes)
            })
            .unwrap_or_else(|| self.fix_all())
    }

    /// Without a rule, nothing that the node touches may change.
    fn fix_all(&mut self) -> Vec<Shape> {
        let mut todo = Vec::new();
        self.node.all_args().for_each(|arg| arg.for_each_value(&mut |value| todo.push(value)));
        let reads_storage = self.node.op.short_name().starts_with("as_strided");
        while let Some(value) = todo.pop() {
            let factors = self.solution.shapes(value).concat().concat();
            self.fix(&factors);
            if let (true, Value::Node(index)) = (reads_storage, value) {
                let node = &self.graph.nodes()[index];
                let is_view = matches!(node.op.class(), OpClass::View | OpClass::GetItem);
                todo.extend(node.slot(0).and_then(Arg::as_value).filter(|_| is_view));
            }
        }
        let symbols = &mut self.solution.symbols;
        self.results.iter().map(|sizes| sizes.iter().map(|&size| symbols.fixed(size)).collect()).collect()
    }

    pub(super) fn shape_of(&self, arg: &Arg) -> Option<Shape> {
        self.types.tensor(arg)?;
        self.solution.shapes(arg.as_value()?).first().cloned()
    }

    pub(super) fn shape(&self, slot: &str) -> Option<Shape> {
        self.shape_of(self.node.named_slot(slot)?)
    }

    /// The shape of the first argument.
    pub(super) fn input(&self) -> Option<Shape> {
        self.shape_of(self.node.slot(0)?)
    }

    pub(super) fn int(&self, slot: &str) -> Option<i64> {
        self.types.constant(self.node.named_slot(slot)?).as_int()
    }

    /// A list of integers; one integer counts as a list of one.
    pub(super) fn ints(&self, slot: &str) -> Option<Vec<i64>> {
        self.types.ints(self.node.named_slot(slot)?).or_else(|| Some(vec![self.int(slot)?]))
    }

    /// Dimensions of a tensor of `rank`, counted from the front.
    pub(super) fn axes(&self, slot: &str, rank: usize) -> Option<Vec<usize>> {
        self.ints(slot)?
            .into_iter()
            .map(|axis| Some(axis.checked_rem_euclid(rank as i64)? as usize))
            .collect()
    }

    pub(super) fn axis(&self, slot: &str, rank: usize) -> Option<usize> {
        self.axes(slot, rank)?.first().copied()
    }

    pub(super) fn size(&self, dim: &[usize]) -> u64 {
        self.solution.symbols.size(dim)
    }

    pub(super) fn open(&mut self, size: u64) -> Dim {
        self.solution.symbols.open(size)
    }

    pub(super) fn fixed(&mut self, size: u64) -> Dim {
        self.solution.symbols.fixed(size)
    }

    pub(super) fn sum(&mut self, parts: &[Dim], constant: i64) -> Dim {
        let sum = self.solution.symbols.sum(parts, constant);
        if constant < 0 {
            self.at_least(&sum, self.size(&sum).min(1));
        }
        sum
    }

    pub(super) fn fix(&mut self, dim: &[usize]) {
        self.solution.symbols.fix(dim);
    }

    pub(super) fn unify(&mut self, left: &[usize], right: &[usize]) {
        self.solution.symbols.unify(left, right);
    }

    pub(super) fn unify_all(&mut self, left: &[Dim], right: &[Dim]) {
        left.iter().zip(right).for_each(|(left, right)| self.unify(left, right));
    }

    pub(super) fn at_most(&mut self, smaller: &Dim, larger: &Dim) {
        self.solution.bounds.push((smaller.clone(), larger.clone()));
    }

    pub(super) fn at_least(&mut self, dim: &Dim, size: u64) {
        let least = self.fixed(size);
        self.at_most(&least, dim);
    }

    /// Notes that the argument in `slot` spells out `dims`.
    pub(super) fn spells(&mut self, slot: &'static str, dims: &[Dim]) {
        self.solution.spellings.push(Spelling { node: self.index, slot, dims: dims.to_vec() });
    }

    pub(super) fn broadcast(&mut self, shapes: impl IntoIterator<Item = Shape>) -> Shape {
        let mut common = Shape::new();
        for mut shape in shapes {
            if shape.len() > common.len() {
                std::mem::swap(&mut shape, &mut common);
            }
            for (dim, other) in common.iter_mut().rev().zip(shape.into_iter().rev()) {
                match (dim.is_empty(), other.is_empty()) {
                    (true, _) => *dim = other,
                    (false, false) => self.unify(dim, &other),
                    (false, true) => {}
                }
            }
        }
        common
    }
}
