//! Tensors made from nothing: constants, sequences and random numbers.

use recanon_ir::{Arg, Scalar};
use recanon_tape::Number;

use super::lowering::unsupported;
use super::site::{Made, Site};
use crate::builder::Builder;
use crate::id::Id;
use crate::index::{Index, flatten};
use crate::scalar::Binary::{Plus, Times};
use crate::scalar::{Expression, Math, Primitive, Ty};

fn filled(site: &mut Site, value: Number) -> Made {
    let ty = Ty::of(site.dtype());
    site.define(|b, _| b.constant(ty, value))
}

pub(super) fn empty(site: &mut Site) -> Made {
    filled(site, Scalar::Int(0).into())
}

pub(super) fn full(site: &mut Site) -> Made {
    filled(site, site.number(if site.has("s") { "s" } else { "fill_value" })?)
}

pub(super) fn sequence(site: &mut Site) -> Made {
    let (start, step) = (site.number("start")?, site.number("step")?);
    let whole = start.as_i64().zip(step.as_i64());
    if whole.is_none() && !site.dtype().is_float() {
        return unsupported("a sequence of integers from fractions");
    }
    site.define(|b, at| match whole {
        // As an index, it can still be simplified when it picks elements.
        Some((start, step))
            if start.with(step, |a, b| a.unsigned_abs().max(b.unsigned_abs()) < 1 << 20).fixed() =>
        {
            b.position(at[0].times(step).offset(start))
        }
        _ => {
            let (ty, position) = (if whole.is_some() { Ty::I64 } else { Ty::F64 }, b.position(at[0].clone()));
            let (position, start, step) = (b.cast(position, ty), b.constant(ty, start), b.constant(ty, step));
            let distance = b.binary(Times, position, step);
            b.binary(Plus, start, distance)
        }
    })
}

pub(super) fn lookup_seed(site: &mut Site) -> Made {
    let seeds = site.input()?;
    let place = site.int("index")?.rem_euclid(seeds.shape()[0]);
    site.define(|b, _| seeds.read(b, &[place.into()]))
}

fn philox(b: &mut Builder, seed: Id, block: Id) -> Id {
    let seed = b.cast(seed, Ty::I64);
    b.add(Ty::Words, Expression::Philox([seed, block]))
}

fn uniform(b: &mut Builder, words: Id, which: Index) -> Id {
    b.add(Ty::F32, Expression::Uniform(words, which))
}

fn wide(b: &mut Builder, seed: Id, block: Id) -> Id {
    let words = philox(b, seed, block);
    b.add(Ty::I64, Expression::Wide(words))
}

pub(super) fn seeds(site: &mut Site) -> Made {
    let first_block = site.lowering.seed_draws << 32;
    site.lowering.seed_draws += 1;
    site.define(|b, at| {
        let (seed, place) = (b.add(Ty::I64, Expression::Seed), b.position(at[0].clone()));
        let block = b.with_number(Plus, place, first_block as f64);
        wide(b, seed, block)
    })
}

pub(super) fn random(site: &mut Site) -> Made {
    let (seed, shape) = (site.view("seed")?, site.result(0).shape);
    let is_normal = match site.arg("mode") {
        Arg::Str(mode) if matches!(&**mode, "rand" | "randn") => &**mode == "randn",
        _ => return unsupported("a mode other than rand or randn"),
    };
    site.define(|b, at| {
        let (seed, place) = (seed.read(b, &[]), flatten(at, &shape));
        let block = b.position(place.divided(if is_normal { 1 } else { 4 }));
        let words = philox(b, seed, block);
        if !is_normal {
            return uniform(b, words, place.modulo(4));
        }
        let (first, second) = (uniform(b, words, 0.into()), uniform(b, words, 1.into()));
        let (positive, angle) = (
            b.with_number(Plus, first, 0.5_f64.powi(24)),
            b.with_number(Times, second, std::f64::consts::TAU),
        );
        let logarithm = b.math(Math::Log, &[positive]);
        let square = b.with_number(Times, logarithm, -2.0);
        let (radius, cosine) = (b.math(Math::Sqrt, &[square]), b.math(Math::Cos, &[angle]));
        b.binary(Times, radius, cosine)
    })
}

pub(super) fn random_integers(site: &mut Site) -> Made {
    let (seed, shape, low) = (site.view("seed")?, site.result(0).shape, site.int("low")?);
    let span = site.int("high")?.with(low, |high, low| high.checked_sub(low).unwrap_or(0));
    if span < 1 {
        return unsupported("an empty range, or one of more than 63 bits,");
    }
    site.define(|b, at| {
        let (seed, block) = (seed.read(b, &[]), b.position(flatten(at, &shape)));
        let (bits, span, low) = (wide(b, seed, block), b.integer(span), b.integer(low));
        let step = b.primitive(Primitive::Remainder, &[bits, span]);
        b.binary(Plus, low, step)
    })
}
