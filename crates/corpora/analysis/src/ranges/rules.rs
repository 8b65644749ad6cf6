//! How each operator moves intervals.

use std::ops::{Add, Div, Mul, Sub};

use recanon_ir::{Arg, DType, Node, OpClass, Value};

use super::{Interval, Ranges};

impl Ranges<'_> {
    /// For a node that gives one tensor.
    pub(super) fn of_call(&self, index: usize, node: &Node) -> Option<Interval> {
        let (first, second) = (self.operand(node, 0), self.operand(node, 1));
        let scaled_second =
            || second?.combine(self.slot(node, "alpha").unwrap_or(Interval::just(1.0)), f64::mul);
        let times = |count: u64| first?.map(|value| value * count as f64);
        let scaled_by_value = |term: Interval| term.combine(self.slot(node, "value")?, f64::mul);
        match node.op.short_name() {
            "getitem" => match (node.args.first()?.as_value()?, node.args.get(1)?.as_int()?) {
                (Value::Node(results), which) => self.nodes[results][usize::from(which != 0)],
                (Value::Param(_), _) => None,
            },
            "view" if node.op.name() == "aten.view.dtype" => None,
            _ if node.op.class() == OpClass::View => first,
            "clone"
            | "convert_element_type"
            | "_to_copy"
            | "lift_fresh_copy"
            | "repeat"
            | "flip"
            | "rev"
            | "cat"
            | "gather"
            | "index"
            | "_unsafe_index"
            | "index_select"
            | "embedding"
            | "amax"
            | "amin"
            | "max"
            | "min"
            | "mean"
            | "_adaptive_avg_pool2d"
            | "reflection_pad2d"
            | "scalar_tensor" => first,
            "copy" | "copy_" | "full" | "full_like" => second,
            "slice_scatter" | "select_scatter" | "as_strided_scatter" => Some(first?.hull(second?)),
            "constant_pad_nd" | "masked_fill" => Some(first?.hull(self.slot(node, "value")?)),
            "scatter" => Some(first?.hull(self.operand(node, 3)?)),
            "index_put" | "_unsafe_index_put" if self.slot(node, "accumulate")?.high == 0.0 => {
                Some(first?.hull(self.slot(node, "values")?))
            }
            "avg_pool2d" | "tril" | "triu" => Some(first?.hull(Interval::just(0.0))),
            "where" => self.choice(node),

            "iota" => {
                let last = first?
                    .combine(self.slot(node, "step")?, |length, step| (length - 1.0).max(0.0) * step)?;
                self.slot(node, "start")?.combine(last.hull(Interval::just(0.0)), f64::add)
            }
            "inductor_random" if node.named_slot("mode") == Some(&Arg::Str("rand".into())) => {
                Some(Interval::TRUTH)
            }
            "inductor_randint" => Some(Interval::new(first?.low, second?.high - 1.0)),
            "argmax" | "argmin" => self.typed.reduced_count(index).map(Interval::below),
            "_low_memory_max_pool_offsets_to_indices" => self.pooled_positions(node),

            "add" => first?.combine(scaled_second()?, f64::add),
            "sub" => first?.combine(scaled_second()?, f64::sub),
            "rsub" => second?.combine(first?.combine(self.slot(node, "alpha")?, f64::mul)?, f64::sub),
            "mul" => self.product(node.slot(0)?, node.slot(1)?),
            "square" => self.product(node.slot(0)?, node.slot(0)?),
            "fma" => self.product(node.slot(0)?, node.slot(1)?)?.combine(self.operand(node, 2)?, f64::add),
            "addcmul" => {
                first?.combine(scaled_by_value(self.product(node.slot(1)?, node.slot(2)?)?)?, f64::add)
            }
            "addcdiv" => {
                first?.combine(scaled_by_value(quotient(second?, self.operand(node, 2)?)?)?, f64::add)
            }
            "lerp" => {
                let (start, end, weight) = (first?, second?, self.operand(node, 2)?);
                let at = |weight: f64| {
                    start.combine(end, |start, end| {
                        times_or_zero(start, 1.0 - weight) + times_or_zero(end, weight)
                    })
                };
                Some(at(weight.low)?.hull(at(weight.high)?))
            }
            "div" => match (quotient(first?, second?), node.named_slot("rounding_mode")) {
                (exact, Some(Arg::Str(mode))) => {
                    exact?.map(if &**mode == "floor" { f64::floor } else { f64::trunc })
                }
                (exact, _) => exact,
            },
            "reciprocal" => quotient(Interval::just(1.0), first?),
            "remainder" | "fmod" => remainder(first?, second?, node.op.short_name() == "fmod"),
            "pow" => power(first?, second?),
            "sum" => times(self.typed.reduced_count(index)?),
            "cumsum" => Some(first?.hull(times(self.typed.size_along_dim(node)?)?)),
            "var" => first.map(spread),
            "minimum" | "clamp_max" => first?.combine(second?, f64::min),
            "maximum" | "clamp_min" => first?.combine(second?, f64::max),
            "clamp" | "hardtanh" => {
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
            "abs" => first.map(Interval::magnitude),
            "sin" | "cos" | "erf" | "sign" => Some(Interval::new(-1.0, 1.0)),
            "_softmax" => Some(Interval::TRUTH),
            name if let Some(function) = monotonic(name) => first?.map(function),
            _ => self.truth(node),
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
        match node.op.short_name() {
            "mm" | "bmm" => products(0),
            "addmm" => {
                let scaled = |term: Interval, slot| term.combine(self.slot(node, slot)?, times_or_zero);
                scaled(first, "beta")?.combine(scaled(products(1)?, "alpha")?, f64::add)
            }
            "sum" | "cumsum" => any_number_of(first),
            "index_put" | "_unsafe_index_put" => Some(accumulated(2)?.hull(self.operand(node, 2)?)),
            "scatter_add" => accumulated(3),
            "_unsafe_masked_index_put_accumulate" if self.is_zero(node.slot(1)?) => Some(first),
            "_unsafe_masked_index_put_accumulate" => accumulated(3),
            "_unsafe_masked_index" => Some(first.hull(self.operand(node, 3)?)),
            "any" | "all" => Some(first.cast(DType::Bool)),
            "prod" | "cumprod" if first.low >= 0.0 => Some(Interval::new(0.0, f64::INFINITY)),
            "linalg_vector_norm" | "softplus" => Some(Interval::new(0.0, f64::INFINITY)),
            "_log_softmax" => Some(Interval::new(f64::NEG_INFINITY, 0.0)),
            _ => None,
        }
    }

    /// Knows a square, also as `(c * x) * x`, which is how `addcmul` may be decomposed.
    fn product(&self, left: &Arg, right: &Arg) -> Option<Interval> {
        let square = || self.of(right)?.magnitude().map(|value| value * value);
        match self.typed.node(left).map(|node| (node.op.short_name(), &node.args[..])) {
            _ if left == right => square(),
            Some(("mul", [inner, factor] | [factor, inner])) if inner == right => {
                square()?.combine(self.of(factor)?, times_or_zero)
            }
            _ => self.of(left)?.combine(self.of(right)?, times_or_zero),
        }
    }

    /// For a node that gives several tensors.
    pub(super) fn of_results(&self, node: &Node) -> [Option<Interval>; 2] {
        let first = self.operand(node, 0);
        match node.op.short_name() {
            _ if node.op.class() == OpClass::View => [first; 2],
            "prepare_softmax_online" => [
                first,
                self.typed.size_along_dim(node).map(|length| Interval::new(1.0, length.max(1) as f64)),
            ],
            "var_mean" => [first.map(spread), first],
            "max" | "min" | "sort" | "topk" => [first, self.typed.size_along_dim(node).map(Interval::below)],
            // Pooling only ever picks positions inside its input, which offsets drawn at random do not.
            "_low_memory_max_pool_with_offsets" | "max_pool2d_with_indices" => [first, None],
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

fn monotonic(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "neg" => |value: f64| -value,
        "relu" => |value: f64| value.max(0.0),
        "floor" => f64::floor,
        "ceil" => f64::ceil,
        "trunc" => f64::trunc,
        "round" => f64::round_ties_even,
        "exp" => f64::exp,
        "exp2" => f64::exp2,
        "atan" => f64::atan,
        "expm1" => f64::exp_m1,
        "tanh" => f64::tanh,
        "sigmoid" => |value: f64| 1.0 / (1.0 + (-value).exp()),
        // What lies outside these functions' domains is the concern of the node itself, not of its users.
        "sqrt" => |value: f64| value.max(0.0).sqrt(),
        "rsqrt" => |value: f64| value.max(0.0).sqrt().recip(),
        "log" => |value: f64| value.max(0.0).ln(),
        "log2" => |value: f64| value.max(0.0).log2(),
        "log10" => |value: f64| value.max(0.0).log10(),
        "log1p" => |value: f64| value.max(-1.0).ln_1p(),
        _ => return None,
    })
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
