//! Promotes the operands of a pointwise operator, as PyTorch's kernels for the same device do.

use recanon_ir::{Arg, DType, InferError, Scalar};

use super::formulas::{self, Formula};
use super::site::{Made, Site};
use crate::Target;
use crate::scalar::Ty;
use crate::tensor::{Fold, View};

/// These use a number at full precision. For others it is first rounded to the type of the tensors.
const KEEP_NUMBERS: [&str; 7] = ["addcdiv", "addcmul", "div", "elu", "leaky_relu", "lerp", "mul"];
const KEEP_NUMBERS_ON_CUDA: [&str; 3] = ["add", "rsub", "sub"];

enum Operand {
    Tensor(View, DType),
    Number(Scalar, DType),
}

pub(super) fn formula(site: &mut Site) -> Made {
    let mut formula = formulas::find(&site.node.op).ok_or(InferError::NoRule)?;
    let promoted = if site.dtype() == DType::Bool { site.operands()?.1 } else { site.dtype() };
    let (ty, mut operands) = (Ty::of(promoted), Vec::new());
    let is_cuda = site.lowering.machine.options.target == Target::Cuda;
    let keeps =
        KEEP_NUMBERS.contains(&site.name()) || (is_cuda && KEEP_NUMBERS_ON_CUDA.contains(&site.name()));
    let of_numbers = if ty.is_float() && keeps { ty.dtype() } else { promoted };
    for slot in site.node.op.slots().unwrap_or_default().iter().map(|slot| slot.name()) {
        operands.push(match (slot, site.arg(slot)) {
            ("condition" | "mask", _) => Operand::Tensor(site.view(slot)?, DType::Bool),
            (_, Arg::Value(_)) => Operand::Tensor(site.view(slot)?, promoted),
            ("exponent", Arg::Scalar(number)) => Operand::Number(*number, ty.dtype()),
            (_, Arg::Scalar(number)) => Operand::Number(*number, of_numbers),
            ("min", _) => Operand::Number(Fold::Maximum.identity(ty), ty.dtype()),
            ("max", _) => Operand::Number(Fold::Minimum.identity(ty), ty.dtype()),
            (_, Arg::Str(mode)) if &**mode != "none" => {
                formula = formulas::variant(mode).ok_or(InferError::NoRule)?;
                continue;
            }
            _ => continue,
        });
    }

    if let (Formula::Infix("/"), [_, Operand::Number(divisor, _)], true) =
        (formula, &mut operands[..], is_cuda)
    {
        let inverse =
            if ty == Ty::F32 { (divisor.as_f64() as f32).recip().into() } else { divisor.as_f64().recip() };
        (formula, *divisor) = (Formula::Infix("*"), Scalar::Float(inverse));
    }
    site.define(move |b, at| {
        let value = |operand: &Operand| {
            let (value, dtype) = match operand {
                Operand::Tensor(view, dtype) => (view.read(b, at), *dtype),
                Operand::Number(number, dtype) => (b.constant(Ty::of(*dtype), *number), *dtype),
            };
            b.convert(value, dtype)
        };
        let values: Vec<_> = operands.iter().map(value).collect();
        formula.apply(b, &values)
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
