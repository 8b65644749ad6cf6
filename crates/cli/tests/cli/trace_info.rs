//! `recanon trace info`, and the reading of traces that it rests on.

use serde_json::{Value, json};

use crate::support::Scratch;

fn compilation(name: &str, hash: &str) -> Value {
    json!({"event_type": "compilation", "payload": {"metadata": {"name": name, "hash": hash, "num_warps": 4}}})
}

fn launch(hash: &str, warps: u32, rows: u32) -> Value {
    json!({
        "event_type": "launch", "name": "scale", "grid": [rows, 2],
        "compilation_metadata": {"name": "scale", "hash": hash, "num_warps": warps},
        "extracted_args": {
            "x": {"type": "tensor", "dtype": "torch.float16", "shape": [rows, 64]},
            "factor": {"type": "float", "value": 2.0},
            "seed": {"type": "int", "value": u64::MAX - u64::from(rows)},
            "EVEN": {"type": "bool", "value": rows == 8},
            "bias": {"type": "NoneType", "repr": "None"},
        },
        "extracted_inductor_args": {"xnumel": {"type": "int", "value": rows * 64}},
    })
}

fn scratch() -> Scratch {
    let events = [
        compilation("scale", "aa"),
        compilation("idle", "cc"),
        launch("aa", 4, 8),
        launch("bb", 8, 9),
        json!({"event_type": "launch", "name": "scale"}),
    ];
    let scratch = Scratch::new();
    scratch.write("t.ndjson", events.map(|event| format!("{event}\n\n")).concat());
    scratch
}

#[test]
fn a_grid_may_be_saved_as_floats_or_text() {
    let scratch = Scratch::new();
    scratch.write("t.ndjson", r#"{"event_type": "launch", "name": "k", "grid": [4.0, "2"]}"#);
    let report = scratch.run("trace info t.ndjson --kernel k --json", 0).json();
    assert_eq!(report["launches"][0]["grid"], json!([4, 2]));
}

#[test]
fn a_file_without_a_record_is_refused_with_the_cause() {
    let scratch = Scratch::new();
    scratch.write("t.ndjson", "[1]");
    assert!(scratch.run("trace info t.ndjson", 2).stderr.contains("line 1 is not a JSON object"));
}

#[test]
fn counts_launches_with_and_without_a_compilation() {
    let scratch = scratch();
    assert_eq!(
        scratch.run("trace info t.ndjson --json", 0).json()["kernels"],
        json!([
            {"name": "idle", "launches": 0, "trials": 0, "with_arguments": 0, "hashes": ["cc"]},
            {"name": "scale", "launches": 3, "trials": 0, "with_arguments": 2, "hashes": ["aa", "bb"]},
        ])
    );
    assert_eq!(
        scratch.run("trace info t.ndjson --kernel scale", 0).stdout,
        "id  line  grid    variant\n 0     2  [8, 2]  aa\n 1     3  [9, 2]  bb\n 2     4  -       -\n3 of 3 launches\n\n\
         variant  trials  launches    configuration  compiled again for\naa            0         2    num_warps=4\n"
    );
}

#[test]
fn filters_by_options_and_arguments() {
    let scratch = scratch();
    for (filter, ids) in [
        ("num_warps=8", vec![1]),
        ("num_warps=4", vec![0, 2]),
        ("x.shape=[9,64],factor=2", vec![1]),
        ("x.shape[0]=8,x.dtype=torch.float16", vec![0]),
        ("EVEN=True", vec![0]),
        ("bias=None", vec![0, 1]),
        ("xnumel=576", vec![1]),
        ("seed=18446744073709551607", vec![0]),
        ("x.shape[5]=1", vec![]),
    ] {
        let found =
            scratch.run(&format!("trace info t.ndjson --kernel scale --json --args-list {filter}"), 0).json();
        let found =
            found["launches"].as_array().unwrap().iter().map(|launch| launch["launch_id"].as_u64().unwrap());
        assert_eq!(Vec::from_iter(found), ids, "{filter}");
    }
    assert!(
        scratch.run("trace info t.ndjson --args-list warps=4", 0).stderr.contains("no launch has `warps`")
    );
    assert!(scratch.run("trace info t.ndjson --args-list warps", 2).stderr.contains("key=value"));
}

#[test]
fn suggests_a_kernel() {
    assert!(scratch().run("trace info t.ndjson --kernel scael", 2).stderr.contains("did you mean `scale`?"));
}

#[test]
fn reads_on_after_a_bad_line_and_across_ranks() {
    let scratch = Scratch::new();
    let bare = launch("aa", 4, 8).to_string().replace("2.0", "-Infinity");
    scratch.write("logs/rank_0/a.ndjson", format!("[1]\n{bare}\n{{\"event_type\": \"lau"));
    scratch.write("logs/rank_1/a.ndjson", launch("aa", 4, 9).to_string());
    let output = scratch.run("trace info logs --kernel scale --json", 1);
    assert_eq!(output.stderr.matches("warning:").count(), 2, "{}", output.stderr);
    let launches = &output.json()["launches"];
    assert_eq!([&launches[0]["line"], &launches[1]["line"], &launches[1]["launch_id"]], [1, 0, 1]);
    assert_eq!(launches[0]["arguments"]["factor"]["value"], "-inf");
}

#[test]
fn refuses_what_is_no_trace() {
    let scratch = Scratch::new();
    scratch.write("notes.txt", "hello\n");
    assert!(scratch.run("trace info notes.txt", 2).stderr.contains("notes.txt: found no Triton trace"));
    assert!(scratch.run("trace info absent", 2).stderr.contains("absent"));
}
