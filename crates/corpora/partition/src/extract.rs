//! A group of nodes as a graph of its own, with its inputs.

use recanon_ir::{Arg, Graph, InputSpec, Inputs, Param, Scalar, TensorSpec, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::groups::{self, writes};
use crate::whole::Whole;

pub(crate) struct Extracted {
    pub(crate) graph: Graph,
    pub(crate) inputs: Inputs,
    /// For each input.
    pub(crate) observed: Vec<Option<(i64, i64)>>,
    /// The same, as the whole graph knows it.
    pub(crate) outside: Vec<Value>,
}

/// Takes regions out of one whole graph.
pub(crate) struct Cutter<'a> {
    whole: &'a Whole,
    pub(crate) users: Vec<Vec<usize>>,
    returned: FxHashSet<Value>,
}

impl Cutter<'_> {
    pub(crate) fn of(whole: &Whole) -> Cutter<'_> {
        let mut returned = FxHashSet::default();
        whole.graph.output().for_each_value(&mut |value| _ = returned.insert(value));
        Cutter { whole, users: groups::users(&whole.graph), returned }
    }

    /// `form` is the whole graph, or its symbolic form.
    pub(crate) fn extract(&self, form: &Graph, members: &[usize]) -> Result<Extracted, String> {
        let Cutter { whole, users, returned } = self;
        let (mut places, mut outside) = (FxHashMap::default(), Vec::new());
        let (mut nodes, mut last_comment) = (Vec::with_capacity(members.len()), None);
        for &member in members {
            let mut local = |value| match value {
                Value::Node(index) if let Ok(place) = members.binary_search(&index) => {
                    Arg::Value(Value::Node(place))
                }
                _ => Arg::Value(Value::Param(*places.entry(value).or_insert_with(|| {
                    outside.push(value);
                    outside.len() - 1
                }))),
            };
            let mut node = form.nodes()[member].clone();
            node.all_args_mut().for_each(|arg| *arg = arg.map_values(&mut local));
            let comment =
                whole.commented[member].and_then(|carrier| whole.graph.nodes()[carrier].source.as_ref());
            node.source =
                comment.filter(|_| std::mem::replace(&mut last_comment, comment) != comment).cloned();
            nodes.push(node);
        }

        let is_output = |(place, member): &(usize, &usize)| {
            returned.contains(&Value::Node(**member))
                || users[**member].iter().any(|user| members.binary_search(user).is_err())
                || writes(&nodes[*place])
        };
        let mut outputs: Vec<usize> =
            members.iter().enumerate().filter(is_output).map(|(place, _)| place).collect();
        if outputs.is_empty() {
            outputs.extend(0..members.len());
        }
        let output = match outputs[..] {
            [only] => Arg::Value(Value::Node(only)),
            _ => Arg::List(outputs.into_iter().map(|place| Arg::Value(Value::Node(place))).collect()),
        };
        let params = outside.iter().map(|&value| Param::new(whole.graph.name_of(value))).collect();
        let mut graph = Graph::new(params, nodes, output).map_err(|error| error.to_string())?;
        if graph.nodes().iter().any(|node| node.op.class() == recanon_ir::OpClass::Unknown) {
            graph.imports.clone_from(&whole.graph.imports);
        }
        let observed = outside.iter().map(|&value| whole.values.get(value).observed).collect();
        let mut inputs = inputs(whole, &outside)?;
        inputs.note_guesses(
            &whole.guesses_in(outside.iter().copied().chain(members.iter().copied().map(Value::Node))),
        );
        Ok(Extracted { graph, inputs, observed, outside })
    }
}

pub(crate) fn inputs(whole: &Whole, values: &[Value]) -> Result<Inputs, String> {
    let mut sharers = FxHashMap::<usize, usize>::default();
    values.iter().for_each(|&value| *sharers.entry(whole.values.get(value).storage).or_default() += 1);
    let (mut specs, mut groups, mut group_bytes) = (Vec::new(), FxHashMap::default(), Vec::new());
    for &value in values {
        let facts = whole.values.get(value);
        specs.push(match &facts.inferred {
            Type::Tensor(tensor) => {
                let mut tensor = plain(tensor);
                if sharers[&facts.storage] > 1 {
                    let group = *groups.entry(facts.storage).or_insert(group_bytes.len());
                    group_bytes.resize(group_bytes.len().max(group + 1), 0);
                    group_bytes[group] = group_bytes[group].max(tensor.storage_len() * tensor.dtype().size());
                    tensor.alias_group = Some(group);
                }
                InputSpec::Tensor(tensor)
            }
            Type::Constant(Arg::Scalar(Scalar::Int(size))) => InputSpec::SymInt(*size),
            Type::Constant(Arg::Scalar(number)) => InputSpec::Scalar(*number),
            _ => {
                let cause = facts.cause.as_ref().map_or(String::new(), |cause| format!(": {}", cause.0));
                return Err(format!(
                    "the type of its input `{}` is not known{cause}",
                    whole.graph.name_of(value)
                ));
            }
        });
    }
    Inputs::new(specs, group_bytes).map_err(|error| error.to_string())
}

/// In no alias group, and with default strides if those of a contiguous tensor differ only where they mean nothing.
fn plain(tensor: &TensorSpec) -> TensorSpec {
    let dense =
        TensorSpec::contiguous(tensor.dtype(), tensor.shape().into()).ok().filter(|_| tensor.is_contiguous());
    let strides = dense.as_ref().unwrap_or(tensor).strides().into();
    let plain = TensorSpec::strided(tensor.dtype(), tensor.shape().into(), strides, tensor.offset());
    let mut plain = plain.unwrap_or_else(|_| tensor.clone());
    (plain.device, plain.generator) = (tensor.device.clone(), tensor.generator.clone());
    plain
}
