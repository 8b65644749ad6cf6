//! Runs compiled instructions against one node.
//!
//! An instruction takes one set of captures and pushes every set with which it matches, earliest first. Sets
//! that agree on the names still to be used are merged at once, and a try that runs long starts to remember
//! what each call gave for each node. The work is therefore polynomial in the pattern and the graph, with the
//! number of names that are in use at one time as the exponent.

use std::iter::successors;

use recanon_ir::{Arg, Passage, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::compile::{CallTest, Instruction, Name, Place, Step, Test};
use crate::subject;
use crate::summary::Ancestry;
use crate::{Operand, Operands, Order, Subject};

/// Calls tried for one root before remembering them pays.
const CALLS_BEFORE_MEMO: usize = 64;

/// A set of captures: one more than the index of its newest binding, or 0 if it is empty.
type Captures = u32;

#[derive(Clone, Copy)]
struct Binding<'s> {
    name: Name,
    operand: Operand<'s>,
    older: Captures,
}

type Values<'s> = Vec<Option<Operand<'s>>>;

/// For an instruction, a node and what its names held: the bindings that each way of matching added.
type Memo<'s> = FxHashMap<(*const Instruction, usize, Values<'s>), Vec<Vec<Binding<'s>>>>;

pub(crate) struct Machine<'s> {
    subject: &'s Subject<'s>,
    through_views: bool,
    ancestries: &'s [Ancestry],
    bindings: Vec<Binding<'s>>,
    stack: Vec<Captures>,
    calls: usize,
    memo: Memo<'s>,
}

impl<'s> Machine<'s> {
    pub(crate) fn new(subject: &'s Subject<'s>, operands: Operands) -> Machine<'s> {
        let through_views = operands == Operands::ThroughViews;
        Machine {
            subject,
            through_views,
            ancestries: subject.ancestries(through_views),
            bindings: Vec::new(),
            stack: Vec::new(),
            calls: 0,
            memo: Memo::default(),
        }
    }

    /// The captures of the first way in which `root` matches the node, if there is one.
    pub(crate) fn run(
        &mut self,
        root: &Instruction,
        node: usize,
    ) -> Option<impl Iterator<Item = (Name, Operand<'s>)>> {
        self.bindings.clear();
        self.stack.clear();
        if std::mem::take(&mut self.calls) > CALLS_BEFORE_MEMO {
            self.memo.clear();
        }
        self.execute(root, Operand::Value(Value::Node(node)), false, 0);
        Some(self.newest_first(*self.stack.first()?).map(|binding| (binding.name, binding.operand)))
    }

    /// With `seek`, a call is looked for behind casts and views too.
    fn execute(&mut self, instruction: &Instruction, operand: Operand<'s>, seek: bool, captures: Captures) {
        let start = self.stack.len();
        let is_done = |machine: &Self| instruction.keeps.is_empty() && machine.stack.len() > start;
        match (&instruction.test, operand) {
            (Test::Any, _) => {
                let reached = || self.unwrapped(operand);
                if instruction.dtypes.is_none() || reached().any(|found| self.has_dtype(instruction, found)) {
                    let captured = if instruction.binds.is_empty() { operand } else { self.origin(operand) };
                    let bound = self.bind(instruction, captured, captures);
                    self.stack.extend(bound);
                }
            }
            (Test::Call(call), Operand::Value(mut value)) => {
                while let Value::Node(index) = value {
                    let summary = &self.subject.summaries[index];
                    if call.ops.admits(summary.row, || &self.subject.node(index).op)
                        && call.needs.are_met_by(self.ancestries[index])
                    {
                        self.remembered_call(instruction, call, index, captures);
                    }
                    match self.subject.behind(value, Passage::Part) {
                        Some(base) if seek && !is_done(self) => value = base,
                        _ => break,
                    }
                }
            }
            (Test::Either(alternatives), _) => {
                for alternative in alternatives {
                    self.execute(alternative, operand, seek, captures);
                    if is_done(self) {
                        break;
                    }
                }
            }
            (Test::Guarded(inner, names, guard), _) => {
                self.execute(inner, operand, seek, captures);
                for captures in self.stack.split_off(start) {
                    let values: Option<Vec<_>> = names.iter().map(|&name| self.get(name, captures)).collect();
                    if values.is_some_and(|values| (guard.test)(&values, self.subject)) {
                        self.stack.push(captures);
                    }
                }
            }
            (_, Operand::Constant(constant)) if instruction.dtypes.is_none() => {
                if let Some(captures) = self.bind(instruction, operand, captures) {
                    self.constant(&instruction.test, constant, captures);
                }
            }
            _ => {}
        }
        self.merge(start, &instruction.keeps);
    }

    fn constant(&mut self, test: &Test, constant: &'s Arg, captures: Captures) {
        let subject = self.subject;
        match (test, constant) {
            (Test::Constant(wanted), _) if wanted.admits(constant) => self.stack.push(captures),
            (Test::List { items, open }, Arg::List(found)) if *open || items.len() == found.len() => {
                self.steps(items, captures, |place| match place {
                    Place::Position(at) => found.get(*at).map(|item| subject.operand(item)),
                    Place::Keyword(_) => None,
                });
            }
            (Test::Each(item), Arg::List(found)) => {
                let start = self.stack.len();
                self.stack.push(captures);
                found.iter().for_each(|arg| self.advance(start, item, subject.operand(arg), &item.keeps));
            }
            _ => {}
        }
    }

    fn remembered_call(
        &mut self,
        instruction: &Instruction,
        call: &CallTest,
        node: usize,
        captures: Captures,
    ) {
        self.calls += 1;
        if self.calls <= CALLS_BEFORE_MEMO {
            return self.call(instruction, call, node, captures);
        }
        let key = (std::ptr::from_ref(instruction), node, self.values(&instruction.reads, captures));
        if let Some(ways) = self.memo.get(&key) {
            for way in ways {
                let extended = way.iter().rev().fold(captures, |older, binding| {
                    self.bindings.push(Binding { older, ..*binding });
                    self.bindings.len() as Captures
                });
                self.stack.push(extended);
            }
            return;
        }
        let (start, known) = (self.stack.len(), self.newest_first(captures).count());
        self.call(instruction, call, node, captures);
        let added = |&way: &Captures| {
            let mut bindings: Vec<_> = self.newest_first(way).collect();
            bindings.truncate(bindings.len() - known);
            bindings
        };
        let ways = self.stack[start..].iter().map(added).collect();
        self.memo.insert(key, ways);
    }

    fn call(&mut self, instruction: &Instruction, call: &CallTest, index: usize, captures: Captures) {
        let (subject, operand) = (self.subject, Operand::Value(Value::Node(index)));
        if call.arity.is_some_and(|arity| arity != subject.node(index).args.len()) {
            return;
        }
        let Some(captures) = self.bind(instruction, operand, captures) else { return };
        let argument = |place: &Place, swap: bool| match place {
            Place::Position(at @ (0 | 1)) if swap => subject.slot(index, 1 - at),
            Place::Position(at) => subject.slot(index, *at),
            Place::Keyword(name) => {
                subject::keyword(subject.node(index), name).map(|arg| subject.operand(arg))
            }
        };
        let start = self.stack.len();
        self.steps(&call.steps, captures, |place| argument(place, false));
        if (self.stack.len() == start || !instruction.keeps.is_empty())
            && (call.order == Order::Either
                || (call.order == Order::OfOperator && subject.summaries[index].commutes))
        {
            self.steps(&call.steps, captures, |place| argument(place, true));
            self.merge(start, &instruction.keeps);
        }
        // Last, since it may have to infer every type of the graph.
        if self.stack.len() > start && instruction.dtypes.is_some() && !self.has_dtype(instruction, operand) {
            self.stack.truncate(start);
        }
    }

    fn steps(
        &mut self,
        steps: &[Step],
        captures: Captures,
        argument: impl Fn(&Place) -> Option<Operand<'s>>,
    ) {
        let start = self.stack.len();
        self.stack.push(captures);
        for step in steps {
            match argument(&step.place) {
                Some(operand) if self.stack.len() > start => {
                    self.advance(start, &step.instruction, operand, &step.keeps)
                }
                _ => return self.stack.truncate(start),
            }
        }
    }

    /// Replaces the sets from `start` up with what `instruction` makes of each.
    #[inline]
    fn advance(&mut self, start: usize, instruction: &Instruction, operand: Operand<'s>, keeps: &[Name]) {
        let end = self.stack.len();
        if let [only] = self.stack[start..] {
            self.stack.truncate(start);
            return self.execute(instruction, operand, self.through_views, only);
        }
        (start..end).for_each(|at| self.execute(instruction, operand, self.through_views, self.stack[at]));
        self.stack.drain(start..end);
        self.merge(start, keeps);
    }

    /// Of the sets from `start` up that agree on `keeps`, leaves only the first.
    #[inline]
    fn merge(&mut self, start: usize, keeps: &[Name]) {
        if keeps.is_empty() {
            self.stack.truncate(start + 1);
        } else if self.stack.len() > start + 1 {
            let (mut seen, mut sets) = (FxHashSet::default(), self.stack.split_off(start));
            sets.retain(|&captures| seen.insert(self.values(keeps, captures)));
            self.stack.extend(sets);
        }
    }

    #[inline]
    fn bind(
        &mut self,
        instruction: &Instruction,
        operand: Operand<'s>,
        mut captures: Captures,
    ) -> Option<Captures> {
        for &name in &instruction.binds {
            match self.get(name, captures) {
                Some(held) if held == operand || self.origin(held) == self.origin(operand) => {}
                Some(_) => return None,
                None => {
                    self.bindings.push(Binding { name, operand, older: captures });
                    captures = self.bindings.len() as Captures;
                }
            }
        }
        Some(captures)
    }

    fn newest_first(&self, captures: Captures) -> impl Iterator<Item = Binding<'s>> {
        let newest = |captures: Captures| Some(self.bindings[captures.checked_sub(1)? as usize]);
        successors(newest(captures), move |binding| newest(binding.older))
    }

    fn get(&self, name: Name, captures: Captures) -> Option<Operand<'s>> {
        self.newest_first(captures).find(|binding| binding.name == name).map(|binding| binding.operand)
    }

    fn values(&self, names: &[Name], captures: Captures) -> Values<'s> {
        names.iter().map(|&name| self.get(name, captures)).collect()
    }

    /// `operand`, and then all that it is a cast or a whole view of, if those are looked through.
    fn unwrapped(&self, operand: Operand<'s>) -> impl Iterator<Item = Operand<'s>> {
        successors(Some(operand), |operand| match operand {
            Operand::Value(value) if self.through_views => {
                self.subject.behind(*value, Passage::Whole).map(Operand::Value)
            }
            _ => None,
        })
    }

    fn origin(&self, operand: Operand<'s>) -> Operand<'s> {
        self.unwrapped(operand).last().unwrap_or(operand)
    }

    fn has_dtype(&self, instruction: &Instruction, operand: Operand) -> bool {
        let (Operand::Value(value), Some(dtypes)) = (operand, &instruction.dtypes) else { return false };
        self.subject.dtype(value).is_some_and(|dtype| dtypes.contains(&dtype))
    }
}
