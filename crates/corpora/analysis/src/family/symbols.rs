//! Sizes as products of symbols, and the solver that makes two of them the same.

use std::collections::BTreeMap;

/// The most terms of one sum. A longer one is fixed instead.
const MAX_TERMS: usize = 256;

/// A size: the product of these factors, outermost first. It is empty for 1.
pub(super) type Dim = Vec<usize>;

/// A sum of products of open factors, each sorted and with its coefficient. The empty product is the constant.
pub(super) type Polynomial = BTreeMap<Vec<usize>, i64>;

#[derive(Clone, Debug)]
enum State {
    Open,
    Fixed,
    /// Solved: it is this product.
    Is(Dim),
    /// The terms never hold a sum themselves, so nothing here recurses deeply or in a circle.
    Sum {
        terms: Vec<Dim>,
        constant: i64,
    },
}

#[derive(Clone, Debug)]
struct Factor {
    size: u64,
    state: State,
    is_in_sum: bool,
}

/// Every factor of every dimension of a graph.
#[derive(Clone, Debug, Default)]
pub(super) struct Symbols(Vec<Factor>);

impl Symbols {
    /// A new symbol. As in `torch.compile`, the sizes 0 and 1 are never symbolic.
    pub(super) fn open(&mut self, size: u64) -> Dim {
        self.add(size, if size == 0 { State::Fixed } else { State::Open })
    }

    pub(super) fn fixed(&mut self, size: u64) -> Dim {
        self.add(size, State::Fixed)
    }

    fn add(&mut self, size: u64, state: State) -> Dim {
        if size == 1 {
            return Dim::new();
        }
        self.0.push(Factor { size, state, is_in_sum: false });
        vec![self.0.len() - 1]
    }

    pub(super) fn sum(&mut self, parts: &[Dim], mut constant: i64) -> Dim {
        let total = parts.iter().fold(constant, |total, part| total.saturating_add_unsigned(self.size(part)));
        let total = total.max(0).unsigned_abs();
        if constant == 0
            && let Some(first) = parts.first()
            && parts.iter().all(|part| self.leaves(part) == self.leaves(first))
        {
            return [self.fixed(parts.len() as u64), first.clone()].concat();
        }
        let mut terms = Vec::new();
        for part in parts.iter().map(|part| self.leaves(part)).collect::<Vec<_>>() {
            if let [only] = part[..]
                && let State::Sum { terms: inner, constant: more } = &self.0[only].state
            {
                terms.extend(inner.iter().cloned());
                constant = constant.saturating_add(*more);
            } else {
                self.fix(&self.sums_among(&part));
                terms.push(part);
            }
        }
        if total < 2 || terms.len() > MAX_TERMS {
            self.fix(&terms.concat());
            return self.fixed(total);
        }
        if let ([only], 0) = (&terms[..], constant) {
            return only.clone();
        }
        self.leaves(&terms.concat()).into_iter().for_each(|leaf| self.0[leaf].is_in_sum = true);
        self.add(total, State::Sum { terms, constant })
    }

    /// The size at the point that the family was made from.
    pub(super) fn size(&self, dim: &[usize]) -> u64 {
        dim.iter().fold(1, |size, &factor| size.saturating_mul(self.0[factor].size))
    }

    /// The factors of `dim` that are not products themselves.
    pub(super) fn leaves(&self, dim: &[usize]) -> Dim {
        let (mut leaves, mut todo) = (Dim::new(), Vec::from_iter(dim.iter().rev().copied()));
        while let Some(factor) = todo.pop() {
            match &self.0[factor].state {
                State::Is(parts) => todo.extend(parts.iter().rev()),
                _ => leaves.push(factor),
            }
        }
        leaves
    }

    pub(super) fn is_open(&self, leaf: usize) -> bool {
        matches!(self.0[leaf].state, State::Open)
    }

    /// What a leaf adds up, if it is a sum.
    pub(super) fn polynomial(&self, leaf: usize) -> Option<Polynomial> {
        let State::Sum { terms, constant } = &self.0[leaf].state else { return None };
        let mut sum = Polynomial::from([(Vec::new(), *constant)]);
        for term in terms {
            let (mut open, fixed): (Dim, Dim) =
                self.leaves(term).iter().partition(|&&leaf| self.is_open(leaf));
            open.sort_unstable();
            let coefficient = sum.entry(open).or_default();
            *coefficient = coefficient.saturating_add_unsigned(self.size(&fixed));
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Some(sum)
    }

    fn sums_among(&self, leaves: &[usize]) -> Dim {
        leaves.iter().copied().filter(|&leaf| matches!(self.0[leaf].state, State::Sum { .. })).collect()
    }

    /// Keeps `dim` at its size.
    pub(super) fn fix(&mut self, dim: &[usize]) {
        for leaf in self.leaves(dim) {
            if let State::Sum { terms, .. } = std::mem::replace(&mut self.0[leaf].state, State::Fixed) {
                self.fix(&terms.concat());
            }
        }
    }

    /// Makes two dimensions the same at every size. Where no symbols can do that, both are fixed.
    pub(super) fn unify(&mut self, left: &[usize], right: &[usize]) {
        let (mut left, mut right) = (left.to_vec(), right.to_vec());
        if self.size(&left) != self.size(&right) || self.size(&left) == 0 {
            return self.fix(&[left, right].concat());
        }
        loop {
            (left, right) = (self.leaves(&left), self.leaves(&right));
            left.retain(|leaf| {
                right.iter().position(|other| other == leaf).map(|at| right.remove(at)).is_none()
            });
            let Some(&first) = left.first() else { return };
            // The newer factor gives way, which keeps chains short.
            let (newer, older) = if left > right { (&left, &right) } else { (&right, &left) };
            if self.solve(newer, older) || self.solve(older, newer) {
                return;
            }
            let common = |other: usize| gcd(self.0[first].size, self.0[other].size);
            let Some(at) = right.iter().position(|&other| common(other) > 1) else {
                return self.fix(&[left, right].concat());
            };
            let (other, size) = (right[at], common(right[at]));
            match (self.polynomial(first), self.polynomial(other)) {
                (None, None) => self.share(first, other, size),
                (Some(a), Some(b)) if a == b => self.0[other].state = State::Is(vec![first]),
                (Some(_), None) if self.can_hold_sum(other, first) => self.split(other, first),
                (None, Some(_)) if self.can_hold_sum(first, other) => self.split(first, other),
                _ => self.fix(&self.sums_among(&[first, other])),
            }
        }
    }

    /// Solves for `unknown`, if it is one open factor that may become `product`.
    fn solve(&mut self, unknown: &[usize], product: &[usize]) -> bool {
        let &[only] = unknown else { return false };
        let is_in_sum = self.0[only].is_in_sum;
        if !self.is_open(only) || (is_in_sum && !self.sums_among(product).is_empty()) {
            return false;
        }
        product.iter().for_each(|&leaf| self.0[leaf].is_in_sum |= is_in_sum);
        self.0[only].state = State::Is(product.to_vec());
        true
    }

    fn can_hold_sum(&self, leaf: usize, sum: usize) -> bool {
        self.is_open(leaf) && !self.0[leaf].is_in_sum && self.0[leaf].size.is_multiple_of(self.0[sum].size)
    }

    /// Gives two leaves an outer factor of `size` in common.
    fn share(&mut self, a: usize, b: usize, size: u64) {
        let state = if self.is_open(a) && self.is_open(b) { State::Open } else { State::Fixed };
        self.0.push(Factor { size, state, is_in_sum: self.0[a].is_in_sum || self.0[b].is_in_sum });
        let shared = self.0.len() - 1;
        self.split(a, shared);
        self.split(b, shared);
    }

    /// Makes `leaf` the product of `outer` and a new factor of its own kind.
    fn split(&mut self, leaf: usize, outer: usize) {
        let Factor { size, state, is_in_sum } = self.0[leaf].clone();
        let rest = self.add(size / self.0[outer].size, state);
        rest.iter().for_each(|&factor| self.0[factor].is_in_sum = is_in_sum);
        self.0[leaf].state = State::Is([vec![outer], rest].concat());
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
