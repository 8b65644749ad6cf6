//! The parse stage beside bare tree-sitter, on one core. Set `RECANON_CAPTURES` to a folder of v1 captures
//! to measure those and not the sample.

use std::hint::black_box;
use std::path::{Path, PathBuf};

use criterion::{Criterion, Throughput};

fn regions() -> Vec<Vec<u8>> {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("../sample/captures");
    let root = std::env::var_os("RECANON_CAPTURES").map_or(sample, PathBuf::from);
    let paths =
        walkdir::WalkDir::new(root).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    paths
        .filter(|path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("region_")))
        .map(|path| std::fs::read(path).unwrap())
        .collect()
}

fn parse(text: &[u8], with_inputs: bool) {
    if with_inputs {
        black_box(recanon_parse::parse_region(text).unwrap());
    } else {
        black_box(recanon_parse::parse_graph(text).unwrap());
    }
}

fn main() {
    let regions = regions();
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("parse");
    group
        .sample_size(20)
        .throughput(Throughput::BytesDecimal(regions.iter().map(|text| text.len() as u64).sum()));

    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).unwrap();
    group.bench_function("bare tree-sitter", |bencher| {
        bencher.iter(|| regions.iter().for_each(|text| drop(black_box(parser.parse(text, None).unwrap()))));
    });
    // The inputs of a v3 capture are in its index.
    let has_inputs: Vec<bool> =
        regions.iter().map(|text| recanon_parse::parse_region(text).is_ok()).collect();
    group.bench_function("graph and inputs", |bencher| {
        bencher
            .iter(|| regions.iter().zip(&has_inputs).for_each(|(text, &has_inputs)| parse(text, has_inputs)));
    });
    group.finish();
    criterion.final_summary();
}
