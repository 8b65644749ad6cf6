//! The members that will share a folder.

use std::collections::BTreeSet;

use recanon_ir::stage::{GroupBy, Pattern, Point};
use recanon_ir::{Annotation, InputSpec, Inputs, Type, Types};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::form::Call;
use crate::lift::lift;
use crate::member::{Member, Template};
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

    /// Drops the stored calls that no model uses, unless `keeps_last` and there are no others.
    pub(crate) fn prune(&mut self, keeps_last: bool) {
        let is_wanted = |member: &Member| member.record.origin.is_some() || member.folder.is_none();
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

    /// Moves out the members that the first member's order of operands would break, one bucket for each order.
    ///
    /// A pointwise result takes its strides from its first operand, and a later view can depend on them.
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
                    && observed_layouts(first, &member.call) != observed_layouts(own, &member.call)
            }
            _ => false,
        };
        let broken: BTreeSet<Vec<bool>> =
            self.members.iter().filter(is_broken).map(|member| member.swaps.clone()).collect();
        let part = |swaps: &Vec<bool>| Bucket {
            members: self.members.extract_if(.., |member| member.swaps == *swaps).collect(),
            ..Bucket::default()
        };
        let parts: Vec<Bucket> = broken.iter().map(part).collect();
        std::iter::once(self).chain(parts).collect()
    }

    /// The pattern, named by its label alone so far. The first member lends its text.
    pub(crate) fn into_pattern(mut self, group_by: GroupBy) -> Option<Pattern> {
        self.members.sort_by(Member::order);
        let first = self.members.first()?;
        let template = first.template.as_ref()?;
        let calls: Vec<_> = self.members.iter().map(|member| &member.call).collect();
        let comments = first.sources.in_order_of(&template.form);
        let (mut graph, inputs) = lift(&template.graph, &template.form, &calls, &comments);
        let types = Types::infer(&graph, &inputs[0]);
        graph.annotate(|value, recorded| match types.of(value) {
            Type::Tensor(tensor) => Some(Annotation::of_tensor(tensor.dtype(), tensor.shape())),
            Type::Unknown => recorded.filter(|_| first.annotated),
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
            let stored_id =
                member.record.point.as_ref().filter(|_| member.folder.is_some()).map(|point| &point.id);
            if let Some(id) = stored_id.filter(|_| {
                points[index].id.is_empty() && (member.pinned || points[index].stored_id.is_none())
            }) {
                points[index].stored_id = Some(id.clone());
                points[index].id = if member.pinned { id.clone() } else { String::new() };
            }
            points[index].records.extend(member.record.origin.is_some().then(|| member.record.clone()));
        }
        let wanted: Vec<_> = firsts.iter().map(|member| member.record.shape_hash.clone()).collect();
        points::assign_ids(&mut points, &wanted, |index| firsts[index].call.digest());
        points
    }
}

/// What of a call's result depends on strides: how many nodes fail, and what each `as_strided` looks at.
fn observed_layouts(template: &Template, call: &Call) -> (usize, Vec<Vec<u64>>) {
    let (graph, inputs) = lift(&template.graph, &template.form, &[call], &Vec::new());
    let types = Types::infer(&graph, &inputs[0]);
    let raw_views = graph.nodes().iter().filter(|node| node.op.short_name().starts_with("as_strided"));
    let mut strides: Vec<_> =
        raw_views.filter_map(|node| Some(types.tensor(node.slot(0)?)?.strides().to_vec())).collect();
    strides.sort();
    (types.failures().len(), strides)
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
