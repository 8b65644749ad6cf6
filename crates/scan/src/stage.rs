use crossbeam_channel::Sender;
use recanon_ir::stage::{Message, Source};

use crate::sink::Sink;
use crate::{Scan, ScanError, captures, stored};

/// Runs the stage: sends each file in sorted order, then `End`. After an error no `End` is sent.
pub fn run(scan: &Scan, output: Sender<Message<Source>>) -> Result<(), ScanError> {
    let mut sink = Sink::new(output);
    scan.captures.iter().try_for_each(|root| captures::scan(root, scan, &mut sink))?;
    if let Some((root, folders)) = scan.stored.as_ref().filter(|(_, folders)| !folders.is_empty()) {
        stored::scan(root, folders, scan.listed_models_only, &sink)?;
    }
    sink.send(Message::End)
}
