use crossbeam_channel::{Receiver, Sender};
use recanon_ir::Severity;
use recanon_ir::stage::{Message, Notice, Pattern, Program};

use crate::{Grouper, Options};

/// Programs taken from the channel at a time.
const BATCH: usize = 256;

/// Runs the stage until `input` ends or `output` closes, working on the current rayon pool.
///
/// Notices are passed on as they come. Patterns follow once `input` has ended properly, since any program
/// can change any of them. Call it from a thread of its own.
pub fn run(options: Options, input: Receiver<Message<Program>>, output: Sender<Message<Pattern>>) {
    let mut grouper = Grouper::new(options);
    let mut ended = false;
    while !ended {
        let Ok(first) = input.recv() else { return };
        let (mut programs, mut notices) = (Vec::new(), Vec::new());
        for message in std::iter::once(first).chain(input.try_iter().take(BATCH - 1)) {
            match message {
                Message::Item(program) => programs.push(program),
                Message::Notice(notice) => notices.push(notice),
                Message::End => ended = true,
            }
        }
        notices.extend(grouper.add(programs).into_iter().map(Notice::Diagnostic));
        for notice in notices {
            match &notice {
                Notice::Model(model) => grouper.replace_model(model),
                Notice::UnreadEntry(file) => grouper.keep_file(file),
                Notice::Diagnostic(skipped) if skipped.severity == Severity::Error => {
                    grouper.keep_file(&skipped.path.file_name().unwrap_or_default().to_string_lossy());
                }
                _ => {}
            }
            if output.send(Message::Notice(notice)).is_err() {
                return;
            }
        }
    }
    let grouped = grouper.finish();
    let unused = grouped.unused_folders.into_iter().map(|name| Message::Notice(Notice::UnusedFolder(name)));
    let mut messages = grouped.patterns.into_iter().map(Message::Item).chain(unused).chain([Message::End]);
    _ = messages.try_for_each(|message| output.send(message).map_err(drop));
}
