//! One text as every stage of a kernel. Each entry of the maps must be a line of it.

#![no_main]

use serde_json::Value;

const STAGES: [&str; 5] = ["ttir", "llir", "ptx", "amdgcn", "sass"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let json = recanon_trace::source_mappings(&STAGES.map(|stage| (stage, &*text)), Some("/k.py"));
    let maps: Value = serde_json::from_slice(&json).unwrap();
    let lines = 1..=text.split('\n').count();
    for stage in STAGES {
        for line in maps[stage].as_object().into_iter().flat_map(|map| map.keys()) {
            assert!(lines.contains(&line.parse().unwrap()));
        }
    }
});
