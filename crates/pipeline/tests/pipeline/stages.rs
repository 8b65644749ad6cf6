//! The stages as an embedder joins them: one that stops early ends the others, and nothing is written.

use std::thread;

use crossbeam_channel::bounded;
use recanon_emit::{EmitError, Writer};
use recanon_fixtures::{Folder, adding};
use recanon_scan::{Scan, ScanError};

fn captures() -> Folder {
    let scratch = Folder::default();
    scratch.model("in/m", &vec![("abc", adding("1", 4)); 600]);
    scratch
}

#[test]
fn a_receiver_that_leaves_stops_the_stages_before_it() {
    let scratch = captures();
    let ((sources, to_parse), (programs, to_group)) = (bounded(1), bounded(1));
    thread::scope(|scope| {
        scope.spawn(|| recanon_parse::run(to_parse, programs));
        scope.spawn(move || drop(to_group.recv()));
        assert!(matches!(
            recanon_scan::run(&Scan::of(scratch.path("in")), sources),
            Err(ScanError::Disconnected)
        ));
    });
}

#[test]
fn a_sender_that_leaves_without_an_end_writes_nothing() {
    let scratch = captures();
    let ((sources, to_cut), (cut, to_parse)) = (bounded(1), bounded(1));
    let ((programs, to_group), (patterns, to_emit)) = (bounded(1), bounded(1));
    thread::scope(|scope| {
        scope.spawn(|| recanon_scan::run(&Scan::of(scratch.path("in")), sources));
        scope.spawn(move || to_cut.iter().take(50).for_each(|message| cut.send(message).unwrap()));
        scope.spawn(|| recanon_parse::run(to_parse, programs));
        scope.spawn(|| recanon_group::run(Default::default(), to_group, patterns));
        let writer = Writer::open(&scratch.path("out"), Default::default(), || {}).unwrap();
        assert!(matches!(writer.run(to_emit), Err(EmitError::Interrupted)));
    });
    assert_eq!(scratch.list("."), ["in"]);
}
