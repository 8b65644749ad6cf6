//! A region file, through parsing, inference, range analysis and grouping.

#![no_main]

use recanon_group::Grouper;
use recanon_ir::Types;
use recanon_ir::stage::{Program, Record};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(region) = recanon_parse::parse_region(bytes) else { return };
    let types = Types::infer(&region.graph, &region.inputs);
    recanon_analysis::unsafe_indices(&region.graph, &region.inputs, &types);
    recanon_analysis::baked_counts(&region.graph, &[&types]);

    let structure = recanon_group::structure_hash(&region.graph, &region.inputs);
    let mut grouper = Grouper::new(Default::default());
    grouper.add(vec![Program::new("".into(), region.graph, vec![(Record::default(), region.inputs)])]);
    let [pattern] = &grouper.finish().patterns[..] else { panic!("one capture is one pattern") };
    let written = pattern
        .graph
        .as_ref()
        .and_then(|graph| recanon_group::structure_hash(graph, &pattern.points[0].inputs));
    assert_eq!(written, structure, "what is written is the program that was read");
});
