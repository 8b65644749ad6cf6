//! Collects the statements of one nest, with its scopes, variables and indices.

use std::collections::{BTreeMap, BTreeSet};

use recanon_ir::{DType, Scalar};
use recanon_loops::Binary::{Minus, Or, Over, Plus, Times};
use recanon_loops::{Atom, Id, Index, TensorId, Ty};
use recanon_schedule::{Fused, Fuser};
use recanon_tape::Size;
use rustc_hash::{FxHashMap, FxHashSet};

use super::parameters::Parameters;
use super::vectors::{Head, Vector};
use crate::kernel::{Expr, Function, Loop, Operator, Pace, Statement, Step, Type, Variable};
use crate::program::Fault;

/// What has a name at the present statement.
#[derive(Clone, Default)]
pub(super) struct Scope {
    pub(super) values: FxHashMap<Id, Expr>,
    pub(super) bound: FxHashMap<Expr, Variable>,
    /// The variable that counts rows, and by how much it will have grown when their loads are wanted.
    pub(super) ahead: Option<(Atom, Expr)>,
}

/// The writer of one loop nest.
pub(super) struct Writer<'a, 'k> {
    pub(super) b: Fuser<'a>,
    pub(super) parameters: &'a mut Parameters<'k>,
    /// By tensor, member and lane.
    pub(super) results: FxHashMap<(TensorId, i64, i64), Id>,
    /// The loads that are part of a wider one, with their places in it.
    pub(super) vectors: FxHashMap<Id, (Vector, usize)>,
    pub(super) shared_divisors: FxHashSet<Id>,
    /// The guarded loads that are made in any case, with the addresses at which that is safe.
    pub(super) unguarded: FxHashMap<Id, Index>,
    pub(super) head: Option<Head>,
    /// Those that are read for the last time, unless a later pass over the row `will_reread` them.
    pub(super) streamed: BTreeSet<TensorId>,
    pub(super) will_reread: bool,
    /// One for each exchange within its cluster.
    pub(super) mailboxes: Vec<Variable>,
    pub(super) scope: Scope,
    latest: Variable,
    statements: Vec<Statement>,
    /// For each that it checks for, whether it was met.
    faults: BTreeMap<Fault, Variable>,
}

impl<'a, 'k> Writer<'a, 'k> {
    /// Its variables come after `latest`.
    pub(super) fn new(b: Fuser<'a>, parameters: &'a mut Parameters<'k>, latest: Variable) -> Self {
        let (results, vectors, shared_divisors, scope, statements, faults) = Default::default();
        let (unguarded, head, mailboxes, streamed, will_reread) = Default::default();
        Writer {
            b,
            parameters,
            results,
            vectors,
            shared_divisors,
            unguarded,
            head,
            streamed,
            will_reread,
            mailboxes,
            scope,
            latest,
            statements,
            faults,
        }
    }

    pub(super) fn finish(mut self) -> Vec<Statement> {
        for (fault, is_met) in self.faults {
            let (never, word) =
                (Expr::Literal(DType::Bool, Scalar::Bool(false)), self.parameters.pointer(None, true));
            self.statements.insert(0, Statement::Mutable(is_met, Type::BOOL, never));
            self.statements.push(Statement::If(is_met.into(), vec![Statement::Report(word, fault)]));
        }
        if !self.mailboxes.is_empty() {
            self.statements.insert(0, Statement::Open(self.mailboxes));
        }
        self.statements
    }

    pub(super) fn flag(&mut self, fault: Fault, condition: Expr) {
        let is_met = self.faults.get(&fault).copied().unwrap_or_else(|| self.fresh());
        self.faults.insert(fault, is_met);
        self.push(Statement::Assign(is_met, Expr::from(is_met).with(Or, condition)));
    }

    pub(super) fn push(&mut self, statement: Statement) {
        self.statements.push(statement);
    }

    /// What `write` writes. What it defines is forgotten afterwards.
    pub(super) fn block(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let (scope, outer) = (self.scope.clone(), std::mem::take(&mut self.statements));
        write(self);
        self.scope = scope;
        std::mem::replace(&mut self.statements, outer)
    }

    pub(super) fn when(&mut self, condition: Expr, write: impl FnOnce(&mut Self)) {
        let body = self.block(write);
        self.push(Statement::If(condition, body));
    }

    /// A loop whose variable, which is below `size`, goes from a start to an end by a step.
    pub(super) fn repeat(
        &mut self,
        size: Size,
        bounds: [Expr; 3],
        pace: Pace,
        write: impl FnOnce(&mut Self, &Index),
    ) {
        let (variable, index) = self.undeclared(size);
        self.repeat_with(variable, bounds, pace, |w| write(w, &index));
    }

    pub(super) fn repeat_with(
        &mut self,
        variable: Variable,
        bounds: [Expr; 3],
        pace: Pace,
        write: impl FnOnce(&mut Self),
    ) {
        let ([start, end, step], body) = (bounds, self.block(write));
        let (ty, step) = (Type::Index, Step::By(step));
        self.push(Statement::For(Box::new(Loop { variable, ty, start, end, step, pace, body })));
    }

    pub(super) fn fresh(&mut self) -> Variable {
        self.latest.0 += 1;
        self.latest
    }

    pub(super) fn define(&mut self, ty: Type, value: Expr) -> Variable {
        let variable = self.fresh();
        self.push(Statement::Let(variable, ty, value));
        variable
    }

    /// A name for `value`, which must mean the same throughout the scope.
    pub(super) fn bind(&mut self, ty: Type, value: Expr) -> Expr {
        if value.is_atom() {
            return value;
        }
        if let Some(&variable) = self.scope.bound.get(&value) {
            return variable.into();
        }
        let variable = self.define(ty, value.clone());
        self.scope.bound.insert(value, variable);
        variable.into()
    }

    /// What `value` is at present.
    pub(super) fn snapshot(&mut self, ty: Ty, value: Expr) -> Id {
        let variable = self.define(ty.into(), value);
        let id = self.b.leaf(ty, Fused::Local(variable.0));
        self.scope.values.insert(id, variable.into());
        id
    }

    /// A variable in `0..size` that the caller declares, and its index.
    pub(super) fn undeclared(&mut self, size: Size) -> (Variable, Index) {
        self.parameters.needs_width |= size > i64::from(i32::MAX);
        let variable = self.fresh();
        (variable, Index::variable(variable.0, size))
    }

    /// `value`, which must be in `0..size` wherever the result is used.
    pub(super) fn variable(&mut self, size: impl Into<Size>, value: Expr) -> Index {
        let size = size.into();
        let (variable, index) = self.undeclared(size);
        if size > 1 {
            self.push(Statement::Let(variable, Type::Index, value));
        }
        index
    }

    pub(super) fn size(&mut self, value: impl Into<Size>) -> Expr {
        self.parameters.size(value.into())
    }

    pub(super) fn index(&mut self, index: &Index) -> Expr {
        let (low, high) = index.range();
        self.parameters.needs_width |= low < i64::from(i32::MIN) || high > i64::from(i32::MAX);
        let mut terms = Vec::new();
        for (atom, factor) in &index.terms {
            let atom = self.atom(atom);
            terms
                .push((*factor, if factor.abs() == 1 { atom } else { atom.with(Times, self.size(*factor)) }));
        }
        if index.constant != 0 {
            terms.push((index.constant, self.size(index.constant)));
        }
        let sum = terms.into_iter().fold(None, |sum: Option<Expr>, (sign, term)| match sum {
            None if sign > 0 => Some(term),
            None => Some(Expr::word(0).cast(Type::Index).with(Minus, term)),
            Some(sum) => Some(sum.with(if sign < 0 { Minus } else { Plus }, term)),
        });
        self.bind(Type::Index, sum.unwrap_or(Expr::word(0)))
    }

    fn atom(&mut self, atom: &Atom) -> Expr {
        match atom {
            Atom::Variable { number, .. } => Variable(*number).into(),
            Atom::Data { value, .. } => self.value(*value).cast(Type::Index),
            Atom::Digit(digit) => {
                let (of, is_small) = (self.index(&digit.of), digit.of.range().1 <= i64::from(i32::MAX));
                let quotient = self.quotient(of, digit.divisor, is_small);
                let Some(modulus) = digit.modulus else { return quotient };
                let (above, modulus) =
                    (self.quotient(quotient.clone(), modulus, is_small), self.size(modulus));
                self.bind(Type::Index, quotient.with(Minus, above.with(Times, modulus)))
            }
        }
    }

    /// A divisor that is an argument comes as its scaled inverse, which is exact for numbers of 31 bits.
    fn quotient(&mut self, of: Expr, by: Size, is_small: bool) -> Expr {
        let quotient = if by == 1 {
            of
        } else if self.parameters.options.specialize || !is_small || by > i64::from(i32::MAX) {
            of.with(Over, self.size(by))
        } else {
            let shift = by.map(|by| i64::from((by - 1).ilog2()));
            let inverse =
                by.with(shift, |by, shift| ((1_u64 << (32 + shift)).div_ceil(by as u64) as u32).into());
            let [inverse, shift] = self.parameters.inverse(inverse, shift);
            Function::HighHalf.of([of, inverse]).with(Operator::ShiftRight, shift)
        };
        self.bind(Type::Index, quotient)
    }
}
