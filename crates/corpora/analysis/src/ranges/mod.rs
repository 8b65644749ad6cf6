//! An interval for every value of a graph, from those of its inputs.

mod conditions;
mod interval;
mod rules;

use recanon_ir::{Arg, DType, Graph, Inputs, Node, Type, Types, Value};

pub(crate) use interval::Interval;

/// One call of a graph, with its types.
#[derive(Clone, Copy)]
pub(crate) struct Typed<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) types: &'a Types,
}

impl<'a> Typed<'a> {
    pub(crate) fn node(self, arg: &Arg) -> Option<&'a Node> {
        match arg.as_value()? {
            Value::Node(index) => self.graph.nodes().get(index),
            Value::Param(_) => None,
        }
    }

    pub(crate) fn shape(self, arg: Option<&Arg>) -> Option<&'a [u64]> {
        Some(self.types.tensor(arg?)?.shape())
    }

    /// The size of the first argument in the call's `dim`.
    pub(crate) fn size_along_dim(self, node: &Node) -> Option<u64> {
        let (shape, dim) =
            (self.shape(node.slot(0))?, self.types.constant(node.named_slot("dim")?).as_int()?);
        Some(shape.get(dim.rem_euclid(shape.len().max(1) as i64) as usize).copied().unwrap_or(1))
    }

    /// How many elements of the first argument go into each element of the node's first result.
    pub(crate) fn reduced_count(self, index: usize) -> Option<u64> {
        let result = match self.types.of(Value::Node(index)) {
            Type::Tuple(results) => results.first()?,
            single => single,
        };
        let input = self.types.tensor(self.graph.nodes()[index].slot(0)?)?;
        input.element_count().checked_div(result.as_tensor()?.element_count())
    }

    /// The tensor parameters whose values can pass into `arg`, as opposed to only choosing among others.
    pub(crate) fn sources(self, arg: &Arg) -> Vec<usize> {
        let (mut reached, mut params) = (vec![false; self.graph.nodes().len()], Vec::new());
        let mut todo = Vec::new();
        arg.for_each_value(&mut |value| todo.push(value));
        while let Some(value) = todo.pop() {
            match value {
                Value::Param(index) => params.extend(self.types.of(value).as_tensor().map(|_| index)),
                Value::Node(index) if !std::mem::replace(&mut reached[index], true) => {
                    let node = &self.graph.nodes()[index];
                    let is_choice =
                        |slot: &str| ["index", "indices", "condition", "mask", "seed"].contains(&slot);
                    let slots = node.op.slots().unwrap_or_default();
                    let passed = (0..slots.len().max(1))
                        .filter(|&slot| slots.get(slot).is_none_or(|slot| !is_choice(slot.name())));
                    passed
                        .filter_map(|slot| node.slot(slot))
                        .for_each(|arg| arg.for_each_value(&mut |value| todo.push(value)));
                }
                Value::Node(_) => {}
            }
        }
        params.sort_unstable();
        params.dedup();
        params
    }
}

/// The interval of each parameter that is a tensor.
pub(crate) fn drawn(inputs: &Inputs) -> Vec<Option<Interval>> {
    inputs.specs().iter().map(|spec| Interval::drawn(spec.as_tensor()?)).collect()
}

/// `None` stands for a value about which nothing is known.
pub(crate) struct Ranges<'a> {
    typed: Typed<'a>,
    params: Vec<Option<Interval>>,
    /// For the first result, and for any others.
    nodes: Vec<[Option<Interval>; 2]>,
    is_open: bool,
}

impl<'a> Ranges<'a> {
    /// What depends on an unknown value is unknown, so that no index is called unsafe for want of a rule.
    pub(crate) fn new(typed: Typed<'a>, params: &[Option<Interval>]) -> Ranges<'a> {
        Ranges::evaluated(typed, params, false)
    }

    /// An unknown value can be any number, so that its square, say, is still known not to be negative.
    pub(crate) fn open(typed: Typed<'a>, params: &[Option<Interval>]) -> Ranges<'a> {
        Ranges::evaluated(typed, params, true)
    }

    fn evaluated(typed: Typed<'a>, params: &[Option<Interval>], is_open: bool) -> Ranges<'a> {
        let count = typed.graph.nodes().len();
        let mut ranges = Ranges { typed, params: params.to_vec(), nodes: Vec::with_capacity(count), is_open };
        for index in 0..count {
            ranges.nodes.push(ranges.of_node(index));
        }
        ranges
    }

    /// Gives some parameters other intervals, and evaluates `nodes` again, in that order.
    pub(crate) fn redraw(
        &mut self,
        params: impl IntoIterator<Item = (usize, Option<Interval>)>,
        nodes: &[usize],
    ) {
        params.into_iter().for_each(|(input, interval)| self.params[input] = interval);
        nodes.iter().for_each(|&index| self.nodes[index] = self.of_node(index));
    }

    fn of_node(&self, index: usize) -> [Option<Interval>; 2] {
        let node = &self.typed.graph.nodes()[index];
        let open = self.is_open.then_some(Interval::EVERYTHING);
        let single = || self.of_call(index, node).or_else(|| open.and_then(|_| self.loosely(node))).or(open);
        match self.typed.types.of(Value::Node(index)) {
            Type::Tensor(tensor) => {
                let known = single().or((tensor.dtype() == DType::Bool).then_some(Interval::TRUTH));
                [known.map(|interval| interval.cast(tensor.dtype())); 2]
            }
            Type::Unknown if self.is_open => {
                let [first, others] = self.of_results(node);
                [first.or_else(single), others.or(open)]
            }
            _ => self.of_results(node).map(|known| known.or(open)),
        }
    }

    /// The interval of `arg`, or all numbers if it is unknown.
    pub(crate) fn bounds(&self, arg: &Arg) -> Interval {
        self.of(arg).unwrap_or(Interval::EVERYTHING)
    }

    pub(crate) fn is_zero(&self, arg: &Arg) -> bool {
        self.of(arg) == Some(Interval::just(0.0))
    }

    pub(crate) fn of(&self, arg: &Arg) -> Option<Interval> {
        match self.typed.types.constant(arg) {
            Arg::Scalar(value) => Interval::around([value.as_f64()]),
            Arg::Value(Value::Param(index)) => *self.params.get(*index)?,
            Arg::Value(Value::Node(index)) => self.nodes.get(*index)?[0],
            Arg::List(items) => items.iter().map(|item| self.of(item)).reduce(|a, b| Some(a?.hull(b?)))?,
            _ => None,
        }
    }

    fn slot(&self, node: &Node, name: &str) -> Option<Interval> {
        self.of(node.named_slot(name)?)
    }

    fn operand(&self, node: &Node, position: usize) -> Option<Interval> {
        self.of(node.slot(position)?)
    }
}
