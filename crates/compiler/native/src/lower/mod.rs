//! From a graph to recipes. Views need no rule: shape inference has their strides, and so their addresses.

mod assembling;
mod checks;
mod factories;
mod folding;
mod formulas;
mod indexing;
mod pointwise;
mod pooling;
mod reductions;
mod site;
mod storage;
mod table;

use std::rc::Rc;

use recanon_ir::{Arg, DType, Graph, InferError, Inputs, Node, OpClass, TensorSpec, Type, Types, Value};
use rustc_hash::FxHashMap;

use self::site::Site;
use self::storage::Storage;
use crate::builder::Builder;
use crate::geometry::Machine;
use crate::index::Index;
use crate::layout::Layout;
use crate::scalar::{Id, Ty};
use crate::tensor::{Recipe, Tensor, TensorId, View};
use crate::{Refusal, Target};

type Result<T> = std::result::Result<T, InferError>;

fn unsupported<T>(reason: &str) -> Result<T> {
    Err(InferError::Misfit(format!("{reason} is not supported")))
}

pub(crate) struct Lowered {
    pub(crate) tensors: Vec<Tensor>,
    pub(crate) outputs: Vec<Returned>,
    pub(crate) write_backs: Vec<WriteBack>,
    /// Tensors that are computed only for the faults that this finds.
    pub(crate) checks: Vec<TensorId>,
}

pub(crate) enum Returned {
    /// A view of this tensor's buffer.
    Tensor(TensorId, TensorSpec),
    Constant(Arg),
}

/// The final values of an input that is mutated.
pub(crate) struct WriteBack {
    pub(crate) position: usize,
    pub(crate) input: TensorId,
    pub(crate) layout: Layout,
    pub(crate) values: TensorId,
}

struct Lowering<'a> {
    types: &'a Types,
    machine: Machine,
    tensors: Vec<Tensor>,
    storages: Vec<Storage>,
    /// The storage under each value, or under each of its results.
    held: FxHashMap<Value, Vec<usize>>,
    checks: Vec<TensorId>,
    seed_draws: i64,
}

pub(crate) fn lower(
    graph: &Graph,
    inputs: &Inputs,
    types: &Types,
    machine: Machine,
) -> std::result::Result<Lowered, Refusal> {
    if inputs.specs().len() != graph.params().len() {
        let (given, wanted) = (inputs.specs().len(), graph.params().len());
        return Err(Refusal::Graph(format!("there are {given} inputs for {wanted} parameters")));
    }
    let (tensors, storages, held, checks) = Default::default();
    let mut lowering = Lowering { types, machine, tensors, storages, held, checks, seed_draws: 0 };
    let is_whole = checks::computed_whole(graph, types);
    inputs.tensors().try_for_each(|(_, spec)| supported(spec.dtype()))?;
    lowering.add_inputs(inputs);
    for (index, node) in graph.nodes().iter().enumerate() {
        let refusal = |error: InferError| match error {
            InferError::Misfit(reason) => Refusal::Call { operator: node.op.name().into(), reason },
            _ => Refusal::Operator(node.op.name().into()),
        };
        if let Some((_, error)) = types.failures().first().filter(|(failed, _)| *failed == index) {
            return Err(refusal(error.clone()));
        }
        let results = match types.of(Value::Node(index)) {
            Type::Tuple(results) => results.iter().filter_map(Type::as_tensor).collect(),
            other => Vec::from_iter(other.as_tensor()),
        };
        results.iter().try_for_each(|spec| supported(spec.dtype()))?;
        if !results.is_empty() {
            let held = lowering.node(node, results, is_whole[index]).map_err(refusal)?;
            lowering.held.insert(Value::Node(index), held);
        }
    }
    let outputs = graph.outputs().iter().map(|output| lowering.returned(output));
    let outputs = outputs.collect::<std::result::Result<_, _>>()?;
    let write_backs = lowering.write_backs(inputs).map_err(|error| Refusal::Graph(error.to_string()))?;
    Ok(Lowered { tensors: lowering.tensors, outputs, write_backs, checks: lowering.checks })
}

fn supported(dtype: DType) -> std::result::Result<(), Refusal> {
    if Ty::supports(dtype) { Ok(()) } else { Err(Refusal::DType(dtype)) }
}

impl<'a> Lowering<'a> {
    fn is_cuda(&self) -> bool {
        self.machine.options.target == Target::Cuda
    }

    fn node(&mut self, node: &'a Node, results: Vec<&'a TensorSpec>, is_whole: bool) -> Result<Vec<usize>> {
        let first = node.slot(0).and_then(Arg::as_value).and_then(|value| self.held.get(&value)).cloned();
        if node.op.class() == OpClass::GetItem {
            let (held, place) =
                first.zip(node.args.get(1).and_then(Arg::as_int)).ok_or(InferError::NoRule)?;
            return Ok(vec![held[place.rem_euclid(held.len() as i64) as usize]]);
        }
        let mut site = Site::new(self, node, results, is_whole);
        if table::is_view(&site)? {
            site.check_strided_view()?;
            return first.ok_or(InferError::NoRule);
        }
        let (rule, is_in_place) = table::rule(&node.op).ok_or(InferError::NoRule)?;
        let made = rule(&mut site)?;
        if is_in_place {
            let (held, target) = (first.ok_or(InferError::NoRule)?, site.result(0));
            self.overwrite(held[0], &target, made[0].clone())?;
            return Ok(held);
        }
        Ok(made.into_iter().map(|view| self.new_storage(view.tensor)).collect())
    }

    fn returned(&self, output: &Arg) -> std::result::Result<Returned, Refusal> {
        if let Some((spec, storage)) = self.types.tensor(output).zip(self.storage_of(output)) {
            let storage = &self.storages[storage];
            return Ok(Returned::Tensor(storage.input.unwrap_or(storage.contents), spec.clone()));
        }
        let mut is_constant = true;
        let constant = self.types.constant(output).map_values(&mut |value| match self.types.of(value) {
            Type::Constant(constant) => constant.clone(),
            _ => {
                is_constant = false;
                Arg::None
            }
        });
        let nested = || Refusal::Graph("an output that is a list of tensors is not supported".into());
        is_constant.then_some(Returned::Constant(constant)).ok_or_else(nested)
    }

    fn add(&mut self, dtype: DType, layout: Layout, recipe: Recipe) -> View {
        self.tensors.push(Tensor { dtype, layout: layout.clone(), recipe });
        View::whole(self.tensors.len() - 1, dtype, layout)
    }

    /// A tensor whose elements are what `body` gives, converted to `dtype`.
    fn map(
        &mut self,
        dtype: DType,
        layout: Layout,
        body: impl Fn(&mut Builder, &[Index]) -> Id + 'static,
    ) -> View {
        self.add(dtype, layout, Recipe::Map(Rc::new(body)))
    }

    fn copy(&mut self, dtype: DType, layout: Layout, source: View) -> View {
        self.map(dtype, layout, move |b, at| source.read(b, at))
    }
}
