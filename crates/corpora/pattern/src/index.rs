//! Which patterns are worth trying at which nodes.

use std::collections::BTreeSet;

use crate::compile::{Instruction, Needs, Step, Test};
use crate::{Operands, Subject};

/// A pattern, or one of its outermost alternatives.
pub(crate) struct Root {
    pub(crate) pattern: usize,
    pub(crate) instruction: Instruction,
    needs: Needs,
}

/// Up to 64 roots, which the bits of a word stand for.
#[derive(Default)]
pub(crate) struct Bank {
    roots: Vec<Root>,
    /// For each root, the bits of the operators that a graph must have.
    required: Vec<u64>,
    /// For each row, the roots that can match only at some operators, this among them.
    by_row: Vec<u64>,
    /// The roots that can match at any operator.
    anywhere: u64,
}

impl Bank {
    pub(crate) fn is_full(&self) -> bool {
        self.roots.len() == 64
    }

    pub(crate) fn add(&mut self, pattern: usize, instruction: Instruction) {
        let own = 1 << self.roots.len();
        match rows(&instruction) {
            None => self.anywhere |= own,
            Some(rows) => {
                self.by_row
                    .resize(self.by_row.len().max(rows.last().map_or(0, |&last| usize::from(last) + 1)), 0);
                rows.into_iter().for_each(|row| self.by_row[usize::from(row)] |= own);
            }
        }
        self.required.push(required(&instruction));
        self.roots.push(Root { pattern, needs: needs(&instruction), instruction });
    }

    /// Calls `visit` with each node and each root that is worth trying there, in order.
    #[inline]
    pub(crate) fn for_each_candidate<'a>(
        &'a self,
        subject: &Subject,
        operands: Operands,
        mut visit: impl FnMut(usize, &'a Root),
    ) {
        let is_viable = |required: &u64| u64::from(required & !subject.bits == 0);
        let viable = self.required.iter().rev().fold(0, |roots, required| roots << 1 | is_viable(required));
        if viable == 0 {
            return;
        }
        let ancestries = subject.ancestries(operands == Operands::ThroughViews);
        for (node, summary) in subject.summaries.iter().enumerate() {
            let mut roots =
                (self.by_row.get(usize::from(summary.row)).unwrap_or(&0) | self.anywhere) & viable;
            while roots != 0 {
                let root = &self.roots[roots.trailing_zeros() as usize];
                if root.needs.are_met_by(ancestries[node]) {
                    visit(node, root);
                }
                roots &= roots - 1;
            }
        }
    }
}

/// The bits of operators that every match of `instruction` holds.
fn required(instruction: &Instruction) -> u64 {
    let of_all = |steps: &[Step]| steps.iter().fold(0, |bits, step| bits | required(&step.instruction));
    match &instruction.test {
        Test::Call(call) => call.bit | of_all(&call.steps),
        Test::List { items, .. } => of_all(items),
        Test::Either(all) => all.iter().fold(u64::MAX, |bits, one| bits & required(one)),
        Test::Guarded(inner, ..) => required(inner),
        Test::Any | Test::Constant(_) | Test::Each(_) => 0,
    }
}

/// The rows of the operators at which `instruction` can match; none if it could at any.
fn rows(instruction: &Instruction) -> Option<BTreeSet<u16>> {
    match &instruction.test {
        Test::Any => None,
        Test::Call(call) => call.ops.rows(),
        Test::Either(all) => {
            Some(all.iter().map(rows).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
        }
        Test::Guarded(inner, ..) => rows(inner),
        Test::Constant(_) | Test::List { .. } | Test::Each(_) => Some(BTreeSet::new()),
    }
}

fn needs(instruction: &Instruction) -> Needs {
    match &instruction.test {
        Test::Call(call) => call.needs,
        Test::Guarded(inner, ..) => needs(inner),
        _ => Needs::NONE,
    }
}
