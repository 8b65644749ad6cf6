//! Walks a graph, call by call.

use recanon_ir::{Arg, DType, Graph, InferError, Node, OpClass, Value};

use super::inferred::{Inferred, Spec};
use super::lowering::Lowering;
use super::site::Site;
use super::table::Method;
use super::{checks, table};
use crate::eager::Eager;
use crate::loops::{Loops, Returned};
use crate::refusal::Refusal;
use crate::scalar::Ty;

/// What `graph` computes at the point of `inferred`, once [`rewrite`](crate::rewrite) has been over it.
///
/// # Errors
/// If the graph has an operator or a dtype that is not supported, or does not suit the inputs.
pub fn lower(graph: &Graph, inferred: &Inferred, eager: Eager) -> Result<Loops, Refusal> {
    let (loops, storages, held, originals) = Default::default();
    let mut lowering = Lowering { inferred, eager, loops, storages, held, originals, seed_draws: 0 };
    let is_whole = checks::computed_whole(graph, inferred);
    let input = |position| Some((position, inferred.tensor(&Arg::Value(Value::Param(position)))?));
    let inputs = Vec::from_iter((0..graph.params().len()).filter_map(input));
    inputs.iter().try_for_each(|(_, spec)| supported(spec.dtype))?;
    lowering.add_inputs(&inputs);
    for (index, node) in graph.nodes().iter().enumerate() {
        let refusal = |error: InferError| match error {
            InferError::Misfit(reason) => Refusal::Call { operator: node.op.name().into(), reason },
            _ => Refusal::Operator(node.op.name().into()),
        };
        if let Some(error) = inferred.failure(index) {
            return Err(refusal(error.clone()));
        }
        let results = inferred.tensors(Value::Node(index));
        if !results.is_empty() {
            check_dtypes(node, &results, inferred)?;
            let first = lowering.loops.tensors.len();
            let held = lowering.node(node, results, is_whole[index]).map_err(refusal)?;
            lowering.held.insert(Value::Node(index), held);
            lowering.loops.set_origins(first, Some(&node.name.as_str().into()));
        }
    }
    lowering.loops.outputs =
        graph.outputs().iter().map(|it| lowering.returned(it)).collect::<Result<_, _>>()?;
    lowering.loops.write_backs =
        lowering.write_backs(&inputs).map_err(|error| Refusal::Graph(error.to_string()))?;
    lowering.loops.verify()?;
    Ok(lowering.loops)
}

fn supported(dtype: DType) -> Result<(), Refusal> {
    if Ty::supports(dtype) { Ok(()) } else { Err(Refusal::DType(dtype)) }
}

fn check_dtypes(node: &Node, results: &[Spec], inferred: &Inferred) -> Result<(), Refusal> {
    let mut dtypes = Vec::from_iter(results.iter().map(|it| it.dtype));
    node.all_args().for_each(|arg| arg.for_each_value(&mut |value| dtypes.extend(inferred.dtype(value))));
    dtypes.into_iter().try_for_each(supported)
}

impl<'a> Lowering<'a> {
    fn node(&mut self, node: &'a Node, results: Vec<Spec>, is_whole: bool) -> Result<Vec<usize>, InferError> {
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
        if let Some((spec, storage)) = self.inferred.returned_tensor(output).zip(self.storage_of(output)) {
            let storage = &self.storages[storage];
            return Ok(Returned::Tensor(storage.input.unwrap_or(storage.contents), spec));
        }
        let nested = || Refusal::Graph("an output that is a list of tensors is not supported".into());
        self.inferred.returned_constant(output).map(Returned::Constant).ok_or_else(nested)
    }
}
