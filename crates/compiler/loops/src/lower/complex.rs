//! Pointwise operators on complex64.

use recanon_ir::operator::Pointwise;
use recanon_ir::{Arg, DType, InferError, Operator, Scalar};
use recanon_tape::Number;

use super::bits;
use super::lowering::Result;
use super::site::{Made, Site};
use crate::builder::Builder;
use crate::id::Id;
use crate::index::Index;
use crate::scalar::Binary::{Equal, Minus, Over, Plus, Times};
use crate::scalar::{Math, Primitive, Ty};
use crate::tensor::View;

/// The real and the imaginary part.
type Parts = [Id; 2];

pub(super) enum Operand {
    Complex(View),
    Real(View),
    Number(Number),
}

impl Operand {
    pub(super) fn of(site: &mut Site, arg: &Arg) -> Result<Operand> {
        match (site.lowering.inferred.tensor(arg).map(|it| it.dtype), site.lowering.inferred.number(arg)) {
            (Some(DType::C64), _) => site.lowering.view_of(arg).map(Operand::Complex),
            (Some(_), _) => site.lowering.view_of(arg).map(Operand::Real),
            (None, Some(number)) => Ok(Operand::Number(number)),
            _ => Err(InferError::NoRule),
        }
    }

    pub(super) fn read(&self, b: &mut Builder, at: &[Index]) -> Parts {
        let real = match self {
            Operand::Complex(view) => {
                let whole = view.read(b, at);
                return [0, 32].map(|distance| {
                    let distance = b.integer(distance);
                    bits::part(b, whole, DType::F32, distance)
                });
            }
            Operand::Real(view) => view.read(b, at),
            Operand::Number(number) => b.constant(Ty::F32, *number),
        };
        [b.cast(real, Ty::F32), b.constant(Ty::F32, Scalar::Int(0))]
    }
}

pub(super) fn packed(b: &mut Builder, parts: Parts) -> Id {
    bits::joined(b, DType::F32, &parts)
}

fn product(b: &mut Builder, [a, c]: Parts, [x, y]: Parts) -> Parts {
    let [ax, cy, ay, cx] = [(a, x), (c, y), (a, y), (c, x)].map(|(left, right)| b.binary(Times, left, right));
    [b.binary(Minus, ax, cy), b.binary(Plus, ay, cx)]
}

fn conjugate(b: &mut Builder, [real, imaginary]: Parts) -> Parts {
    [real, b.primitive(Primitive::Negative, &[imaginary])]
}

/// In float64, where squares neither overflow nor vanish.
fn widened(b: &mut Builder, parts: Parts) -> (Parts, Id) {
    let wide = parts.map(|it| b.cast(it, Ty::F64));
    let [x, y] = wide.map(|it| b.binary(Times, it, it));
    (wide, b.binary(Plus, x, y))
}

fn quotient(b: &mut Builder, dividend: Parts, divisor: Parts) -> Parts {
    let (dividend, (divisor, square)) = (widened(b, dividend).0, widened(b, divisor));
    let (opposite, is_zero) = (conjugate(b, divisor), b.not(square));
    let scaled = product(b, dividend, opposite);
    [0, 1].map(|part| {
        // As in eager, each part is then divided by zero itself.
        let above = b.select(is_zero, dividend[part], scaled[part]);
        let value = b.binary(Over, above, square);
        b.cast(value, Ty::F32)
    })
}

fn polar(b: &mut Builder, size: Id, angle: Id) -> Parts {
    [Math::Cos, Math::Sin].map(|wave| {
        let wave = b.math(wave, &[angle]);
        b.binary(Times, size, wave)
    })
}

/// What `operator` gives for `operands`, or `None` if it has no formula here.
fn apply(b: &mut Builder, operator: Pointwise, operands: &[Parts]) -> Option<Id> {
    let parts = match (operator, operands) {
        (Pointwise::Abs, &[x]) => {
            let square = widened(b, x).1;
            return Some(b.math(Math::Sqrt, &[square]));
        }
        (Pointwise::Eq | Pointwise::Ne, &[x, y]) => {
            let [real, imaginary] = [0, 1].map(|part| b.binary(Equal, x[part], y[part]));
            let is_equal = b.and(real, imaginary);
            return Some(if operator == Pointwise::Eq { is_equal } else { b.not(is_equal) });
        }
        (Pointwise::Add | Pointwise::Sub, &[x, y, [alpha, _]]) => [0, 1].map(|part| {
            let term = b.binary(Times, y[part], alpha);
            b.binary(if operator == Pointwise::Add { Plus } else { Minus }, x[part], term)
        }),
        (Pointwise::Complex, &[[real, _], [imaginary, _]]) => [real, imaginary],
        (Pointwise::ConjPhysical, &[x]) => conjugate(b, x),
        (Pointwise::Div, &[x, y]) => quotient(b, x, y),
        (Pointwise::Exp, &[[real, angle]]) => {
            let size = b.math(Math::Exp, &[real]);
            polar(b, size, angle)
        }
        (Pointwise::Mul, &[x, y]) => product(b, x, y),
        (Pointwise::Neg, &[x]) => x.map(|it| b.primitive(Primitive::Negative, &[it])),
        (Pointwise::Polar, &[[size, _], [angle, _]]) => polar(b, size, angle),
        (Pointwise::Where, &[[condition, _], x, y]) => {
            let condition = b.cast(condition, Ty::Bool);
            [0, 1].map(|part| b.select(condition, x[part], y[part]))
        }
        _ => return None,
    };
    Some(packed(b, parts))
}

pub(super) fn formula(site: &mut Site) -> Made {
    let Some(Operator::Pointwise(operator)) = site.node.op.operator() else { return Err(InferError::NoRule) };
    let node = site.node;
    let given = (0..node.op.slots().unwrap_or_default().len()).filter_map(|slot| node.slot(slot));
    let operands: Vec<_> =
        given.filter(|it| **it != Arg::None).map(|it| Operand::of(site, it)).collect::<Result<_>>()?;
    let element = |b: &mut Builder, at: &[Index]| {
        let values = Vec::from_iter(operands.iter().map(|it| it.read(b, at)));
        apply(b, operator, &values)
    };
    element(&mut Builder::default(), &Index::variables(&site.result(0).shape)).ok_or(InferError::NoRule)?;
    site.define(|b, at| element(b, at).unwrap_or_else(|| b.integer(0)))
}
