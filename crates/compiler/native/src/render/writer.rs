//! Writes expressions as statements, each once in its scope.

use std::collections::BTreeSet;

use recanon_ir::{DType, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};

use super::kernel::Kernel;
use super::memory::Vector;
use super::type_name;
use crate::Fault;
use crate::builder::Builder;
use crate::index::{Atom, Index};
use crate::scalar::{Expression, Id, Ty};
use crate::tensor::TensorId;

/// From so many divisions by one number on, it pays to invert it.
const SHARED_DIVISIONS: usize = 3;

#[derive(Clone, Default)]
struct Scope {
    values: FxHashMap<Id, String>,
    texts: FxHashMap<String, String>,
}

/// The writer of one loop nest.
pub(super) struct Writer<'a, 'k> {
    pub(super) b: Builder<'a>,
    pub(super) kernel: &'a mut Kernel<'k>,
    /// By tensor, part and lane.
    pub(super) results: FxHashMap<(TensorId, i64, i64), Id>,
    /// The loads that are part of a wider one, with their places in it.
    pub(super) vectors: FxHashMap<Id, (Vector, usize)>,
    shared_divisors: FxHashSet<Id>,
    scope: Scope,
    names: usize,
    depth: usize,
    text: String,
    /// Those that it checks for.
    faults: BTreeSet<Fault>,
}

impl<'a, 'k> Writer<'a, 'k> {
    pub(super) fn new(b: Builder<'a>, kernel: &'a mut Kernel<'k>) -> Self {
        let (results, vectors, shared_divisors, scope, text) = Default::default();
        Writer {
            b,
            kernel,
            results,
            vectors,
            shared_divisors,
            scope,
            names: 0,
            depth: 2,
            text,
            faults: BTreeSet::new(),
        }
    }

    pub(super) fn finish(self) -> String {
        self.faults.into_iter().fold(self.text, |text, fault| {
            let (code, word) = (fault as u32, self.kernel.pointer(None, true));
            format!(
                "    bool has_fault{code} = false;\n{text}    if (has_fault{code}) report({word}, {code});\n"
            )
        })
    }

    fn flag(&mut self, fault: Fault, condition: &str) {
        self.line(&format!("has_fault{} |= {condition};", fault as u32));
        self.faults.insert(fault);
    }

    pub(super) fn line(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("  ", self.depth).chain([line, "\n"]));
    }

    /// Writes `head { ... }`, and then forgets what was defined inside.
    pub(super) fn block(&mut self, head: &str, inside: impl FnOnce(&mut Self)) {
        let outer = self.scope.clone();
        self.line(&format!("{head} {{"));
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.line("}");
        self.scope = outer;
    }

    pub(super) fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// A name for `text`, which must mean the same throughout the scope.
    pub(super) fn bind(&mut self, ty: &str, text: String) -> String {
        if text.bytes().all(|it| it.is_ascii_alphanumeric()) {
            return text;
        }
        if let Some(name) = self.scope.texts.get(&text) {
            return name.clone();
        }
        let name = self.fresh("t");
        self.line(&format!("const {ty} {name} = {text};"));
        self.scope.texts.insert(text, name.clone());
        name
    }

    /// The present value of `text`.
    pub(super) fn snapshot(&mut self, ty: Ty, text: &str) -> Id {
        let name = self.fresh("v");
        self.line(&format!("const {} {name} = {text};", type_name(ty)));
        let id = self.b.add(ty, Expression::Local(self.names));
        self.scope.values.insert(id, name);
        id
    }

    /// A variable in `0..size` that the caller declares, and its name.
    pub(super) fn undeclared(&mut self, size: i64) -> (Index, String) {
        self.kernel.needs_width |= size > i32::MAX.into();
        let name = self.fresh("k");
        (Index::variable(self.names, size), name)
    }

    /// `text`, which must be in `0..size` wherever the result is used.
    pub(super) fn variable(&mut self, size: i64, text: &str) -> Index {
        let (index, name) = self.undeclared(size);
        if size > 1 {
            self.line(&format!("const idx {name} = {text};"));
        }
        index
    }

    pub(super) fn size(&mut self, value: i64) -> String {
        self.kernel.size(value.unsigned_abs())
    }

    pub(super) fn index(&mut self, index: &Index) -> String {
        let (low, high) = index.range();
        self.kernel.needs_width |= low < i32::MIN.into() || high > i32::MAX.into();
        let mut terms = Vec::new();
        for (atom, factor) in &index.terms {
            let atom = self.atom(atom);
            terms.push((
                *factor,
                if matches!(factor, 1 | -1) { atom } else { format!("{atom} * {}", self.size(*factor)) },
            ));
        }
        if index.constant != 0 || terms.is_empty() {
            terms.push((index.constant, self.size(index.constant)));
        }
        let sum: String =
            terms.iter().flat_map(|(sign, term)| [if *sign < 0 { " - " } else { " + " }, term]).collect();
        self.bind("idx", sum.strip_prefix(" + ").map_or_else(|| format!("(idx)0{sum}"), String::from))
    }

    fn atom(&mut self, atom: &Atom) -> String {
        match atom {
            Atom::Variable { number, .. } => format!("k{number}"),
            Atom::Data { value, .. } => format!("(idx){}", self.value(*value)),
            Atom::Digit(digit) => {
                let (of, is_small) = (self.index(&digit.of), digit.of.range().1 <= i32::MAX.into());
                let quotient = self.quotient(of, digit.divisor, is_small);
                let Some(modulus) = digit.modulus else { return quotient };
                let (above, modulus) =
                    (self.quotient(quotient.clone(), modulus, is_small), self.size(modulus));
                self.bind("idx", format!("{quotient} - {above} * {modulus}"))
            }
        }
    }

    /// A divisor that is an argument comes as its scaled inverse, which is exact for numbers of 31 bits.
    fn quotient(&mut self, of: String, by: i64, is_small: bool) -> String {
        let text = if by == 1 {
            of
        } else if self.kernel.options.specialize || !is_small || by > i32::MAX.into() {
            format!("{of} / {}", self.size(by))
        } else {
            let shift = (by - 1).ilog2();
            let inverse = (1_u64 << (32 + shift)).div_ceil(by as u64) as u32;
            let (inverse, shift) = self.kernel.inverse(inverse, shift);
            format!("high_half({of}, {inverse}) >> {shift}")
        };
        self.bind("idx", text)
    }

    /// The values that `roots` need and that have no name yet, operands first.
    fn pending(&self, roots: &[Id]) -> Vec<Id> {
        let (mut found, mut left) = (FxHashSet::default(), roots.to_vec());
        while let Some(id) = left.pop() {
            if !self.scope.values.contains_key(&id) && found.insert(id) {
                self.b.for_each_operand(id, &mut |operand| left.push(operand));
            }
        }
        let mut found = Vec::from_iter(found);
        found.sort_unstable();
        found
    }

    /// Writes all the loads that `roots` need, as wide as they can be, so that they are in flight together.
    /// Then writes the checks that have come up since it was last called.
    pub(super) fn prepare(&mut self, roots: &[Id]) {
        let checks = std::mem::take(&mut self.b.checks);
        let pending = self.pending(&[roots, &checks].concat());
        let mut divisions = FxHashMap::<Id, usize>::default();
        for &id in pending.iter().filter(|&&id| self.kernel.is_cuda() && self.b.ty(id) == Ty::F32) {
            if let Expression::Infix("/", [_, by]) = self.b.expression(id) {
                *divisions.entry(*by).or_default() += 1;
            }
        }
        self.shared_divisors
            .extend(divisions.into_iter().filter(|it| it.1 >= SHARED_DIVISIONS).map(|it| it.0));
        let loads: Vec<Id> = pending
            .into_iter()
            .filter(|&id| matches!(self.b.expression(id), Expression::Load { .. }))
            .collect();
        self.plan_loads(&loads);
        loads.into_iter().for_each(|load| self.fetch(load));
        checks.into_iter().for_each(|check| _ = self.value(check));
    }

    pub(super) fn value(&mut self, id: Id) -> String {
        if !self.scope.values.contains_key(&id) {
            for id in self.pending(&[id]) {
                let mut name = self.expression(id);
                if self.b.as_constant(id).is_none() {
                    let text = std::mem::replace(&mut name, self.fresh("v"));
                    self.line(&format!("const {} {name} = {text};", type_name(self.b.ty(id))));
                }
                self.scope.values.insert(id, name);
            }
        }
        self.scope.values[&id].clone()
    }

    fn call(&mut self, function: &str, values: &[Id]) -> String {
        format!("{function}({})", values.iter().map(|&it| self.value(it)).collect::<Vec<_>>().join(", "))
    }

    /// Eager's devices disagree on the last bit of these, so a softmax need not pay for that of its tiniest quotients.
    fn is_exponential(&self, id: Id) -> bool {
        match *self.b.expression(id) {
            Expression::Round(_, exact) => self.is_exponential(exact),
            ref other => matches!(other, Expression::Math("exp", _)),
        }
    }

    fn expression(&mut self, id: Id) -> String {
        use Expression::*;
        let ty = self.b.ty(id);
        match self.b.expression(id).clone() {
            Constant(value) => self.kernel.constant(ty, value),
            Seed => self.kernel.seed(),
            Local(number) => format!("v{number}"),
            Position(index) if index.range().0 >= 0 => self.index(&index),
            Position(index) => format!("(signed_idx){}", self.index(&index)),
            NotNegative(index) => format!("(signed_idx){} >= 0", self.index(&index)),
            Load { .. } => self.load(id),
            // A result that is not known yet can be asked for only under a guard that never holds.
            Reduced { tensor, part, row } => match self.results.get(&(tensor, part, row.constant)) {
                Some(&result) => self.value(result),
                None => "0".into(),
            },
            Cast(value) if ty == Ty::Bool => format!("{} != 0", self.value(value)),
            Cast(value) => format!("({}){}", type_name(ty), self.value(value)),
            Round(dtype @ (DType::F16 | DType::BF16), value) => {
                self.call(&format!("round_{dtype}"), &[value])
            }
            Round(dtype, value) => format!("({dtype}){}", self.value(value)),
            Infix("/", [value, by]) if self.shared_divisors.contains(&by) => {
                let inverted = self.call("divisor", &[by]);
                let divide = if self.is_exponential(value) { "divide_to_a_unit" } else { "divide" };
                format!("{divide}({}, {})", self.value(value), self.bind("Divisor", inverted))
            }
            Infix(operator, [a, b]) => format!("{} {operator} {}", self.value(a), self.value(b)),
            Math(name, values) => {
                self.call(&format!("{name}{}", if ty == Ty::F32 { "f" } else { "" }), &values)
            }
            Helper(name, values) => {
                let own = Some(self.b.ty(values[0])).filter(|&it| it != Ty::Bool).unwrap_or(Ty::I32);
                self.call(&format!("{name}_{}", type_name(own).to_lowercase()), &values)
            }
            Select([condition, then, otherwise]) => {
                format!("{} ? {} : {}", self.value(condition), self.value(then), self.value(otherwise))
            }
            Checked { value, size, guard } => {
                let (value, last) = (self.value(value), self.kernel.constant(Ty::I64, Scalar::Int(size - 1)));
                if self.b.as_truth(guard) != Some(false) {
                    let guard = self.value(guard);
                    self.flag(Fault::Index, &format!("{guard} & ((u64){value} > (u64){last})"));
                }
                format!("{value} < 0 ? 0 : {value} > {last} ? {last} : {value}")
            }
            DividesByZero(fails) => {
                let fails = self.value(fails);
                self.flag(Fault::Division, &fails);
                fails
            }
            Philox(values) => self.call("philox", &values),
            Word(words, which) => {
                let which = which.as_constant().map_or_else(|| self.index(&which), |it| it.to_string());
                format!("uniform({}, {which})", self.value(words))
            }
        }
    }
}
