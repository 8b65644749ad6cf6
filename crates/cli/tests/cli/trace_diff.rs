//! `recanon trace diff`, and what an autotuner leaves in a trace.

use std::fs::File;

use flate2::read::MultiGzDecoder;
use serde_json::{Value, json};

use crate::support::Scratch;

const BODY: &str =
    "    x0 = tl.arange(0, BLOCK)\n    t0 = tl.load(x + x0)\n    t1 = t0 * 2\n    tl.store(x + x0, t1)\n";

fn hash(name: &str, block: u32) -> String {
    format!("{block}-{name}")
}

fn compilation(name: &str, block: u32, body: &str) -> Value {
    let metadata =
        json!({"name": name, "hash": hash(name, block), "num_warps": 4, "src_constants": {"(1,)": block}});
    let source =
        json!({"file_path": "/k.py", "start_line": 1, "code": format!("def {name}(x, BLOCK):\n{body}")});
    json!({"event_type": "compilation", "payload": {"metadata": metadata, "python_source": source}})
}

/// Called by these functions of Triton's autotuner.
fn launch(name: &str, block: u32, callers: &[&str]) -> Value {
    let tuner =
        callers.iter().map(|it| json!({"filename": "triton/runtime/autotuner.py", "name": it, "line": 9}));
    let main = json!({"filename": "train.py", "name": "main", "line": 3});
    json!({
        "event_type": "launch", "name": name, "grid": [4096 / block],
        "compilation_metadata": {"name": name, "hash": hash(name, block), "num_warps": 4},
        "extracted_args": {
            "x": {"type": "tensor", "dtype": "torch.float16", "shape": [4096]},
            "BLOCK": {"type": "int", "value": block},
        },
        "stack": Vec::from_iter([main].into_iter().chain(tuner)),
    })
}

fn run_once(name: &str, block: u32, body: &str) -> Vec<Value> {
    vec![compilation(name, block, body), launch(name, block, &[])]
}

fn tuned(winner: u32) -> Vec<Value> {
    let rival = |block| {
        let trial = launch("scale", block, &["run", "_bench"]);
        [compilation("scale", block, BODY), trial.clone(), trial]
    };
    [64, 128].into_iter().flat_map(rival).chain([launch("scale", winner, &["run"])]).collect()
}

fn traces(before: &[Value], after: &[Value]) -> Scratch {
    let scratch = Scratch::new();
    for (name, events) in [("a.ndjson", before), ("b.ndjson", after)] {
        scratch.write(name, String::from_iter(events.iter().map(|it| format!("{it}\n"))));
    }
    scratch
}

fn parts(pair: &Value) -> Vec<&str> {
    pair["differences"].as_array().unwrap().iter().map(|it| it["part"].as_str().unwrap()).collect()
}

#[test]
fn a_kernel_that_inductor_has_renumbered_is_the_same() {
    let scratch =
        traces(&run_once("triton_poi_fused_mul_0", 64, BODY), &run_once("triton_poi_fused_mul_7", 64, BODY));
    assert_eq!(
        scratch.run("trace diff a.ndjson b.ndjson", 0).stdout,
        "1 kernel the same, 0 changed, 0 added, 0 gone\n"
    );
}

#[test]
fn says_what_is_added_gone_and_changed() {
    let edited = BODY.replace("* 2", "* 3");
    let before = [run_once("old", 64, BODY), run_once("edited", 64, BODY), run_once("wider", 64, BODY)];
    let after = [run_once("new", 64, BODY), run_once("edited", 64, &edited), run_once("wider", 128, BODY)];
    let scratch = traces(&before.concat(), &after.concat());
    let diff = scratch.run("trace diff a.ndjson b.ndjson --json", 1).json();
    assert_eq!([&diff["added"], &diff["gone"]], [&json!(["new"]), &json!(["old"])]);
    assert_eq!(parts(&diff["pairs"][0]), ["source"]);
    assert_eq!(parts(&diff["pairs"][1]), ["configuration", "launches", "launches"]);
    let text = scratch.run("trace diff a.ndjson b.ndjson --code", 1).stdout;
    assert!(text.contains("+    t1 = t0 * 3") && text.contains("BLOCK: 64 to 128"), "{text}");
}

#[test]
fn another_choice_among_the_same_rivals_is_told_but_is_no_difference() {
    let text = traces(&tuned(64), &tuned(128)).run("trace diff a.ndjson b.ndjson", 0).stdout;
    assert!(text.contains("the autotuner chose otherwise: BLOCK: 64 to 128"), "{text}");
}

#[test]
fn trials_are_counted_apart_and_the_winner_is_named() {
    let scratch = traces(&tuned(128), &[]);
    assert!(scratch.run("trace info a.ndjson", 0).stdout.contains("1 launch, and 4 trials"));
    let variants = &scratch.run("trace info a.ndjson --kernel scale --json", 0).json()["variants"];
    let of = |key| json!([variants[0][key], variants[1][key]]);
    assert_eq!(
        [of("trials"), of("launches"), of("has_won")],
        [json!([2, 2]), json!([0, 1]), json!([false, true])]
    );
    assert_eq!(variants[1]["cause"], json!({"like": "64-scale", "changes": ["BLOCK: 64 to 128"]}));
}

#[test]
fn parsing_adds_the_autotuners_records_and_changes_nothing() {
    let scratch = traces(&tuned(128), &[]);
    let report = scratch.run("trace parse a.ndjson -o parsed --json", 0).json();
    scratch.run("trace diff a.ndjson parsed", 0);
    let file = File::open(scratch.path(format!("parsed/{}", report["files"][0]["path"].as_str().unwrap())));
    let text = std::io::read_to_string(MultiGzDecoder::new(file.unwrap())).unwrap();
    let events = Vec::from_iter(text.lines().map(|it| it.parse::<Value>().unwrap()));
    let of_type = |name: &str| events.iter().find(|it| it["event_type"] == name).unwrap();
    assert_eq!(of_type("autotune_analysis")["winner_compilation_hash"], "128-scale");
    assert_eq!(of_type("autotune_summary")["winner_run_counts"], json!({"128-scale": 1}));
}

#[test]
fn a_launch_differs_by_its_strides_its_floats_and_its_variant() {
    let with = |key: &str, value: Value| {
        let mut events = [run_once("scale", 64, BODY), run_once("scale", 128, BODY)].concat();
        let mut last = launch("scale", 64, &[]);
        last["extracted_args"]["x"]["stride"] = json!([1]);
        last["extracted_args"]["alpha"] = json!({"type": "float", "value": 2.5});
        *last.pointer_mut(key).unwrap() = value;
        events.push(last);
        events
    };
    for (key, value, status) in [
        ("/name", json!("scale"), 0),
        ("/extracted_args/x/stride", json!([2]), 1),
        ("/extracted_args/alpha/value", json!(0.0), 1),
        ("/compilation_metadata/hash", json!(hash("scale", 128)), 1),
    ] {
        traces(&with("/name", json!("scale")), &with(key, value)).run("trace diff a.ndjson b.ndjson", status);
    }
}

#[test]
fn a_winner_that_is_gone_or_has_other_code_is_a_difference() {
    traces(&tuned(64), &tuned(128)[3..]).run("trace diff a.ndjson b.ndjson", 1);
    let [mut before, mut after] = [tuned(64), tuned(128)];
    before[3]["payload"]["file_content"] = json!({"scale.ptx": "ret;\n"});
    after[3]["payload"]["file_content"] = json!({"scale.ptx": "trap;\n"});
    let scratch = traces(&before, &after);
    scratch.run("trace diff a.ndjson b.ndjson", 1);
    scratch.run("trace diff b.ndjson a.ndjson", 1);
}
