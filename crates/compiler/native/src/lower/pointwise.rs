//! Promotes the operands of a pointwise operator, as PyTorch's kernels for the same device do.

use recanon_ir::{Arg, DType, InferError, Scalar};

use super::Result;
use super::formulas::{self, Formula};
use super::site::{Made, Site};
use crate::builder::Builder;
use crate::index::Index;
use crate::scalar::{Id, Ty, rounded};
use crate::tensor::{Fold, View};

/// An argument, and the type that it is rounded to before it is used.
#[derive(Clone)]
enum Operand {
    Tensor(View, DType),
    Number(Scalar, DType),
}

impl Operand {
    fn read(&self, b: &mut Builder, at: &[Index]) -> Id {
        let (value, dtype) = match self {
            Operand::Tensor(view, dtype) => (view.read(b, at), *dtype),
            Operand::Number(number, dtype) => (b.constant(Ty::of(*dtype), *number), *dtype),
        };
        b.convert(value, dtype)
    }

    fn can_be_zero(&self) -> bool {
        !matches!(self, Operand::Number(number, dtype) if rounded(*number, *dtype).as_f64() != 0.0)
    }
}

pub(super) fn formula(site: &mut Site) -> Made {
    let promoted = if site.dtype() == DType::Bool { site.operands()?.1 } else { site.dtype() };
    let mut operands = operands(site, promoted)?;
    let formula = match site.name() {
        "addcdiv" if !site.is_cuda() => formulas::ADDCDIV_ON_CPU,
        "addcmul" if !site.is_cuda() => formulas::ADDCMUL_ON_CPU,
        "div" => division(site, promoted, &mut operands)?,
        "gelu" if mode(site, "approximate") == Some("tanh") => formulas::GELU_BY_TANH,
        // The CPU has no special cases for float16.
        "pow"
            if matches!(site.arg("exponent"), Arg::Scalar(_))
                && (site.is_cuda() || promoted != DType::F16) =>
        {
            Formula::Stepwise(formulas::power_by_number, promoted)
        }
        _ => formulas::find(&site.node.op).ok_or(InferError::NoRule)?,
    };
    // On a GPU, eager neither fails nor says what the result is.
    let can_fail =
        matches!(site.name(), "div" | "fmod" | "remainder") && !promoted.is_float() && !site.is_cuda();
    if can_fail && operands[1].can_be_zero() {
        let divisor = operands[1].clone();
        site.check(&site.result(0).shape, move |b, at| {
            let divisor = divisor.read(b, at);
            b.check_divisor(divisor);
        });
    }
    site.define(move |b, at| {
        let values: Vec<_> = operands.iter().map(|operand| operand.read(b, at)).collect();
        if can_fail {
            b.check_divisor(values[1]);
        }
        formula.apply(b, &values)
    })
}

fn mode<'a>(site: &Site<'a, '_>, slot: &str) -> Option<&'a str> {
    if let Arg::Str(mode) = site.arg(slot) { Some(mode) } else { None }
}

fn operands(site: &Site, promoted: DType) -> Result<Vec<Operand>> {
    let (ty, mut operands) = (Ty::of(promoted), Vec::new());
    // `clamp` ignores a lone bound of NaN, unlike `clamp_min` and `clamp_max`.
    let ignores_nan = site.name() == "clamp" && site.has("min") != site.has("max");
    for slot in site.node.op.slots().unwrap_or_default().iter().map(|slot| slot.name()) {
        let dtype = if ty.is_float() && is_unrounded(site, slot, promoted) { ty.dtype() } else { promoted };
        operands.push(match (slot, site.arg(slot)) {
            ("condition" | "mask", _) => Operand::Tensor(site.view(slot)?, DType::Bool),
            (_, Arg::Value(_)) => Operand::Tensor(site.view(slot)?, dtype),
            // Eager adds with the opposite factor, and this zero is its own opposite.
            ("alpha", Arg::Scalar(Scalar::Int(0))) if site.name() != "add" => {
                Operand::Number(Scalar::Float(-0.0), dtype)
            }
            ("exponent", Arg::Scalar(number)) if !ty.is_float() => Operand::Number(*number, ty.dtype()),
            (_, Arg::Scalar(number)) if !(ignores_nan && number.as_f64().is_nan()) => {
                Operand::Number(*number, dtype)
            }
            ("min", _) => Operand::Number(Fold::Maximum.identity(ty), ty.dtype()),
            ("max", _) => Operand::Number(Fold::Minimum.identity(ty), ty.dtype()),
            _ => continue,
        });
    }
    Ok(operands)
}

/// Whether eager uses this argument as a float32 where the result is of a half type. Others are rounded to that type.
fn is_unrounded(site: &Site, slot: &str, promoted: DType) -> bool {
    if let Ok(tensor) = site.tensor(slot) {
        // Converting a tensor that repeats one element makes many of it.
        let repeats =
            tensor.shape().iter().zip(tensor.strides()).all(|(&size, &step)| size == 1 || step == 0);
        let is_single = tensor.element_count() == 1 || (repeats && tensor.dtype() == promoted);
        return is_single && !site.is_cuda() && matches!((site.name(), slot), ("div" | "mul", "other"));
    }
    match site.name() {
        "addcdiv" | "addcmul" | "elu" | "leaky_relu" | "lerp" => true,
        "div" => slot == "other" || (site.is_cuda() && mode(site, "rounding_mode").is_none()),
        "mul" => slot == "other" || site.is_cuda(),
        "add" | "rsub" | "sub" => site.is_cuda(),
        _ => false,
    }
}

/// On a GPU, a divisor that is a number is replaced or followed by its inverse.
fn division(site: &Site, promoted: DType, operands: &mut Vec<Operand>) -> Result<Formula> {
    let (ty, is_float_on_cuda) = (Ty::of(promoted), promoted.is_float() && site.is_cuda());
    let inverse = match operands[..] {
        [_, Operand::Number(divisor, _)] if is_float_on_cuda => {
            // Only a true division inverts the number before it is rounded.
            let divisor = if site.has("rounding_mode") { rounded(divisor, ty.dtype()) } else { divisor };
            let inverse = divisor.as_f64().recip();
            Some(Operand::Number(Scalar::Float(inverse), ty.dtype()))
        }
        _ => None,
    };
    // Two operands of a half type are divided in that type.
    let steps = if ty.is_float() && is_unrounded(site, "other", promoted) { ty.dtype() } else { promoted };
    Ok(match (mode(site, "rounding_mode"), inverse) {
        (Some("floor"), inverse) if is_float_on_cuda => {
            operands.extend(inverse);
            Formula::Stepwise(formulas::floored_quotient_on_cuda, promoted)
        }
        (rounding @ (None | Some("trunc")), Some(inverse)) => {
            operands[1] = inverse;
            if rounding.is_some() { formulas::TRUNCATED_PRODUCT } else { Formula::Infix("*") }
        }
        (None, _) => Formula::Infix("/"),
        (Some("trunc"), _) => Formula::Stepwise(formulas::truncated_quotient, steps),
        (Some("floor"), _) => Formula::Stepwise(formulas::floored_quotient, steps),
        _ => return Err(InferError::NoRule),
    })
}

pub(super) fn copy(site: &mut Site) -> Made {
    let source = if site.has("src") { site.view("src")? } else { site.input()? };
    site.define(move |b, at| source.read(b, at))
}

pub(super) fn glu(site: &mut Site) -> Made {
    let input = site.input()?;
    let dim = site.dim("dim", input.shape().len())?;
    site.define(move |b, at| {
        let mut of_gate = at.to_vec();
        of_gate[dim].constant += input.shape()[dim] / 2;
        let (value, gate) = (input.read(b, at), input.read(b, &of_gate));
        let share = formulas::sigmoid(b, gate);
        b.infix("*", value, share)
    })
}
