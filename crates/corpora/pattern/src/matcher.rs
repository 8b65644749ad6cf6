//! Many compiled patterns, found together.

use std::sync::Arc;

use crate::compile::{Compiler, Instruction, Name, Test};
use crate::index::{Bank, Root};
use crate::library::is_private;
use crate::machine::Machine;
use crate::{Operand, Operands, Pattern, PatternError, Subject};

/// One pattern found at one node.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Match<'a> {
    /// The pattern's position among those of the matcher.
    pub pattern: usize,
    /// The index of the node at its root.
    pub node: usize,
    /// What each name holds, sorted by name. The names inside a named query are left out.
    pub captures: Vec<(&'a str, Operand<'a>)>,
}

impl<'a> Match<'a> {
    /// What `name` holds.
    pub fn get(&self, name: &str) -> Option<Operand<'a>> {
        self.captures.iter().find(|(own, _)| *own == name).map(|(_, operand)| *operand)
    }
}

/// Patterns compiled to be found in one pass.
pub struct Matcher {
    operands: Operands,
    banks: Vec<Bank>,
    /// The names of each pattern by number; none for those that are not shown.
    names: Vec<Vec<Option<Arc<str>>>>,
}

impl Matcher {
    /// Compiles `patterns`.
    pub fn new(
        patterns: impl IntoIterator<Item = Pattern>,
        operands: Operands,
    ) -> Result<Matcher, PatternError> {
        let mut matcher = Matcher { operands, banks: Vec::new(), names: Vec::new() };
        for (index, pattern) in patterns.into_iter().enumerate() {
            pattern.check_size()?;
            let mut compiler = Compiler::default();
            matcher.add(index, compiler.compile(&pattern));
            matcher
                .names
                .push(compiler.names.into_iter().map(|name| (!is_private(&name)).then_some(name)).collect());
        }
        Ok(matcher)
    }

    /// Every pattern at every node where it matches, sorted by node and then by pattern. Where a pattern matches
    /// in several ways, the captures are those of the first: earlier alternatives, and operands as written.
    pub fn find<'a>(&'a self, subject: &'a Subject) -> Vec<Match<'a>> {
        let (mut machine, mut matches) = (None, Vec::<Match>::new());
        for bank in &self.banks {
            bank.for_each_candidate(
                subject,
                self.operands,
                |node, &Root { pattern, ref instruction, .. }| {
                    let machine = machine.get_or_insert_with(|| Machine::new(subject, self.operands));
                    if matches.last().is_none_or(|last| (last.node, last.pattern) != (node, pattern))
                        && let Some(captures) = machine.run(instruction, node)
                    {
                        matches.push(Match { pattern, node, captures: self.shown(pattern, captures) });
                    }
                },
            );
        }
        if self.banks.len() > 1 {
            matches.sort_by_key(|found| found.node);
            matches.dedup_by_key(|found| (found.node, found.pattern));
        }
        matches
    }

    /// False only if nothing matches the graph at any of its points. It is much quicker than `find`.
    pub fn could_match(&self, subject: &Subject) -> bool {
        let mut has_candidate = false;
        self.banks
            .iter()
            .for_each(|bank| bank.for_each_candidate(subject, self.operands, |_, _| has_candidate = true));
        has_candidate
    }

    fn shown<'a>(
        &'a self,
        pattern: usize,
        captures: impl Iterator<Item = (Name, Operand<'a>)>,
    ) -> Vec<(&'a str, Operand<'a>)> {
        let names = &self.names[pattern];
        let mut shown: Vec<_> = captures
            .filter_map(|(name, operand)| Some((names[name as usize].as_deref()?, operand)))
            .collect();
        shown.sort_unstable_by_key(|(name, _)| *name);
        shown
    }

    fn add(&mut self, pattern: usize, instruction: Instruction) {
        if let Test::Either(alternatives) = instruction.test {
            return alternatives.into_iter().for_each(|alternative| self.add(pattern, alternative));
        }
        match self.banks.last_mut() {
            Some(bank) if !bank.is_full() => bank.add(pattern, instruction),
            _ => self.banks.push_mut(Bank::default()).add(pattern, instruction),
        }
    }
}
