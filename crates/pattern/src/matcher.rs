//! Many compiled patterns, indexed by the operator at their root.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::compile::{Compiler, Instruction, Name, OpTest, Test};
use crate::library::is_private;
use crate::machine::Machine;
use crate::subject::{NO_ROW, Summary};
use crate::{Operand, Pattern, PatternError, Subject};

/// How the arguments of a call are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operands {
    /// As they are written.
    Exact,
    /// A call is also looked for behind casts, copies, views and `getitem`. Two values are the same if they
    /// differ only by casts, copies and views that leave no element out.
    ThroughViews,
}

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

/// A pattern, or one of its outermost alternatives.
struct Root {
    pattern: usize,
    instruction: Instruction,
}

/// A root to try at a node, unless the node's summary lacks one of `needs`.
#[derive(Clone, Copy)]
struct Candidate {
    root: usize,
    needs: [u64; 2],
}

/// Patterns compiled to be found in one pass.
pub struct Matcher {
    operands: Operands,
    roots: Vec<Root>,
    /// The names of each pattern by number; none for those that are not shown.
    names: Vec<Vec<Option<Arc<str>>>>,
    /// For each row of the operator table, its list in `candidates`. Past the end it is list 0.
    lists: Vec<u16>,
    /// List 0 has the roots for any operator, and list 1 those for an operator without a row.
    candidates: Vec<Vec<Candidate>>,
}

impl Matcher {
    /// Compiles `patterns`.
    pub fn new(
        patterns: impl IntoIterator<Item = Pattern>,
        operands: Operands,
    ) -> Result<Matcher, PatternError> {
        let candidates = vec![Vec::new(); 2];
        let mut matcher =
            Matcher { operands, roots: Vec::new(), names: Vec::new(), lists: Vec::new(), candidates };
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
        let (mut machine, mut matches) = (Machine::new(subject, self.operands), Vec::<Match>::new());
        for (node, summary) in subject.summaries.iter().enumerate() {
            for candidate in self.candidates_for(summary) {
                let Root { pattern, instruction } = &self.roots[candidate.root];
                if matches.last().is_none_or(|last| (last.node, last.pattern) != (node, *pattern))
                    && let Some(captures) = machine.run(instruction, node)
                {
                    matches.push(Match { pattern: *pattern, node, captures: self.shown(*pattern, captures) });
                }
            }
        }
        matches
    }

    /// False only if nothing matches the graph at any of its points. It is much quicker than `find`.
    pub fn could_match(&self, subject: &Subject) -> bool {
        subject.summaries.iter().any(|summary| self.candidates_for(summary).next().is_some())
    }

    #[inline]
    fn candidates_for(&self, summary: &Summary) -> impl Iterator<Item = &Candidate> {
        let present = summary.operands(self.operands == Operands::ThroughViews);
        let fits = move |candidate: &&Candidate| candidate.needs.iter().all(|bits| bits & present != 0);
        self.candidates[self.list_of(summary.row)].iter().filter(fits)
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

    #[inline]
    fn list_of(&self, row: u16) -> usize {
        self.lists.get(usize::from(row)).map_or(usize::from(row == NO_ROW), |&list| list.into())
    }

    fn add(&mut self, pattern: usize, instruction: Instruction) {
        if let Test::Either(alternatives) = instruction.test {
            return alternatives.into_iter().for_each(|alternative| self.add(pattern, alternative));
        }
        let candidate = Candidate { root: self.roots.len(), needs: needs(&instruction) };
        match rows(&instruction) {
            None => self.candidates.iter_mut().for_each(|list| list.push(candidate)),
            Some(rows) => rows.into_iter().for_each(|row| self.own_list(row).push(candidate)),
        }
        self.roots.push(Root { pattern, instruction });
    }

    fn own_list(&mut self, row: u16) -> &mut Vec<Candidate> {
        if self.list_of(row) == 0 {
            self.lists.resize(self.lists.len().max(usize::from(row) + 1), 0);
            self.lists[usize::from(row)] = self.candidates.len() as u16;
            self.candidates.push(self.candidates[0].clone());
        }
        let list = self.list_of(row);
        &mut self.candidates[list]
    }
}

/// The rows of the operators at which `instruction` can match; none if it could at any.
fn rows(instruction: &Instruction) -> Option<BTreeSet<u16>> {
    match &instruction.test {
        Test::Any => None,
        Test::Call(call) => match &call.ops {
            OpTest::Any => None,
            OpTest::Listed(rows, others) => {
                Some(rows.iter().copied().chain(others.first().map(|_| NO_ROW)).collect())
            }
        },
        Test::Either(all) => {
            Some(all.iter().map(rows).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
        }
        Test::Guarded(inner, ..) => rows(inner),
        Test::Constant(_) | Test::List { .. } | Test::Each(_) => Some(BTreeSet::new()),
    }
}

/// The first two needs of the call at the root. Every node meets a need with all bits set.
fn needs(instruction: &Instruction) -> [u64; 2] {
    match &instruction.test {
        Test::Call(call) if let [first, rest @ ..] = &*call.needs => [*first, *rest.first().unwrap_or(first)],
        Test::Guarded(inner, ..) => needs(inner),
        _ => [u64::MAX; 2],
    }
}
