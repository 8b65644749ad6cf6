//! Evaluated objects as the inputs of a graph.

use std::rc::Rc;

use recanon_ir::{InputSpec, Inputs, Scalar};

use super::call::Outcome;
use super::failure::Failure;
use super::object::Object;
use super::tensor::Storage;

/// The specs of a list of arguments. Tensors on one storage become an alias group, after those that were stated.
pub(super) fn to_inputs(objects: &[Object], stated_groups: Vec<u64>) -> Outcome<Inputs> {
    let (specs, group_bytes) = to_specs(objects, stated_groups);
    let specs = specs.into_iter().enumerate().map(|(position, spec)| {
        spec.ok_or_else(|| {
            Failure::Invalid(format!("input {position} is not a tensor, a number or a list of integers"))
        })
    });
    Ok(Inputs::new(specs.collect::<Outcome<_>>()?, group_bytes)?)
}

/// The spec of each object that has one, and the size of each alias group.
pub(super) fn to_specs(objects: &[Object], mut group_bytes: Vec<u64>) -> (Vec<Option<InputSpec>>, Vec<u64>) {
    let mut groups = rustc_hash::FxHashMap::<_, (usize, Option<usize>)>::default();
    for tensor in objects.iter().filter_map(Object::as_tensor) {
        groups.entry(Rc::as_ptr(&tensor.storage)).or_default().0 += 1;
    }
    let spec = |object: &Object| match object {
        Object::Tensor(tensor) => {
            let mut spec = tensor.layout.clone();
            spec.device = tensor.storage.device.clone();
            spec.generator = tensor.generator();
            if let Some((2.., group)) =
                groups.get_mut(&Rc::as_ptr(&tensor.storage)).filter(|_| tensor.storage.bytes > 0)
            {
                let group = *group.get_or_insert(group_bytes.len());
                group_bytes.resize(group_bytes.len().max(group + 1), 0);
                group_bytes[group] = match tensor.storage.bytes {
                    Storage::UNKNOWN_BYTES => {
                        group_bytes[group].max(spec.storage_len() * spec.dtype().size())
                    }
                    bytes => bytes,
                };
                spec.alias_group = Some(group);
            }
            Some(InputSpec::Tensor(spec))
        }
        Object::Spec(spec) => Some(spec.as_ref().clone()),
        Object::Scalar(Scalar::Int(value)) => Some(InputSpec::SymInt(*value)),
        Object::Scalar(value) => Some(InputSpec::Scalar(*value)),
        other => other.as_ints().map(InputSpec::Shape),
    };
    (objects.iter().map(spec).collect(), group_bytes)
}
