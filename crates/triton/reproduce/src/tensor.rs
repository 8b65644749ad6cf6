//! The Python expression for a tensor's layout and for its statistics.

use recanon_ir::{Generator, Scalar};
use recanon_trace::TensorArgument;

use crate::python;

/// Up to here a float32, in which statistics are computed, holds every integer.
const EXACT: f64 = (1 << 24) as f64;

/// The bytes from the start of the storage to the end of the tensor, unless its layout is impossible.
pub(crate) fn extent(tensor: &TensorArgument) -> Option<u64> {
    let strides = tensor.strides.clone().or_else(|| contiguous(&tensor.shape))?;
    let mut steps = tensor.shape.iter().zip(&strides);
    let last = steps.try_fold(tensor.offset, |at, (size, step)| {
        at.checked_add(size.saturating_sub(1).checked_mul(*step)?)
    })?;
    let bytes = last.checked_add(1)?.checked_mul(tensor.element_size.unwrap_or(16))?;
    (strides.len() == tensor.shape.len()).then_some(bytes)
}

fn contiguous(shape: &[u64]) -> Option<Vec<u64>> {
    let after = |dimension: usize| {
        shape[dimension + 1..].iter().try_fold(1_u64, |all, &size| all.checked_mul(size.max(1)))
    };
    (0..shape.len()).map(after).collect()
}

/// Zeros in the tensor's layout, within the variable `memory` if there is one.
pub(crate) fn layout(tensor: &TensorArgument, memory: Option<&str>) -> String {
    let mut parts = vec![format!("torch.{}, {:?}", tensor.dtype, tensor.shape)];
    let strides = tensor.strides.as_ref().filter(|_| tensor.strides != contiguous(&tensor.shape));
    parts.extend(strides.map(|strides| format!("stride={strides:?}")));
    parts.extend((tensor.offset != 0).then(|| format!("offset={}", tensor.offset)));
    parts.extend(memory.map(|memory| format!("memory={memory}")));
    format!("make_tensor({})", parts.join(", "))
}

/// `zeros`, filled as the tensor's statistics say.
pub(crate) fn filled(tensor: &TensorArgument, zeros: String) -> String {
    let is_integer = tensor.dtype.contains("int");
    let constant = |value: String| format!("fill_with({zeros}, {value})");
    match tensor.statistics {
        // PyTorch cannot convert to packed pairs.
        _ if tensor.dtype.ends_with("_x2") => zeros,
        Some(Generator::Const(Scalar::Float(0.0))) => zeros,
        Some(Generator::Const(_)) if tensor.dtype == "bool" => constant("True".into()),
        Some(Generator::Const(Scalar::Float(value))) if is_integer => {
            constant(within(tensor, value).to_string())
        }
        Some(Generator::Const(Scalar::Float(value))) => constant(python::float(value)),
        Some(Generator::Normal { mean, .. }) if tensor.dtype == "bool" && mean.is_finite() => {
            format!("fill_normal({zeros}, mean={})", rounded(mean))
        }
        _ if tensor.dtype == "bool" => format!("fill_normal({zeros})"),
        Some(Generator::Normal { min: f64::NEG_INFINITY, max: 0.0, .. }) if !is_integer => {
            format!("masked({zeros})")
        }
        Some(Generator::Normal { mean, deviation, min: min @ f64::NEG_INFINITY, max }) if !is_integer => {
            format!("masked({})", normal(&zeros, false, [mean, deviation, min, max]))
        }
        Some(Generator::Normal { mean, deviation, min, max }) if !is_integer || (max - min).is_finite() => {
            normal(&zeros, is_integer, [mean, deviation, min, max])
        }
        // 0 is the only index that is in bounds for every table.
        _ if is_integer => zeros,
        _ => format!("fill_normal({zeros})"),
    }
}

/// Rounding to float32 can take the largest integer of a dtype out of its range.
fn within(tensor: &TensorArgument, value: f64) -> i128 {
    let bits = 8 * tensor.element_size.unwrap_or(8).clamp(1, 8) - u64::from(!tensor.dtype.starts_with('u'));
    (value as i128).min((1 << bits) - 1)
}

fn normal(zeros: &str, is_integer: bool, [mean, deviation, min, max]: [f64; 4]) -> String {
    let (middle, spread) = match (min.is_finite(), max.is_finite()) {
        (true, true) => (min / 2.0 + max / 2.0, max / 4.0 - min / 4.0),
        (true, false) => ((min + 2.0).max(0.0), 1.0),
        (false, true) => ((max - 2.0).min(0.0), 1.0),
        (false, false) => (0.0, 1.0),
    };
    let or = |value: f64, otherwise: f64| rounded(if value.is_finite() { value } else { otherwise });
    let mut text =
        format!("fill_normal({zeros}, mean={}, deviation={}", or(mean, middle), or(deviation, spread));
    for (name, bound, inwards) in [("min", min, f32::next_up as fn(f32) -> f32), ("max", max, f32::next_down)]
    {
        match bound {
            _ if !bound.is_finite() => {}
            // In full, since the generator moves a bound inward to what the type holds.
            _ if !is_integer => text += &format!(", {name}={}", python::float(bound)),
            _ if bound.abs() < EXACT => text += &format!(", {name}={}", bound as i64),
            _ => text += &format!(", {name}={:?}", f64::from(inwards(bound as f32))),
        }
    }
    text + ")"
}

fn rounded(value: f64) -> String {
    python::float(format!("{value:.3e}").parse().unwrap_or(value))
}
