//! Whole graphs in a corpus, and what their times say of models. `tests/test_graphs.py` really compiles them.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::graphs::{around_a_product, whole};

const STORED: &str = "repros/models/m/full_graph_000.py";

/// A point takes 10 µs alone. A graph takes 100: 4 in its first region, 16 in its second, and the rest in its product.
const WORKER: &str = r#"#!/bin/sh
while read -r request; do
    case $request in
        '{"compile"'*'"whole"'*) us=100; echo '{"done": {}}' ;;
        '{"compile"'*) us=10; printf '%s\n' "$request" >> compiled; echo '{"done": {}}' ;;
        '{"run"'*) echo '{"done": {"peak_bytes": 64, "profile": {"left_out": [], "calls": [
            {"name": "k0", "origin": "generated", "nodes": [0], "us": 4},
            {"name": "aten::mm", "origin": "operator", "nodes": [], "us": 80},
            {"name": "k1", "origin": "generated", "nodes": [2], "us": 16}]}}}' | tr -d '\n'; echo ;;
        '{"time"'*) echo '{"done": {"rounds": [['$us, $us, $us']], "copy_rounds": [[5]], "cuda_graph": false}}' ;;
        *) echo '{"done": {}}' ;;
    esac
done
"#;

/// Captures and merges the model `m`, whose graphs were each called so often.
fn capture(scratch: &Scratch, graphs: &[(&str, u64)]) -> String {
    _ = std::fs::remove_dir_all(scratch.path("graphs"));
    for (number, (operator, calls)) in graphs.iter().enumerate() {
        let stem = format!("graphs/m/full_graph_{number:03}");
        let sidecar = json!({"inputs": [], "calls": {"symbols": [], "counts": [[calls]]}});
        scratch.write(&format!("{stem}.py"), around_a_product(operator));
        scratch.write(&format!("{stem}.meta.json"), sidecar.to_string());
    }
    scratch.run("partition graphs -o captures", 0);
    scratch.run("merge captures", 0).stderr
}

/// A step calls the graph with `exp` three times, and that with `sin` once.
fn timed() -> Scratch {
    let scratch = Scratch::new();
    capture(&scratch, &[("exp", 30), ("sin", 10)]);
    scratch.write("python", WORKER);
    std::fs::set_permissions(scratch.path("python"), PermissionsExt::from_mode(0o755)).unwrap();
    bench(&scratch, "--graphs -o steps.json", 0);
    bench(&scratch, "--all-shapes -o points.json", 0);
    scratch
}

#[track_caller]
fn bench(scratch: &Scratch, flags: &str, status: i32) -> crate::support::Output {
    scratch.run(&format!("bench --device cpu --python ./python --workers 1 {flags}"), status)
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn graphs_follow_their_model_and_an_edited_one_is_kept() {
    let scratch = Scratch::new();
    capture(&scratch, &[("exp", 1), ("sin", 1)]);
    let regions = scratch.json("repros/models/m/regions.json")["regions"]["full_graph_001.py"].take();
    assert_eq!(
        (column(&regions, "nodes"), scratch.read(STORED)),
        (json!(["a", "n"]), around_a_product("exp"))
    );

    assert_eq!(capture(&scratch, &[("cos", 1)]), "");
    assert_eq!(
        scratch.list("repros/models/m"),
        ["full_graph_000.meta.json", "full_graph_000.py", "regions.json"]
    );
    scratch.run("merge repros --corpus copy", 0);
    assert_eq!(scratch.read("copy/models/m/full_graph_000.py"), around_a_product("cos"));

    scratch.write(STORED, "# mine");
    assert!(capture(&scratch, &[("exp", 1)]).contains("is kept here"));
    scratch.edit_json("repros/manifest.json", |manifest| manifest["models"] = json!({}));
    scratch.run("gc", 0);
    let left = Vec::from_iter(
        scratch.list("repros/models/m").iter().map(|it| scratch.read(&format!("repros/models/m/{it}"))),
    );
    assert_eq!(left, ["# mine"]);
}

#[test]
fn the_public_layout_lists_a_models_graphs_in_its_manifest() {
    let scratch = Scratch::around(recanon_fixtures::public::corpus());
    scratch.write("repros/models/timm/vit/manifest.json", r#"{"patterns": []}"#);
    scratch.write("graphs/m/full_graph_000.py", around_a_product("exp"));
    scratch.run("partition graphs -o captures", 0);
    scratch.run("merge captures --suite hf --mode infer", 0);
    assert_eq!(
        scratch.json("repros/models/hf/infer/m/manifest.json")["graphs"],
        json!(["full_graph_000.py"])
    );
    assert_eq!(column(&scratch.run("find --graphs mm --json", 0).json(), "model"), json!(["hf/infer/m"]));
}

#[test]
fn a_search_of_graphs_crosses_the_borders_of_regions() {
    let scratch = timed();
    assert_eq!(scratch.run("find neg(mm(exp)) --json", 0).json(), json!([]));
    let found = scratch.run("find --graphs neg(mm(exp)) --json", 0).json();
    assert_eq!((column(&found, "graph"), column(&found, "runs")), (json!(["full_graph_000.py"]), json!([3])));
    for (sweep, total) in
        [("steps", "64.0 us, 16.0% of the whole steps"), ("points", "40.0 us, 50.0% of the captured")]
    {
        let said = scratch.run(&format!("find neg --timings {sweep}.json"), 0).stdout;
        assert!(said.contains(&format!("1 point of 1 model, which take {total}")), "{said}");
    }
}

#[test]
fn top_weighs_a_point_by_its_time_in_place() {
    let scratch = timed();
    let ranking = scratch.run("top --timings steps.json --json", 0).json();
    assert_eq!(
        (column(&ranking["points"], "weight"), &ranking["steps_us"]),
        (json!([64.0, 12.0, 4.0]), &json!(400.0))
    );
    assert!(scratch.run("top --timings steps.json", 0).stdout.contains("of the whole steps"));
    assert!(scratch.run("top --timings points.json", 0).stdout.contains("of captured kernels only"));

    bench(&scratch, "--graphs m/full_graph_001.py -o half.json", 0);
    assert!(scratch.run("top --timings half.json", 2).stderr.contains("only 1 of the 2 graphs of m"));
}

#[test]
fn a_models_change_is_a_share_of_its_step_where_that_is_known() {
    let scratch = timed();
    let neg = scratch.run("find neg --json", 0).json()[0]["dir"].take();
    let slow_down = |from: &str, to: &str, file: &str, time_us: u64| {
        let mut sweep = scratch.json(from);
        let (_, results) = sweep.as_object_mut().unwrap().iter_mut().find(|it| it.0.contains(file)).unwrap();
        results.as_object_mut().unwrap().values_mut().for_each(|it| it["compiled_us"] = time_us.into());
        scratch.write(to, sweep.to_string());
    };
    slow_down("points.json", "slow_points.json", neg.as_str().unwrap(), 20);
    slow_down("steps.json", "slow_steps.json", "full_graph_001", 140);
    scratch.run("bench --merge steps.json points.json -o both.json", 0);
    for (sweeps, basis, words, times) in [
        ("points.json slow_points.json", "kernels", "captured kernels only", [80.0, 120.0]),
        ("both.json slow_points.json", "projected", "the whole step, projected", [400.0, 464.0]),
        ("steps.json slow_steps.json", "step", "the whole step  ", [400.0, 440.0]),
    ] {
        let model = scratch.run(&format!("compare {sweeps} --json"), 0).json()["models"][0].take();
        let figures = ["basis", "change", "base_us", "head_us"].map(|key| &model[key]);
        assert_eq!(json!(figures), json!([basis, "slower", times[0], times[1]]));
        assert!(scratch.run(&format!("compare {sweeps}"), 0).stdout.contains(words));
    }
}

#[test]
fn the_steps_of_an_earlier_capture_weigh_no_point_and_are_compared_by_their_totals() {
    let scratch = timed();
    capture(&scratch, &[("exp", 3), ("sin", 1)]);
    scratch.run("top --timings steps.json", 0);
    capture(&scratch, &[("exp", 5), ("sin", 1)]);
    assert!(
        scratch.run("top --timings steps.json", 2).stderr.contains("not of the capture that the corpus has")
    );
    assert!(bench(&scratch, "--graphs -o steps.json --resume", 2).stderr.contains("of another capture"));
    bench(&scratch, "--graphs -o later.json", 0);
    assert!(
        scratch
            .run("bench --merge steps.json later.json -o both.json", 2)
            .stderr
            .contains("of another capture")
    );
    let model = scratch.run("compare steps.json later.json --json", 0).json()["models"][0].take();
    assert_eq!(
        json!(["change", "base_us", "head_us"].map(|key| &model[key])),
        json!(["slower", 400.0, 600.0])
    );
}

#[test]
fn the_dashboard_gets_a_latency_only_for_a_model_whose_step_is_known() {
    let scratch = timed();
    scratch.run("bench --merge steps.json points.json -o both.json", 0);
    for (sweep, latencies) in [("points", json!([])), ("both", json!([[400.0]]))] {
        scratch.run(&format!("report {sweep}.json --dashboard {sweep}-records.json"), 0);
        let records = scratch.json(&format!("{sweep}-records.json"));
        let values = |metric: &str| {
            let metrics = records.as_array().unwrap().iter().map(|it| &it["metric"]);
            Value::from_iter(
                metrics.filter(|it| it["name"] == metric).map(|it| it["benchmark_values"].clone()),
            )
        };
        assert_eq!(
            (values("latency_us"), values("gap_vs_sol")),
            (json!([[10.0], [10.0], [10.0]]), json!([[2.0], [2.0], [2.0]]))
        );
        assert_eq!(
            (values("model_coverage_ratio"), values("projected_model_latency_us")),
            (json!([[1.0]]), latencies)
        );
    }
}

#[test]
fn a_pattern_is_timed_at_other_sizes() {
    let scratch = timed();
    scratch.write("compiled", "");
    assert_eq!(
        bench(&scratch, "--find neg --sizes 8,3 --sizes 2,64 -o sizes.json --json", 0).json()["measured"],
        2
    );
    let shape =
        |line: &str| serde_json::from_str::<Value>(line).unwrap()["compile"]["arguments"][0]["shape"].take();
    let mut shapes = Vec::from_iter(scratch.read("compiled").lines().map(|line| shape(line).to_string()));
    shapes.sort();
    assert_eq!(shapes, ["[2,64]", "[8,3]"]);
    assert!(bench(&scratch, "--find neg --sizes 8 -o sizes.json", 2).stderr.contains("[4, 4]"));
    assert!(
        bench(&scratch, "--dynamic -o dynamic.json", 2)
            .stderr
            .contains("no selected point is in a dynamic graph")
    );
}

#[test]
fn a_graph_gives_a_point_for_each_size_that_it_was_called_with() {
    let (scratch, rows) = (Scratch::new(), "\"f32[s0, 4][4, 1]cuda:0\"");
    let graph = whole(
        &format!("n: \"Sym(s0)\", x: {rows}"),
        &format!("y: {rows} = aten.exp.default(x); return (y,)"),
    );
    let calls = json!({"symbols": ["s0"], "counts": [[6, 5], [9, 70]]});
    let sidecar = json!({"inputs": [], "symbols": {"s0": {"hint": 5}}, "calls": calls});
    scratch.write("graphs/m/full_graph_000.py", graph);
    scratch.write("graphs/m/full_graph_000.meta.json", sidecar.to_string());
    scratch.run("partition graphs -o captures", 0);
    let regions = scratch.json("captures/m/index.json")["captured"].take();
    assert_eq!(column(&regions, "inputs"), json!([[[[5, 4], "f32"]], [[[70, 4], "f32"]]]));
    assert_eq!(column(&regions, "occurrences"), json!([2, 3]));
}

#[test]
fn a_corpus_without_graphs_says_where_they_come_from() {
    let scratch = Scratch::around(recanon_fixtures::sweeps::with_corpus());
    for command in ["bench --graphs --device cpu", "find --graphs mm", "ab --graphs --device cpu"] {
        assert!(scratch.run(command, 2).stderr.contains("this corpus has no whole graphs"), "{command}");
    }
}
