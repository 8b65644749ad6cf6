//! What people attach to a pattern or a point stays attached to it.

use recanon_fixtures::{Folder, adding, gc, merge, rebuild, region};
use serde_json::{Value, json};

use crate::soundness::assert_sound;

const SHAPES: &str = "repros/canonical/pointwise_abc/shapes.json";

fn corpus() -> Folder {
    let scratch = Folder::default();
    scratch.model("in/m", &[("abc", adding("1.5", 4))]);
    scratch.done(merge("in"));
    scratch
}

fn point_where(scratch: &Folder, key: &str, value: Value) -> Value {
    let shapes = scratch.json(SHAPES);
    shapes["points"].as_array().unwrap().iter().find(|point| point[key] == value).unwrap().clone()
}

#[test]
fn notes_follow_their_point_when_its_id_changes() {
    for step in [merge("in"), rebuild("in")] {
        let scratch = corpus();
        scratch.edit_json(SHAPES, |shapes| {
            shapes["points"][0]["note"] = json!("mine");
            shapes["points"][0]["inputs"][0] = json!([[4], "f32", {"x": 1}]);
        });
        scratch.model("in/a", &[("abc", adding("1.5", 8))]);
        scratch.done(step);
        assert_eq!(scratch.json(SHAPES)["points"].as_array().unwrap().len(), 2);
        assert_eq!(
            point_where(&scratch, "note", json!("mine"))["inputs"],
            json!([[[4], "f32", {"x": 1}]]),
            "{step:?}"
        );
    }
}

#[test]
fn a_point_that_ones_own_file_names_keeps_its_id_and_survives_gc() {
    for file in ["oracle.py", "perf.json"] {
        let scratch = corpus();
        scratch.write(&format!("repros/canonical/pointwise_abc/{file}"), r#"{"m_00c0ffee": 1}"#);
        scratch.model("in/m", &[("abc", adding("1.5", 8))]);
        scratch.done(merge("in"));
        scratch.done(gc());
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
    scratch.done(merge("in"));
    scratch.model("in/n", &[("abc", region("x", "return aten.neg.default(x)", "torch.randn(4)"))]);
    scratch.done(rebuild("in"));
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
    scratch.done(merge("in"));
    scratch.refusal(rebuild("in"));
    assert_eq!(scratch.read(SHAPES), symbolic);
    scratch.write(SHAPES, "{,}");
    assert!(scratch.refusal(rebuild("in")).contains("shapes.json"));
}

#[test]
fn a_copy_of_a_folder_does_not_replace_it_and_kept_folders_pass_check() {
    let scratch = corpus();
    for (file, text) in
        scratch.tree("repros/canonical/pointwise_abc").into_iter().chain([("notes.md".into(), String::new())])
    {
        scratch.write(&format!("repros/canonical/pointwise_abc_experiment/{file}"), text);
    }
    for step in [merge("in"), rebuild("in"), gc()] {
        scratch.done(step);
        assert_eq!(
            scratch.json("repros/manifest.json")["models"]["m"]["repros"][0]["dir"],
            "pointwise_abc",
            "{step:?}"
        );
        assert_sound(&scratch, "repros");
    }
}

#[test]
fn a_region_that_a_recapture_cannot_read_keeps_its_entry() {
    let scratch = corpus();
    let before = scratch.tree("repros");
    scratch.write("in/m/region_000.py", "class Repro(");
    scratch.skipped(merge("in"));
    scratch.done(gc());
    assert_eq!(scratch.tree("repros"), before);
}
