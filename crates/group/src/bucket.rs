//! The members that will share a folder.

use std::collections::BTreeSet;
use std::sync::Arc;

use recanon_ir::stage::{GroupBy, Pattern, Point, SourceFolder};
use recanon_ir::{Annotation, InputSpec, Inputs, Type, Types};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::form::Call;
use crate::layouts::Layouts;
use crate::lift::{Params, lift};
use crate::member::Member;
use crate::names::{label, short_hash};
use crate::template::Template;
use crate::{points, published};

#[derive(Default)]
pub(crate) struct Bucket {
    pub(crate) members: Vec<Member>,
    /// The arriving folder whose program must stay as it is, for its oracle.
    pub(crate) lender: Option<(Arc<SourceFolder>, Arc<Template>)>,
    /// For each order of commutative operands, the first arriving member so far that has it.
    firsts: FxHashMap<Vec<bool>, usize>,
}

impl Bucket {
    pub(crate) fn of(members: Vec<Member>) -> Bucket {
        Bucket { members, ..Bucket::default() }
    }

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

    /// A capture that arrives again takes the generators that someone has given its point.
    pub(crate) fn keep_edits(&mut self) {
        if self.members.iter().all(|member| member.as_captured || member.former_model.is_none()) {
            return;
        }
        self.members.sort_by(Member::order);
        let mut former = FxHashMap::<String, Vec<(Call, bool)>>::default();
        for member in &self.members {
            if let Some(model) = &member.former_model {
                former.entry(model.clone()).or_default().push((member.call.clone(), member.as_captured));
            }
        }
        for member in self.members.iter_mut().filter(|member| member.folder.is_none() && member.as_captured) {
            let Some(calls) = member.record.origin.as_ref().and_then(|origin| former.get(&origin.model))
            else {
                continue;
            };
            let edited =
                calls.iter().find(|(call, as_captured)| !as_captured && member.call.is_refilled_in(call));
            if let Some((edited, _)) = edited.filter(|_| calls.iter().all(|(call, _)| *call != member.call)) {
                (member.call, member.as_captured) = (edited.clone(), false);
            }
        }
    }

    /// Drops the stored calls that no model uses and that `may_go`, unless `keeps_last` and there are no others.
    pub(crate) fn prune(&mut self, keeps_last: bool, may_go: impl Fn(&Member) -> bool) {
        let is_wanted =
            |member: &Member| member.record.origin.is_some() || member.folder.is_none() || !may_go(member);
        let wanted = self.members.iter().filter(|member| is_wanted(member));
        if wanted.clone().count() == self.members.len() || (keeps_last && wanted.clone().count() == 0) {
            return;
        }
        // One that has arrived again stays too: it ties the point to what people attached to it.
        let identity = |call: &Call| (call.digest(), call.unused.len());
        let arrived: FxHashSet<_> = wanted.map(|member| identity(&member.call)).collect();
        self.members
            .retain(|member| is_wanted(member) || member.pinned || arrived.contains(&identity(&member.call)));
    }

    /// Moves out the members that the first member's order of operands would give other strides, one bucket for each
    /// order.
    pub(crate) fn split_by_layout(mut self) -> Vec<Bucket> {
        self.members.sort_by(Member::order);
        let mut lenders = FxHashMap::<&[bool], &Template>::default();
        for member in &self.members {
            member.template.iter().for_each(|template| _ = lenders.entry(&member.swaps).or_insert(template));
        }
        let first =
            self.members.first().and_then(|member| member.template.as_ref()).filter(|_| lenders.len() > 1);
        let is_broken = |member: &&Member| match (first, lenders.get(&member.swaps[..])) {
            (Some(first), Some(own)) => {
                first.form.swaps != member.swaps
                    && Layouts::of(first, &member.call) != Layouts::of(own, &member.call)
            }
            _ => false,
        };
        let broken: BTreeSet<Vec<bool>> =
            self.members.iter().filter(is_broken).map(|member| member.swaps.clone()).collect();
        let part = |swaps: &Vec<bool>| {
            Bucket::of(self.members.extract_if(.., |member| member.swaps == *swaps).collect())
        };
        let parts: Vec<Bucket> = broken.iter().map(part).collect();
        std::iter::once(self).chain(parts).collect()
    }

    /// The pattern, named by its label alone so far. The first member lends its text.
    pub(crate) fn into_pattern(mut self, group_by: GroupBy) -> Option<Pattern> {
        self.members.sort_by(Member::order);
        let first = self.members.first()?;
        let (template, params) = match &self.lender {
            Some((_, template)) => (template, Params::Kept),
            None => (first.template.as_ref()?, Params::Anew),
        };
        let annotated =
            first.annotated && first.template.as_ref().is_some_and(|own| Arc::ptr_eq(own, template));
        let calls: Vec<_> = self.members.iter().map(|member| &member.call).collect();
        let comments = first.sources.in_order_of(&template.form);
        let (mut graph, inputs) = lift(&template.graph, &template.form, &calls, &comments, params);
        let types = Types::infer(&graph, &inputs[0]);
        graph.annotate(|value, recorded| match types.of(value) {
            Type::Tensor(tensor) => Some(Annotation::of_tensor(tensor.dtype(), tensor.shape())),
            Type::Unknown => recorded.filter(|_| annotated),
            _ => None,
        });

        let mut pattern = Pattern::default();
        pattern.structure_hash = short_hash(&first.structure);
        pattern.description =
            template.description.clone().unwrap_or_else(|| published::describe(&template.graph));
        if pattern.description.origin_ops.is_empty() {
            let computed = published::describe(&template.graph);
            (pattern.description.n_ops, pattern.description.origin_ops) =
                (computed.n_ops, computed.origin_ops);
        }
        (pattern.name, pattern.pattern_hash) = if group_by == GroupBy::Structure {
            let mut of_program = published::describe(&graph);
            of_program.reduction_types.sort();
            (label(&of_program), pattern.structure_hash.clone())
        } else {
            (label(&pattern.description), first.record.pattern_hash.clone()?)
        };
        let model = |member: &Member| member.record.origin.as_ref().map(|origin| origin.model.clone());
        let firsts = self.members.chunk_by(|a, b| model(a) == model(b)).map(|of_model| &of_model[0]);
        let all_comments =
            firsts.filter_map(|member| Some((model(member)?, member.sources.in_order_of(&template.form))));
        pattern.other_comments = all_comments.filter(|(_, own)| *own != comments).collect();
        pattern.points = self.points(inputs);
        pattern.oracle_from = self.lender.map(|(folder, _)| folder);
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
            known.inspect(|&index| points::keep_notes(&mut points[index], &inputs));
            let index = known.unwrap_or_else(|| {
                let mut point = Point::default();
                point.inputs = inputs;
                candidates.push(points.len());
                points.push(point);
                firsts.push(member);
                points.len() - 1
            });
            let stored_id =
                member.record.point.as_ref().filter(|_| member.folder.is_some()).map(|point| &point.id);
            if let Some(id) = stored_id.filter(|_| {
                points[index].id.is_empty() && (member.pinned || points[index].stored_id.is_none())
            }) {
                points[index].stored_id = Some(id.clone());
                points[index].id = if member.pinned { id.clone() } else { String::new() };
            }
            let point = &mut points[index];
            if member.as_captured && point.digest.is_none() {
                point.digest = Some(member.call.short_digest());
            }
            point.stored_as.extend(member.folder.clone().zip(stored_id.cloned()));
            points::note_arrival(point, &member.record);
            // An oracle names its points by their ids.
            if let Some(stored) = member.record.point.as_ref().filter(|_| point.id.is_empty())
                && self.lender.as_ref().is_some_and(|(folder, _)| Some(folder) == member.oracle_folder())
            {
                point.id.clone_from(&stored.id);
            }
            point.records.extend(member.record.origin.is_some().then(|| member.record.clone()));
        }
        let wanted: Vec<_> = firsts.iter().map(|member| member.record.shape_hash.clone()).collect();
        points::assign_ids(&mut points, &wanted, |index| firsts[index].call.digest());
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
