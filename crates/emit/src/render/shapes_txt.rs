//! `shapes.txt` in the labelled form, which is the one that the public harness reads.
//!
//! The notation has no offsets or aliases and few generators. `shapes.json` has them all, and readers prefer it.

use recanon_ir::stage::{Pattern, Point};
use recanon_ir::{DType, Generator, InputSpec, Scalar, TensorSpec};

use super::shapes_json::occurrences;

pub(crate) fn text(pattern: &Pattern) -> String {
    pattern.points.iter().map(line).collect()
}

fn line(point: &Point) -> String {
    let model = occurrences(point).into_keys().next().and_then(|model| model.rsplit('/').next());
    let label = model.map_or(point.id.clone(), |model| format!("{model}_{}", point.id));
    let label = label.replace(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c), "_");
    let items: Vec<String> = point.inputs.specs().iter().filter_map(item).collect();
    let comma = if items.len() == 1 { "," } else { "" };
    format!("{label}: ({}{comma})  # cnt: {}\n", items.join(", "), point.records.len())
}

fn item(spec: &InputSpec) -> Option<String> {
    // The harness evaluates each line with no names but its own, and has no call for a scalar.
    let scalar = |value: Scalar| {
        let value = value.to_string().replace("inf", "1e999").replace("nan", "1e999 * 0");
        format!(r#"{{"kind": "scalar", "value": {value}}}"#)
    };
    Some(match spec {
        InputSpec::Tensor(spec) => tensor(spec),
        InputSpec::Shape(dims) => format!("S({dims:?})"),
        InputSpec::SymInt(value) => scalar(Scalar::Int(*value)),
        InputSpec::Scalar(value) => scalar(*value),
        _ => return None,
    })
}

fn tensor(spec: &TensorSpec) -> String {
    use DType::*;
    let mut text = match spec.dtype() {
        dtype @ (F16 | BF16 | F32 | F64 | I8 | I16 | I32 | I64 | U8 | Bool) => {
            format!("T({:?}, {dtype}", spec.shape())
        }
        dtype => format!("T({:?}, \"{}\"", spec.shape(), dtype.torch_name()),
    };
    if !spec.has_default_strides() {
        let strides: Vec<String> = spec.strides().iter().map(u64::to_string).collect();
        text += &format!(", stride=({}{})", strides.join(", "), if strides.len() == 1 { "," } else { "" });
    }
    let index = |low: i64, high: i64| {
        if low == 0 { format!("Index({high})") } else { format!("Index({high}, low={low})") }
    };
    let generator =
        spec.generator.as_ref().filter(|_| spec.dtype() != Bool).and_then(|generator| match *generator {
            Generator::Index { low, high } => Some(index(low, high)),
            Generator::RandInt { low, high } if spec.dtype().is_integer() => Some(index(low, high)),
            Generator::Const(Scalar::Int(value)) => Some(index(value, value.saturating_add(1))),
            Generator::Perm { size } => {
                Some(format!("Perm({})", size.map_or(String::new(), |size| size.to_string())))
            }
            _ => generator.stand_in().map(|(low, high)| index(low, high)),
        });
    text.extend(generator.map(|generator| format!(", gen={generator}")));
    text + ")"
}
