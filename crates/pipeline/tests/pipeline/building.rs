//! Building a corpus in a new folder.

use recanon_fixtures::{Folder, Step, adding, rebuild, region};
use serde_json::json;

const REBUILD: Step = rebuild("in").to("out");

#[test]
fn programs_under_one_hash_are_split_with_suffixes_that_do_not_depend_on_the_others() {
    let scratch = Folder::default();
    let summing = |dim: usize| {
        ("abc", region("x", &format!("return aten.sum.dim_IntList(x, [{dim}])"), "torch.randn(2, 2, 2)"))
    };
    scratch.model("in/m", &[summing(1), summing(2)]);
    scratch.done(REBUILD);
    let two = scratch.list("out/canonical");
    scratch.model("in/m", &[summing(0), summing(2), summing(1)]);
    scratch.done(REBUILD);
    let three = scratch.list("out/canonical");
    assert_eq!((two.len(), three.len()), (2, 3));
    assert!(
        two.iter().all(|name| name.starts_with("pointwise_abc_") && three.contains(name)),
        "{two:?} {three:?}"
    );
}

#[test]
fn operands_are_not_swapped_where_a_later_view_needs_their_order() {
    let scratch = Folder::default();
    let adding = |operands: &str, inputs: &str| {
        let body = format!(
            "e = aten.exp.default(x); s = aten.add.Tensor({operands}); return aten.view.default(s, [-1])"
        );
        ("abc", region("x, y", &body, inputs))
    };
    let dense = "torch.randn(2, 3), torch.randn(2, 3)";
    scratch.model("in/m", &[adding("e, y", dense), adding("y, e", dense)]);
    assert_eq!(scratch.done(REBUILD).patterns.len(), 1);
    scratch
        .model("in/m", &[adding("e, y", dense), adding("y, e", "torch.randn(3, 2).t(), torch.randn(2, 3)")]);
    assert_eq!(scratch.done(REBUILD).patterns.len(), 2);
}

#[test]
fn a_v3_index_supplies_the_inputs_and_occurrences() {
    let scratch = Folder::default();
    scratch.write(
        "in/m/region_0.py",
        region("x, _shape_param_0", "return aten.view.default(x, _shape_param_0)", "unreadable()"),
    );
    let inputs = json!([[[6], "bf16", {"off": 2}], ["S", [2, 3]]]);
    let entry = json!({"file": "C:\\old\\region_0.py", "pattern_hash": "abc", "shape_hash": "def", "inputs": inputs, "occurrences": 3});
    scratch.write("in/m/index.json", json!({"captured": [entry, entry], "dropped": []}).to_string());
    scratch.done(REBUILD);
    assert_eq!(
        scratch.json("out/canonical/pointwise_abc/shapes.json")["points"],
        json!([{"shape_hash": "def", "models": {"m": {"occurrences": 6}}, "inputs": inputs}])
    );
    assert_eq!(
        scratch.read("out/canonical/pointwise_abc/shapes.txt"),
        "m_def: (T([6], bf16), S([2, 3]))  # cnt: 2\n"
    );
}

#[test]
fn recorded_text_stays_text() {
    let scratch = Folder::default();
    scratch.write("in/a\"\"\"\nb: #/r.py", adding("1", 4));
    scratch.write(
        "in/a\"\"\"\nb: #/index.json",
        r#"[{"file": "r.py", "kind": "../../x", "pattern_hash": "abc", "shape_hash": "1"}]"#,
    );
    scratch.done(REBUILD);
    assert_eq!(scratch.list("out/canonical"), ["______x_abc"]);
    assert_eq!(
        scratch.read("out/canonical/______x_abc/shapes.txt"),
        "a____b____1: (T([4], f32),)  # cnt: 1\n"
    );
}
