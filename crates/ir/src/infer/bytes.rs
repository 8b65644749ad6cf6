//! The bytes that one fused run of a graph must move: it reads its inputs and writes its outputs, and
//! intermediates are free. The rules are those of the public benchmark, so that figures can be compared.

use rustc_hash::FxHashSet;

use super::{Type, Types, layout};
use crate::op::Access;
use crate::{Arg, Graph, Node, OpClass, TensorSpec, Value};

/// Memory that several values may show.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Storage {
    AliasGroup(usize),
    Of(Value),
    /// One of the results of a node.
    Item(Value, Option<i64>),
}

#[derive(Clone, Copy)]
struct Place {
    storage: Storage,
    /// The input that reading this value reads.
    input: Option<usize>,
}

/// How one input is read.
#[derive(Clone, Copy, Default)]
struct Reads {
    largest_dense: Option<u64>,
    sparse: u64,
}

struct Ledger<'a> {
    graph: &'a Graph,
    types: &'a Types,
    reads: Vec<Reads>,
    places: Vec<Place>,
}

fn size(tensor: &TensorSpec) -> u64 {
    tensor.element_count() * tensor.dtype().size()
}

impl Types {
    /// The bytes that a run of `graph`, whose types these are, reads and writes. None if that depends on a
    /// value whose type is unknown.
    pub fn bytes_moved(&self, graph: &Graph) -> Option<u64> {
        let reads = vec![Reads::default(); graph.params().len()];
        let mut ledger =
            Ledger { graph, types: self, reads, places: Vec::with_capacity(graph.nodes().len()) };
        for (index, node) in graph.nodes().iter().enumerate() {
            let place = ledger.run(node, Value::Node(index))?;
            ledger.places.push(place);
        }
        Some(ledger.read_bytes().saturating_add(ledger.written_bytes()?))
    }
}

impl Ledger<'_> {
    fn place(&self, value: Value) -> Place {
        match value {
            Value::Node(index) => self.places[index],
            Value::Param(index) => {
                let tensor = self.types.of(value).as_tensor();
                let group = tensor.and_then(|tensor| tensor.alias_group);
                Place {
                    storage: group.map_or(Storage::Of(value), Storage::AliasGroup),
                    input: tensor.map(|_| index),
                }
            }
        }
    }

    fn size(&self, value: Value) -> Option<u64> {
        self.types.of(value).as_tensor().map(size)
    }

    /// Books what `node` reads, and gives the place of its `result`.
    fn run(&mut self, node: &Node, result: Value) -> Option<Place> {
        let own = Place { storage: Storage::Of(result), input: None };
        let operand = |slot| node.slot(slot).and_then(Arg::as_value);
        let base = operand(0).map_or(own, |base| self.place(base));
        if node.op.class() == OpClass::GetItem {
            let storage = match operand(0) {
                Some(tuple) if base.storage == Storage::Of(tuple) => {
                    Storage::Item(tuple, node.args.get(1).and_then(Arg::as_int))
                }
                _ => base.storage,
            };
            return Some(Place { storage, input: None });
        }
        let access = node.op.access();
        let copies = access == Access::ViewOrCopy && self.copies(node, result);
        let sparse_slot = match access {
            Access::View | Access::ViewOrCopy if !copies => return Some(base),
            Access::Sizes => return Some(own),
            Access::Gather => Some(0),
            Access::Scatter { values } => Some(values),
            _ => None,
        };
        let sparse = sparse_slot.and_then(operand);
        if let Some(input) = sparse.and_then(|value| self.place(value).input) {
            let bytes = self.sparse_bytes(node, result)?;
            self.reads[input].sparse = self.reads[input].sparse.saturating_add(bytes);
        }
        let mut is_known = true;
        for arg in node.all_args() {
            arg.for_each_value(&mut |value| {
                if let Some(input) = self.place(value).input.filter(|_| Some(value) != sparse) {
                    let bytes = self.size(value);
                    is_known &= bytes.is_some();
                    self.reads[input].largest_dense = self.reads[input].largest_dense.max(bytes);
                }
            });
        }
        is_known.then_some(match access {
            Access::InPlace => base,
            _ if node.op.class() == OpClass::View && !copies => Place { input: None, ..base },
            _ => own,
        })
    }

    /// Whether the strides of the first argument allow no view in the result's shape.
    fn copies(&self, node: &Node, result: Value) -> bool {
        let source = node.slot(0).and_then(|arg| self.types.tensor(arg));
        source.zip(self.types.of(result).as_tensor()).is_some_and(|(source, result)| {
            source.element_count() == result.element_count()
                && layout::view_strides(source, result.shape()).is_none()
        })
    }

    /// What a gather reads, or what a scatter updates. For any other node, the size of its result.
    fn sparse_bytes(&self, node: &Node, result: Value) -> Option<u64> {
        let result = self.types.of(result).as_tensor()?;
        let Access::Scatter { values } = node.op.access() else { return Some(size(result)) };
        let update = match self.types.constant(node.slot(values)?) {
            Arg::Value(values) => self.size(*values)?,
            _ => self.types.tensor(node.named_slot("index")?)?.element_count() * result.dtype().size(),
        };
        Some(update.min(size(result)))
    }

    fn read_bytes(&self) -> u64 {
        let of_input = |(index, reads): (usize, &Reads)| {
            reads.largest_dense.unwrap_or(reads.sparse).min(self.size(Value::Param(index)).unwrap_or(0))
        };
        self.reads.iter().enumerate().map(of_input).fold(0, u64::saturating_add)
    }

    fn written_bytes(&self) -> Option<u64> {
        let mut outputs = Vec::new();
        self.graph.output().for_each_value(&mut |value| outputs.push(value));
        let (mut seen, mut total) = (FxHashSet::default(), 0_u64);
        for value in outputs {
            let (storage, mut is_new) = (self.place(value).storage, |storage, tensor: &TensorSpec| {
                seen.insert((storage, tensor.offset(), tensor.element_count(), tensor.dtype().size()))
            });
            let bytes = match (value, self.types.of(value)) {
                (Value::Param(_), Type::Tensor(tensor)) => {
                    // It costs nothing, and neither does a later view of the same elements.
                    is_new(storage, tensor);
                    0
                }
                (Value::Node(index), Type::Tensor(tensor)) if is_new(storage, tensor) => {
                    self.sparse_bytes(&self.graph.nodes()[index], value)?
                }
                (_, Type::Tuple(results)) => {
                    let tensors = results.iter().zip(0..).filter_map(|(of, at)| Some((of.as_tensor()?, at)));
                    let new = tensors.filter(|&(tensor, at)| is_new(Storage::Item(value, Some(at)), tensor));
                    new.map(|(tensor, _)| size(tensor)).fold(0, u64::saturating_add)
                }
                (_, Type::Unknown) => return None,
                _ => 0,
            };
            total = total.saturating_add(bytes);
        }
        Some(total)
    }
}
