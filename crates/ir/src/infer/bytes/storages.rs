//! The memory that each value of a graph lies in.

use rustc_hash::{FxHashMap, FxHashSet};

use super::need::distinct_bytes;
use crate::infer::layout;
use crate::infer::types::Types;
use crate::op::Access;
use crate::operator::Copying;
use crate::{Arg, Graph, Node, OpClass, TensorSpec, Value};

/// A storage has the number of the first value in it, counting parameters and then nodes.
pub(super) struct Storages<'a> {
    graph: &'a Graph,
    types: &'a Types,
    /// For each value, its storage and its layout there.
    places: Vec<(usize, Option<&'a TensorSpec>)>,
    /// The scatters whose results are copied back over their first arguments. A compiler does them in place.
    copied_back: FxHashSet<usize>,
    /// The storages of the results of operators that have several.
    pub(super) results: FxHashMap<usize, Vec<(Option<i64>, usize)>>,
}

impl<'a> Storages<'a> {
    pub(super) fn of(graph: &'a Graph, types: &'a Types) -> Storages<'a> {
        let copied_back = copied_back(graph);
        let mut storages =
            Storages { graph, types, places: Vec::new(), copied_back, results: FxHashMap::default() };
        let mut groups = FxHashMap::default();
        for index in 0..graph.params().len() {
            let tensor = types.of(Value::Param(index)).as_tensor();
            let group = tensor.and_then(|tensor| tensor.alias_group);
            storages
                .places
                .push((group.map_or(index, |group| *groups.entry(group).or_insert(index)), tensor));
        }
        for (index, node) in graph.nodes().iter().enumerate() {
            let place = storages.place_of_result(index, node);
            storages.places.push(place);
        }
        storages
    }

    pub(super) fn count(&self) -> usize {
        self.places.len()
    }

    pub(super) fn number(&self, value: Value) -> usize {
        match value {
            Value::Param(index) => index,
            Value::Node(index) => self.graph.params().len() + index,
        }
    }

    pub(super) fn place(&self, value: Value) -> (usize, Option<&'a TensorSpec>) {
        self.places[self.number(value)]
    }

    pub(super) fn is_input(&self, storage: usize) -> bool {
        storage < self.graph.params().len()
    }

    /// The bytes in it that some value can show.
    pub(super) fn bytes(&self, storage: usize) -> u64 {
        match self.places[storage].1 {
            Some(TensorSpec { alias_group: Some(_), .. }) if self.is_input(storage) => {
                self.types.storage_bytes(&Arg::Value(Value::Param(storage)))
            }
            tensor => tensor.map_or(0, distinct_bytes),
        }
    }

    /// Whether the node at `index` changes its first argument.
    pub(super) fn is_in_place(&self, index: usize) -> bool {
        self.graph.nodes()[index].op.is_in_place() || self.copied_back.contains(&index)
    }

    /// Whether the node at `index` only shows, or copies back, what is there already.
    pub(super) fn is_idle(&self, index: usize) -> bool {
        let node = &self.graph.nodes()[index];
        let result = self.types.of(Value::Node(index)).as_tensor();
        match node.op.access() {
            Access::View => true,
            Access::ViewOrCopy => {
                node.slot(0).and_then(|arg| self.types.tensor(arg)).zip(result).is_none_or(|(from, to)| {
                    from.element_count() != to.element_count()
                        || layout::view_strides(from, to.shape()).is_some()
                })
            }
            _ => copied_node(node).is_some_and(|source| self.copied_back.contains(&source)),
        }
    }

    fn place_of_result(&mut self, index: usize, node: &Node) -> (usize, Option<&'a TensorSpec>) {
        let (own, tensor) = (self.count(), self.types.of(Value::Node(index)).as_tensor());
        match node.slot(0).and_then(Arg::as_value) {
            Some(Value::Node(tuple)) if node.op.class() == OpClass::GetItem && !self.is_idle(tuple) => {
                let (item, known) =
                    (node.args.get(1).and_then(Arg::as_int), self.results.entry(tuple).or_default());
                let earlier = known.iter().find(|(known, _)| *known == item).map(|&(_, storage)| storage);
                known.extend(earlier.is_none().then_some((item, own)));
                (earlier.unwrap_or(own), tensor)
            }
            Some(base) if self.is_in_place(index) => self.place(base),
            Some(base) if self.is_idle(index) => (self.place(base).0, tensor),
            _ => (own, tensor),
        }
    }
}

/// The node whose result a `copy_` copies.
fn copied_node(node: &Node) -> Option<usize> {
    match node.slot(1) {
        Some(&Arg::Value(Value::Node(source))) if node.op.is(Copying::CopyInPlace) => Some(source),
        _ => None,
    }
}

fn copied_back(graph: &Graph) -> FxHashSet<usize> {
    let mut found = FxHashSet::default();
    let mut seen = FxHashSet::default();
    for copy in graph.nodes() {
        let (mut chain, mut source) = (Vec::new(), copied_node(copy).map(Value::Node));
        while let Some(Value::Node(index)) = source
            && matches!(graph.nodes()[index].op.access(), Access::Scatter | Access::Replace)
            && seen.insert(index)
        {
            chain.push(index);
            source = graph.nodes()[index].slot(0).and_then(Arg::as_value);
        }
        if !chain.is_empty() && source == copy.slot(0).and_then(Arg::as_value) {
            found.extend(chain);
        }
    }
    found
}
