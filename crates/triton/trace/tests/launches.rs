//! How launches are joined, labelled and compared.

mod support;

use serde_json::{Value, json};
use support::{compilation, launch, lines, parse};

fn with(mut event: Value, more: Value) -> Value {
    event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    event
}

#[test]
fn every_launch_is_kept() {
    let hashless = |name| json!({"event_type": "launch", "name": name});
    let parsed = parse(&lines(&[
        hashless("one"),
        compilation("a", "one"),
        compilation("b", "two"),
        compilation("c", "two"),
        json!({"event_type": "autotune"}),
        hashless("two"),
        launch("d", "three"),
        launch("a", "one"),
    ]));
    let order = parsed
        .events
        .iter()
        .map(|event| format!("{:.4}{}", event["event_type"].as_str().unwrap(), event["occurrence_id"]));
    assert_eq!(
        order.collect::<Vec<_>>().join(" "),
        "comp7 laun5 laun8 comp1 laun0 laun6 laun9 comp2 comp3 comp10 laun4 laun11 autonull"
    );
    let hashes: Vec<_> =
        parsed.of("launch").iter().map(|launch| &launch["compilation_metadata"]["hash"]).collect();
    assert_eq!(json!(hashes), json!(["d", "a", "a", null]));
    assert_eq!((parsed.report.diagnostics.len(), parsed.report.damaged), (3, 0));
}

#[test]
fn the_group_hash_is_that_of_pythons_json() {
    let more = json!({"z": [1e-5, 1e16, 0.0001, 1.0, "é😀\u{7f}\n", {"pid": 1}], "long": "x".repeat(4097), "timestamp": "t"});
    let parsed = parse(&lines(&[with(launch("a", "k"), more)]));
    // From json.dumps and hashlib.
    assert_eq!(parsed.of("launch")[0]["launch_group_hash"], "e216ac2851da9c07");
    assert_eq!(parsed.of("launch")[0]["long"], "<4097 chars omitted>");
}

#[test]
fn a_winner_follows_benchmarks_at_its_own_call_site() {
    let tuned = |line, function| {
        let stack = json!([{"filename": "a.py", "line": line}, {"filename": "/triton/runtime/autotuner.py", "name": function}]);
        with(launch("a", "k"), json!({"stack": stack}))
    };
    let parsed = parse(&lines(&[tuned(1, "_bench"), tuned(1, "run"), tuned(2, "run"), launch("a", "k")]));
    let labels: Vec<_> = parsed.of("launch").iter().map(|launch| &launch["autotune_launch_type"]).collect();
    assert_eq!(json!(labels), json!(["benchmark", "winner", "cached_winner", null]));
}

#[test]
fn the_diff_keeps_nested_fields_and_arguments_named_like_pid() {
    let run = |pid, value: Value| {
        let arguments =
            json!({"n": {"value": 3}, "pid_m": {"type": "t", "base": {"value": value, "data_ptr": pid}}});
        with(launch("a", "k"), json!({"pid": pid, "extracted_args": arguments}))
    };
    let parsed = parse(&lines(&[run(1, json!(1)), run(2, json!(1.0)), launch("b", "k"), run(2, json!(1))]));
    let diff = parsed.of("launch_diff")[0];
    let range = |start, end| json!({"start": start, "end": end});
    let summary = json!({"diff_type": "summary", "summary_text": "Varies across 2 unique values"});
    let values = json!([
        {"value": 1, "count": 2, "launches": [range(0, 0), range(2, 2)]},
        {"value": 1.0, "count": 1, "launches": [range(1, 1)]},
    ]);
    let fields =
        json!({"base.value": {"diff_type": "distribution", "values": values}, "base.data_ptr": summary});
    let argument = json!({"diff_type": "argument_diff", "sames": {"type": "t"}, "diffs": fields});
    assert_eq!(diff["diffs"], json!({"pid": summary, "extracted_args": {"pid_m": argument}}));
    assert_eq!(diff["sames"]["extracted_args"], json!({"n": {"value": 3}}));
    assert_eq!(diff["launch_index_map"], json!([range(0, 1), range(3, 3)]));
}
