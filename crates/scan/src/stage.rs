use std::path::PathBuf;

use crossbeam_channel::Sender;
use recanon_ir::stage::{Message, Source};

use crate::sink::Sink;
use crate::{Bindings, Naming, ScanError, captures, stored};

/// What to read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Scan {
    /// Folders of captures at any depth, single files, or corpora to take points from.
    pub captures: Vec<PathBuf>,
    /// How their models are named.
    pub naming: Naming,
    /// Values for the symbols of their points.
    pub bindings: Bindings,
    /// The corpus that is being updated, and those of its folders that take part.
    pub stored: Option<(PathBuf, Vec<String>)>,
    /// In that corpus, believe that a model uses a point only if the model's manifest lists the pattern, and stop
    /// if the manifests and the folders disagree.
    pub listed_models_only: bool,
}

impl Scan {
    /// Reads the captures under one path.
    pub fn of(path: impl Into<PathBuf>) -> Scan {
        Scan { captures: vec![path.into()], ..Scan::default() }
    }
}

/// Runs the stage: sends each file in sorted order, then `End`. After an error no `End` is sent.
pub fn run(scan: &Scan, output: Sender<Message<Source>>) -> Result<(), ScanError> {
    let mut sink = Sink::new(output);
    scan.captures.iter().try_for_each(|root| captures::scan(root, scan, &mut sink))?;
    if let Some((root, folders)) = scan.stored.as_ref().filter(|(_, folders)| !folders.is_empty()) {
        stored::scan(root, folders, scan.listed_models_only, &sink)?;
    }
    sink.send(Message::End)
}
