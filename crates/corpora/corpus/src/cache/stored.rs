//! A pattern as the cache holds it. These types borrow their text, and keep the format out of `ir`'s.

use recanon_ir as ir;
use recanon_ir::{DType, Device, InputSpec, Inputs, MemoryFormat, Op, OpClass, TensorSpec, Value, json};
use serde::{Deserialize, Serialize};

use crate::pattern::Listing;

#[derive(Serialize, Deserialize)]
struct Pattern<'a> {
    name: &'a str,
    pattern_hash: Option<&'a str>,
    params: Vec<(&'a str, Option<&'a str>)>,
    nodes: Vec<Node<'a>>,
    output: Arg<'a>,
    imports: Vec<&'a str>,
    points: Vec<Point<'a>>,
}

#[derive(Serialize, Deserialize)]
struct Node<'a> {
    name: &'a str,
    op: Callee<'a>,
    args: Vec<Arg<'a>>,
    kwargs: Vec<(&'a str, Arg<'a>)>,
    annotation: Option<&'a str>,
    source: Option<&'a str>,
}

#[derive(Serialize, Deserialize)]
enum Callee<'a> {
    Torch(&'a str),
    Python(&'a str),
    GetItem,
}

#[derive(Serialize, Deserialize)]
enum Arg<'a> {
    Param(usize),
    Node(usize),
    Scalar(#[serde(with = "Scalar")] ir::Scalar),
    None,
    Str(&'a str),
    List(Vec<Arg<'a>>),
    DType(&'a str),
    Device(&'a str),
    Strided,
    MemoryFormat(&'a str),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ir::Scalar")]
enum Scalar {
    Bool(bool),
    Int(i64),
    Float(f64),
}

#[derive(Serialize, Deserialize)]
struct Point<'a> {
    id: &'a str,
    label: &'a str,
    inputs: Vec<Input<'a>>,
    alias_group_bytes: Vec<u64>,
    usages: Vec<(&'a str, Option<u64>, u64)>,
    bytes: Option<u64>,
    listing: Listing,
}

/// The common inputs have forms that are quick to read.
#[derive(Serialize, Deserialize)]
enum Input<'a> {
    Tensor { dtype: &'a str, shape: Vec<u64>, strides: Vec<u64>, offset: u64 },
    Shape(Vec<i64>),
    Json(String),
}

/// None if the pattern holds something that would not be read back as it is.
pub(super) fn encode(pattern: &crate::Pattern) -> Option<Vec<u8>> {
    let crate::Pattern { name, pattern_hash, graph, points } = pattern;
    let params =
        graph.params().iter().map(|it| (it.name.as_str(), it.annotation.as_ref().map(|it| it.text())));
    let stored = Pattern {
        name,
        pattern_hash: pattern_hash.as_deref(),
        params: params.collect(),
        nodes: all(graph.nodes(), Node::of)?,
        output: Arg::of(graph.output())?,
        imports: graph.imports.iter().map(String::as_str).collect(),
        points: all(points, Point::of)?,
    };
    postcard::to_stdvec(&stored).ok()
}

pub(super) fn decode(bytes: &[u8]) -> Option<crate::Pattern> {
    let stored: Pattern = postcard::from_bytes(bytes).ok()?;
    let params = stored.params.into_iter().map(|(name, annotation)| {
        let mut param = ir::Param::new(name);
        param.annotation = annotation.map(ir::Annotation::new);
        param
    });
    let nodes = all(stored.nodes, Node::restore)?;
    let mut graph = ir::Graph::new(params.collect(), nodes, stored.output.restore()?).ok()?;
    graph.imports = stored.imports.into_iter().map(String::from).collect();
    Some(crate::Pattern {
        name: stored.name.into(),
        pattern_hash: stored.pattern_hash.map(String::from),
        graph,
        points: all(stored.points, Point::restore)?,
    })
}

/// Collecting into an `Option` would lose the length, and grow the list step by step.
fn all<I: IntoIterator, T>(items: I, convert: impl Fn(I::Item) -> Option<T>) -> Option<Vec<T>> {
    let items = items.into_iter();
    let mut converted = Vec::with_capacity(items.size_hint().0);
    for item in items {
        converted.push(convert(item)?);
    }
    Some(converted)
}

impl<'a> Node<'a> {
    fn of(node: &'a ir::Node) -> Option<Node<'a>> {
        Some(Node {
            name: &node.name,
            op: match node.op.class() {
                OpClass::GetItem => Callee::GetItem,
                OpClass::Python => Callee::Python(node.op.name()),
                _ => Callee::Torch(node.op.name()),
            },
            args: all(&node.args, Arg::of)?,
            kwargs: all(&node.kwargs, |(name, arg)| Some((name.as_str(), Arg::of(arg)?)))?,
            annotation: node.annotation.as_ref().map(ir::Annotation::text),
            source: node.source.as_deref(),
        })
    }

    fn restore(self) -> Option<ir::Node> {
        let op = match self.op {
            Callee::Torch(name) => Op::torch(name),
            Callee::Python(name) => Op::python(name),
            Callee::GetItem => Op::GET_ITEM,
        };
        let mut node = ir::Node::new(self.name, op, all(self.args, Arg::restore)?);
        node.kwargs = all(self.kwargs, |(name, arg)| Some((name.into(), arg.restore()?)))?;
        node.annotation = self.annotation.map(ir::Annotation::new);
        node.source = self.source.map(Box::from);
        Some(node)
    }
}

impl<'a> Arg<'a> {
    fn of(arg: &'a ir::Arg) -> Option<Arg<'a>> {
        Some(match arg {
            ir::Arg::Value(Value::Param(index)) => Arg::Param(*index),
            ir::Arg::Value(Value::Node(index)) => Arg::Node(*index),
            ir::Arg::Scalar(value) => Arg::Scalar(*value),
            ir::Arg::None => Arg::None,
            ir::Arg::Str(text) => Arg::Str(text),
            ir::Arg::List(items) => Arg::List(all(items, Arg::of)?),
            ir::Arg::DType(dtype) => Arg::DType(dtype.short_name()),
            ir::Arg::Device(device) => Arg::Device(device.name()),
            ir::Arg::Strided => Arg::Strided,
            ir::Arg::MemoryFormat(format) => Arg::MemoryFormat(format.torch_name()),
            _ => return None,
        })
    }

    fn restore(self) -> Option<ir::Arg> {
        Some(match self {
            Arg::Param(index) => ir::Arg::Value(Value::Param(index)),
            Arg::Node(index) => ir::Arg::Value(Value::Node(index)),
            Arg::Scalar(value) => ir::Arg::Scalar(value),
            Arg::None => ir::Arg::None,
            Arg::Str(text) => ir::Arg::Str(text.into()),
            Arg::List(items) => ir::Arg::List(all(items, Arg::restore)?),
            Arg::DType(name) => ir::Arg::DType(DType::from_name(name)?),
            Arg::Device(name) => ir::Arg::Device(Device::from_name(name)),
            Arg::Strided => ir::Arg::Strided,
            Arg::MemoryFormat(name) => ir::Arg::MemoryFormat(MemoryFormat::from_name(name)?),
        })
    }
}

impl<'a> Point<'a> {
    fn of(point: &'a crate::Point) -> Option<Point<'a>> {
        let crate::Point { id, label, inputs, usages, bytes, listing } = point;
        Some(Point {
            id,
            label,
            inputs: all(inputs.specs(), Input::of)?,
            alias_group_bytes: inputs.alias_group_bytes().to_vec(),
            usages: usages.iter().map(|it| (it.model.as_str(), it.occurrences, it.weight)).collect(),
            bytes: *bytes,
            listing: *listing,
        })
    }

    fn restore(self) -> Option<crate::Point> {
        let usage = |(model, occurrences, weight): (&str, _, _)| crate::Usage {
            model: model.into(),
            occurrences,
            weight,
        };
        Some(crate::Point {
            id: self.id.into(),
            label: self.label.into(),
            inputs: Inputs::new(all(self.inputs, Input::restore)?, self.alias_group_bytes).ok()?,
            usages: self.usages.into_iter().map(usage).collect(),
            bytes: self.bytes,
            listing: self.listing,
        })
    }
}

impl<'a> Input<'a> {
    fn of(spec: &'a InputSpec) -> Option<Input<'a>> {
        match spec {
            InputSpec::Shape(ints) => Some(Input::Shape(ints.clone())),
            InputSpec::Tensor(
                tensor @ TensorSpec { device: Device::Cuda, generator: None, alias_group: None, .. },
            ) if !tensor.has_notes() => Some(Input::Tensor {
                dtype: tensor.dtype().short_name(),
                shape: tensor.shape().to_vec(),
                strides: tensor.strides().to_vec(),
                offset: tensor.offset(),
            }),
            _ => {
                let text = json::to_line(&spec.to_json());
                (from_json(&text)? == *spec).then_some(Input::Json(text))
            }
        }
    }

    fn restore(self) -> Option<InputSpec> {
        match self {
            Input::Tensor { dtype, shape, strides, offset } => {
                TensorSpec::strided(DType::from_name(dtype)?, shape, strides, offset)
                    .ok()
                    .map(InputSpec::Tensor)
            }
            Input::Shape(ints) => Some(InputSpec::Shape(ints)),
            Input::Json(text) => from_json(&text),
        }
    }
}

fn from_json(text: &str) -> Option<InputSpec> {
    InputSpec::from_json(&json::from_str(text).ok()?).ok()
}
