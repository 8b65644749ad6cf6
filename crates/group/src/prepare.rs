//! The work on one program that needs no other: its canonical form, hashes and calls.

use std::cell::LazyCell;
use std::sync::Arc;

use recanon_ir::stage::{Program, Record};
use recanon_ir::{Diagnostic, Inputs};

use crate::form::{Alignment, Form};
use crate::frozen::Frozen;
use crate::member::Member;
use crate::options::Options;
use crate::published;
use crate::sources::Sources;
use crate::template::Template;

pub(crate) enum Prepared {
    Members(Vec<Member>),
    Frozen(Box<Frozen>),
}

/// Keeps, of the [uncertain](Record::uncertain) calls of each point, those with its v1 shape hash. If none has it, each model stays once.
pub fn settle_uncertain(calls: &mut Vec<(Record, Inputs)>) {
    if calls.iter().all(|(record, _)| !record.uncertain) {
        return;
    }
    let mut settled = Vec::new();
    for candidates in calls.chunk_by(|a, b| a.1 == b.1) {
        let hash = Some(published::v1_shape_hash(&candidates[0].1));
        let before = settled.len();
        settled.extend(
            candidates.iter().filter(|(record, _)| !record.uncertain || record.shape_hash == hash).cloned(),
        );
        if settled.len() == before {
            let model = |call: &(Record, Inputs)| call.0.origin.as_ref().map(|origin| origin.model.clone());
            settled
                .extend(candidates.chunk_by(|a, b| model(a) == model(b)).map(|of_model| of_model[0].clone()));
        }
    }
    *calls = settled;
}

pub(crate) fn prepare(mut program: Program, options: &Options) -> Result<Prepared, Diagnostic> {
    let parameters = program.graph.params().len();
    if program.calls.is_empty() || program.calls.iter().any(|(_, inputs)| inputs.specs().len() != parameters)
    {
        return Err(Diagnostic::error(program.path, "each call needs one input for each parameter"));
    }
    settle_uncertain(&mut program.calls);
    let as_captured = as_captured(&program);
    let rehash = options.recompute_hashes && program.folder.is_none();
    for (record, inputs) in &mut program.calls {
        if program.folder.is_none() {
            recanon_analysis::mend_generators(&program.graph, inputs);
        }
        if rehash || record.pattern_hash.is_none() {
            record.pattern_hash = published::pattern_hash(&program.graph, inputs);
        }
        if rehash || record.shape_hash.is_none() {
            record.shape_hash = Some(published::shape_hash(inputs));
        }
    }
    if let Some(folder) =
        program.folder.as_ref().and_then(|name| options.folder(name)).filter(|folder| folder.frozen)
    {
        return Ok(Prepared::Frozen(Frozen::new(folder.clone(), program).into()));
    }

    let Program { graph, description, calls, other_comments, folder, .. } = program;
    let (graph, first) = (Arc::new(graph), calls[0].1.clone());
    let template = |inputs: &Inputs| {
        let form = Form::of(&graph, inputs, Alignment::ByContent);
        Arc::new(Template { graph: graph.clone(), form, description: description.clone() })
    };
    let shared = template(&first);
    let stored = folder.as_ref().and_then(|name| options.folder(name));
    let tries_frozen = folder.is_none() && options.has_frozen_folders();
    let members = calls.into_iter().zip(as_captured).map(|((record, inputs), as_captured)| {
        let annotated = inputs == first;
        // The points of a stored folder, or of an oracle, are lined up already, and must stay so.
        let has_oracle = record.source_folder.as_ref().is_some_and(|folder| folder.has_oracle);
        let template =
            if annotated || folder.is_some() || has_oracle { shared.clone() } else { template(&inputs) };
        let comments = record.origin.as_ref().and_then(|origin| other_comments.get(&origin.model));
        let sources = Sources::of(&graph, &template.form, comments);
        Member {
            pinned: stored
                .zip(record.point.as_ref())
                .is_some_and(|(folder, point)| folder.mentions.contains(&point.id)),
            record,
            structure: template.form.structure,
            call: template.form.call(&inputs),
            positional_call: tries_frozen.then(|| {
                let form = Form::of(&graph, &inputs, Alignment::ByPosition);
                let call = form.call(&inputs);
                Box::new((Template { graph: graph.clone(), form, description: None }, call))
            }),
            swaps: template.form.swaps.clone(),
            sources,
            template: Some(template),
            annotated,
            as_captured,
            former_model: None,
            folder: folder.clone(),
        }
    });
    Ok(Prepared::Members(members.collect()))
}

/// For each call, whether it is from a capture, or from a point that still has the digest that it was written with.
fn as_captured(program: &Program) -> Vec<bool> {
    let form = LazyCell::new(|| Form::of(&program.graph, &program.calls[0].1, Alignment::ByContent));
    let of_point = |calls: &[(Record, Inputs)]| {
        let (record, inputs) = &calls[0];
        let is_ours = program.folder.is_some() || record.source_folder.as_ref().is_some_and(|it| it.is_ours);
        let written = record.point.as_ref().and_then(|point| point.digest.as_ref());
        let is_as_captured = !is_ours || written.is_some_and(|it| *it == form.call(inputs).short_digest());
        std::iter::repeat_n(is_as_captured, calls.len())
    };
    program.calls.chunk_by(|a, b| a.0.point == b.0.point && a.1 == b.1).flat_map(of_point).collect()
}
