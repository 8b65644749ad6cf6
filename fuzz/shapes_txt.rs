//! A `shapes.txt`, through both of its forms and the signatures in it.

#![no_main]

use std::sync::LazyLock;

use recanon_ir::stage::InputSource;
use tempfile::NamedTempFile;

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::with_suffix(".txt").unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    std::fs::write(FILE.path(), bytes).unwrap();
    for point in &recanon_scan::read_points(FILE.path(), &Default::default()).unwrap()[0].points {
        if let InputSource::Signature(text) = &point.inputs {
            _ = recanon_parse::parse_signature(text);
        }
    }
});
