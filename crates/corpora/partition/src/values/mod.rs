//! The type, storage and observed range of each value of a whole graph.
//!
//! Annotations give shapes and strides. Offsets and storages are in none, so they come from following the views.

mod call;
mod collectives;
mod wrappers;

use std::sync::Arc;

use recanon_ir::{Arg, Device, Graph, InferError, Node, OpClass, Type, Value};
use recanon_scan::Bindings;

use crate::sidecar::Recorded;
use crate::{annotation, attention};
pub(crate) use call::{as_view, infer_call, is_reshape, with_offset};

pub(crate) struct Facts {
    pub(crate) inferred: Type,
    /// Equal for values that lie in one storage.
    pub(crate) storage: usize,
    pub(crate) observed: Option<(i64, i64)>,
    /// Why the type is unknown, if it is.
    pub(crate) cause: Option<Cause>,
    /// Whether the type comes of a shape rule that stored regions were cut without.
    is_by_later_rule: bool,
}

#[derive(Clone)]
pub(crate) struct Cause(pub(crate) Arc<str>);

/// The graphs that parameters stand for, by position.
pub(crate) type Subgraphs = rustc_hash::FxHashMap<usize, Graph>;

pub(crate) struct Values {
    params: usize,
    facts: Vec<Facts>,
}

impl Cause {
    fn at(name: &str, cause: impl std::fmt::Display) -> Cause {
        Cause(format!("at `{name}`, {cause}").into())
    }
}

impl Facts {
    fn new(inferred: Result<Type, Cause>, storage: usize, observed: Option<(i64, i64)>) -> Facts {
        Facts {
            cause: inferred.as_ref().err().cloned(),
            inferred: inferred.unwrap_or(Type::Unknown),
            storage,
            observed,
            is_by_later_rule: false,
        }
    }
}

impl Values {
    /// `recorded` and `shared` have an entry for each parameter; the first may say why it is not known.
    pub(crate) fn of(
        graph: &Graph,
        recorded: Vec<Result<Recorded, String>>,
        shared: &[Option<usize>],
        mut symbols: Bindings,
        subgraphs: &Subgraphs,
    ) -> Values {
        let mut values = Values { params: graph.params().len(), facts: Vec::new() };
        let past_values = graph.params().len() + graph.nodes().len();
        for ((param, recorded), shared) in graph.params().iter().zip(recorded).zip(shared) {
            let annotated =
                || match param.annotation.as_ref().filter(|annotation| !annotation.text().is_empty()) {
                    Some(annotation) => annotation::read(annotation.text(), &symbols),
                    None => Err("nothing records it".into()),
                };
            let observed = recorded.as_ref().ok().and_then(|recorded| recorded.observed);
            let inferred = recorded
                .and_then(|it| if it.inferred == Type::Unknown { annotated() } else { Ok(it.inferred) });
            let storage = shared.map_or(values.facts.len(), |group| past_values + group);
            values.facts.push(Facts::new(
                inferred.map_err(|cause| Cause::at(&param.name, cause)),
                storage,
                observed,
            ));
        }
        for node in graph.nodes() {
            let facts = values.of_node(node, &symbols, subgraphs);
            if let (Some(text), OpClass::Python) = (&node.annotation, node.op.class()) {
                annotation::bind(text.text(), &facts.inferred, &mut symbols);
            }
            values.facts.push(facts);
        }
        values
    }

    pub(crate) fn get(&self, value: Value) -> &Facts {
        match value {
            Value::Param(index) => &self.facts[index],
            Value::Node(index) => &self.facts[self.params + index],
        }
    }

    fn of_node(&self, node: &Node, symbols: &Bindings, subgraphs: &Subgraphs) -> Facts {
        let text = node.annotation.as_ref().map(|annotation| annotation.text());
        let annotated = text.map(|text| annotation::read(text, symbols));
        let base = node.slot(0).and_then(Arg::as_value).map(|base| self.get(base));
        let frozen = node.op.frozen();
        let is_view = match frozen.class {
            OpClass::View => !is_reshape(node) || self.infer(&as_view(node), subgraphs).is_ok(),
            // The results of an operator that makes them are each in a storage of their own.
            OpClass::GetItem => {
                base.is_some_and(|base| matches!(base.inferred, Type::Tuple(_)) && base.storage != NEW)
            }
            _ => frozen.slots.and_then(<[_]>::first).is_some_and(|slot| slot.is_written()),
        };
        let has_strides = text.is_some_and(annotation::has_strides);
        let mut is_by_later_rule = frozen.has_later_layout;
        node.all_args().for_each(|arg| {
            arg.for_each_value(&mut |value| is_by_later_rule |= self.get(value).is_by_later_rule)
        });
        let mut inferred = match annotated {
            Some(Ok(annotated)) if is_by_later_rule || (has_strides && !is_view) => {
                is_by_later_rule = false;
                Ok(annotated)
            }
            _ => match (annotated, self.infer(node, subgraphs)) {
                (Some(Ok(Type::Tensor(annotated))), Ok(Type::Tensor(inferred))) if has_strides => {
                    Ok(Type::Tensor(with_offset(&annotated, inferred.offset())))
                }
                (_, Ok(inferred)) | (Some(Ok(inferred)), _) => Ok(inferred),
                (Some(Err(cause)), _) => Err(Cause::at(&node.name, cause)),
                (None, Err(error)) => Err(self.cause(node, &error)),
            },
        };
        if let Ok(Type::Tensor(tensor)) = &mut inferred {
            tensor.generator = None;
        }
        let own = if matches!(inferred, Ok(Type::Tuple(_))) { NEW } else { self.facts.len() };
        let base = base.filter(|_| is_view);
        let facts =
            Facts::new(inferred, base.map_or(own, |base| base.storage), base.and_then(|base| base.observed));
        Facts { is_by_later_rule, ..facts }
    }

    /// That of the first operand that has one, or else the node's own.
    fn cause(&self, node: &Node, error: &InferError) -> Cause {
        let mut earlier = None;
        if node.op.class() != OpClass::Unknown || node.op.is_collective() {
            node.all_args().for_each(|arg| {
                arg.for_each_value(&mut |value| earlier = earlier.or(self.get(value).cause.as_ref()));
            });
        }
        earlier.cloned().unwrap_or_else(|| match node.op.name() {
            recanon_parse::OPAQUE => Cause::at(&node.name, "the file does not say what it is"),
            name => Cause::at(&node.name, format_args!("a call of `{name}`: {error}")),
        })
    }

    fn infer(&self, node: &Node, subgraphs: &Subgraphs) -> Result<Type, InferError> {
        let type_of = |value| &self.get(value).inferred;
        let tensor = |place: usize, slot: &str| {
            type_of(node.named_slot(slot).or(node.args.get(place))?.as_value()?).as_tensor()
        };
        let special =
            attention::results(node, tensor).or_else(|| collectives::results(node, &type_of)).or_else(|| {
                wrappers::results(node, &type_of, |body, operands| {
                    Some(results_of(subgraphs.get(&body)?, operands))
                })
            });
        let mut inferred = special.map_or_else(|| infer_call(node, type_of), Ok)?;
        if let Some(device) = self.device_of(node) {
            place_on(&mut inferred, device);
        }
        Ok(inferred)
    }

    /// Where a node puts its results: on the device that it names, or else with its operands. Those of no
    /// dimensions may be on the CPU beside any others.
    fn device_of<'a>(&'a self, node: &'a Node) -> Option<&'a Device> {
        let named =
            node.all_args().find_map(|arg| if let Arg::Device(device) = arg { Some(device) } else { None });
        let mut operands = Vec::new();
        node.all_args().for_each(|arg| {
            arg.for_each_value(&mut |value| operands.extend(self.get(value).inferred.as_tensor()))
        });
        let devices = || operands.iter().map(|tensor| &tensor.device);
        named.or_else(|| devices().find(|device| **device != Device::Cpu)).or_else(|| devices().next())
    }
}

/// What the subgraph `body` returns for operands of these types.
fn results_of(body: &Graph, mut operands: Vec<Type>) -> Type {
    operands.resize(body.params().len(), Type::Unknown);
    let recorded = operands.into_iter().map(|inferred| Ok(Recorded { inferred, observed: None })).collect();
    let shared = vec![None; body.params().len()];
    let values = Values::of(body, recorded, &shared, Default::default(), &Subgraphs::default());
    let result =
        |output: &Arg| output.as_value().map_or(Type::Unknown, |value| values.get(value).inferred.clone());
    Type::Tuple(body.outputs().iter().map(result).collect())
}

fn place_on(inferred: &mut Type, device: &Device) {
    match inferred {
        Type::Tensor(tensor) => tensor.device = device.clone(),
        Type::Tuple(results) => results.iter_mut().for_each(|result| place_on(result, device)),
        _ => {}
    }
}

/// The storage of a tuple whose members are new tensors.
const NEW: usize = usize::MAX;
