//! `make_inputs()`: each input on a line, as `shapes.json` would have it.

use recanon_ir::{Device, Generator, Graph, InputSpec, Inputs, Scalar, json};
use serde_json::Value;

use super::placement::Placement;

/// The options of a tensor that the harness reads. Any other is someone's note.
const OPTIONS: [&str; 6] = ["st", "off", "dev", "alias", "gen", "data"];

pub(super) fn function(graph: &Graph, inputs: &Inputs, placement: &Placement) -> String {
    let lines = (inputs.specs().iter().zip(graph.params()))
        .map(|(input, param)| format!("        {},  # {}\n", literal(&entry(input, placement)), param.name));
    let lines: String = lines.collect();
    format!(
        r#"def make_inputs(device="{device}", seed=0):
    torch.manual_seed(seed)
    entries = [{lines}]
    return make_inputs_from_entries(entries, {groups:?}, device)
"#,
        device = placement.target.name().replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "?"),
        lines = if lines.is_empty() { lines } else { format!("\n{lines}    ") },
        groups = inputs.alias_group_bytes(),
    )
}

/// It names a device only for a tensor that stays on the host.
fn entry(input: &InputSpec, placement: &Placement) -> Value {
    let mut input = input.clone();
    if let InputSpec::Tensor(tensor) = &mut input {
        if !placement.stays(&tensor.device) {
            tensor.device = Device::Cuda;
        }
        if tensor.dtype().is_integer() {
            tensor.generator.iter_mut().for_each(spell_as_integers);
        }
    }
    let mut entry = input.to_json();
    if let Some(Value::Object(options)) = entry.get_mut(2) {
        // No reader of this file needs a stand-in for the real generator.
        if let Some(real) = options.get("real_gen").cloned() {
            options.insert("gen".into(), real);
        }
        options.retain(|key, _| OPTIONS.contains(&key.as_str()));
    }
    entry
}

/// The harness would take `16777217.0` through float32.
fn spell_as_integers(generator: &mut Generator) {
    let values = match generator {
        Generator::Const(value) => std::slice::from_mut(value),
        Generator::Data(values) => values,
        _ => return,
    };
    for value in values {
        if let Scalar::Float(real) = *value
            && real.abs() < i64::MAX as f64
        {
            *value = Scalar::Int(real as i64);
        }
    }
}

/// As Python. The strings must be plain words.
fn literal(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(literal)).join(", ")),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| format!("{key:?}: {}", literal(value)));
            format!("{{{}}}", Vec::from_iter(fields).join(", "))
        }
        _ => json::to_scalar(value).map_or_else(|| value.to_string(), |scalar| scalar.to_string()),
    }
}
