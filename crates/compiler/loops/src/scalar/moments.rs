//! Means and variances that neither overflow nor cancel.

use recanon_tape::{Real, Size};

use super::arena::Scalars;
use super::expression::Leaf;
use super::operations::Binary::*;
use super::operations::Math;
use super::ty::Ty;
use crate::id::Id;

/// A power of two that keeps a sum of `count` values in range, and changes none of its digits.
pub fn mean_weight(count: Size) -> Real {
    0.5 / count.power_above().real()
}

impl<L: Leaf> Scalars<L> {
    /// The sum of each value times `weight`, pairwise. With a small weight it cannot overflow.
    pub fn weighted_sum(&mut self, values: &[Id], weight: Id) -> Id {
        match *values {
            [] => self.number(weight, 0.0),
            [value] => self.binary(Times, value, weight),
            [first, second] => {
                let second = self.binary(Times, second, weight);
                self.math(Math::Fma, &[first, weight, second])
            }
            _ => {
                let (low, high) = values.split_at(values.len().next_power_of_two() / 2);
                let (low, high) = (self.weighted_sum(low, weight), self.weighted_sum(high, weight));
                self.binary(Plus, low, high)
            }
        }
    }

    /// The mean of `count` values, from their sum weighted by [`mean_weight`]. Among huge values, the square of a
    /// rounding error would overflow, so a mean that is that near to the `sample` of them becomes it.
    pub fn mean(&mut self, weighted: Id, count: Id, weight: Id, sample: Id) -> Id {
        let (huge, error) = match self.ty(weighted) {
            // One core may add up very many in a row.
            Ty::F64 => (2_f64.powi(512), 65536.0 * f64::EPSILON),
            _ => (2_f64.powi(64), 8.0 * f64::from(f32::EPSILON)),
        };
        let divisor = self.binary(Times, count, weight);
        let mean = self.binary(Over, weighted, divisor);
        let apart = self.binary(Minus, mean, sample);
        let [apart, size] = [apart, sample].map(|value| self.math(Math::Fabs, &[value]));
        let slack = self.with_number(Times, size, error);
        let (is_huge, is_near) = (self.with_number(Greater, size, huge), self.binary(Less, apart, slack));
        let is_sample = self.and(is_huge, is_near);
        self.select(is_sample, sample, mean)
    }

    /// `(value - mean)^2`.
    pub fn squared_deviation(&mut self, value: Id, mean: Id) -> Id {
        let deviation = self.binary(Minus, value, mean);
        self.binary(Times, deviation, deviation)
    }
}
