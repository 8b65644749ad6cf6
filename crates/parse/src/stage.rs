use crossbeam_channel::{Receiver, Sender};
use rayon::prelude::*;
use recanon_ir::Diagnostic;
use recanon_ir::stage::{InputSource, Message, Program, Source};

use crate::region::{arity_message, skim_graph};
use crate::{ParseError, parse_region, parse_signature};

/// Files taken from the channel at a time.
const BATCH: usize = 256;

/// Reads one file and the inputs of each call made of it.
///
/// A call that cannot be read is left out, with a diagnostic. A folder of the corpus that is being updated
/// is read whole or not at all, since writing it back would lose that call.
pub fn parse_source(source: Source) -> (Option<Program>, Vec<Diagnostic>) {
    let error = |error: ParseError| Diagnostic::error(&source.path, error.message).at(error.excerpt);
    let mut diagnostics = Vec::new();
    let parsed = if source.calls.iter().any(|(_, inputs)| matches!(inputs, InputSource::Code)) {
        parse_region(&source.bytes).map(|region| {
            diagnostics
                .extend(region.warnings.iter().map(|warning| Diagnostic::warning(&source.path, warning)));
            (region.graph, region.inputs)
        })
    } else {
        skim_graph(&source.bytes).map(|graph| (graph, Default::default()))
    };
    let (graph, declared) = match parsed {
        Ok(parsed) => parsed,
        Err(mut cause) => {
            if source
                .path
                .file_name()
                .is_some_and(|name| name.to_string_lossy().contains("fx_graph_runnable"))
            {
                cause.message += "; this command takes a graph whole, so use `recanon partition` to get the regions that can be read";
            }
            return (None, vec![error(cause)]);
        }
    };

    let (expected, mut calls) = (source.calls.len(), Vec::with_capacity(source.calls.len()));
    for (record, inputs) in source.calls {
        let inputs = match inputs {
            InputSource::Specs(inputs) => Ok(inputs),
            InputSource::Signature(text) => {
                parse_signature(&text).map_err(|cause| format!("in `{text:.80}`: {}", cause.message))
            }
            _ => Ok(declared.clone()),
        };
        let parameters = graph.params().len();
        match inputs.and_then(|inputs| {
            if inputs.specs().len() == parameters {
                Ok(inputs)
            } else {
                Err(arity_message(parameters, inputs.specs().len()))
            }
        }) {
            Ok(inputs) => calls.push((record, inputs)),
            Err(cause) => diagnostics.push(match &record.point {
                Some(point) => Diagnostic::error(&source.path, format!("point {}: {cause}", point.id)),
                None => Diagnostic::error(&source.path, cause),
            }),
        }
    }
    if calls.is_empty() || (source.folder.is_some() && calls.len() < expected) {
        return (None, diagnostics);
    }
    let mut program = Program::new(source.path, graph, calls);
    program.description = source.description;
    program.other_comments = source.other_comments;
    program.folder = source.folder;
    (Some(program), diagnostics)
}

/// Runs the stage until `input` ends or `output` closes, parsing on the current rayon pool.
///
/// Call it from a thread of its own: only that thread ever waits on a channel, so stages can share a pool.
pub fn run(input: Receiver<Message<Source>>, output: Sender<Message<Program>>) {
    while let Ok(first) = input.recv() {
        let batch: Vec<_> = std::iter::once(first).chain(input.try_iter().take(BATCH - 1)).collect();
        let results: Vec<Vec<_>> = batch.into_par_iter().with_max_len(1).map(convert).collect();
        if results.into_iter().flatten().any(|message| output.send(message).is_err()) {
            return;
        }
    }
}

fn convert(message: Message<Source>) -> Vec<Message<Program>> {
    match message {
        Message::Item(source) => {
            let (program, diagnostics) = parse_source(source);
            diagnostics.into_iter().map(Message::from).chain(program.map(Message::Item)).collect()
        }
        Message::Notice(notice) => vec![Message::Notice(notice)],
        Message::End => vec![Message::End],
    }
}
