//! `recanon merge` and `recanon gc`.

use recanon_fixtures::overlapping_models;
use serde_json::json;

use crate::support::{Scratch, adding};

#[test]
fn a_recapture_replaces_its_entries_and_gc_leaves_what_a_new_corpus_would_hold() {
    let scratch = Scratch::new();
    overlapping_models(&scratch);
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
fn a_dry_run_creates_nothing_and_a_model_may_be_given_only_once() {
    let scratch = Scratch::new();
    overlapping_models(&scratch);
    assert!(scratch.run("merge in --dry-run", 0).stdout.contains("Would merge 4 models"));
    assert!(scratch.run("merge in in/a", 2).stderr.contains("`a` is in more than one"));
    assert_eq!(scratch.list("."), ["in"]);
}

#[test]
fn a_corpus_is_not_passed_over_for_the_captures_near_it() {
    let scratch = Scratch::new();
    scratch.model("in/m", &[("abc", adding("1.5", 4))]);
    scratch.run("merge in", 0);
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

#[test]
fn a_suite_and_a_mode_go_before_the_name_and_gc_needs_a_corpus() {
    let scratch = Scratch::new();
    assert!(scratch.run("gc", 2).stderr.contains("there is no such corpus"));
    scratch.model("m", &[("abc", adding("1", 4))]);
    assert_eq!(
        scratch.run("merge m --suite hf --mode train --json", 0).json()["models"],
        json!(["hf/train/m"])
    );
    scratch.write("repros/canonical/pointwise_abc/shapes.json", "{");
    assert!(scratch.run("gc", 1).stderr.contains("shapes.json"));
}
