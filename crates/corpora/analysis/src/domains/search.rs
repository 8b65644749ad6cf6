//! Ranges for the floats that being positive does not help, as in `log(1 - x)`, `sqrt(v - m * m)` or `exp(50 * x)`.

use std::collections::BTreeSet;

use recanon_ir::operator::{Domain, Pointwise, Product, Reduction};
use recanon_ir::{Generator, Inputs, Node, OpClass, Operator, TensorSpec, Value};

use super::positive::{MAX_PASSES, POSITIVE};
use super::sites::Site;
use crate::flow::{self, Users};
use crate::ranges::{Interval, Ranges, Typed};

/// The earliest that will do is taken.
const CHOICES: [Generator; 6] = [
    POSITIVE,
    Generator::Uniform { low: -0.5, high: 0.5 },
    Generator::Uniform { low: 0.1, high: 0.9 },
    Generator::Uniform { low: -2.5, high: -0.5 },
    Generator::Uniform { low: 10.0, high: 50.0 },
    Generator::Uniform { low: -0.01, high: 0.01 },
];

/// A site that only draws from beyond this many deviations spoil is left as it is.
const USUAL_REACH: f64 = 3.0;

/// An input that may get another generator.
struct Knob {
    input: usize,
    tensor: TensorSpec,
    downstream: Vec<usize>,
    /// The sites downstream that are in range, and must stay so.
    guarded: Vec<usize>,
    /// One of `CHOICES`, or `None` for its own generator.
    choice: Option<usize>,
}

struct Search<'a> {
    sites: &'a [Site<'a>],
    ranges: Ranges<'a>,
    /// How many more nodes may be evaluated.
    budget: usize,
}

/// Mends the sites that are still out of range, at the cost of none that is in range. `ranges` are those of `inputs`.
pub(super) fn try_other_ranges<'a>(
    typed: Typed<'a>,
    sites: &'a [Site<'a>],
    ranges: Ranges<'a>,
    inputs: &mut Inputs,
) {
    let mut search = Search { sites, ranges, budget: MAX_PASSES * typed.graph.nodes().len() };
    if sites.iter().all(|site| search.excess(site) == 0.0) {
        return;
    }
    let usual = inputs.specs().iter().map(|spec| Interval::drawn_within(spec.as_tensor()?, USUAL_REACH));
    let usual = Ranges::open(typed, &Vec::from_iter(usual));
    let (users, results) = (Users::new(typed.graph), flow::results(typed.graph));
    // A `where` may be there to hide the NaN, unless it always takes the same side.
    let shown = flow::origins(typed.graph, &results, |node, position| match node.slot(0) {
        Some(condition) if node.op.is(Pointwise::Where) => {
            usual.bounds(condition) == Interval::just(if position == 1 { 1.0 } else { 0.0 })
        }
        _ => true,
    });
    let overflowing = flow::origins(typed.graph, &results, passes_infinity);
    // An optimizer's learning rate goes into a divisor for every tensor, and one failure stands for all.
    let mut spent = BTreeSet::new();
    for site in sites {
        let usual_excess = site.excess(usual.bounds(site.operand));
        if search.excess(site) == 0.0 || usual_excess == 0.0 {
            continue;
        }
        let matters = match site.domain {
            Domain::Exponent(_) | Domain::Base(_) => {
                usual_excess.is_finite()
                    && overflowing.contains(&Value::Node(site.node))
                    && !is_overrated(typed, site)
            }
            _ => shown.contains(&Value::Node(site.node)),
        };
        if !matters {
            continue;
        }
        let knob = |input: usize| {
            let tensor = inputs.specs()[input].as_tensor().filter(|tensor| is_free(tensor, site))?.clone();
            let downstream = users.downstream(input);
            let guarded = downstream.iter().flat_map(|&node| {
                sites.partition_point(|site| site.node < node)
                    ..sites.partition_point(|site| site.node <= node)
            });
            let guarded = guarded.filter(|&other| search.excess(&sites[other]) == 0.0).collect();
            Some(Knob { input, tensor, downstream, guarded, choice: None })
        };
        let is_divisor = site.domain == Domain::Divisor;
        let sources = typed.sources(site.operand).into_iter();
        let mut knobs: Vec<Knob> =
            sources.filter(|input| !(is_divisor && spent.contains(input))).filter_map(knob).collect();
        search.solve(site, &mut knobs);
        if is_divisor && search.excess(site) > 0.0 {
            spent.extend(knobs.iter().map(|knob| knob.input));
        }
        for (input, choice) in knobs.iter().filter_map(|knob| Some((knob.input, knob.choice?))) {
            inputs.set_generator(input, CHOICES[choice].clone());
        }
    }
}

/// A divisor that crosses 0 spoils few elements, unless one number is behind them all.
fn is_free(tensor: &TensorSpec, site: &Site) -> bool {
    tensor.dtype().is_float()
        && match tensor.generator {
            None | Some(POSITIVE) if site.domain == Domain::Divisor => tensor.element_count() == 1,
            _ if site.domain == Domain::Divisor => false,
            None | Some(Generator::Normal { .. } | Generator::Uniform { .. } | Generator::Const(_)) => true,
            Some(_) => false,
        }
}

/// Whether an infinite argument gives a result that is not finite, as it does not in a sigmoid.
fn passes_infinity(node: &Node, position: usize) -> bool {
    match node.op.operator() {
        Some(Operator::Pointwise(Pointwise::Div)) => position == 0,
        operator => !operator.is_some_and(|operator| operator.definition().saturates),
    }
}

/// Whether the operand's interval says little of its size: intervals cannot see that a softmax subtracts its
/// maximum, that a norm divides by its own scale, or that the terms of a matrix product cancel.
fn is_overrated(typed: Typed, site: &Site) -> bool {
    let upstream = flow::upstream(typed.graph, site.operand);
    let ops = || upstream.iter().map(|&index| &typed.graph.nodes()[index].op);
    let shifts_or_cancels = |operator| {
        matches!(
            operator,
            Operator::Reduction(Reduction::Amax | Reduction::Max | Reduction::PrepareSoftmaxOnline)
                | Operator::Pointwise(Pointwise::Maximum)
                | Operator::Product(Product::Mm | Product::Bmm | Product::Addmm)
        )
    };
    let rescales = |operator| {
        use Pointwise::{Div, Log, Pow, Reciprocal, Rsqrt};
        matches!(operator, Operator::Pointwise(Rsqrt | Div | Reciprocal | Log | Pow))
    };
    let operators = || ops().filter_map(|op| op.operator());
    operators().any(shifts_or_cancels)
        || (ops().any(|op| op.class() == OpClass::Reduction) && operators().any(rescales))
}

impl Search<'_> {
    fn excess(&self, site: &Site) -> f64 {
        site.excess(self.ranges.bounds(site.operand))
    }

    fn turn(&mut self, knob: &mut Knob, choice: Option<usize>) {
        let mut tensor = knob.tensor.clone();
        tensor.generator = choice.map(|choice| CHOICES[choice].clone()).or(tensor.generator);
        self.ranges.redraw([(knob.input, Interval::drawn(&tensor))], &knob.downstream);
        self.budget = self.budget.saturating_sub(knob.downstream.len());
        knob.choice = choice;
    }

    /// The excess of `site` if `knob` were at `choice`. `None` if that would cost another site.
    fn trial(&mut self, site: &Site, knob: &mut Knob, choice: Option<usize>) -> Option<f64> {
        if self.budget == 0 {
            return None;
        }
        let old = knob.choice;
        self.turn(knob, choice);
        let is_harmless = knob.guarded.iter().all(|&other| self.excess(&self.sites[other]) == 0.0);
        let excess = self.excess(site);
        self.turn(knob, old);
        is_harmless.then_some(excess)
    }

    /// Leaves `knobs` where `site` is in range, or else as they were.
    fn solve(&mut self, site: &Site, knobs: &mut [Knob]) {
        while self.excess(site) > 0.0 {
            let mut best = (self.excess(site), None);
            for (at, knob) in knobs.iter_mut().enumerate() {
                for choice in 0..CHOICES.len() {
                    if let Some(excess) = self.trial(site, knob, Some(choice)).filter(|&it| it < best.0) {
                        best = (excess, Some((at, choice)));
                    }
                }
            }
            let Some((at, choice)) = best.1 else {
                knobs.iter_mut().filter(|knob| knob.choice.is_some()).for_each(|knob| self.turn(knob, None));
                return;
            };
            self.turn(&mut knobs[at], Some(choice));
        }
        // The steepest steps go further than they need to.
        for knob in knobs {
            let Some(taken) = knob.choice else { continue };
            let mut milder = [None].into_iter().chain((0..taken).map(Some));
            if let Some(choice) = milder.find(|&choice| self.trial(site, knob, choice) == Some(0.0)) {
                self.turn(knob, choice);
            }
        }
    }
}
