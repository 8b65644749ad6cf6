//! Makes logs, and parses them.

#![allow(dead_code, reason = "each test file uses its own part")]

use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use recanon_trace::ParseReport;
use serde_json::{Value, json};

pub fn compilation(hash: &str, name: &str) -> Value {
    json!({"event_type": "compilation", "payload": {"metadata": {"hash": hash, "name": name}}})
}

pub fn launch(hash: &str, name: &str) -> Value {
    json!({"event_type": "launch", "name": name, "compilation_metadata": {"hash": hash}})
}

pub fn lines(events: &[Value]) -> Vec<u8> {
    events.iter().flat_map(|event| format!("{event}\n").into_bytes()).collect()
}

pub struct Parsed {
    pub report: ParseReport,
    pub events: Vec<Value>,
}

impl Parsed {
    pub fn of(&self, event_type: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["event_type"] == event_type).collect()
    }
}

/// Reads only the first gzip member of each file, as a browser would.
pub fn parse(log: &[u8]) -> Parsed {
    let scratch = tempfile::tempdir().unwrap();
    let (source, out) = (scratch.path().join("log"), scratch.path().join("out"));
    fs::write(&source, log).unwrap();
    let report = recanon_trace::parse(&source, &out, &Default::default()).unwrap();
    let files = report.files.iter().map(|file| File::open(out.join(&file.path)).unwrap());
    let lines = files.flat_map(|file| BufReader::new(flate2::read::GzDecoder::new(file)).lines());
    let events = lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
    Parsed { report, events }
}
