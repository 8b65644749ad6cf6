//! What shape inference has found, and the only way by which its numbers reach the lowering: as inputs of a tape.

use std::mem::{Discriminant, discriminant};

use recanon_ir::{Arg, DType, Graph, InferError, Inputs, Scalar, TensorSpec, Type, Types, Value};
use recanon_tape::{Number, Size};

use crate::layout::Layout;

/// The type of each value of a graph at one point.
pub struct Inferred {
    pub(super) types: Types,
    alias_group_bytes: Vec<u64>,
}

/// All of an [`Inferred`] but its numbers. Loops that hold for other numbers hold only with an equal form.
#[derive(Default, PartialEq, Eq)]
pub struct Form(Vec<Mark>);

#[derive(PartialEq, Eq)]
enum Mark {
    Tensor {
        dtype: DType,
        rank: usize,
        alias_group: Option<usize>,
    },
    Number(Discriminant<Scalar>),
    /// So many follow.
    Several(usize),
    Other(Arg),
    Unknown,
}

/// A tensor, with its sizes traced.
#[derive(Clone)]
pub(super) struct Spec {
    pub(super) dtype: DType,
    pub(super) layout: Layout,
    pub(super) alias_group: Option<usize>,
}

fn size(value: &u64) -> Size {
    Size::input(value.cast_signed())
}

impl From<&TensorSpec> for Spec {
    fn from(it: &TensorSpec) -> Spec {
        let [shape, strides] = [it.shape(), it.strides()].map(|sizes| sizes.iter().map(size).collect());
        let layout = Layout { shape, strides, offset: size(&it.offset()) };
        Spec { dtype: it.dtype(), layout, alias_group: it.alias_group }
    }
}

impl Form {
    fn add(&mut self, ty: &Type, numbers: &mut Vec<Scalar>) {
        match ty {
            Type::Tensor(it) => {
                let (dtype, rank, alias_group) = (it.dtype(), it.shape().len(), it.alias_group);
                self.0.push(Mark::Tensor { dtype, rank, alias_group });
                let sizes = it.shape().iter().chain(it.strides()).copied().chain([it.offset()]);
                numbers.extend(sizes.map(|it| Scalar::Int(it.cast_signed())));
            }
            Type::Constant(constant) => self.add_constant(constant, numbers),
            Type::Tuple(results) => {
                self.0.push(Mark::Several(results.len()));
                results.iter().for_each(|it| self.add(it, numbers));
            }
            _ => self.0.push(Mark::Unknown),
        }
    }

    fn add_constant(&mut self, constant: &Arg, numbers: &mut Vec<Scalar>) {
        match constant {
            Arg::Scalar(number) => self.0.push(Mark::Number(discriminant(numbers.push_mut(*number)))),
            Arg::List(items) => {
                self.0.push(Mark::Several(items.len()));
                items.iter().for_each(|it| self.add_constant(it, numbers));
            }
            other => self.0.push(Mark::Other(other.clone())),
        }
    }
}

impl Inferred {
    /// For a graph that [`rewrite`](crate::rewrite) has been over.
    ///
    /// # Errors
    /// If there is not one input for each parameter.
    pub fn new(graph: &Graph, inputs: &Inputs) -> Result<Inferred, crate::Refusal> {
        let (given, wanted) = (inputs.specs().len(), graph.params().len());
        if given != wanted {
            return Err(crate::Refusal::Graph(format!("there are {given} inputs for {wanted} parameters")));
        }
        Ok(Inferred {
            types: Types::infer(graph, inputs),
            alias_group_bytes: inputs.alias_group_bytes().into(),
        })
    }

    /// Its form, and the numbers that a tape of the lowering must have as inputs.
    pub fn taken_apart(&self, graph: &Graph) -> (Form, Vec<Scalar>) {
        let mut form = Form::default();
        let mut numbers =
            Vec::from_iter(self.alias_group_bytes.iter().map(|it| Scalar::Int(it.cast_signed())));
        let values =
            (0..graph.params().len()).map(Value::Param).chain((0..graph.nodes().len()).map(Value::Node));
        values.for_each(|value| form.add(self.types.of(value), &mut numbers));
        (form, numbers)
    }

    /// The tensor that the graph returns as `output`. It is for the caller, and nothing may be decided by it.
    pub fn returned_tensor(&self, output: &Arg) -> Option<TensorSpec> {
        self.types.tensor(output).cloned()
    }

    /// The same for a number, a list of numbers, or `None`.
    pub fn returned_constant(&self, output: &Arg) -> Option<Arg> {
        let mut is_constant = true;
        let constant = self.types.constant(output).map_values(&mut |value| match self.types.of(value) {
            Type::Constant(constant) => constant.clone(),
            _ => {
                is_constant = false;
                Arg::None
            }
        });
        is_constant.then_some(constant)
    }

    /// Of the node at `index`, if it is the first that fails.
    pub(super) fn failure(&self, index: usize) -> Option<&InferError> {
        self.types.failures().first().filter(|(failed, _)| *failed == index).map(|(_, error)| error)
    }

    pub(super) fn alias_group_bytes(&self, group: usize) -> Size {
        size(&self.alias_group_bytes[group])
    }

    pub(super) fn dtype(&self, value: Value) -> Option<DType> {
        self.types.of(value).as_tensor().map(TensorSpec::dtype)
    }

    pub(super) fn tensor(&self, arg: &Arg) -> Option<Spec> {
        self.types.tensor(arg).map(Spec::from)
    }

    /// The value if it is a tensor, or else those among its results.
    pub(super) fn tensors(&self, value: Value) -> Vec<Spec> {
        match self.types.of(value) {
            Type::Tuple(results) => results.iter().filter_map(Type::as_tensor).map(Spec::from).collect(),
            other => Vec::from_iter(other.as_tensor().map(Spec::from)),
        }
    }

    pub(super) fn number(&self, arg: &Arg) -> Option<Number> {
        let Arg::Scalar(number) = *self.types.constant(arg) else { return None };
        Some(if arg.as_value().is_some() { Number::input(number) } else { number.into() })
    }

    /// Those of a list. One number counts as a list of one.
    pub(super) fn numbers(&self, arg: &Arg) -> Option<Vec<Number>> {
        let given = |it: &Arg| if let Arg::Scalar(number) = it { Some(Number::input(*number)) } else { None };
        match (arg, self.types.constant(arg)) {
            (Arg::List(items), _) => items.iter().map(|it| self.number(it)).collect(),
            (_, Arg::List(items)) => items.iter().map(given).collect(),
            _ => self.number(arg).map(|it| vec![it]),
        }
    }
}
