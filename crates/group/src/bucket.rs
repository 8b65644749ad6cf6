//! The members that will share a folder.

use std::collections::BTreeSet;

use recanon_ir::stage::{GroupBy, Pattern, Point};
use recanon_ir::{InputSpec, Inputs};
use rustc_hash::FxHashMap;

use crate::lift::lift;
use crate::member::Member;
use crate::names::{label, short_hash};
use crate::{points, published};

#[derive(Default)]
pub(crate) struct Bucket {
    pub(crate) members: Vec<Member>,
    /// For each order of commutative operands, the first arriving member so far that has it.
    firsts: FxHashMap<Vec<bool>, usize>,
}

impl Bucket {
    /// Adds a member whose place in the order is final, keeping only the graphs that could yet be written.
    pub(crate) fn add_sparingly(&mut self, mut member: Member) {
        let index = self.members.len();
        let first = self.firsts.entry(member.swaps.clone()).or_insert(index);
        match self.members.get_mut(*first) {
            Some(earlier) if member.order(earlier).is_lt() => (earlier.template, *first) = (None, index),
            Some(_) => member.template = None,
            None => {}
        }
        self.members.push(member);
    }

    pub(crate) fn stored_folders(&self) -> BTreeSet<String> {
        self.members.iter().filter_map(|member| member.folder.clone()).collect()
    }

    /// The pattern, named by its label alone so far. The first member lends its text.
    pub(crate) fn into_pattern(mut self, group_by: GroupBy) -> Option<Pattern> {
        self.members.sort_by(Member::order);
        let first = self.members.first()?;
        let template = first.template.as_ref()?;
        let calls: Vec<_> = self.members.iter().map(|member| &member.call).collect();
        let (mut graph, inputs) = lift(&template.graph, &template.form, &calls);
        if !first.annotated {
            graph.annotate(|_| None);
        }

        let mut pattern = Pattern::default();
        pattern.structure_hash = short_hash(&first.structure);
        pattern.description =
            template.description.clone().unwrap_or_else(|| published::describe(&template.graph));
        (pattern.name, pattern.pattern_hash) = if group_by == GroupBy::Structure {
            let mut of_program = published::describe(&graph);
            of_program.reduction_types.sort();
            (label(&of_program), pattern.structure_hash.clone())
        } else {
            (label(&pattern.description), first.record.pattern_hash.clone()?)
        };
        pattern.points = self.points(inputs);
        pattern.graph = Some(graph);
        Some(pattern)
    }

    /// One point for each distinct list of inputs, in the order of their first members.
    fn points(&self, inputs: Vec<Inputs>) -> Vec<Point> {
        let (mut points, mut firsts) = (Vec::<Point>::new(), Vec::<&Member>::new());
        let mut similar = FxHashMap::<u64, Vec<usize>>::default();
        for (member, inputs) in self.members.iter().zip(inputs) {
            let candidates = similar.entry(fingerprint(&inputs)).or_default();
            let known = candidates.iter().copied().find(|&index| points[index].inputs == inputs);
            let index = known.unwrap_or_else(|| {
                let mut point = Point::default();
                point.inputs = inputs;
                candidates.push(points.len());
                points.push(point);
                firsts.push(member);
                points.len() - 1
            });
            points[index].records.extend(member.record.origin.is_some().then(|| member.record.clone()));
        }
        points::assign_ids(
            &mut points,
            |index| firsts[index].record.shape_hash.clone(),
            |index| firsts[index].call.digest(),
        );
        points
    }
}

/// Equal for equal inputs, and seldom otherwise.
fn fingerprint(inputs: &Inputs) -> u64 {
    use std::hash::{Hash, Hasher};
    let mut hasher = rustc_hash::FxHasher::default();
    for spec in inputs.specs() {
        match spec {
            InputSpec::Tensor(tensor) => {
                (tensor.dtype(), tensor.shape(), tensor.strides(), tensor.offset()).hash(&mut hasher)
            }
            InputSpec::Shape(ints) => ints.hash(&mut hasher),
            InputSpec::SymInt(value) => value.hash(&mut hasher),
            InputSpec::Scalar(value) => value.hash(&mut hasher),
            _ => {}
        }
    }
    hasher.finish()
}
