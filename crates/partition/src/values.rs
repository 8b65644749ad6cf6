//! The type, storage and observed range of each value of a whole graph.
//!
//! Annotations give shapes and strides. Offsets and storages are in none, so they come from following the views.

use recanon_ir::{Arg, Graph, InputSpec, Inputs, Node, Op, OpClass, Scalar, TensorSpec, Type, Types, Value};
use recanon_scan::Bindings;

use crate::sidecar::Recorded;
use crate::{annotation, attention};

pub(crate) struct Facts {
    pub(crate) inferred: Type,
    /// Equal for values that lie in one storage.
    pub(crate) storage: usize,
    pub(crate) observed: Option<(i64, i64)>,
}

pub(crate) struct Values {
    params: usize,
    facts: Vec<Facts>,
}

impl Values {
    /// `recorded` and `shared` have an entry for each parameter.
    pub(crate) fn of(
        graph: &Graph,
        recorded: Vec<Recorded>,
        shared: &[Option<usize>],
        symbols: &Bindings,
    ) -> Values {
        let mut values = Values { params: graph.params().len(), facts: Vec::new() };
        let past_values = graph.params().len() + graph.nodes().len();
        for ((param, recorded), shared) in graph.params().iter().zip(recorded).zip(shared) {
            let annotated = || annotation::read(param.annotation.as_ref()?.text(), symbols);
            let inferred = Some(recorded.inferred).filter(|known| *known != Type::Unknown).or_else(annotated);
            let storage = shared.map_or(values.facts.len(), |group| past_values + group);
            values.facts.push(Facts {
                inferred: inferred.unwrap_or(Type::Unknown),
                storage,
                observed: recorded.observed,
            });
        }
        for node in graph.nodes() {
            let facts = values.of_node(node, symbols);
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

    fn of_node(&self, node: &Node, symbols: &Bindings) -> Facts {
        let text = node.annotation.as_ref().map(|annotation| annotation.text());
        let annotated = text.and_then(|text| annotation::read(text, symbols));
        let base = node.slot(0).and_then(Arg::as_value).map(|base| self.get(base));
        let is_view = match node.op.class() {
            OpClass::View => node.op.name() != RESHAPE || self.infer(&as_view(node)).is_some(),
            // The results of an operator that makes them are each in a storage of their own.
            OpClass::GetItem => {
                base.is_some_and(|base| matches!(base.inferred, Type::Tuple(_)) && base.storage != NEW)
            }
            _ => node.op.slots().and_then(<[_]>::first).is_some_and(|slot| slot.is_written()),
        };
        let is_settled = annotated.is_some() && text.is_some_and(annotation::has_strides) && !is_view;
        let mut inferred = match (annotated, if is_settled { None } else { self.infer(node) }) {
            (Some(Type::Tensor(annotated)), Some(Type::Tensor(inferred)))
                if text.is_some_and(annotation::has_strides) =>
            {
                Type::Tensor(with_offset(&annotated, inferred.offset()))
            }
            (annotated, inferred) => inferred.or(annotated).unwrap_or(Type::Unknown),
        };
        if let Type::Tensor(tensor) = &mut inferred {
            tensor.generator = None;
        }
        let own = if matches!(inferred, Type::Tuple(_)) { NEW } else { self.facts.len() };
        let base = base.filter(|_| is_view);
        Facts {
            inferred,
            storage: base.map_or(own, |base| base.storage),
            observed: base.and_then(|base| base.observed),
        }
    }

    fn infer(&self, node: &Node) -> Option<Type> {
        let tensor = |slot: &str| self.get(node.named_slot(slot)?.as_value()?).inferred.as_tensor();
        attention::results(node, tensor).or_else(|| infer_call(node, |value| &self.get(value).inferred))
    }
}

/// The storage of a tuple whose members are new tensors.
const NEW: usize = usize::MAX;

pub(crate) const RESHAPE: &str = "aten.reshape.default";

/// The `view` that would do the job of a `reshape`, if the strides allow one.
pub(crate) fn as_view(reshape: &Node) -> Node {
    Node::new("view", Op::torch("aten.view.default"), reshape.all_args().cloned().collect())
}

/// The type of one call, from those of its operands.
pub(crate) fn infer_call<'a>(node: &Node, type_of: impl Fn(Value) -> &'a Type) -> Option<Type> {
    if let (OpClass::GetItem, [Arg::Value(base), index]) = (node.op.class(), &node.args[..]) {
        let Type::Tuple(results) = type_of(*base) else { return None };
        return results.get(usize::try_from(index.as_int()?).ok()?).cloned();
    }
    let (mut specs, mut is_known) = (Vec::new(), true);
    let mut local = |value| match type_of(value) {
        Type::Constant(constant) => constant.clone(),
        other => {
            is_known &= other.as_tensor().is_some();
            specs.push(other.as_tensor().map_or(InputSpec::Scalar(Scalar::Int(0)), |tensor| {
                InputSpec::Tensor(with_offset(tensor, tensor.offset()))
            }));
            Arg::Value(Value::Param(specs.len() - 1))
        }
    };
    let mut call =
        Node::new("", node.op.clone(), node.args.iter().map(|arg| arg.map_values(&mut local)).collect());
    call.kwargs = node.kwargs.iter().map(|(name, arg)| (name.clone(), arg.map_values(&mut local))).collect();
    Types::of_call(&call, &Inputs::new(specs, Vec::new()).ok().filter(|_| is_known)?).ok()
}

/// The layout and device of `tensor`, at another offset.
fn with_offset(tensor: &TensorSpec, offset: u64) -> TensorSpec {
    let moved = TensorSpec::strided(tensor.dtype(), tensor.shape().into(), tensor.strides().into(), offset);
    let mut moved = moved.unwrap_or_else(|_| tensor.clone());
    moved.device = tensor.device.clone();
    moved
}
