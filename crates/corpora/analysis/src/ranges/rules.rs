//! How each operator moves intervals: as its definition says, or by a rule here where that cannot say it.

use std::ops::{Add, Div, Mul, Sub};

use recanon_ir::operator::{
    Factory, Indexing, Pointwise, Pooling, Product, Range, Reduction, Scan, Unshaped, View,
};
use recanon_ir::{Arg, DType, Node, OpClass, Operator, Value};

use super::{Interval, Ranges};

impl Ranges<'_> {
    /// For a node that gives one tensor.
    pub(super) fn of_call(&self, index: usize, node: &Node) -> Option<Interval> {
        match node.op.class() {
            OpClass::GetItem => match (node.args.first()?.as_value()?, node.args.get(1)?.as_int()?) {
                (Value::Node(results), which) => self.nodes[results][usize::from(which != 0)],
                (Value::Param(_), _) => None,
            },
            OpClass::View => self.operand(node, 0).filter(|_| !node.op.is(View::ViewDtype)),
            _ => match node.op.operator()? {
                operator if let Some(range) = operator.definition().range => self.as_defined(node, range),
                Operator::Pointwise(operator) => self.of_pointwise(node, operator),
                operator => self.of_other(index, node, operator),
            },
        }
    }

    fn as_defined(&self, node: &Node, range: Range) -> Option<Interval> {
        let operand = |slot| self.operand(node, slot);
        match range {
            Range::Among(slots) => {
                slots.iter().map(|&slot| operand(slot)).reduce(|a, b| Some(a?.hull(b?)))?
            }
            Range::FirstOrZero => Some(operand(0)?.hull(Interval::just(0.0))),
            Range::Within(low, high) => Some(Interval::new(low, high)),
            Range::LooselyWithin(..) => None,
            Range::Monotonic(function) => operand(0)?.map(function),
            Range::MonotonicInBoth(function) => operand(0)?.combine(operand(1)?, function),
            Range::Comparison(outcomes) => operand(0)?.compare(operand(1)?, outcomes),
        }
    }

    fn of_other(&self, index: usize, node: &Node, operator: Operator) -> Option<Interval> {
        let first = self.operand(node, 0);
        let times = |count: u64| first?.map(|value| value * count as f64);
        match operator {
            Operator::Indexing(Indexing::IndexPut | Indexing::UnsafeIndexPut)
                if self.slot(node, "accumulate")?.high == 0.0 =>
            {
                Some(first?.hull(self.slot(node, "values")?))
            }
            Operator::Factory(Factory::Iota) => {
                let last = first?
                    .combine(self.slot(node, "step")?, |length, step| (length - 1.0).max(0.0) * step)?;
                self.slot(node, "start")?.combine(last.hull(Interval::just(0.0)), f64::add)
            }
            Operator::Factory(Factory::InductorRandom)
                if node.named_slot("mode") == Some(&Arg::Str("rand".into())) =>
            {
                Some(Interval::TRUTH)
            }
            Operator::Factory(Factory::InductorRandint) => {
                Some(Interval::new(first?.low, self.operand(node, 1)?.high - 1.0))
            }
            Operator::Pooling(Pooling::MaxPoolOffsetsToIndices) => self.pooled_positions(node),
            Operator::Reduction(Reduction::Argmax | Reduction::Argmin) => {
                self.typed.reduced_count(index).map(Interval::below)
            }
            Operator::Reduction(Reduction::Sum) => times(self.typed.reduced_count(index)?),
            Operator::Reduction(Reduction::Var) => first.map(spread),
            Operator::Scan(Scan::Cumsum) => Some(first?.hull(times(self.typed.size_along_dim(node)?)?)),
            Operator::Unshaped(Unshaped::Square) => self.product(node.slot(0)?, node.slot(0)?),
            _ => None,
        }
    }

    fn of_pointwise(&self, node: &Node, operator: Pointwise) -> Option<Interval> {
        let (first, second) = (self.operand(node, 0), self.operand(node, 1));
        let scaled_second =
            || second?.combine(self.slot(node, "alpha").unwrap_or(Interval::just(1.0)), f64::mul);
        let scaled_by_value = |term: Interval| term.combine(self.slot(node, "value")?, f64::mul);
        match operator {
            Pointwise::Where => self.choice(node),
            Pointwise::Add => first?.combine(scaled_second()?, f64::add),
            Pointwise::Sub => first?.combine(scaled_second()?, f64::sub),
            Pointwise::Rsub => {
                second?.combine(first?.combine(self.slot(node, "alpha")?, f64::mul)?, f64::sub)
            }
            Pointwise::Mul => self.product(node.slot(0)?, node.slot(1)?),
            Pointwise::Fma => {
                self.product(node.slot(0)?, node.slot(1)?)?.combine(self.operand(node, 2)?, f64::add)
            }
            Pointwise::Addcmul => {
                first?.combine(scaled_by_value(self.product(node.slot(1)?, node.slot(2)?)?)?, f64::add)
            }
            Pointwise::Addcdiv => {
                first?.combine(scaled_by_value(quotient(second?, self.operand(node, 2)?)?)?, f64::add)
            }
            Pointwise::Lerp => {
                let (start, end, weight) = (first?, second?, self.operand(node, 2)?);
                let at = |weight: f64| {
                    start.combine(end, |start, end| {
                        times_or_zero(start, 1.0 - weight) + times_or_zero(end, weight)
                    })
                };
                Some(at(weight.low)?.hull(at(weight.high)?))
            }
            Pointwise::Div => match (quotient(first?, second?), node.named_slot("rounding_mode")) {
                (exact, Some(Arg::Str(mode))) => {
                    exact?.map(if &**mode == "floor" { f64::floor } else { f64::trunc })
                }
                (exact, _) => exact,
            },
            Pointwise::Reciprocal => quotient(Interval::just(1.0), first?),
            Pointwise::Remainder | Pointwise::Fmod => remainder(first?, second?, operator == Pointwise::Fmod),
            Pointwise::Pow => power(first?, second?),
            Pointwise::Clamp | Pointwise::Hardtanh => {
                let bound = |slot, open: f64| {
                    if node.slot(slot) == Some(&Arg::None) {
                        Some(Interval::just(open))
                    } else {
                        self.operand(node, slot)
                    }
                };
                first?
                    .combine(bound(1, f64::NEG_INFINITY)?, f64::max)?
                    .combine(bound(2, f64::INFINITY)?, f64::min)
            }
            Pointwise::Abs => first.map(Interval::magnitude),
            _ => self.logic(node, operator),
        }
    }

    /// Bounds that hold but are far too wide to call an index unsafe by.
    pub(super) fn loosely(&self, node: &Node) -> Option<Interval> {
        let first = self.operand(node, 0)?;
        let products = |left: usize| {
            let length = *self.typed.shape(node.slot(left))?.last()? as f64;
            self.operand(node, left)?
                .combine(self.operand(node, left + 1)?, |a, b| times_or_zero(a, b) * length)
        };
        let any_number_of = |terms: Interval| terms.combine(Interval::new(0.0, f64::INFINITY), times_or_zero);
        let accumulated = |slot| first.combine(any_number_of(self.operand(node, slot)?)?, f64::add);
        match node.op.operator()? {
            operator if let Some(Range::LooselyWithin(low, high)) = operator.definition().range => {
                Some(Interval::new(low, high))
            }
            Operator::Product(Product::Mm | Product::Bmm) => products(0),
            Operator::Product(Product::Addmm) => {
                let scaled = |term: Interval, slot| term.combine(self.slot(node, slot)?, times_or_zero);
                scaled(first, "beta")?.combine(scaled(products(1)?, "alpha")?, f64::add)
            }
            Operator::Indexing(operator) => match operator {
                Indexing::IndexPut | Indexing::UnsafeIndexPut => {
                    Some(accumulated(2)?.hull(self.operand(node, 2)?))
                }
                Indexing::UnsafeMaskedIndexPutAccumulate if self.is_zero(node.slot(1)?) => Some(first),
                Indexing::UnsafeMaskedIndexPutAccumulate | Indexing::ScatterAdd => accumulated(3),
                Indexing::UnsafeMaskedIndex => Some(first.hull(self.operand(node, 3)?)),
                _ => None,
            },
            Operator::Reduction(Reduction::Sum) | Operator::Scan(Scan::Cumsum) => any_number_of(first),
            Operator::Reduction(Reduction::Any | Reduction::All) => Some(first.cast(DType::Bool)),
            Operator::Reduction(Reduction::Prod) | Operator::Scan(Scan::Cumprod) if first.low >= 0.0 => {
                Some(Interval::new(0.0, f64::INFINITY))
            }
            _ => None,
        }
    }

    /// Knows a square, also as `(c * x) * x`, which is how `addcmul` may be decomposed.
    fn product(&self, left: &Arg, right: &Arg) -> Option<Interval> {
        let square = || self.of(right)?.magnitude().map(|value| value * value);
        match self.typed.node(left).filter(|node| node.op.is(Pointwise::Mul)).map(|node| &node.args[..]) {
            _ if left == right => square(),
            Some([inner, factor] | [factor, inner]) if inner == right => {
                square()?.combine(self.of(factor)?, times_or_zero)
            }
            _ => self.of(left)?.combine(self.of(right)?, times_or_zero),
        }
    }

    /// For a node that gives several tensors.
    pub(super) fn of_results(&self, node: &Node) -> [Option<Interval>; 2] {
        let first = self.operand(node, 0);
        match node.op.operator() {
            _ if node.op.class() == OpClass::View => [first; 2],
            Some(Operator::Reduction(Reduction::PrepareSoftmaxOnline)) => [
                first,
                self.typed.size_along_dim(node).map(|length| Interval::new(1.0, length.max(1) as f64)),
            ],
            Some(Operator::Reduction(Reduction::VarMean)) => [first.map(spread), first],
            Some(Operator::Reduction(Reduction::Max | Reduction::Min) | Operator::Sorting(_)) => {
                [first, self.typed.size_along_dim(node).map(Interval::below)]
            }
            // Pooling only ever picks positions inside its input, which offsets drawn at random do not.
            Some(Operator::Pooling(Pooling::MaxPoolWithOffsets | Pooling::MaxPool2dWithIndices)) => {
                [first, None]
            }
            _ => [None; 2],
        }
    }

    /// The flat positions that window offsets stand for. An offset into the padding gives one outside.
    fn pooled_positions(&self, node: &Node) -> Option<Interval> {
        let list = |slot| self.typed.types.ints(node.named_slot(slot)?);
        let (kernel, sizes, stride) = (list("kernel_size")?, list("input_size")?, list("stride")?);
        let (padding, dilation) = (list("padding")?, list("dilation")?);
        let (offsets, windows) = (self.operand(node, 0)?, self.typed.shape(node.slot(0))?);
        let position = |offset: i64, at_end: bool| {
            let (mut rest, mut flat, mut step) = (offset, 0.0, 1.0);
            for (dim, &count) in (0..kernel.len()).rev().zip(windows.iter().rev()) {
                let window = if at_end { count as f64 - 1.0 } else { 0.0 };
                let inside = if dim == 0 { rest } else { rest.checked_rem_euclid(kernel[dim])? };
                let start = window * *stride.get(dim)? as f64 - *padding.get(dim)? as f64;
                flat += step * (start + inside as f64 * *dilation.get(dim)? as f64);
                (rest, step) = (rest.checked_div_euclid(kernel[dim])?, step * *sizes.get(dim)? as f64);
            }
            Some(flat)
        };
        let offsets = offsets.low.max(-128.0) as i64..=offsets.high.min(127.0) as i64;
        Interval::around(
            offsets.flat_map(|offset| [position(offset, false), position(offset, true)]).flatten(),
        )
    }
}

/// An infinite end stands for values that are finite, and so vanish beside a 0.
fn times_or_zero(a: f64, b: f64) -> f64 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

fn quotient(dividend: Interval, divisor: Interval) -> Option<Interval> {
    let crosses_zero = divisor.low < 0.0 && divisor.high >= 0.0;
    if crosses_zero { Some(Interval::EVERYTHING) } else { dividend.combine(divisor, f64::div) }
}

/// For whole numbers. `keeps_sign` gives the result the sign of the dividend and not of the divisor.
fn remainder(dividend: Interval, divisor: Interval, keeps_sign: bool) -> Option<Interval> {
    let most = Some(divisor.high - 1.0).filter(|_| divisor.low >= 1.0)?;
    Some(match dividend {
        _ if Interval::new(0.0, divisor.low - 1.0).contains(dividend) => dividend,
        _ if keeps_sign => Interval::new(dividend.low.clamp(-most, 0.0), dividend.high.clamp(0.0, most)),
        _ => Interval::new(0.0, most),
    })
}

fn power(base: Interval, exponent: Interval) -> Option<Interval> {
    match exponent.low % 2.0 {
        _ if base.low >= 0.0 => base.combine(exponent, f64::powf),
        _ if exponent.low != exponent.high || exponent.low < 0.0 => None,
        0.0 => base.magnitude().combine(exponent, f64::powf),
        1.0 => base.combine(exponent, f64::powf),
        _ => None,
    }
}

/// The variances that values in `values` can have.
fn spread(values: Interval) -> Interval {
    Interval::new(0.0, (values.high - values.low).powi(2).max(0.0))
}
