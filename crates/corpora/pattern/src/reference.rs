//! The meaning of a pattern, written as plainly as possible. The compiled matcher is checked against it.

use std::collections::BTreeMap;

use recanon_ir::{Arg, DType, Passage, Value};

use crate::library::is_private;
use crate::op_set::OpSet;
use crate::pattern::{Call, Kind};
use crate::subject::keyword;
use crate::summary::commutes;
use crate::{Match, Operand, Operands, Order, Pattern, Subject};

type Captures<'a> = BTreeMap<&'a str, Operand<'a>>;

/// As [`crate::Matcher::find`], by trying every pattern at every node in every way.
pub fn find<'a>(patterns: &'a [Pattern], operands: Operands, subject: &'a Subject) -> Vec<Match<'a>> {
    let search = Search { subject, through_views: operands == Operands::ThroughViews };
    let mut matches = Vec::new();
    for node in 0..subject.graph().nodes().len() {
        for (index, pattern) in patterns.iter().enumerate() {
            let ways = search.ways(pattern, &[], Operand::Value(Value::Node(node)), false, &Captures::new());
            if let Some(first) = ways.into_iter().next() {
                let captures = first.into_iter().filter(|(name, _)| !is_private(name)).collect();
                matches.push(Match { pattern: index, node, captures });
            }
        }
    }
    matches
}

struct Search<'a> {
    subject: &'a Subject<'a>,
    through_views: bool,
}

impl<'a> Search<'a> {
    /// `around` holds the names and dtypes that wrap `pattern`, outermost first.
    fn ways(
        &self,
        pattern: &'a Pattern,
        around: &[&'a Kind],
        operand: Operand<'a>,
        seek: bool,
        captures: &Captures<'a>,
    ) -> Vec<Captures<'a>> {
        let here = || Vec::from_iter(self.wrap(around, operand, operand, captures));
        match (&*pattern.kind, operand) {
            (kind @ (Kind::Named(_, inner) | Kind::Typed(_, inner)), _) => {
                self.ways(inner, &[around, &[kind]].concat(), operand, seek, captures)
            }
            (Kind::Either(all), _) => {
                all.iter().flat_map(|one| self.ways(one, around, operand, seek, captures)).collect()
            }
            (Kind::Guarded(inner, guard), _) => {
                let mut ways = self.ways(inner, around, operand, seek, captures);
                ways.retain(|way| {
                    let values: Option<Vec<_>> =
                        guard.names.iter().map(|name| way.get(&**name).copied()).collect();
                    values.is_some_and(|values| (guard.test)(&values, self.subject))
                });
                ways
            }
            (Kind::Any, _) => {
                let origin = self.origin(operand);
                let chain = std::iter::successors(Some(operand), |&at| self.behind(at, Passage::Whole));
                chain.filter_map(|typed| self.wrap(around, origin, typed, captures)).collect()
            }
            (Kind::Call(call), Operand::Value(Value::Node(index))) => {
                let is_op = match &call.ops {
                    OpSet::Any => true,
                    OpSet::Listed(ops) => ops.contains(&self.subject.node(index).op),
                };
                let mut ways = if is_op { self.arguments(call, index, here()) } else { Vec::new() };
                if let Some(base) = self.behind(operand, Passage::Part).filter(|_| seek) {
                    ways.extend(self.ways(pattern, around, base, seek, captures));
                }
                ways
            }
            (Kind::Constant(wanted), Operand::Constant(found)) if wanted.admits(found) => here(),
            (Kind::List { items, open }, Operand::Constant(Arg::List(found)))
                if items.len() == found.len() || (*open && items.len() < found.len()) =>
            {
                self.all(items.iter().zip(found.iter().map(Some)), here())
            }
            (Kind::Each(item), Operand::Constant(Arg::List(found))) => {
                self.all(found.iter().map(|arg| (item, Some(arg))), here())
            }
            _ => Vec::new(),
        }
    }

    fn arguments(&self, call: &'a Call, index: usize, start: Vec<Captures<'a>>) -> Vec<Captures<'a>> {
        let node = self.subject.node(index);
        if call.exact_arity && call.args.len() != node.args.len() {
            return Vec::new();
        }
        let may_swap = call.order == Order::Either || (call.order == Order::OfOperator && commutes(node));
        let in_order = |&[first, second]: &[usize; 2]| {
            let slots = [first, second].into_iter().chain(2..).map(|slot| node.slot(slot));
            let keywords = call.keywords.iter().map(|(name, pattern)| (pattern, keyword(node, name)));
            self.all(call.args.iter().zip(slots).chain(keywords), start.clone())
        };
        [[0, 1], [1, 0]].iter().take(1 + usize::from(may_swap)).flat_map(in_order).collect()
    }

    fn all(
        &self,
        pairs: impl Iterator<Item = (&'a Pattern, Option<&'a Arg>)>,
        start: Vec<Captures<'a>>,
    ) -> Vec<Captures<'a>> {
        pairs.fold(start, |ways, (pattern, arg)| {
            let Some(operand) = arg.map(|arg| self.subject.operand(arg)) else { return Vec::new() };
            ways.iter().flat_map(|way| self.ways(pattern, &[], operand, self.through_views, way)).collect()
        })
    }

    fn wrap(
        &self,
        around: &[&'a Kind],
        captured: Operand<'a>,
        typed: Operand<'a>,
        captures: &Captures<'a>,
    ) -> Option<Captures<'a>> {
        let mut captures = captures.clone();
        let fits = around.iter().all(|kind| match kind {
            Kind::Named(name, _) => {
                self.origin(*captures.entry(name).or_insert(captured)) == self.origin(captured)
            }
            Kind::Typed(dtypes, _) => self.dtype(typed).is_some_and(|dtype| dtypes.contains(&dtype)),
            _ => true,
        });
        fits.then_some(captures)
    }

    fn dtype(&self, operand: Operand) -> Option<DType> {
        if let Operand::Value(value) = operand { self.subject.dtype(value) } else { None }
    }

    fn behind(&self, operand: Operand<'a>, reach: Passage) -> Option<Operand<'a>> {
        let Operand::Value(Value::Node(index)) = operand else { return None };
        let node = self.subject.node(index);
        let passes = self.through_views && [Some(Passage::Whole), Some(reach)].contains(&node.op.passage());
        passes.then(|| node.slot(0)?.as_value().map(Operand::Value)).flatten()
    }

    fn origin(&self, mut operand: Operand<'a>) -> Operand<'a> {
        while let Some(base) = self.behind(operand, Passage::Whole) {
            operand = base;
        }
        operand
    }
}
