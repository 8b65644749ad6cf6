use std::collections::BTreeSet;
use std::path::PathBuf;

use crossbeam_channel::Sender;
use recanon_ir::Diagnostic;
use recanon_ir::stage::{Message, Notice, Source};
use serde_json::Value;

use crate::{SavedGraph, ScanError};

/// The sending end of the stage.
pub(crate) struct Sink {
    output: Sender<Message<Source>>,
    models: BTreeSet<String>,
}

impl Sink {
    pub(crate) fn new(output: Sender<Message<Source>>) -> Sink {
        Sink { output, models: BTreeSet::new() }
    }

    pub(crate) fn send(&self, message: Message<Source>) -> Result<(), ScanError> {
        self.output.send(message).map_err(|_| ScanError::Disconnected)
    }

    pub(crate) fn report(&self, diagnostic: Diagnostic) -> Result<(), ScanError> {
        self.send(diagnostic.into())
    }

    pub(crate) fn source(&self, source: Result<Source, Diagnostic>) -> Result<(), ScanError> {
        self.send(source.map_or_else(Message::from, Message::Item))
    }

    pub(crate) fn models(&self) -> &BTreeSet<String> {
        &self.models
    }

    /// Says nothing if there is no whole graph in `folder`.
    pub(crate) fn graphs(&self, model: &str, folder: PathBuf, regions: Value) -> Result<(), ScanError> {
        if SavedGraph::all_in(&folder).is_empty() {
            return Ok(());
        }
        self.send(Message::Notice(Notice::Graphs { model: model.into(), folder, regions }))
    }

    pub(crate) fn model(&mut self, name: &str, source: Option<&String>) -> Result<(), ScanError> {
        if !self.models.insert(name.into()) {
            return Err(ScanError::RepeatedModel(name.into()));
        }
        let source = source.map(|source| Notice::Source { model: name.into(), source: source.clone() });
        [Notice::Model(name.into())]
            .into_iter()
            .chain(source)
            .try_for_each(|it| self.send(Message::Notice(it)))
    }
}
