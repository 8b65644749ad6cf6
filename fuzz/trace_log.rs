//! A raw Triton log, through all of `trace parse`. Whatever goes in, whole events must come out.

#![no_main]

use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use serde_json::Value;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let scratch = tempfile::tempdir().unwrap();
    let (log, out) = (scratch.path().join("log"), scratch.path().join("out"));
    fs::write(&log, bytes).unwrap();
    for file in recanon_trace::parse(&log, &out, &Default::default()).unwrap().files {
        let mut launches = 0;
        for line in
            BufReader::new(flate2::read::GzDecoder::new(File::open(out.join(file.path)).unwrap())).lines()
        {
            let line = line.unwrap();
            match serde_json::from_str::<Value>(&line) {
                Ok(event) => launches += usize::from(event["event_type"].as_str().unwrap() == "launch"),
                // JSON has no such limits, but serde_json does.
                Err(error)
                    if ["out of range", "recursion"]
                        .iter()
                        .any(|limit| error.to_string().contains(limit)) =>
                {
                    return;
                }
                Err(error) => panic!("{error}: {line}"),
            }
        }
        assert_eq!(launches, file.launches);
    }
    _ = recanon_trace::Recording::read(&log);
});
