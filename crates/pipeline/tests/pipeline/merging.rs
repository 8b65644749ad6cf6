//! Merging and collecting garbage, in both layouts.

use recanon_fixtures::{Folder, adding, gc, merge, overlapping_models, rebuild, region};
use serde_json::json;

use crate::soundness::assert_sound;

/// A public corpus with one folder, `pointwise_<hash>`, that adds 1 and has an oracle. Gives that folder.
fn public_corpus(scratch: &Folder, corpus: &str) -> String {
    let parsed = recanon_parse::parse_region(adding("1", 4).as_bytes()).unwrap();
    let hash = recanon_group::pattern_hash(&parsed.graph, &parsed.inputs).unwrap();
    let folder = format!("{corpus}/canonical/pointwise_{hash}");
    let models = json!({"zoo/old": {"occurrences": 2}});
    let point = json!({"shape_hash": recanon_group::shape_hash(&parsed.inputs), "models": models, "inputs": [[[4], "f32"]], "mine": 1});
    scratch.write(&format!("{folder}/repro.py"), adding("1", 4));
    scratch.write(&format!("{folder}/oracle.py"), "# my kernel");
    scratch.write(&format!("{folder}/shapes.json"), json!({"points": [point]}).to_string());
    scratch.write(
        &format!("{folder}/meta.json"),
        json!({"pattern_hash": hash, "quarantined": true, "models": ["zoo/old"]}).to_string(),
    );
    scratch.write(
        &format!("{corpus}/models/zoo/old/manifest.json"),
        json!({"patterns": [hash], "graphs": ["g.py"]}).to_string(),
    );
    folder
}

#[test]
fn the_order_of_merges_does_not_matter_and_merging_again_changes_nothing() {
    let scratch = Folder::default();
    overlapping_models(&scratch);
    scratch.done(rebuild("in").to("own"));
    public_corpus(&scratch, "public");
    scratch.done(merge("in").to("public"));

    let (mut rng, mut order) = (fastrand::Rng::with_seed(1), ["a", "b", "c", "d", "a", "c"]);
    for round in 0..12 {
        rng.shuffle(&mut order);
        for layout in ["own", "public"] {
            let corpus = format!("{layout}{round}");
            if layout == "public" {
                public_corpus(&scratch, &corpus);
            }
            order.iter().for_each(|model| _ = scratch.done(merge(&format!("in/{model}")).to(&corpus)));
            assert_eq!(scratch.tree(&corpus), scratch.tree(layout), "{layout}: {order:?}");
            assert_eq!(scratch.done(merge("in").to(&corpus)).files_written, 0);
        }
    }
    assert_sound(&scratch, "own");
    assert_sound(&scratch, "public");
}

#[test]
fn a_folder_with_an_oracle_keeps_its_program() {
    let scratch = Folder::default();
    let folder = public_corpus(&scratch, "repros");
    let before = scratch.tree(&folder);
    scratch.model(
        "new_model",
        &[("ignored", adding("1", 4)), ("ignored", adding("1", 6)), ("ignored", adding("2", 4))],
    );
    scratch.done(merge("new_model").under("hf", "train"));

    let after = scratch.tree(&folder);
    assert_eq!(
        (&after["repro.py"], &after["oracle.py"], after.len()),
        (&before["repro.py"], &before["oracle.py"], 4)
    );
    let points = &scratch.json(&format!("{folder}/shapes.json"))["points"];
    assert_eq!(
        points[0]["models"].to_string(),
        r#"{"zoo/old":{"occurrences":2},"hf/train/new_model":{"occurrences":null}}"#
    );
    assert_eq!((&points[0]["mine"], &points[1]["inputs"]), (&json!(1), &json!([[[6], "f32"]])));
    assert_eq!(scratch.json(&format!("{folder}/meta.json"))["quarantined"], true);

    let names = scratch.list("repros/canonical");
    assert!(names.len() == 2 && names[1].starts_with(&names[0]), "{names:?}");
    let mut ids: Vec<_> = names.iter().map(|name| name.rsplit('_').next().unwrap()).collect();
    ids.sort();
    let expected = json!({"schema_version": 1, "source": "hf", "model": "new_model", "patterns": ids, "graphs": [], "mode": "train"});
    assert_eq!(scratch.json("repros/models/hf/train/new_model/manifest.json"), expected);
    assert_eq!(scratch.list("repros"), ["canonical", "models"]);
}

#[test]
fn gc_follows_the_manifests_and_spares_peoples_work() {
    let scratch = Folder::default();
    scratch.model(
        "in/gone",
        &[("noted", adding("1", 4)), ("edited", adding("1", 4)), ("plain", adding("1", 4))],
    );
    scratch.done(merge("in"));
    scratch.write("repros/canonical/pointwise_noted/notes.md", "mine");
    scratch.write("repros/canonical/pointwise_plain/__pycache__/repro.pyc", "");
    let edited = "repros/canonical/pointwise_edited/repro.py";
    scratch.write(edited, scratch.read(edited) + "# mine\n");
    scratch.edit_json("repros/manifest.json", |manifest| manifest["models"] = json!({}));
    scratch.done(gc());
    assert_eq!(scratch.list("repros/canonical"), ["pointwise_edited", "pointwise_noted"]);

    std::fs::remove_file(scratch.path("repros/manifest.json")).unwrap();
    assert!(scratch.refusal(gc()).contains("no manifest"));
}

#[test]
fn a_corpus_can_be_merged_or_regrouped_into_another() {
    let scratch = Folder::default();
    overlapping_models(&scratch);
    scratch.done(rebuild("in").to("all"));
    scratch.done(merge("in/b in/d").to("half"));
    scratch.done(merge("in/a in/c half").to("joined"));
    assert_eq!(scratch.tree("joined"), scratch.tree("all"));

    scratch.done(rebuild("in").to("direct").by_structure());
    scratch.done(rebuild("all").to("regrouped").by_structure());
    assert_eq!(scratch.tree("regrouped"), scratch.tree("direct"));
    assert_eq!(scratch.done(merge("in").to("direct")).files_written, 0);
}

#[test]
fn a_damaged_folder_is_named_and_left_alone_with_its_entries() {
    let scratch = Folder::default();
    scratch.model("in/a", &[("abc", adding("1", 4))]);
    scratch.model("in/b", &[("abc", adding("1", 8))]);
    scratch.done(merge("in/a"));
    scratch.write("repros/canonical/pointwise_abc/shapes.json", "<<<<<<< HEAD");
    let before = scratch.tree("repros/canonical/pointwise_abc");
    assert!(scratch.skipped(merge("in/b")).contains("pointwise_abc/shapes.json"));
    scratch.skipped(gc());
    assert_eq!(scratch.tree("repros/canonical/pointwise_abc"), before);
    assert_eq!(scratch.json("repros/manifest.json")["models"]["a"]["repros"][0]["dir"], "pointwise_abc");
    assert_eq!(scratch.list("repros/canonical").len(), 2);
}

#[test]
fn a_pattern_shows_the_next_models_comments_once_the_first_is_recaptured() {
    let scratch = Folder::default();
    let commented = |file: &str| {
        (
            "abc",
            region(file, &format!("# File: {file}.py:1; return aten.neg.default({file})"), "torch.randn(4)"),
        )
    };
    ["a", "b", "c"].iter().for_each(|model| scratch.model(&format!("in/{model}"), &[commented(model)]));
    scratch.done(merge("in"));
    scratch.model("in/a", &[]);
    scratch.done(merge("in/a"));
    scratch.done(rebuild("in").to("new"));
    assert_eq!(scratch.tree("repros"), scratch.tree("new"));
    assert!(scratch.read("repros/canonical/pointwise_abc/repro.py").contains("# File: b.py:1"));
}
