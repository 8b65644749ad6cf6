//! Index arithmetic, kept simple enough to see which elements are neighbours.

use std::rc::Rc;

use recanon_tape::{Size, gcd};

use crate::id::Id;

/// A constant plus multiples of atoms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Index {
    /// Sorted, with no zero factor.
    pub terms: Vec<(Atom, Size)>,
    /// What is added to the terms.
    pub constant: Size,
}

/// A number that is never negative.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    /// An axis of a tensor, or a variable of a kernel.
    Variable {
        /// Of an axis, its place among the axes of its tensor.
        number: usize,
        /// It is below this.
        size: Size,
    },
    /// A value that was read or computed, and has been checked against `size`.
    Data {
        /// What computes it.
        value: Id,
        /// It is below this.
        size: Size,
    },
    /// A quotient or a remainder.
    Digit(Rc<Digit>),
}

/// `of / divisor % modulus`, where `of` is never negative.
#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Digit {
    /// At least 1.
    pub divisor: Size,
    /// `None` for a plain quotient.
    pub modulus: Option<Size>,
    /// What is divided.
    pub of: Index,
}

impl Atom {
    fn highest(&self) -> Size {
        match self {
            Atom::Variable { size, .. } | Atom::Data { size, .. } => size - 1,
            Atom::Digit(digit) => {
                digit.modulus.map_or_else(|| digit.of.range().1 / digit.divisor, |it| it - 1)
            }
        }
    }
}

impl From<Size> for Index {
    fn from(constant: Size) -> Index {
        Index { terms: Vec::new(), constant }
    }
}

impl From<i64> for Index {
    fn from(constant: i64) -> Index {
        Size::constant(constant).into()
    }
}

impl From<Atom> for Index {
    fn from(atom: Atom) -> Index {
        if atom.highest() <= 0 {
            0.into()
        } else {
            Index { terms: vec![(atom, Size::ONE)], constant: Size::ZERO }
        }
    }
}

fn product(a: Size, b: Size) -> Option<Size> {
    a.with(b, |a, b| a.checked_mul(b).is_some()).fixed().then(|| a * b)
}

impl Index {
    /// A variable in `0..size`.
    pub fn variable(number: usize, size: impl Into<Size>) -> Index {
        Atom::Variable { number, size: size.into() }.into()
    }

    /// One variable for each dimension.
    pub fn variables(shape: &[Size]) -> Vec<Index> {
        shape.iter().enumerate().map(|(number, &size)| Index::variable(number, size)).collect()
    }

    /// Its value, if it has only one.
    pub fn as_constant(&self) -> Option<Size> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The atom, if it is nothing else.
    pub fn as_atom(&self) -> Option<&Atom> {
        match &self.terms[..] {
            [(atom, factor)] if *factor == 1 && self.constant == 0 => Some(atom),
            _ => None,
        }
    }

    /// The least and the greatest value.
    pub fn range(&self) -> (Size, Size) {
        self.terms.iter().fold((self.constant, self.constant), |(low, high), (atom, factor)| {
            let reach = atom.highest().saturating_mul(*factor);
            (low.saturating_add(reach.min(0)), high.saturating_add(reach.max(0)))
        })
    }

    /// Whether it is sure to be in `0..size`.
    pub fn is_within(&self, size: impl Into<Size>) -> bool {
        let (low, high) = self.range();
        low >= 0 && high < size.into()
    }

    /// The greatest common divisor of the factors, or 0.
    pub fn step(&self) -> Size {
        self.terms.iter().fold(Size::ZERO, |step, (_, factor)| gcd(step, *factor))
    }

    /// `self + other * factor`.
    pub fn plus(mut self, other: &Index, factor: impl Into<Size>) -> Index {
        let factor = factor.into();
        for (atom, own) in &other.terms {
            match self.terms.binary_search_by(|(known, _)| known.cmp(atom)) {
                Ok(place) => self.terms[place].1 += own * factor,
                Err(place) => self.terms.insert(place, (atom.clone(), own * factor)),
            }
        }
        self.terms.retain(|(_, factor)| *factor != 0);
        self.offset(other.constant * factor)
    }

    /// `self * factor`.
    pub fn times(&self, factor: impl Into<Size>) -> Index {
        Index::default().plus(self, factor)
    }

    /// `self + by`.
    pub fn offset(mut self, by: impl Into<Size>) -> Index {
        self.constant += by;
        self
    }

    /// `(high, low)` with `self = high * by + low`, and the least value of `low` in `0..by`.
    fn split(&self, by: Size) -> (Index, Index) {
        let (whole, rest): (Vec<_>, Vec<_>) = self.terms.iter().cloned().partition(|(_, it)| it % by == 0);
        let low = Index { terms: rest, constant: self.constant };
        let carry = low.range().0.div_euclid(by);
        let terms = whole.into_iter().map(|(atom, factor)| (atom, factor / by)).collect();
        (Index { terms, constant: carry }, low.offset(carry * -by))
    }

    /// A divisor of `by` at which nothing carries over, with the parts above and below it.
    fn clean_split(&self, by: Size) -> Option<(Size, Index, Index)> {
        let mut places: Vec<Size> = self.terms.iter().map(|(_, factor)| gcd(*factor, by)).collect();
        places.push(gcd(self.step(), by));
        places.retain(|&place| place > 1);
        places.sort_unstable();
        places.into_iter().rev().find_map(|place| {
            let (high, low) = self.split(place);
            low.is_within(place).then_some((place, high, low))
        })
    }

    /// `(numerator, divisor)`, if this is a quotient plus something.
    fn as_quotient(&self) -> Option<(Index, Size)> {
        self.terms.iter().find_map(|(atom, factor)| match atom {
            Atom::Digit(digit) if *factor == 1 && digit.modulus.is_none() => {
                let rest = self.clone().plus(&atom.clone().into(), -1);
                Some((digit.of.clone().plus(&rest, digit.divisor), digit.divisor))
            }
            _ => None,
        })
    }

    /// `(quotient, modulus)`, if this is a remainder by a multiple of `by`, and nothing else.
    fn as_remainder(&self, by: Size) -> Option<(Index, Size)> {
        let Some(Atom::Digit(digit)) = self.as_atom() else { return None };
        let modulus = digit.modulus.filter(|modulus| modulus % by == 0)?;
        Some((digit.of.divided(digit.divisor), modulus))
    }

    /// Rounds down. `by` must be positive.
    pub fn divided(&self, by: impl Into<Size>) -> Index {
        let by = by.into();
        if by <= 1 {
            return self.clone();
        }
        let (high, low) = self.split(by);
        let carried = if low.is_within(by) {
            return high;
        } else if let Some((place, above, _)) = low.clean_split(by) {
            above.divided(by / place)
        } else if let Some((quotient, modulus)) = low.as_remainder(by) {
            quotient.divided(by).modulo(modulus / by)
        } else if let Some((numerator, divisor)) = low.as_quotient() {
            numerator.divided(divisor.saturating_mul(by))
        } else {
            Atom::Digit(Rc::new(Digit { of: low, divisor: by, modulus: None })).into()
        };
        high.plus(&carried, 1)
    }

    /// Never negative. `by` must be positive.
    pub fn modulo(&self, by: impl Into<Size>) -> Index {
        let by = by.into();
        let (_, low) = self.split(by.max(1));
        if low.is_within(by.max(1)) {
            low
        } else if let Some((place, above, below)) = low.clean_split(by) {
            below.plus(&above.modulo(by / place), place)
        } else if let Some((quotient, _)) = low.as_remainder(by) {
            quotient.modulo(by)
        } else {
            let quotient = low.as_quotient().filter(|(numerator, _)| numerator.range().0 >= 0);
            let (of, divisor) = quotient.unwrap_or((low, Size::ONE));
            Atom::Digit(Rc::new(Digit { of, divisor, modulus: Some(by) })).into()
        }
    }

    fn digits(&self) -> impl Iterator<Item = (&Atom, &Digit, Size)> {
        self.terms.iter().filter_map(|(atom, factor)| match atom {
            Atom::Digit(digit) => Some((atom, &**digit, *factor)),
            _ => None,
        })
    }

    /// The same number, with neighbouring digits of one number joined again.
    pub fn joined(mut self) -> Index {
        while let Some(shorter) = self.join_two() {
            self = shorter;
        }
        self
    }

    fn join_two(&self) -> Option<Index> {
        let count = self.digits().count();
        self.digits().filter(|_| count > 1).find_map(|(atom, digit, factor)| {
            let modulus = digit.modulus?;
            let step = product(factor, modulus)?;
            self.digits().filter(|(_, _, factor)| *factor == step).find_map(|(_, next, _)| {
                let mut both = digit.of.divided(digit.divisor);
                let mut upper = both.divided(modulus);
                if let Some(next) = next.modulus {
                    (both, upper) = (both.modulo(product(modulus, next)?), upper.modulo(next));
                }
                let rest = self.clone().plus(&atom.clone().into(), -factor).plus(&upper, -step);
                Some(rest.plus(&both, factor)).filter(|joined| joined.digits().count() < count)
            })
        })
    }

    /// Replaces each variable with the entry of `values` at its number.
    pub fn at(&self, values: &[Index]) -> Index {
        self.replaced(values, &|atom| atom.clone().into())
    }

    /// As [`Index::at`], and each [`Atom::Data`] with what `data` makes of it.
    pub(crate) fn replaced(&self, values: &[Index], data: &impl Fn(&Atom) -> Index) -> Index {
        self.terms.iter().fold(self.constant.into(), |sum: Index, (atom, factor)| match atom {
            Atom::Variable { number, .. } => sum.plus(&values[*number], *factor),
            Atom::Data { .. } => sum.plus(&data(atom), *factor),
            Atom::Digit(digit) => {
                let quotient = digit.of.replaced(values, data).joined().divided(digit.divisor);
                sum.plus(&digit.modulus.map_or_else(|| quotient.clone(), |it| quotient.modulo(it)), *factor)
            }
        })
    }

    /// Calls `visit` on each variable and each piece of data that it depends on.
    pub(crate) fn for_each_source(&self, visit: &mut dyn FnMut(&Atom)) {
        for (atom, _) in &self.terms {
            match atom {
                Atom::Digit(digit) => digit.of.for_each_source(visit),
                source => visit(source),
            }
        }
    }

    /// Calls `visit` on each number of steps after which one of its digits changes or starts again.
    pub fn for_each_period(&self, visit: &mut dyn FnMut(Size)) {
        for (_, digit, _) in self.digits() {
            visit(digit.divisor);
            digit.modulus.into_iter().for_each(|modulus| visit(modulus.saturating_mul(digit.divisor)));
            digit.of.for_each_period(visit);
        }
    }

    /// Whether one of its variables or pieces of data is such.
    pub fn depends_on(&self, is_such: impl Fn(&Atom) -> bool) -> bool {
        let mut does = false;
        self.for_each_source(&mut |source| does |= is_such(source));
        does
    }

    /// Calls `visit` on each value that it depends on.
    pub fn for_each_value(&self, visit: &mut dyn FnMut(Id)) {
        self.for_each_source(&mut |source| {
            if let Atom::Data { value, .. } = source {
                visit(*value);
            }
        });
    }
}

/// Where `at` is in row-major order.
pub fn flatten(at: &[Index], shape: &[Size]) -> Index {
    at.iter()
        .zip(shape)
        .fold(Index::default(), |outer, (index, &size)| index.clone().plus(&outer, size))
        .joined()
}

/// The reverse of [`flatten`], with the dimensions of `order` from the slowest to the fastest. Others get 0.
pub fn unflatten(flat: &Index, shape: &[Size], order: &[usize]) -> Vec<Index> {
    let (mut at, mut step) = (vec![Index::default(); shape.len()], Size::ONE);
    for &dim in order.iter().rev() {
        at[dim] = flat.divided(step).modulo(shape[dim]);
        step *= shape[dim].max(1);
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZES: [i64; 3] = [6, 8, 5];

    fn evaluate(index: &Index, point: [i64; 3]) -> i64 {
        let atom = |atom: &Atom| match atom {
            Atom::Variable { number, .. } => point[*number],
            Atom::Digit(digit) => {
                let of = evaluate(&digit.of, point);
                assert!(of >= 0, "{digit:?} divides {of}");
                of / digit.divisor.fixed() % digit.modulus.map_or(i64::MAX, Size::fixed)
            }
            Atom::Data { .. } => unreachable!(),
        };
        index.constant.fixed() + index.terms.iter().map(|(it, factor)| atom(it) * factor.fixed()).sum::<i64>()
    }

    #[test]
    fn simplifying_keeps_every_value_and_its_range() {
        let points: Vec<[i64; 3]> = (0..240).map(|it| [it / 40, it / 5 % 8, it % 5]).collect();
        for seed in 0..400 {
            let mut random = fastrand::Rng::with_seed(seed);
            let of_dim = |(dim, index)| (index, points.iter().map(|point| point[dim]).collect());
            let mut known: Vec<(Index, Vec<i64>)> =
                Index::variables(&SIZES.map(Size::from)).into_iter().enumerate().map(of_dim).collect();
            for _ in 0..14 {
                let [(a, of_a), (b, of_b)] = [(); 2].map(|()| known[random.usize(..known.len())].clone());
                let by = random.choice([1, 2, 3, 4, 5, 6, 8, 12, 40]).unwrap();
                let (factor, shift) = (by * random.choice([1, 1, -1]).unwrap(), random.i64(-3..4));
                let (index, naive): (Index, &dyn Fn(i64, i64) -> i64) = match random.u8(..4) {
                    0 => (a.divided(by), &|a, _| a.div_euclid(by)),
                    1 => (a.modulo(by), &|a, _| a.rem_euclid(by)),
                    2 => (a.plus(&b, factor).joined(), &|a, b| a + b * factor),
                    _ => (a.offset(shift), &|a, _| a + shift),
                };
                let expected: Vec<i64> = of_a.iter().zip(&of_b).map(|(&a, &b)| naive(a, b)).collect();
                let (low, high) = index.range();
                for (&point, &value) in points.iter().zip(&expected) {
                    assert_eq!(evaluate(&index, point), value, "seed {seed}: {index:?}");
                    assert!((low.fixed()..=high.fixed()).contains(&value), "seed {seed}: {index:?}");
                }
                assert_eq!(index.at(&points[77].map(Index::from)), expected[77].into());
                known.push((index, expected));
            }
        }
    }

    #[test]
    fn flattening_undoes_unflattening() {
        let [row, vector] = [Index::variable(0, 35), Index::variable(1, 9)];
        for flat in [Index::variable(0, 2520), Index::from(3).plus(&vector, 8).plus(&row, 72)] {
            for shape in [[5, 7, 9, 8], [2, 3, 60, 7], [7, 1, 10, 36], [4, 9, 14, 5]] {
                let shape = shape.map(Size::from);
                assert_eq!(flatten(&unflatten(&flat, &shape, &[0, 1, 2, 3]), &shape), flat, "{shape:?}");
            }
        }
    }
}
