//! Turns a pattern into the instructions that the machine runs.
//!
//! Names become numbers and operators become rows of their table. Each instruction learns which of its names matter
//! afterwards, so that the machine can merge the ways of matching it that differ in nothing else. No
//! alternative is ever multiplied out.

use std::collections::BTreeSet;
use std::sync::Arc;

use recanon_ir::{DType, Op};
use rustc_hash::FxHashMap;

use crate::op_set::OpSet;
use crate::pattern::{Constant, Guard, Kind};
use crate::subject::NO_ROW;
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
    /// For each argument that must be a call, the bits of the operators that could give it.
    pub(crate) needs: Box<[u64]>,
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
    /// Sorted rows of the operator table, and the operators that have none.
    Listed(Box<[u16]>, Box<[Op]>),
}

impl OpTest {
    fn new(ops: &OpSet) -> OpTest {
        let OpSet::Listed(ops) = ops else { return OpTest::Any };
        let row = |op: &Op| op.table_row().and_then(|row| u16::try_from(row).ok());
        let rows: BTreeSet<u16> = ops.iter().filter_map(row).collect();
        OpTest::Listed(
            rows.into_iter().collect(),
            ops.iter().filter(|op| row(op).is_none()).cloned().collect(),
        )
    }

    #[inline]
    pub(crate) fn admits<'a>(&self, row: u16, op: impl FnOnce() -> &'a Op) -> bool {
        match self {
            OpTest::Any => true,
            OpTest::Listed(_, others) if row == NO_ROW => !others.is_empty() && others.contains(op()),
            OpTest::Listed(rows, _) => rows.binary_search(&row).is_ok(),
        }
    }
}

/// The bits of the operators that `pattern` can match, if it matches only calls of some.
fn bits(pattern: &Pattern) -> Option<u64> {
    match &*pattern.kind {
        Kind::Call(call) => call.ops.bits(),
        Kind::Either(all) => all.iter().try_fold(0, |union, one| Some(union | bits(one)?)),
        Kind::Named(_, inner) | Kind::Typed(_, inner) | Kind::Guarded(inner, _) => bits(inner),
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
                    needs: pattern.kind.children().into_iter().filter_map(bits).collect(),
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
