//! The bytes that one fused run of a graph moves: it reads what its results need of its inputs, and writes its new
//! outputs and what it changes of its inputs. Intermediates and views are free.
//!
//! What is needed of each storage is worked out from the last node to the first.

mod need;
mod storages;

use super::call::Call;
use super::rules::{indexing, pooling};
use super::sizes::Numbers;
use super::types::{Type, Types};
use crate::op::Access;
use crate::operator::{Assembly, Indexing, Unshaped};
use crate::{Arg, Generator, Graph, Node, OpClass, TensorSpec, Value};
use need::{Need, distinct_bytes, span};
use storages::Storages;

impl Types {
    /// The bytes that a run of `graph`, whose types these are, reads and writes, if indices seldom repeat. None if that
    /// depends on a value whose type is unknown.
    pub fn bytes_moved(&self, graph: &Graph) -> Option<u64> {
        Some(Ledger::of(graph, self)?.total(Need::share))
    }

    /// The part of [`Types::bytes_moved`] that no kernel can avoid, whatever the inputs hold. It leaves out what
    /// indices or masks choose, and what an operator may skip.
    pub fn least_bytes_moved(&self, graph: &Graph) -> Option<u64> {
        Some(Ledger::of(graph, self)?.total(|need| need.least))
    }
}

struct Ledger<'a> {
    graph: &'a Graph,
    types: &'a Types,
    storages: Storages<'a>,
    /// For each storage, what the nodes that were booked need of it.
    needed: Vec<Need>,
    /// For each storage, the views through which they read it.
    views: Vec<Vec<&'a TensorSpec>>,
    /// For each storage, what of it must reach memory.
    written: Vec<Need>,
    /// The outputs that are whole tuples.
    tuple_bytes: u64,
}

impl<'a> Ledger<'a> {
    fn of(graph: &'a Graph, types: &'a Types) -> Option<Ledger<'a>> {
        let storages = Storages::of(graph, types);
        let none = vec![Need::default(); storages.count()];
        let views = vec![Vec::new(); storages.count()];
        let mut ledger =
            Ledger { graph, types, storages, views, needed: none.clone(), written: none, tuple_bytes: 0 };
        values(graph.output()).into_iter().try_for_each(|output| ledger.output(output))?;
        (0..graph.nodes().len()).rev().try_for_each(|index| ledger.node(index))?;
        Some(ledger)
    }

    fn total(&self, share: impl Fn(&Need) -> f64) -> u64 {
        let read = self.needed.iter().enumerate().take(self.graph.params().len());
        let moved = read.chain(self.written.iter().enumerate()).map(|(storage, need)| match share(need) {
            0.0 => 0,
            share => (share * self.storages.bytes(storage) as f64).round() as u64,
        });
        moved.fold(self.tuple_bytes, u64::saturating_add)
    }

    fn output(&mut self, value: Value) -> Option<()> {
        let (storage, tensor) = self.storages.place(value);
        let is_uninitialised =
            |node: usize| self.graph.nodes()[node].op.definition().is_some_and(|it| it.is_uninitialised);
        match (tensor, self.types.of(value)) {
            (None, Type::Unknown) => return None,
            _ if storage.checked_sub(self.graph.params().len()).is_none_or(is_uninitialised) => {}
            (Some(tensor), _) => {
                self.written[storage].add(&Need::all(), tensor, self.storages.bytes(storage));
                self.read(value, &Need::all())?;
            }
            (_, Type::Tuple(results)) if storage == self.storages.number(value) => {
                let sizes = results.iter().filter_map(Type::as_tensor).map(distinct_bytes);
                self.tuple_bytes = sizes.fold(self.tuple_bytes, u64::saturating_add);
                self.needed[storage] = Need::all();
            }
            (_, Type::Tuple(pieces)) => {
                for piece in pieces.iter().filter_map(Type::as_tensor) {
                    self.written[storage].add(&Need::all(), piece, self.storages.bytes(storage));
                    self.needed[storage].add(&Need::all(), piece, self.storages.bytes(storage));
                    self.views[storage].push(piece);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn read(&mut self, value: Value, need: &Need) -> Option<()> {
        match (self.storages.place(value), self.types.of(value)) {
            ((storage, Some(view)), _) => {
                self.needed[storage].add(need, view, self.storages.bytes(storage));
                self.views[storage].push(view);
            }
            (_, Type::Constant(_)) => {}
            ((storage, _), _) if self.storages.is_input(storage) => return None,
            ((storage, _), _) => self.needed[storage] = Need::all().at_least(0.0),
        }
        Some(())
    }

    /// Books what the node at `index` reads, now that all its users are booked.
    fn node(&mut self, index: usize) -> Option<()> {
        let node = &self.graph.nodes()[index];
        if self.storages.is_idle(index) {
            return Some(());
        }
        let in_place = self.storages.is_in_place(index);
        let need = if in_place { self.change(index, node)? } else { self.need_for(index, node) };
        if need.share() == 0.0 {
            return Some(());
        }
        let result =
            self.storages.place(Value::Node(index)).1.or_else(|| match self.types.of(Value::Node(index)) {
                Type::Tuple(results) => results.first()?.as_tensor(),
                _ => None,
            });
        if let Some(parts) = result.and_then(|result| self.parts_of_cat(index, result, &need)) {
            return parts.iter().try_for_each(|(value, need)| self.read(*value, need));
        }
        let first = node.slot(0).and_then(Arg::as_value);
        let slots = node.op.slots().unwrap_or_default();
        let positional =
            node.args.iter().enumerate().map(|(at, arg)| (slots.get(at).map_or("", |slot| slot.name()), arg));
        for (slot, arg) in positional.chain(node.kwargs.iter().map(|(name, arg)| (name.as_str(), arg))) {
            let is_first = first.is_some() && slots.first().is_some_and(|first| first.name() == slot);
            for value in values(arg) {
                let operand = match (self.storages.place(value).1, result) {
                    (Some(tensor), Some(result)) => {
                        self.need_of_operand(index, (slot, is_first), tensor, result, &need)
                    }
                    _ if node.op.access() == Access::Sizes => continue,
                    _ => Need::all().at_least(0.0),
                };
                self.read(value, &operand)?;
            }
        }
        Some(())
    }

    /// For a `cat` of whose result only a part is needed, what that takes of each operand. The part is taken to be
    /// spread evenly over the stretch that its views span.
    fn parts_of_cat(&self, index: usize, result: &TensorSpec, need: &Need) -> Option<Vec<(Value, Need)>> {
        let node = &self.graph.nodes()[index];
        if !node.op.is(Assembly::Cat) || need.share() >= 1.0 {
            return None;
        }
        let dim = Call::new(node, self.types).dim("dim", result.shape().len()).ok()?;
        let views = &self.views[self.storages.number(Value::Node(index))];
        let spans = views.iter().map(|view| span(view, result, dim));
        let (low, high) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        let (mut end, mut parts) = (0, Vec::<(Value, f64)>::new());
        for value in values(node.named_slot("tensors")?) {
            let (operand, start) = (self.storages.place(value).1?, end);
            end += if operand.element_count() > 0 { *operand.shape().get(dim)? } else { 0 };
            let within = end.min(high).saturating_sub(start.max(low)) as f64 / (high - low).max(1) as f64;
            let distinct = (distinct_bytes(operand) / operand.dtype().size()).max(1) as f64;
            let factor = count(result) * within / distinct;
            match parts.iter_mut().find(|(known, _)| *known == value) {
                Some((_, known)) => *known += factor,
                None => parts.push((value, factor)),
            }
        }
        Some(parts.into_iter().map(|(value, factor)| (value, need.scaled(factor).at_least(0.0))).collect())
    }

    /// What is needed of the result of a node that makes one.
    fn need_for(&self, index: usize, node: &Node) -> Need {
        if matches!(node.op.class(), OpClass::Effect | OpClass::Unknown) {
            return Need::all().at_least(0.0);
        }
        let results = self.storages.results.get(&index).into_iter().flatten().map(|&(_, storage)| storage);
        let needs =
            results.chain([self.storages.number(Value::Node(index))]).map(|storage| &self.needed[storage]);
        needs.max_by(|a, b| a.share().total_cmp(&b.share())).cloned().unwrap_or_default()
    }

    /// Books what a node writes to its first argument, and gives the need for that to be done.
    fn change(&mut self, index: usize, node: &Node) -> Option<Need> {
        let (storage, target) = self.storages.place(Value::Node(index));
        // What later nodes read there may be what this one wrote.
        self.needed[storage].least = 0.0;
        if !self.storages.is_input(storage) {
            return Some(Need::all().at_least(0.0));
        }
        let (target, bytes) = (target?, self.storages.bytes(storage));
        let changed = match node.op.access() {
            Access::Scatter | Access::Replace => {
                Need::some(index, self.updated(node, target)? / count(target))
            }
            _ => Need::all(),
        };
        if node.op.access() == Access::Overwrite && distinct_bytes(target) == bytes {
            self.needed[storage] = Need::default();
        }
        self.written[storage].add(&changed, target, bytes);
        Some(Need::all().at_least(changed.least))
    }

    /// What the node at `index` reads of `operand`, in the named slot and perhaps the first, to meet `need` of `result`.
    fn need_of_operand(
        &self,
        index: usize,
        (slot, is_first): (&str, bool),
        operand: &TensorSpec,
        result: &TensorSpec,
        need: &Need,
    ) -> Need {
        let node = &self.graph.nodes()[index];
        let distinct = (distinct_bytes(operand) / operand.dtype().size()).max(1) as f64;
        let for_each = |elements: f64| need.scaled(elements / distinct);
        let whole = || Need::all().at_least(0.0);
        let updated = || self.updated(node, result).unwrap_or(f64::INFINITY);
        match node.op.access() {
            Access::Sizes => Need::default(),
            Access::Overwrite if is_first => Need::default(),
            Access::Select if !["condition", "mask"].contains(&slot) => for_each(count(result)).at_least(0.0),
            Access::Elementwise | Access::ViewOrCopy | Access::Overwrite | Access::Select => {
                for_each(count(result))
            }
            Access::Reduce => for_each(count(operand)),
            Access::Assemble => for_each(count(result)).at_least(0.0),
            Access::Concatenate => for_each(count(result)).at_least(need.least.floor()),
            Access::Whole => whole().at_least(need.least.floor()),
            Access::Gather if is_first => Need::some(
                index,
                need.share() * count(result) * self.share_of_distinct_indices(node) / distinct,
            ),
            Access::Gather => for_each(count(result)).at_least(0.0),
            Access::Scatter | Access::Replace if is_first && self.storages.is_in_place(index) => {
                let call = Call::new(node, self.types);
                let adds = [Indexing::ScatterAdd.into(), Unshaped::IndexAdd.into()]
                    .map(Some)
                    .contains(&node.op.out_of_place());
                let accumulates = adds || call.flag("accumulate") || call.has("reduce");
                if accumulates { Need::some(index, updated() / distinct) } else { Need::default() }
            }
            Access::Replace if is_first => {
                let kept = 1.0 - updated() / count(result);
                if need.share() < 1.0 {
                    for_each(count(result)).at_least(0.0)
                } else {
                    Need::some(index, kept.max(0.0) * count(result) / distinct)
                }
            }
            Access::Scatter if is_first => for_each(count(result)).at_least(0.0),
            Access::Scatter if slot == "src" && updated() < distinct => {
                Need::some(index, updated() / distinct)
            }
            Access::Replace => for_each(count(result)).at_least(need.least.floor()),
            Access::Pool => match pooling::covered(&Call::new(node, self.types)) {
                Ok(elements) if elements < distinct => Need::some(index, elements / distinct),
                _ => whole(),
            },
            Access::Scatter | Access::Other | Access::View => whole(),
        }
    }

    /// How many elements of `target` a scatter writes, were no two the same.
    fn updated(&self, node: &Node, target: &TensorSpec) -> Option<f64> {
        let call = Call::new(node, self.types);
        let elements = match (node.op.access(), call.try_tensor("index"), call.try_tensor("source")) {
            (Access::Replace, ..) => call.try_tensor("src")?.element_count(),
            (_, _, Some(source)) => source.element_count(),
            (_, Some(index), _) => index.element_count(),
            _ => match indexing::index(&call, &mut Numbers) {
                Ok(Type::Tensor(indexed)) => indexed.element_count(),
                // A mask may choose them all.
                _ => target.element_count(),
            },
        };
        Some(elements as f64)
    }

    /// A gather reads a row once, however often its one index tensor repeats itself or has to repeat a value.
    fn share_of_distinct_indices(&self, node: &Node) -> f64 {
        let picks_rows = !node.op.is(Indexing::Gather);
        let indices =
            ["indices", "index"].into_iter().filter_map(|slot| node.named_slot(slot)).flat_map(values);
        let &[index] = &indices.filter(|_| picks_rows).collect::<Vec<_>>()[..] else { return 1.0 };
        let (storage, Some(tensor)) = self.storages.place(index) else { return 1.0 };
        let input =
            self.types.of(Value::Param(storage)).as_tensor().filter(|input| input.alias_group.is_none());
        let range = match input.and_then(|input| input.generator.as_ref()) {
            Some(&Generator::Index { low, high }) => high.abs_diff(low).max(1),
            Some(Generator::Const(_)) => 1,
            _ => u64::MAX,
        };
        range.min(distinct_bytes(tensor) / tensor.dtype().size()) as f64 / count(tensor)
    }
}

/// Never 0, so that it can divide.
fn count(tensor: &TensorSpec) -> f64 {
    tensor.element_count().max(1) as f64
}

fn values(arg: &Arg) -> Vec<Value> {
    let mut values = Vec::new();
    arg.for_each_value(&mut |value| values.push(value));
    values
}
