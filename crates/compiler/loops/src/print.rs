//! Loops as text. Axes are named by their place: `i2` is kept or mapped, and `r2` is folded or scanned.

use std::fmt::{self, Display, Formatter};

use recanon_tape::Size;

use crate::body::{Act, Body, Bounds, Guarded};
use crate::combiner::Combiner;
use crate::id::Id;
use crate::index::{Atom, Index};
use crate::layout::{Layout, signed};
use crate::loops::{Loops, Returned};
use crate::scalar::{Expression, Scalars};
use crate::tensor::{Fold, Recipe, Reduction, Scan, Scatter, Tensor};

fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for Layout {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.shape)?;
        if !self.order().is_sorted() || self.offset + self.count() != self.storage_len() {
            write!(f, " strides {:?}", self.strides)?;
        }
        if self.offset == 0 { Ok(()) } else { write!(f, " offset {}", self.offset) }
    }
}

/// The names within one body.
struct Names<'a> {
    scalars: &'a Scalars<Guarded>,
    is_folded: &'a dyn Fn(usize) -> bool,
}

impl Names<'_> {
    fn axis(&self, number: usize) -> String {
        format!("{}{number}", if (self.is_folded)(number) { 'r' } else { 'i' })
    }

    fn value(&self, id: Id) -> String {
        self.scalars.as_constant(id).map_or_else(|| id.to_string(), |constant| constant.to_string())
    }

    fn values(&self, ids: &[Id]) -> String {
        listed(ids.iter().map(|&id| self.value(id)))
    }

    fn atom(&self, atom: &Atom) -> String {
        match atom {
            Atom::Variable { number, .. } => self.axis(*number),
            Atom::Data { value, .. } => value.to_string(),
            Atom::Digit(digit) => {
                let of = self.index(&digit.of);
                let of = if of.contains(' ') { format!("({of})") } else { of };
                let quotient = if digit.divisor == 1 { of } else { format!("{of}/{}", digit.divisor) };
                digit.modulus.iter().fold(quotient, |quotient, modulus| format!("{quotient}%{modulus}"))
            }
        }
    }

    fn index(&self, index: &Index) -> String {
        let term = |(atom, factor): &(Atom, Size)| match factor.abs() {
            size if size == 1 => (*factor, self.atom(atom)),
            size => (*factor, format!("{}*{size}", self.atom(atom))),
        };
        let constant = (index.constant != 0 || index.terms.is_empty())
            .then(|| (index.constant, index.constant.abs().to_string()));
        let signed = |(place, (sign, term)): (usize, (Size, String))| match (place, sign < 0) {
            (0, false) => term,
            (0, true) => format!("-{term}"),
            (_, false) => format!(" + {term}"),
            (_, true) => format!(" - {term}"),
        };
        index.terms.iter().map(term).chain(constant).enumerate().map(signed).collect()
    }

    fn indices(&self, indices: &[Index]) -> String {
        listed(indices.iter().map(|index| self.index(index)))
    }

    fn act(&self, Guarded { act, conditions }: &Guarded) -> String {
        let act = match act {
            Act::Read(tensor, _, at) => format!("t{tensor}[{}]", self.indices(at)),
            Act::Bound(value, size, Bounds::Positive) => format!("check {} in 0..{size}", self.value(*value)),
            Act::Bound(value, size, Bounds::Wrapping) => {
                format!("wrap {} into 0..{size}", self.value(*value))
            }
            Act::Bound(value, size, Bounds::Clamped) => {
                format!("clamp {} into 0..{size}", self.value(*value))
            }
            Act::CheckDivisor(divisor) => format!("check {} != 0", self.value(*divisor)),
        };
        if conditions.is_empty() { act } else { format!("{act} if {}", self.values(conditions)) }
    }

    /// `None` for a constant, which is written where it is used.
    fn expression(&self, expression: &Expression<Guarded>) -> Option<String> {
        use Expression as E;
        Some(match expression {
            E::Constant(_) => return None,
            E::Seed => "seed".into(),
            E::Position(index) => self.index(index),
            E::NotNegative(index) => format!("{} >= 0", self.index(index)),
            E::Cast(value) => format!("cast({})", self.value(*value)),
            E::Round(dtype, value) => format!("round({}, {dtype})", self.value(*value)),
            E::Bits(dtype, value) => format!("bits({}, {dtype})", self.value(*value)),
            E::OfBits(dtype, bits) => format!("of_bits({}, {dtype})", self.value(*bits)),
            E::Binary(operator, [a, b]) => {
                format!("{} {} {}", self.value(*a), operator.name(), self.value(*b))
            }
            E::Math(function, values) => format!("{}({})", function.name(), self.values(values)),
            E::Primitive(function, values) => format!("{}({})", function.name(), self.values(values)),
            E::Select(values) => format!("select({})", self.values(values)),
            E::Philox(values) => format!("philox({})", self.values(values)),
            E::Uniform(words, which) => format!("uniform({words}, {})", self.index(which)),
            E::Wide(words) => format!("wide({words})"),
            E::Leaf(leaf) => self.act(leaf),
        })
    }
}

fn write_body(
    f: &mut Formatter<'_>,
    body: &Body,
    shape: &[Size],
    is_folded: &dyn Fn(usize) -> bool,
) -> fmt::Result {
    let names = Names { scalars: &body.scalars, is_folded };
    let axes = shape.iter().enumerate().filter(|(_, size)| **size != 1);
    let axes = listed(axes.map(|(axis, size)| format!("{} < {size}", names.axis(axis))));
    if axes.is_empty() { writeln!(f) } else { writeln!(f, " over {axes}") }?;
    for (id, ty, expression) in body.scalars.iter() {
        if let Some(expression) = names.expression(expression) {
            writeln!(f, "    {id}: {ty} = {expression}")?;
        }
    }
    write!(f, "    give {}", names.values(&body.element.values))?;
    if body.element.place.is_empty() {
        writeln!(f)
    } else {
        writeln!(f, " at [{}]", names.indices(&body.element.place))
    }
}

impl Display for Tensor {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (shape, none) = (&self.layout.shape[..], &|_| false);
        write!(f, "{}{} = ", self.dtype, self.layout)?;
        match &self.recipe {
            Recipe::Input(position) => writeln!(f, "input {position}"),
            Recipe::Map(body) => write!(f, "map").and_then(|()| write_body(f, body, shape, none)),
            Recipe::Joined(body, pieces) => {
                write!(f, "join of {}", listed(pieces.iter().map(|(piece, _)| format!("t{piece}"))))?;
                write_body(f, body, shape, none)
            }
            Recipe::Reduce(Reduction { fold, extent, splits, body }) => {
                match fold {
                    Fold::By(combiner) => write!(f, "reduce by {combiner:?}"),
                    Fold::Moments => write!(f, "moments"),
                }?;
                if *splits > 1 {
                    write!(f, " in {splits} splits")?;
                }
                write_body(f, body, &extent.layout.shape, &|axis| extent.folded[axis])
            }
            Recipe::Scan(Scan { combiner, axis, body }) => {
                write!(f, "scan by {combiner:?}")?;
                write_body(f, body, &shape[1..], &|other| other == *axis)
            }
            Recipe::Scatter(Scatter { initial, updates, body, combiner }) => {
                match combiner {
                    None => write!(f, "t{initial} overwritten"),
                    Some(Combiner::Sum) => write!(f, "t{initial} added to"),
                    Some(other) => write!(f, "t{initial} joined by {other:?}"),
                }?;
                write_body(f, body, &updates.shape, none)
            }
        }
    }
}

impl Display for Loops {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.tensors.iter().enumerate().try_for_each(|(id, tensor)| write!(f, "t{id}: {tensor}"))?;
        self.checks.iter().try_for_each(|check| writeln!(f, "check t{check}"))?;
        for write_back in &self.write_backs {
            writeln!(f, "write t{} to t{} as {}", write_back.values, write_back.input, write_back.layout)?;
        }
        self.outputs.iter().try_for_each(|output| match output {
            Returned::Tensor(id, spec) => {
                let [shape, strides] = [spec.shape(), spec.strides()].map(signed);
                let layout = Layout { shape, strides, offset: spec.offset().cast_signed().into() };
                writeln!(f, "return t{id} as {}{layout}", spec.dtype())
            }
            Returned::Constant(constant) => writeln!(f, "return {}", constant.python(&|_| "_")),
        })
    }
}
