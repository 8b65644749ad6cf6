//! A `TORCH_TRACE` log, up to the capture that `merge` makes of it. Each graph that is kept must be readable again.

#![no_main]

use std::fs;

use recanon_partition::{TorchTrace, step_in};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let scratch = tempfile::tempdir().unwrap();
    let log = scratch.path().join("dedicated_log_torch_trace.log");
    fs::write(&log, bytes).unwrap();
    let captured = TorchTrace::at(&log).unwrap().capture(&scratch.path().join("out"), scratch.path());
    let Ok((folder, problems)) = captured else { return };
    for graph in step_in(&folder) {
        match graph.content {
            Ok(content) => _ = (content.regions(), content.standalone()),
            Err(unreadable) => assert!(!problems.is_empty(), "{unreadable}"),
        }
    }
});
