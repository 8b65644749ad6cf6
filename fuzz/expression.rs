//! A size expression, as a dimension and as a guard of a symbolic point.

#![no_main]

use std::sync::LazyLock;

use serde_json::json;
use tempfile::NamedTempFile;

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::with_suffix(".json").unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let symbols = json!({"s0": {"hint": 8}, "s1": {"hint": i64::MAX}, "s2": {"hint": i64::MIN}});
    let shapes = json!({"symbols": symbols, "guards": [text], "points": [{"inputs": [[[text], "f32"]]}]});
    std::fs::write(FILE.path(), shapes.to_string()).unwrap();
    let folder = &recanon_scan::read_points(FILE.path(), &Default::default()).unwrap()[0];
    assert_eq!(
        folder.points.len() + folder.diagnostics.len(),
        1,
        "a point is read, or refused with a reason"
    );
});
