//! The compiled matcher beside the reference, on one core, with all the named queries at once.
//!
//! `RECANON_CORPUS` names a corpus to search in place of the sample's captures. `RECANON_QUERIES` holds other
//! queries, one a line, which are then matched exactly.

use std::hint::black_box;
use std::path::{Path, PathBuf};

use criterion::{Criterion, Throughput};
use recanon_ir::Graph;
use recanon_pattern::{Library, Matcher, Operands, Pattern, Subject, reference};

fn graphs() -> Vec<Graph> {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("../sample/captures");
    let root =
        std::env::var_os("RECANON_CORPUS").map_or(sample, |root| PathBuf::from(root).join("canonical"));
    let paths =
        walkdir::WalkDir::new(root).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let is_program =
        |name: &str| name == "repro.py" || (name.starts_with("region_") && name.ends_with(".py"));
    paths
        .filter(|path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_program))
        .map(|path| recanon_parse::parse_graph(&std::fs::read(path).unwrap()).unwrap())
        .collect()
}

#[allow(clippy::print_stdout, reason = "matcher_vs_tinygrad.py compares this count with its own")]
fn main() {
    let named = Library::builtin().queries().into_iter().map(|(name, _)| name).collect::<Vec<_>>().join("\n");
    let (queries, operands) = match std::env::var("RECANON_QUERIES") {
        Ok(queries) => (queries, Operands::Exact),
        Err(_) => (named, Operands::ThroughViews),
    };
    let patterns: Vec<Pattern> = queries.lines().map(|query| query.parse().unwrap()).collect();
    let (graphs, matcher) = (graphs(), Matcher::new(patterns.clone(), operands).unwrap());
    let subjects: Vec<Subject> = graphs.iter().map(Subject::new).collect();
    let matching_nodes = |subject| {
        let found = matcher.find(subject);
        assert_eq!(found, reference::find(&patterns, operands, subject));
        found.chunk_by(|a, b| a.node == b.node).count()
    };
    println!("{} nodes match", subjects.iter().map(matching_nodes).sum::<usize>());

    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("matcher");
    let nodes = graphs.iter().map(|graph| graph.nodes().len() as u64).sum();
    group.sample_size(20).throughput(Throughput::Elements(nodes));
    group.bench_function("compiled", |bencher| {
        bencher.iter(|| subjects.iter().for_each(|subject| drop(black_box(matcher.find(subject)))));
    });
    group.bench_function("unprepared", |bencher| {
        bencher.iter(|| graphs.iter().for_each(|graph| drop(black_box(matcher.find(&Subject::new(graph))))));
    });
    group.bench_function("reference", |bencher| {
        bencher.iter(|| {
            subjects.iter().for_each(|subject| drop(black_box(reference::find(&patterns, operands, subject))))
        });
    });
    group.finish();
    criterion.final_summary();
}
