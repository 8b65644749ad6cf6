//! Promotes the operands of a pointwise operator, as PyTorch's kernels for the same device do.

use recanon_ir::operator::Pointwise;
use recanon_ir::{Arg, DType, InferError, Operator, Scalar};
use recanon_tape::Number;

use super::formulas::{self, Formula};
use super::inferred::Spec;
use super::lowering::{Result, unsupported};
use super::site::{Made, Site};
use super::{complex, division};
use crate::body::Host;
use crate::builder::Builder;
use crate::combiner::{highest, lowest};
use crate::id::Id;
use crate::index::Index;
use crate::scalar::Binary::{Or, Over, Times};
use crate::scalar::{Ty, rounded};
use crate::tensor::View;

/// An argument, and the type that it is rounded to before it is used.
enum Operand {
    Tensor(View, DType),
    Number(Number, DType),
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
    use Pointwise::*;
    let Some(Operator::Pointwise(operator)) = site.node.op.operator() else { return Err(InferError::NoRule) };
    let promoted = if site.dtype() == DType::Bool { site.promoted()? } else { site.dtype() };
    let mut operands = operands(site, operator, promoted)?;
    let formula = match operator {
        Addcdiv if !site.is_cuda() => formulas::ADDCDIV_ON_CPU,
        Addcmul if !site.is_cuda() => formulas::ADDCMUL_ON_CPU,
        Div => quotient(site, promoted, &mut operands)?,
        Gelu if mode(site, "approximate") == Some("tanh") => formulas::GELU_BY_TANH,
        Pow if !promoted.is_float() && site.try_number("exponent").is_some_and(|it| it.as_f64() < 0.0) => {
            return unsupported("a negative power of integers, on which eager fails,");
        }
        // The CPU has no special cases for float16.
        Pow if let Some(exponent) = site.try_number("exponent")
            && (site.is_cuda() || promoted != DType::F16) =>
        {
            power(exponent, promoted, &mut operands).ok_or(InferError::NoRule)?
        }
        Round if site.has("decimals") => return Err(InferError::NoRule),
        _ => formulas::of(operator).ok_or(InferError::NoRule)?,
    };
    // On a GPU, eager neither fails nor says what the result is.
    let can_fail = matches!(operator, Div | Fmod | Remainder) && !promoted.is_float() && !site.is_cuda();
    if can_fail && operands[1].can_be_zero() {
        site.check(&site.result(0).shape, |b, at| {
            let divisor = operands[1].read(b, at);
            b.check_divisor(divisor);
        });
    }
    site.define(|b, at| {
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

fn operands(site: &mut Site, operator: Pointwise, promoted: DType) -> Result<Vec<Operand>> {
    let (ty, mut operands) = (Ty::of(promoted), Vec::new());
    // `clamp` ignores a lone bound of NaN, unlike `clamp_min` and `clamp_max`.
    let ignores_nan = operator == Pointwise::Clamp && site.has("min") != site.has("max");
    for slot in site.node.op.slots().unwrap_or_default().iter().map(|slot| slot.name()) {
        let dtype =
            if ty.is_float() && is_unrounded(site, operator, slot, promoted) { ty.dtype() } else { promoted };
        operands.push(match (slot, site.try_number(slot)) {
            ("condition" | "mask", _) => Operand::Tensor(site.view(slot)?, DType::Bool),
            (_, None) if site.tensor(slot).is_some() => Operand::Tensor(site.view(slot)?, dtype),
            // Eager adds with the opposite factor, and this zero is its own opposite.
            ("alpha", Some(alpha)) if operator != Pointwise::Add && alpha == Scalar::Int(0) => {
                Operand::Number(Scalar::Float(-0.0).into(), dtype)
            }
            ("exponent", Some(number)) if !ty.is_float() => Operand::Number(number, ty.dtype()),
            (_, Some(number)) if !(ignores_nan && number.as_f64().is(f64::is_nan)) => {
                Operand::Number(number, dtype)
            }
            ("min", _) => Operand::Number(lowest(ty).into(), ty.dtype()),
            ("max", _) => Operand::Number(highest(ty).into(), ty.dtype()),
            _ => continue,
        });
    }
    Ok(operands)
}

/// Whether eager uses this argument as a float32 where the result is of a half type. Others are rounded to that type.
fn is_unrounded(site: &Site, operator: Pointwise, slot: &str, promoted: DType) -> bool {
    use Pointwise::*;
    if let Some(Spec { dtype, layout, .. }) = site.tensor(slot) {
        // Converting a tensor that repeats one element makes many of it.
        let repeats =
            || layout.shape.iter().zip(&layout.strides).all(|(&size, &step)| size == 1 || step == 0);
        let is_single = || layout.count() == 1 || (dtype == promoted && repeats());
        return !site.is_cuda() && matches!((operator, slot), (Div | Mul, "other")) && is_single();
    }
    match operator {
        Addcdiv | Addcmul | Elu | LeakyRelu | Lerp => true,
        Div => slot == "other" || (site.is_cuda() && mode(site, "rounding_mode").is_none()),
        Mul => slot == "other" || site.is_cuda(),
        Add | Rsub | Sub => site.is_cuda(),
        _ => false,
    }
}

/// Eager takes these short cuts too, and their results differ from those of `pow`.
fn power(exponent: Number, promoted: DType, operands: &mut Vec<Operand>) -> Option<Formula> {
    let short_cuts = [(0.5, Pointwise::Sqrt), (-0.5, Pointwise::Rsqrt), (-1.0, Pointwise::Reciprocal)];
    match short_cuts.into_iter().find(|it| promoted.is_float() && exponent.as_f64() == it.0) {
        Some((_, operator)) => formulas::of(operator).inspect(|_| operands.truncate(1)),
        None => Some(Formula::Stepwise(formulas::power_by_number, promoted)),
    }
}

/// On a GPU, a divisor that is a number is replaced or followed by its inverse.
fn quotient(site: &Site, promoted: DType, operands: &mut Vec<Operand>) -> Result<Formula> {
    let (ty, is_float_on_cuda) = (Ty::of(promoted), promoted.is_float() && site.is_cuda());
    let inverse = match operands[..] {
        [_, Operand::Number(divisor, _)] if is_float_on_cuda => {
            // Only a true division inverts the number before it is rounded.
            let divisor = if site.has("rounding_mode") { rounded(divisor, ty.dtype()) } else { divisor };
            Some(Operand::Number((1.0 / divisor.as_f64()).into(), ty.dtype()))
        }
        _ => None,
    };
    // Two operands of a half type are divided in that type.
    let steps = if ty.is_float() && is_unrounded(site, Pointwise::Div, "other", promoted) {
        ty.dtype()
    } else {
        promoted
    };
    Ok(match (mode(site, "rounding_mode"), inverse) {
        (Some("floor"), inverse) if is_float_on_cuda => {
            operands.extend(inverse);
            Formula::Stepwise(division::floored_quotient_on_cuda, promoted)
        }
        (rounding @ (None | Some("trunc")), Some(inverse)) => {
            operands[1] = inverse;
            if rounding.is_some() { formulas::TRUNCATED_PRODUCT } else { Formula::Binary(Times) }
        }
        (None, _) => Formula::Binary(Over),
        (Some("trunc"), _) => Formula::Stepwise(division::truncated_quotient, steps),
        (Some("floor"), _) => Formula::Stepwise(division::floored_quotient, steps),
        _ => return Err(InferError::NoRule),
    })
}

pub(super) fn copy(site: &mut Site) -> Made {
    let from = site.node.named_slot("src").or(site.node.slot(0)).ok_or(InferError::NoRule)?;
    if !site.has_complex() {
        let source = site.lowering.view_of(from)?;
        let is_whole = site.lowering.loops.tensors[source.tensor].layout == source.layout;
        let source =
            site.lowering.originals.get(&source.tensor).filter(|_| is_whole).cloned().unwrap_or(source);
        let copy = site.define_result(0, |b, at| source.read(b, at));
        if (copy.dtype, copy.shape()) == (source.dtype, source.shape()) {
            site.lowering.originals.insert(copy.tensor, source);
        }
        return Ok(vec![copy]);
    }
    let (source, gives_complex, dtype) =
        (complex::Operand::of(site, from)?, site.gives_complex(), site.dtype());
    site.define(|b, at| match source.read(b, at) {
        parts if gives_complex => complex::packed(b, parts),
        parts if dtype == DType::Bool => {
            let [real, imaginary] = parts.map(|it| b.cast(it, Ty::Bool));
            b.binary(Or, real, imaginary)
        }
        [real, _] => real,
    })
}

pub(super) fn glu(site: &mut Site) -> Made {
    let input = site.input()?;
    let dim = site.dim("dim", input.shape().len())?;
    site.define(|b, at| {
        let mut of_gate = at.to_vec();
        of_gate[dim].constant += input.shape()[dim] / 2;
        let (value, gate) = (input.read(b, at), input.read(b, &of_gate));
        let share = formulas::sigmoid(b, gate);
        b.binary(Times, value, share)
    })
}
