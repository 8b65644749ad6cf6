//! A stored folder whose program must stay as it is. It can only gain and lose points.

use std::sync::Arc;

use recanon_ir::stage::{Description, Folder, Origin, Pattern, Point, Program, Record};
use recanon_ir::{InputSpec, Inputs};

use crate::form::{Alignment, Call, Form};
use crate::layouts::Layouts;
use crate::member::Member;
use crate::names::short_hash;
use crate::template::Template;
use crate::{points, published};

pub(crate) struct Frozen {
    pub(crate) folder: Folder,
    pub(crate) pattern_hash: String,
    pub(crate) by_content: Template,
    by_position: Template,
    description: Description,
    points: Vec<Point>,
    /// The points that a model used until this run, each with that model.
    released: Vec<(usize, String)>,
}

/// How well a call suits a folder; less is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    SamePoint(usize),
    /// The point differs only in how its tensors are filled.
    SameLayout(usize),
    NewPoint,
}

impl Frozen {
    pub(crate) fn new(folder: Folder, program: Program) -> Frozen {
        let (first_record, first_inputs) = &program.calls[0];
        let graph = Arc::new(program.graph);
        let template = |alignment| Template {
            graph: graph.clone(),
            form: Form::of(&graph, first_inputs, alignment),
            description: None,
        };
        let mut frozen = Frozen {
            folder,
            pattern_hash: first_record.pattern_hash.clone().unwrap_or_default(),
            by_content: template(Alignment::ByContent),
            by_position: template(Alignment::ByPosition),
            description: program.description.unwrap_or_else(|| published::describe(&graph)),
            points: Vec::new(),
            released: Vec::new(),
        };
        for (record, inputs) in program.calls {
            let (id, added) = record.point.clone().map(|point| (point.id, point.added)).unwrap_or_default();
            if frozen.points.last().is_none_or(|last| last.id != id || last.inputs != inputs) {
                let mut point = Point::default();
                point.stored_id = Some(id.clone()).filter(|id| !id.is_empty());
                point.stored_as.insert((frozen.folder.name.clone(), id.clone()));
                (point.id, point.inputs, point.added) = (id, inputs, added);
                frozen.points.push(point);
            }
            frozen.points.last_mut().into_iter().for_each(|point| point.records.push(record.clone()));
        }
        frozen
    }

    /// The inputs with which the folder's program computes `member`, if there are any. Lining up by position
    /// comes first, since an oracle is written for the parameters in their captured order.
    pub(crate) fn fit(&self, member: &Member) -> Option<(Fit, Inputs)> {
        let fit = |folder: &Template, own: &Template, call: &Call| {
            let suits = folder.form.structure == own.form.structure
                && (folder.form.swaps == own.form.swaps
                    || Layouts::of(folder, call) == Layouts::of(own, call));
            suits.then(|| folder.form.fit(call, &self.points[0].inputs))?
        };
        let by_position =
            member.positional_call.as_deref().and_then(|(own, call)| fit(&self.by_position, own, call));
        let by_content = member.template.as_ref().and_then(|own| fit(&self.by_content, own, &member.call));
        let rate = |inputs: Inputs| {
            let same = self.points.iter().position(|point| point.inputs == inputs).map(Fit::SamePoint);
            let layout = without_generators(&inputs);
            let similar = || {
                self.points
                    .iter()
                    .position(|point| !point.added && without_generators(&point.inputs) == layout)
            };
            let edited = || {
                let (form, model) = (&self.by_content.form, &member.record.origin.as_ref()?.model);
                let mut own = self.released.iter().filter(|(_, user)| user == model).map(|(index, _)| *index);
                own.find(|&index| form.call(&inputs).is_refilled_in(&form.call(&self.points[index].inputs)))
            };
            (same.or_else(|| similar().or_else(edited).map(Fit::SameLayout)).unwrap_or(Fit::NewPoint), inputs)
        };
        by_position.into_iter().chain(by_content).map(rate).min_by_key(|(fit, _)| *fit)
    }

    pub(crate) fn add(&mut self, record: Record, fit: Fit, inputs: Inputs) {
        match fit {
            Fit::SamePoint(index) | Fit::SameLayout(index) => self.points[index].records.push(record),
            Fit::NewPoint => {
                let mut point = Point::default();
                (point.inputs, point.records, point.added) = (inputs, vec![record], true);
                self.points.push(point);
            }
        }
    }

    /// Takes the points from the models that `release` gives.
    pub(crate) fn release(&mut self, release: impl Fn(&mut Record) -> Option<Origin>) {
        for (index, point) in self.points.iter_mut().enumerate() {
            self.released
                .extend(point.records.iter_mut().filter_map(&release).map(|origin| (index, origin.model)));
        }
    }

    /// Nothing if `prune` leaves no point, and the folder may go.
    pub(crate) fn finish(mut self, prune: bool) -> Option<Pattern> {
        let is_pinned = |point: &Point| self.folder.mentions.contains(&point.id);
        let is_new = |point: &Point| point.added && point.stored_id.is_none();
        let is_wanted =
            |point: &Point| point.records.iter().any(|record| record.origin.is_some()) || is_new(point);
        if prune && (!self.folder.personal || self.points.iter().any(is_wanted)) {
            self.points.retain(|point| is_wanted(point) || is_pinned(point));
        }
        // Added points are ordered and named anew each time, so that the order of merges does not matter.
        let digest = |point: &Point| self.by_content.form.call(&point.inputs).digest();
        for point in &mut self.points {
            for record in std::mem::take(&mut point.records) {
                points::note_arrival(point, &record);
                point.records.extend(record.origin.is_some().then_some(record));
            }
            point.records.sort_by(|a, b| a.origin.cmp(&b.origin));
            if point.added && !is_pinned(point) {
                point.id.clear();
            }
        }
        self.points.sort_by_cached_key(|point| point.added.then(|| *digest(point).as_bytes()));
        let wanted = |point: &Point| {
            let recorded = point.records.first().and_then(|record| record.shape_hash.clone());
            recorded.or_else(|| Some(published::shape_hash(&point.inputs)))
        };
        let (wanted, digests): (Vec<_>, Vec<_>) = self
            .points
            .iter()
            .map(|point| (wanted(point), point.id.is_empty().then(|| digest(point))))
            .unzip();
        // A stored point needs a digest only if its id is there twice.
        points::assign_ids(&mut self.points, &wanted, |index| {
            digests[index].unwrap_or_else(|| blake3::hash(&index.to_le_bytes()))
        });

        let mut pattern = Pattern::default();
        pattern.replaces = vec![self.folder.name.clone()];
        pattern.name = self.folder.name;
        pattern.pattern_hash = self.pattern_hash;
        pattern.structure_hash = short_hash(&self.by_content.form.structure);
        pattern.description = self.description;
        pattern.points = self.points;
        (!pattern.points.is_empty()).then_some(pattern)
    }
}

fn without_generators(inputs: &Inputs) -> (Vec<InputSpec>, &[u64]) {
    let mut specs = inputs.specs().to_vec();
    for spec in &mut specs {
        if let InputSpec::Tensor(tensor) = spec {
            tensor.generator = None;
        }
    }
    (specs, inputs.alias_group_bytes())
}
