use std::collections::BTreeSet;

use crossbeam_channel::Sender;
use recanon_ir::Diagnostic;
use recanon_ir::stage::{Message, Notice, Source};

use crate::ScanError;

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
