//! Turns a pattern into the instructions that the machine runs.
//!
//! Names become numbers and operators become rows of their table. Each instruction learns which of its names matter
//! afterwards, so that the machine can merge the ways of matching it that differ in nothing else. No
//! alternative is ever multiplied out.

use std::collections::BTreeSet;
use std::sync::Arc;

use recanon_ir::{DType, Op};
use rustc_hash::FxHashMap;

use crate::op_set::{self, NO_ROW, OpSet};
use crate::pattern::{Constant, Guard, Kind};
use crate::summary::Ancestry;
use crate::{Order, Pattern};

pub(crate) type Name = u32;
type Names = BTreeSet<Name>;

pub(crate) struct Instruction {
    pub(crate) test: Test,
    /// The names that capture what `test` finds.
    pub(crate) binds: Box<[Name]>,
    pub(crate) dtypes: Option<Box<[DType]>>,
    /// Every name in it: with the operand, all that its outcome depends on.
    pub(crate) reads: Box<[Name]>,
    /// Those that are used again later.
    pub(crate) keeps: Box<[Name]>,
}

pub(crate) enum Test {
    Any,
    Constant(Constant),
    Call(Box<CallTest>),
    List { items: Box<[Step]>, open: bool },
    Each(Box<Instruction>),
    Either(Box<[Instruction]>),
    Guarded(Box<Instruction>, Box<[Name]>, Guard),
}

pub(crate) struct CallTest {
    pub(crate) ops: OpTest,
    pub(crate) arity: Option<usize>,
    pub(crate) order: Order,
    pub(crate) needs: Needs,
    /// The one bit that its operators share, or 0 if they share none.
    pub(crate) bit: u64,
    pub(crate) steps: Box<[Step]>,
}

/// One argument of a call, or one item of a list.
pub(crate) struct Step {
    pub(crate) place: Place,
    pub(crate) instruction: Instruction,
    /// The names of this step and the ones before it that are used again later.
    pub(crate) keeps: Box<[Name]>,
}

pub(crate) enum Place {
    Position(usize),
    Keyword(Box<str>),
}

pub(crate) enum OpTest {
    Any,
    /// A bitmap of rows, and the operators that have none.
    Listed(Box<[u64]>, Box<[Op]>),
}

impl OpTest {
    fn new(ops: &OpSet) -> OpTest {
        let OpSet::Listed(ops) = ops else { return OpTest::Any };
        let mut words = Vec::new();
        for row in ops.iter().map(|op| usize::from(op_set::row(op))) {
            words.resize(words.len().max(row / 64 + 1), 0);
            words[row / 64] |= 1 << (row % 64);
        }
        OpTest::Listed(words.into(), ops.iter().filter(|op| op_set::row(op) == NO_ROW).cloned().collect())
    }

    /// The rows that it may admit; none if it admits all.
    pub(crate) fn rows(&self) -> Option<BTreeSet<u16>> {
        let OpTest::Listed(words, _) = self else { return None };
        Some((0..=u16::MAX).take(64 * words.len()).filter(|&row| has_row(words, row)).collect())
    }

    #[inline]
    pub(crate) fn admits<'a>(&self, row: u16, op: impl FnOnce() -> &'a Op) -> bool {
        match self {
            OpTest::Any => true,
            OpTest::Listed(words, others) => has_row(words, row) && (row != NO_ROW || others.contains(op())),
        }
    }
}

#[inline]
fn has_row(words: &[u64], row: u16) -> bool {
    words.get(usize::from(row / 64)).is_some_and(|word| word >> (row % 64) & 1 == 1)
}

/// A quick test that every node which matches a call passes: for each level of its ancestry, two sets of bits,
/// of which it must have one each.
#[derive(Clone, Copy)]
pub(crate) struct Needs([[u64; 2]; 2]);

impl Needs {
    pub(crate) const NONE: Needs = Needs([[u64::MAX; 2]; 2]);

    fn of(call: &Pattern) -> Needs {
        Needs([0, 1].map(|level| {
            let mut sets = call.kind.children().into_iter().filter_map(|arg| bits(arg, level));
            [(); 2].map(|()| sets.next().unwrap_or(u64::MAX))
        }))
    }

    #[inline]
    pub(crate) fn are_met_by(&self, [near, far]: Ancestry) -> bool {
        let [[a, b], [c, d]] = self.0;
        // Without branches, which would be unpredictable.
        (a & near).min(b & near).min(c & far).min(d & far) != 0
    }
}

/// The bits of some operators, one of which lies `level` calls into whatever matches `pattern`.
fn bits(pattern: &Pattern, level: usize) -> Option<u64> {
    match &*pattern.kind {
        Kind::Call(call) if level == 0 => call.ops.bits(),
        Kind::Call(_) => pattern
            .kind
            .children()
            .into_iter()
            .filter_map(|arg| bits(arg, level - 1))
            .min_by_key(|bits| bits.count_ones()),
        Kind::Either(all) => all.iter().try_fold(0, |union, one| Some(union | bits(one, level)?)),
        Kind::Named(_, inner) | Kind::Typed(_, inner) | Kind::Guarded(inner, _) => bits(inner, level),
        _ => None,
    }
}

/// The captures and dtypes around a pattern, on their way down to what they apply to.
#[derive(Clone, Default)]
struct Wrapping {
    binds: Vec<Name>,
    dtypes: Option<Vec<DType>>,
}

#[derive(Default)]
pub(crate) struct Compiler {
    pub(crate) names: Vec<Arc<str>>,
    numbers: FxHashMap<Arc<str>, Name>,
}

impl Compiler {
    pub(crate) fn compile(&mut self, pattern: &Pattern) -> Instruction {
        self.instruction(pattern, Wrapping::default(), &Names::new())
    }

    fn number(&mut self, name: &Arc<str>) -> Name {
        *self.numbers.entry(name.clone()).or_insert_with(|| {
            self.names.push(name.clone());
            self.names.len() as Name - 1
        })
    }

    /// `later` holds the names that are used after this pattern has matched.
    fn instruction(&mut self, pattern: &Pattern, mut wrapping: Wrapping, later: &Names) -> Instruction {
        let test = match &*pattern.kind {
            Kind::Named(name, inner) => {
                wrapping.binds.push(self.number(name));
                return self.instruction(inner, wrapping, later);
            }
            Kind::Typed(dtypes, inner) => {
                wrapping.dtypes.get_or_insert_with(|| dtypes.clone()).retain(|dtype| dtypes.contains(dtype));
                return self.instruction(inner, wrapping, later);
            }
            Kind::Any => Test::Any,
            Kind::Constant(constant) => Test::Constant(constant.clone()),
            Kind::Call(call) => {
                let positions = call.args.iter().enumerate().map(|(at, arg)| (Place::Position(at), arg));
                let keywords = call.keywords.iter().map(|(name, arg)| (Place::Keyword(name.clone()), arg));
                Test::Call(Box::new(CallTest {
                    ops: OpTest::new(&call.ops),
                    arity: call.exact_arity.then_some(call.args.len()),
                    order: if call.args.is_empty() { Order::AsWritten } else { call.order },
                    needs: Needs::of(pattern),
                    bit: call.ops.bits().filter(|bits| bits.is_power_of_two()).unwrap_or(0),
                    steps: self.steps(positions.chain(keywords).collect(), later),
                }))
            }
            Kind::List { items, open } => {
                let items = items.iter().enumerate().map(|(at, item)| (Place::Position(at), item));
                Test::List { items: self.steps(items.collect(), later), open: *open }
            }
            Kind::Each(item) => {
                let mut later = later.clone();
                self.collect_names(item, &mut later);
                Test::Each(Box::new(self.instruction(item, Wrapping::default(), &later)))
            }
            Kind::Either(all) => {
                let wrapping = std::mem::take(&mut wrapping);
                Test::Either(all.iter().map(|one| self.instruction(one, wrapping.clone(), later)).collect())
            }
            Kind::Guarded(inner, guard) => {
                let names: Box<[Name]> = guard.names.iter().map(|name| self.number(name)).collect();
                let later = later.iter().chain(&names).copied().collect();
                let inner = self.instruction(inner, std::mem::take(&mut wrapping), &later);
                Test::Guarded(Box::new(inner), names, guard.clone())
            }
        };
        let mut reads: Names = wrapping.binds.iter().copied().collect();
        let mut read = |inner: &Instruction| reads.extend(&inner.reads);
        match &test {
            Test::Any | Test::Constant(_) => {}
            Test::Call(call) => call.steps.iter().for_each(|step| read(&step.instruction)),
            Test::List { items, .. } => items.iter().for_each(|step| read(&step.instruction)),
            Test::Each(item) => read(item),
            Test::Either(all) => all.iter().for_each(read),
            Test::Guarded(inner, names, _) => reads.extend(inner.reads.iter().chain(names)),
        }
        Instruction {
            test,
            binds: wrapping.binds.into(),
            dtypes: wrapping.dtypes.map(Into::into),
            keeps: reads.intersection(later).copied().collect(),
            reads: reads.into_iter().collect(),
        }
    }

    fn steps(&mut self, parts: Vec<(Place, &Pattern)>, later: &Names) -> Box<[Step]> {
        let (mut later, mut steps) = (later.clone(), Vec::new());
        // Last to first. With each step go the names that it is the last to use.
        for (place, pattern) in parts.into_iter().rev() {
            let instruction = self.instruction(pattern, Wrapping::default(), &later);
            let ending: Vec<Name> =
                instruction.reads.iter().copied().filter(|&name| later.insert(name)).collect();
            steps.push((place, instruction, ending));
        }
        let mut alive = Names::new();
        let step = |(place, instruction, ending): (Place, Instruction, Vec<Name>)| {
            alive.extend(&instruction.reads);
            ending.iter().for_each(|name| _ = alive.remove(name));
            Step { place, instruction, keeps: alive.iter().copied().collect() }
        };
        steps.into_iter().rev().map(step).collect()
    }

    fn collect_names(&mut self, pattern: &Pattern, names: &mut Names) {
        match &*pattern.kind {
            Kind::Named(name, _) => _ = names.insert(self.number(name)),
            Kind::Guarded(_, guard) => names.extend(guard.names.iter().map(|name| self.number(name))),
            _ => {}
        }
        pattern.kind.children().into_iter().for_each(|child| self.collect_names(child, names));
    }
}
