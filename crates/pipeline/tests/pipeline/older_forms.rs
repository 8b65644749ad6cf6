//! The older and the symbolic forms of a corpus, each read into a new one.

use recanon_fixtures::{Folder, Step, rebuild, region};
use serde_json::{Value, json};

const REGROUP: Step = rebuild("old").to("new");

/// A corpus of one pattern whose points are in `file`.
fn corpus(file: &str, points: &str) -> Folder {
    let scratch = Folder::default();
    scratch.write("old/canonical/pointwise_abc/repro.py", region("x, y", "return (x, y)", "unreadable()"));
    scratch.write(
        "old/canonical/pointwise_abc/meta.json",
        r#"{"pattern_hash": "abc", "models": ["bert", "t5"]}"#,
    );
    scratch.write(&format!("old/canonical/pointwise_abc/{file}"), points);
    scratch
}

fn points(scratch: &Folder, key: &str) -> Value {
    scratch.json("new/canonical/pointwise_abc/shapes.json")["points"]
        .as_array()
        .unwrap()
        .iter()
        .map(|point| point[key].clone())
        .collect()
}

#[test]
fn every_form_gives_the_same_inputs() {
    let signature = r#"(T([2, 3], f32, stride=(1, 2)), T([4], "int32", None, 9))"#;
    let verbose = json!([
        {"kind": "tensor", "shape": [2, 3], "dtype": "torch.float32", "stride": [1, 2], "device": "cuda"},
        {"shape": [4], "dtype": "torch.int32", "stride": null, "max_val": 9},
    ]);
    for (file, text) in [
        ("shapes.txt", format!("# a comment\r\n\r\nsmall: {signature}\r\n")),
        ("shapes.txt", format!("cnt: 3, ({signature}, {{}})\n")),
        ("shapes.json", json!({"points": [{"shape_hash": "1", "signature": signature}]}).to_string()),
        ("shapes.json", json!({"configs": {"small": {"inputs": verbose}}}).to_string()),
        ("repro.py", format!("_shapes_config = '{signature}'\n{}", region("x, y", "return (x, y)", ""))),
    ] {
        let scratch = corpus(file, &text);
        scratch.done(REGROUP);
        assert_eq!(
            points(&scratch, "inputs"),
            json!([[[[2, 3], "f32", {"st": [1, 2]}], [[4], "i32", {"gen": ["index", 0, 9]}]]]),
            "{text}"
        );
        assert_eq!(points(&scratch, "models")[0].as_object().unwrap().len(), 2);
    }
}

#[test]
fn a_bad_line_costs_its_point_and_a_label_names_its_model() {
    let scratch = corpus("shapes.txt", "t5_0123abcd: (T([2], f32), S([2]))\nbad: (T([2], f32), open('x'))\n");
    assert!(scratch.skipped(REGROUP).contains("open('x')"));
    assert_eq!(points(&scratch, "shape_hash"), json!(["0123abcd"]));
    assert_eq!(points(&scratch, "models"), json!([{"t5": {"occurrences": null}}]));
}

#[test]
fn symbols_come_from_the_caller_the_point_or_the_hint_and_obey_their_limits() {
    let inputs = json!([[["s0", 3], "f32", {"st": [1, "2*s0"]}], ["I", 0, "s0**2//4"]]);
    let shapes = json!({
        "symbols": {"s0": {"hint": 4, "range": [2, null]}},
        "guards": ["Eq(Mod(s0, 2), 0)"],
        "points": [{"shape_hash": "1", "inputs": inputs}, {"shape_hash": "2", "inputs": inputs, "bindings": {"s0": 6}}],
    });
    let scratch = corpus("shapes.json", &shapes.to_string());
    let at = |size: u64| json!([[[size, 3], "f32", {"st": [1, 2 * size]}], ["sym", size * size / 4]]);
    scratch.done(REGROUP);
    assert_eq!(points(&scratch, "inputs"), json!([at(4), at(6)]));
    scratch.done(REGROUP.binding("s0", 8));
    assert_eq!(points(&scratch, "inputs"), json!([at(8)]));
    for (value, cause) in [(0, "outside its range"), (7, "guard")] {
        let report = recanon_check::check(&scratch.path("old"), &[("s0".into(), value)].into()).unwrap();
        assert!(report.errors() > 0 && report.to_string().contains(cause), "{report}");
    }
}

#[test]
fn a_v2_manifest_finds_its_points_by_their_shape_hashes() {
    let scratch =
        corpus("shapes.txt", "cnt: 1, ((T([2], f32), S([2])), {})\ncnt: 1, ((T([3], f32), S([3])), {})\n");
    // From Python: md5(json.dumps(["[2]:torch.float32"])), and the same for [3].
    let listing = |hash: &str| json!({"repros": [{"pattern_hash": "abc", "shape_hash": hash}]});
    scratch.write(
        "old/manifest.json",
        json!({"models": {"bert": listing("b664b235"), "t5": listing("cc5c96d3")}}).to_string(),
    );
    scratch.done(REGROUP);
    assert_eq!(
        points(&scratch, "models"),
        json!([{"bert": {"occurrences": null}}, {"t5": {"occurrences": null}}])
    );
}
