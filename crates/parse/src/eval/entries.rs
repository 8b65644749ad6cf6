//! The inputs of an exported file, which it lists as `shapes.json` does.

use recanon_ir::{Device, InputSpec, json};
use serde_json::Value;

use super::call::{Arguments, Outcome};
use super::object::Object;

/// What `make_inputs_from_entries` makes. Its body is the harness's code, which cannot be read without running it.
/// Its alias groups join `stated_groups`.
pub(super) fn call(args: &mut Arguments, stated_groups: &mut Vec<u64>) -> Outcome {
    let entries: Vec<Value> = args.required("entries", |it| it.as_items()?.iter().map(to_json).collect())?;
    let group_bytes = args.required("alias_group_nbytes", Object::as_sizes)?;
    let device = args.required("device", Object::as_device)?;
    let object = |entry| {
        let mut spec = InputSpec::from_json(entry)?;
        if let InputSpec::Tensor(tensor) = &mut spec {
            tensor.alias_group = tensor.alias_group.map(|group| group.saturating_add(stated_groups.len()));
            if tensor.device != Device::Cpu {
                tensor.device = device.clone();
            }
        }
        Ok(Object::Spec(spec.into()))
    };
    let objects = entries.iter().map(object).collect::<Outcome<_>>()?;
    stated_groups.extend(group_bytes);
    Ok(Object::list(objects))
}

fn to_json(object: &Object) -> Option<Value> {
    match object {
        Object::Scalar(value) => Some(json::from_scalar(*value)),
        Object::Str(text) => Some(text.as_ref().into()),
        Object::List(list) => list.items.iter().map(to_json).collect(),
        Object::Dict(fields) => fields.iter().map(|(key, it)| Some((key.as_ref(), to_json(it)?))).collect(),
        _ => None,
    }
}
