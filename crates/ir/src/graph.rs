use compact_str::CompactString;

use crate::{Arg, DType, Op, Value};

/// The type that FX printed beside a name, such as `bf16[2, 3]` or `Sym(s0)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Annotation(CompactString);

impl Annotation {
    /// Takes the text between the quotes.
    pub fn new(text: &str) -> Annotation {
        Annotation(text.into())
    }

    /// The annotation of a tensor.
    pub fn of_tensor(dtype: DType, shape: &[u64]) -> Annotation {
        Annotation(compact_str::format_compact!("{dtype}{shape:?}"))
    }

    /// The text between the quotes.
    pub fn text(&self) -> &str {
        &self.0
    }

    /// The dtype and shape, if this describes a tensor with no symbolic dimension.
    pub fn tensor(&self) -> Option<(DType, Vec<u64>)> {
        let (dtype, rest) = self.0.split_once('[')?;
        let dims = rest.split_once(']')?.0.split(',').map(str::trim).filter(|dim| !dim.is_empty());
        Some((DType::from_name(dtype)?, dims.map(|dim| dim.parse().ok()).collect::<Option<_>>()?))
    }
}

/// A parameter of `forward()`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Param {
    /// A Python identifier, unique in its graph.
    pub name: CompactString,
    /// The recorded type.
    pub annotation: Option<Annotation>,
}

impl Param {
    /// How the name of a parameter starts when it stands for a constant that differs between points.
    pub const LIFTED_PREFIX: &'static str = "_lifted_";

    /// A parameter with no annotation.
    pub fn new(name: &str) -> Param {
        Param { name: name.into(), annotation: None }
    }
}

/// One call.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Node {
    /// A Python identifier, unique in its graph.
    pub name: CompactString,
    /// What is called.
    pub op: Op,
    /// The positional arguments.
    pub args: Vec<Arg>,
    /// The keyword arguments, in the order written.
    pub kwargs: Vec<(CompactString, Arg)>,
    /// The recorded type.
    pub annotation: Option<Annotation>,
    /// The line of the model that this node and those after it came from: FX's `File: ...` comment.
    pub source: Option<Box<str>>,
}

impl Node {
    /// A call with positional arguments only.
    pub fn new(name: &str, op: Op, args: Vec<Arg>) -> Node {
        Node { name: name.into(), op, args, kwargs: Vec::new(), annotation: None, source: None }
    }

    /// The positional arguments, then the keyword arguments.
    pub fn all_args(&self) -> impl Iterator<Item = &Arg> {
        self.args.iter().chain(self.kwargs.iter().map(|(_, arg)| arg))
    }

    /// As [`Node::all_args`], to be changed.
    pub fn all_args_mut(&mut self) -> impl Iterator<Item = &mut Arg> {
        self.args.iter_mut().chain(self.kwargs.iter_mut().map(|(_, arg)| arg))
    }

    /// The argument in slot `index` of the schema, whether given by position, by keyword or by default.
    pub fn slot(&self, index: usize) -> Option<&Arg> {
        self.args.get(index).or_else(|| {
            let slot = self.op.slots()?.get(index)?;
            self.kwargs.iter().find(|(name, _)| name == slot.name()).map(|(_, arg)| arg).or(slot.default())
        })
    }

    /// As [`Node::slot`], by the slot's name.
    pub fn named_slot(&self, name: &str) -> Option<&Arg> {
        self.slot(self.op.slots()?.iter().position(|slot| slot.name() == name)?)
    }

    /// Whether the operator is in the table and the call fills each slot once, and nothing else.
    pub fn fits_schema(&self) -> bool {
        let Some(slots) = self.op.slots() else { return false };
        let Some((positional, rest)) = slots.split_at_checked(self.args.len()) else { return false };
        let given = |name: &str| self.kwargs.iter().any(|(keyword, _)| keyword == name);
        !positional.iter().any(|slot| slot.is_keyword_only())
            && rest.iter().all(|slot| given(slot.name()) || slot.default().is_some())
            && rest.iter().filter(|slot| given(slot.name())).count() == self.kwargs.len()
    }
}

/// A graph used a value that it does not define beforehand.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is used before it is defined")]
pub struct UndefinedValue(Value);

/// The body of `forward()`: calls in the order that they run, each using only what comes before it.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    params: Vec<Param>,
    nodes: Vec<Node>,
    output: Arg,
    /// Modules to import, by dotted name, so that operators from outside PyTorch's core exist.
    pub imports: Vec<String>,
}

impl Graph {
    /// Checks that every value is defined before it is used. `output` is a list if a tuple is returned.
    pub fn new(params: Vec<Param>, nodes: Vec<Node>, output: Arg) -> Result<Graph, UndefinedValue> {
        let uses = nodes.iter().enumerate().flat_map(|(at, node)| node.all_args().map(move |arg| (at, arg)));
        let mut undefined = None;
        for (at, arg) in uses.chain([(nodes.len(), &output)]) {
            arg.for_each_value(&mut |value| match value {
                Value::Param(index) if index < params.len() => {}
                Value::Node(index) if index < at => {}
                _ => undefined = Some(value),
            });
        }
        undefined.map_or(Ok(Graph { params, nodes, output, imports: Vec::new() }), |value| {
            Err(UndefinedValue(value))
        })
    }

    /// The parameters, without `self`.
    pub fn params(&self) -> &[Param] {
        &self.params
    }

    /// The calls, in order.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// What `return` is given.
    pub fn output(&self) -> &Arg {
        &self.output
    }

    /// The members of the returned tuple, or the one thing returned.
    pub fn outputs(&self) -> &[Arg] {
        match &self.output {
            Arg::List(items) => items,
            single => std::slice::from_ref(single),
        }
    }

    /// The name of `value`, which must belong to this graph.
    pub fn name_of(&self, value: Value) -> &str {
        match value {
            Value::Param(index) => &self.params[index].name,
            Value::Node(index) => &self.nodes[index].name,
        }
    }

    /// Replaces every annotation with what `annotation_of` makes of it, for its value.
    pub fn annotate(
        &mut self,
        mut annotation_of: impl FnMut(Value, Option<Annotation>) -> Option<Annotation>,
    ) {
        for (index, param) in self.params.iter_mut().enumerate() {
            param.annotation = annotation_of(Value::Param(index), param.annotation.take());
        }
        for (index, node) in self.nodes.iter_mut().enumerate() {
            node.annotation = annotation_of(Value::Node(index), node.annotation.take());
        }
    }
}
