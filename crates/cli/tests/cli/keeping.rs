//! What people attach to a pattern or a point stays attached to it.

use serde_json::{Value, json};

use crate::support::{Scratch, adding, region};

const SHAPES: &str = "repros/canonical/pointwise_abc/shapes.json";

fn corpus() -> Scratch {
    let scratch = Scratch::new();
    scratch.model("in/m", &[("abc", adding("1.5", 4))]);
    scratch.run("merge in", 0);
    scratch
}

fn point_where(scratch: &Scratch, key: &str, value: Value) -> Value {
    let shapes = scratch.json(SHAPES);
    shapes["points"].as_array().unwrap().iter().find(|point| point[key] == value).unwrap().clone()
}

#[test]
fn notes_follow_their_point_when_its_id_changes() {
    for command in ["merge in", "canonicalize --aten-dir in"] {
        let scratch = corpus();
        scratch.edit_json(SHAPES, |shapes| {
            shapes["points"][0]["note"] = json!("mine");
            shapes["points"][0]["inputs"][0] = json!([[4], "f32", {"x": 1}]);
        });
        scratch.model("in/a", &[("abc", adding("1.5", 8))]);
        scratch.run(command, 0);
        assert_eq!(scratch.json(SHAPES)["points"].as_array().unwrap().len(), 2);
        assert_eq!(
            point_where(&scratch, "note", json!("mine"))["inputs"],
            json!([[[4], "f32", {"x": 1}]]),
            "{command}"
        );
    }
}

#[test]
fn a_point_that_ones_own_file_names_keeps_its_id_and_survives_gc() {
    for file in ["oracle.py", "perf.json"] {
        let scratch = corpus();
        scratch.write(&format!("repros/canonical/pointwise_abc/{file}"), r#"{"m_00c0ffee": 1}"#);
        scratch.model("in/m", &[("abc", adding("1.5", 8))]);
        scratch.run("merge in", 0);
        scratch.run("gc", 0);
        assert_eq!(
            point_where(&scratch, "shape_hash", json!("00c0ffee"))["inputs"],
            json!([[[4], "f32"]]),
            "{file}"
        );
    }
}

#[test]
fn keys_follow_a_renamed_folder_and_a_renumbered_entry() {
    let scratch = corpus();
    scratch.edit_json("repros/canonical/pointwise_abc/meta.json", |meta| meta["quarantined"] = json!(true));
    scratch.edit_json("repros/manifest.json", |manifest| {
        manifest["models"]["m"]["repros"][0]["mine"] = json!(1)
    });
    scratch.model("in/m", &[("def", adding("1", 2)), ("abc", adding("1.5", 4))]);
    scratch.run("merge in", 0);
    scratch.model("in/n", &[("abc", region("x", "return aten.neg.default(x)", "torch.randn(4)"))]);
    scratch.run("canonicalize --aten-dir in", 0);
    let entry = &scratch.json("repros/manifest.json")["models"]["m"]["repros"][1];
    assert_eq!(entry["mine"], 1);
    assert_eq!(
        scratch.json(&format!("repros/canonical/{}/meta.json", entry["dir"].as_str().unwrap()))["quarantined"],
        true
    );
}

#[test]
fn a_damaged_or_symbolic_shapes_file_is_not_overwritten() {
    let scratch = corpus();
    scratch.edit_json(SHAPES, |shapes| {
        shapes["symbols"] = json!({"s0": {"hint": 4}});
        shapes["points"][0]["inputs"][0][0] = json!(["s0"]);
    });
    let symbolic = scratch.read(SHAPES);
    scratch.run("merge in", 0);
    scratch.run("canonicalize --aten-dir in", 2);
    assert_eq!(scratch.read(SHAPES), symbolic);
    scratch.write(SHAPES, "{,}");
    assert!(scratch.run("canonicalize --aten-dir in", 2).stderr.contains("shapes.json"));
}

#[test]
fn a_copy_of_a_folder_does_not_replace_it_and_kept_folders_pass_check() {
    let scratch = corpus();
    for (file, text) in
        scratch.tree("repros/canonical/pointwise_abc").into_iter().chain([("notes.md".into(), String::new())])
    {
        scratch.write(&format!("repros/canonical/pointwise_abc_experiment/{file}"), text);
    }
    for command in ["merge in", "canonicalize --aten-dir in", "gc"] {
        scratch.run(command, 0);
        assert_eq!(
            scratch.json("repros/manifest.json")["models"]["m"]["repros"][0]["dir"],
            "pointwise_abc",
            "{command}"
        );
        scratch.run("check", 0);
    }
}

#[test]
fn a_region_that_a_recapture_cannot_read_keeps_its_entry() {
    let scratch = corpus();
    let before = scratch.tree("repros");
    scratch.write("in/m/region_000.py", "class Repro(");
    scratch.run("merge in", 1);
    scratch.run("gc", 0);
    assert_eq!(scratch.tree("repros"), before);
}

#[test]
fn a_corpus_is_not_passed_over_for_the_captures_near_it() {
    let scratch = corpus();
    scratch.write("repros/bugs/fx_graph_runnable.py", adding("1", 2));
    assert_eq!(scratch.run("merge repros --corpus two --json", 0).json()["models"], json!(["bugs", "m"]));
    assert!(scratch.run("merge . --corpus three", 0).stderr.contains("two: a corpus inside"));
}

#[test]
fn single_files_of_one_name_are_different_models() {
    let scratch = Scratch::new();
    ["forward", "backward"]
        .iter()
        .for_each(|pass| scratch.write(&format!("{pass}/fx_graph_runnable.py"), adding("1", 2)));
    let report =
        scratch.run("merge forward/fx_graph_runnable.py backward/fx_graph_runnable.py --json", 0).json();
    assert_eq!(report["models"], json!(["backward.fx_graph_runnable", "forward.fx_graph_runnable"]));
    assert_eq!(scratch.run("merge forward --model bug --json", 0).json()["models"], json!(["bug"]));
}
