//! Walks a graph, call by call.

use recanon_ir::{Arg, Graph, InferError, Inputs, Node, OpClass, TensorSpec, Type, Types, Value};

use super::lowering::Lowering;
use super::site::Site;
use super::table::Method;
use super::{checks, table};
use crate::eager::Eager;
use crate::loops::{Loops, Returned};
use crate::refusal::Refusal;
use crate::scalar::Ty;

/// What `graph` computes on `inputs`, once [`rewrite`](crate::rewrite) has been over it.
///
/// # Errors
/// If the graph has an operator or a dtype that is not supported, or does not suit the inputs.
pub fn lower(graph: &Graph, inputs: &Inputs, eager: Eager) -> Result<Loops, Refusal> {
    if inputs.specs().len() != graph.params().len() {
        let (given, wanted) = (inputs.specs().len(), graph.params().len());
        return Err(Refusal::Graph(format!("there are {given} inputs for {wanted} parameters")));
    }
    let (types, (loops, storages, held, originals)) = (&Types::infer(graph, inputs), Default::default());
    let mut lowering = Lowering { types, eager, loops, storages, held, originals, seed_draws: 0 };
    let is_whole = checks::computed_whole(graph, types);
    inputs.tensors().try_for_each(|(_, spec)| supported(spec))?;
    lowering.add_inputs(inputs);
    for (index, node) in graph.nodes().iter().enumerate() {
        let refusal = |error: InferError| match error {
            InferError::Misfit(reason) => Refusal::Call { operator: node.op.name().into(), reason },
            _ => Refusal::Operator(node.op.name().into()),
        };
        if let Some((_, error)) = types.failures().first().filter(|(failed, _)| *failed == index) {
            return Err(refusal(error.clone()));
        }
        let results = tensors_of(types, Value::Node(index));
        if !results.is_empty() {
            check_dtypes(node, &results, types)?;
            let first = lowering.loops.tensors.len();
            let held = lowering.node(node, results, is_whole[index]).map_err(refusal)?;
            lowering.held.insert(Value::Node(index), held);
            lowering.loops.set_origins(first, Some(&node.name.as_str().into()));
        }
    }
    lowering.loops.outputs =
        graph.outputs().iter().map(|it| lowering.returned(it)).collect::<Result<_, _>>()?;
    lowering.loops.write_backs =
        lowering.write_backs(inputs).map_err(|error| Refusal::Graph(error.to_string()))?;
    lowering.loops.verify()?;
    Ok(lowering.loops)
}

fn tensors_of(types: &Types, value: Value) -> Vec<&TensorSpec> {
    match types.of(value) {
        Type::Tuple(results) => results.iter().filter_map(Type::as_tensor).collect(),
        other => Vec::from_iter(other.as_tensor()),
    }
}

fn supported(tensor: &TensorSpec) -> Result<(), Refusal> {
    if Ty::supports(tensor.dtype()) { Ok(()) } else { Err(Refusal::DType(tensor.dtype())) }
}

fn check_dtypes(node: &Node, results: &[&TensorSpec], types: &Types) -> Result<(), Refusal> {
    let mut tensors = results.to_vec();
    node.all_args()
        .for_each(|arg| arg.for_each_value(&mut |value| tensors.extend(types.of(value).as_tensor())));
    tensors.into_iter().try_for_each(supported)
}

impl<'a> Lowering<'a> {
    fn node(
        &mut self,
        node: &'a Node,
        results: Vec<&'a TensorSpec>,
        is_whole: bool,
    ) -> Result<Vec<usize>, InferError> {
        let first = node.slot(0).and_then(Arg::as_value).and_then(|value| self.held.get(&value)).cloned();
        if node.op.class() == OpClass::GetItem {
            let (held, place) =
                first.zip(node.args.get(1).and_then(Arg::as_int)).ok_or(InferError::NoRule)?;
            return Ok(vec![held[place.rem_euclid(held.len() as i64) as usize]]);
        }
        let mut site = Site::new(self, node, results, is_whole);
        match node.op.operator().map_or(Method::None, |operator| table::method(operator, &site)) {
            Method::View => {
                site.check_strided_view()?;
                first.ok_or(InferError::NoRule)
            }
            Method::Rule(rule) => {
                Ok(rule(&mut site)?.into_iter().map(|it| self.new_storage(it.tensor)).collect())
            }
            Method::InPlace(rule) => {
                let (made, held, target) =
                    (rule(&mut site)?, first.ok_or(InferError::NoRule)?, site.result(0));
                self.overwrite(held[0], &target, &made[0])?;
                Ok(held)
            }
            Method::None => Err(InferError::NoRule),
        }
    }

    fn returned(&self, output: &Arg) -> Result<Returned, Refusal> {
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
}
