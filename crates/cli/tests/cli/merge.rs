//! `recanon merge` and `recanon gc`, in both layouts.

use serde_json::json;

use crate::support::{Scratch, adding, region};

/// Four models whose captures overlap in every way: equal, other constants, other order, other program.
fn models(scratch: &Scratch) {
    let pair = |body: &str, x: usize, y: usize| {
        ("two", region("x, y", body, &format!("torch.randn({x}), torch.randn({y}, 1)")))
    };
    let forwards = "a = aten.mul.Tensor(x, 2); b = aten.mul.Tensor(y, 2); return aten.add.Tensor(a, b)";
    let backwards = "q = aten.mul.Tensor(y, 5); p = aten.mul.Tensor(x, 2); return aten.add.Tensor(q, p)";
    let slicing = |bounds: &str| {
        ("cut", region("x", &format!("return aten.slice.Tensor(x, 0, {bounds})"), "torch.randn(9)"))
    };
    scratch.model("in/a", &[("add", adding("1", 4)), pair(forwards, 2, 3), slicing("1")]);
    scratch.model("in/b", &[pair(backwards, 4, 2), ("add", adding("2", 4)), slicing("1, None, 2")]);
    scratch
        .model("in/c", &[("add", region("x", "return aten.neg.default(x)", "torch.randn(4)")), slicing("2")]);
    scratch.model("in/d", &[("add", adding("1", 8)), ("add", adding("1", 4)), pair(forwards, 5, 1)]);
}

/// A public corpus with one folder, `pointwise_<hash>`, that adds 1 and has an oracle. Gives that folder.
fn public_corpus(scratch: &Scratch, corpus: &str) -> String {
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
    let scratch = Scratch::new();
    models(&scratch);
    scratch.run("canonicalize --aten-dir in --out-dir own", 0);
    public_corpus(&scratch, "public");
    scratch.run("merge in --corpus public", 0);

    let (mut rng, mut order) = (fastrand::Rng::with_seed(1), ["a", "b", "c", "d", "a", "c"]);
    for round in 0..12 {
        rng.shuffle(&mut order);
        for layout in ["own", "public"] {
            let corpus = format!("{layout}{round}");
            if layout == "public" {
                public_corpus(&scratch, &corpus);
            }
            order.iter().for_each(|model| _ = scratch.run(&format!("merge in/{model} --corpus {corpus}"), 0));
            assert_eq!(scratch.tree(&corpus), scratch.tree(layout), "{layout}: {order:?}");
            assert_eq!(
                scratch.run(&format!("merge in --corpus {corpus} --json"), 0).json()["files_written"],
                0
            );
        }
    }
    scratch.run("check --corpus own", 0);
    scratch.run("check --corpus public", 0);
}

#[test]
fn a_recapture_replaces_its_entries_and_gc_leaves_what_a_new_corpus_would_hold() {
    let scratch = Scratch::new();
    models(&scratch);
    scratch.run("merge in", 0);
    scratch.model("in/b", &[("add", adding("1", 16))]);
    scratch.model("in/c", &[]);
    assert!(scratch.run("merge in/b in/c", 0).stdout.contains("recanon gc"));
    assert_eq!(scratch.json("repros/manifest.json")["models"]["b"]["repros"].as_array().unwrap().len(), 1);

    let before = scratch.tree("repros");
    assert!(scratch.run("gc --dry-run", 0).stdout.contains("Would remove 1 pattern"));
    assert_eq!(scratch.tree("repros"), before);
    scratch.run("gc", 0);
    scratch.run("canonicalize --aten-dir in --out-dir new", 0);
    assert_eq!(scratch.tree("repros"), scratch.tree("new"));
}

#[test]
fn a_folder_with_an_oracle_keeps_its_program() {
    let scratch = Scratch::new();
    let folder = public_corpus(&scratch, "repros");
    let before = scratch.tree(&folder);
    scratch.model(
        "new_model",
        &[("ignored", adding("1", 4)), ("ignored", adding("1", 6)), ("ignored", adding("2", 4))],
    );
    scratch.run("merge new_model --suite hf --mode train", 0);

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
    let scratch = Scratch::new();
    scratch.model(
        "in/gone",
        &[("noted", adding("1", 4)), ("edited", adding("1", 4)), ("plain", adding("1", 4))],
    );
    scratch.run("merge in", 0);
    scratch.write("repros/canonical/pointwise_noted/notes.md", "mine");
    scratch.write("repros/canonical/pointwise_plain/__pycache__/repro.pyc", "");
    let edited = "repros/canonical/pointwise_edited/repro.py";
    scratch.write(edited, scratch.read(edited) + "# mine\n");
    scratch.edit_json("repros/manifest.json", |manifest| manifest["models"] = json!({}));
    scratch.run("gc", 0);
    assert_eq!(scratch.list("repros/canonical"), ["pointwise_edited", "pointwise_noted"]);

    std::fs::remove_file(scratch.path("repros/manifest.json")).unwrap();
    assert!(scratch.run("gc", 2).stderr.contains("no manifest"));
}

#[test]
fn a_corpus_can_be_merged_or_regrouped_into_another() {
    let scratch = Scratch::new();
    models(&scratch);
    scratch.run("canonicalize --aten-dir in --out-dir all", 0);
    scratch.run("merge in/b in/d --corpus half", 0);
    scratch.run("merge in/a in/c half --corpus joined", 0);
    assert_eq!(scratch.tree("joined"), scratch.tree("all"));

    scratch.run("canonicalize --aten-dir in --out-dir direct --group-by structure", 0);
    scratch.run("canonicalize --aten-dir all --out-dir regrouped --group-by structure", 0);
    assert_eq!(scratch.tree("regrouped"), scratch.tree("direct"));
    assert_eq!(scratch.run("merge in --corpus direct --json", 0).json()["files_written"], 0);
}

#[test]
fn a_dry_run_creates_nothing_and_a_model_may_be_given_only_once() {
    let scratch = Scratch::new();
    models(&scratch);
    assert!(scratch.run("merge in --dry-run", 0).stdout.contains("Would merge 4 models"));
    assert!(scratch.run("merge in in/a", 2).stderr.contains("`a` is in more than one"));
    assert_eq!(scratch.list("."), ["in"]);
}

#[test]
fn a_damaged_folder_is_named_and_left_alone_with_its_entries() {
    let scratch = Scratch::new();
    scratch.model("in/a", &[("abc", adding("1", 4))]);
    scratch.model("in/b", &[("abc", adding("1", 8))]);
    scratch.run("merge in/a", 0);
    scratch.write("repros/canonical/pointwise_abc/shapes.json", "<<<<<<< HEAD");
    let before = scratch.tree("repros/canonical/pointwise_abc");
    assert!(scratch.run("merge in/b", 1).stderr.contains("pointwise_abc/shapes.json"));
    scratch.run("gc", 1);
    assert_eq!(scratch.tree("repros/canonical/pointwise_abc"), before);
    assert_eq!(scratch.json("repros/manifest.json")["models"]["a"]["repros"][0]["dir"], "pointwise_abc");
    assert_eq!(scratch.list("repros/canonical").len(), 2);
}

#[test]
fn a_pattern_shows_the_next_models_comments_once_the_first_is_recaptured() {
    let scratch = Scratch::new();
    let commented = |file: &str| {
        (
            "abc",
            region(file, &format!("# File: {file}.py:1; return aten.neg.default({file})"), "torch.randn(4)"),
        )
    };
    ["a", "b", "c"].iter().for_each(|model| scratch.model(&format!("in/{model}"), &[commented(model)]));
    scratch.run("merge in", 0);
    scratch.model("in/a", &[]);
    scratch.run("merge in/a", 0);
    scratch.run("canonicalize --aten-dir in --out-dir new", 0);
    assert_eq!(scratch.tree("repros"), scratch.tree("new"));
    assert!(scratch.read("repros/canonical/pointwise_abc/repro.py").contains("# File: b.py:1"));
}
