//! The flags that let a command replace what it would otherwise keep.

use recanon_fixtures::as_v3;
use serde_json::{Value, json};

use crate::support::{Scratch, adding, region};

const CANONICALIZE: &str = "canonicalize --aten-dir in";
const MANIFEST: &str = "repros/manifest.json";

#[test]
fn canonicalize_keeps_other_models_until_it_is_asked_to_prune() {
    let scratch = Scratch::new();
    scratch.model("in/m", &[("abc", adding("1", 4))]);
    scratch.run(CANONICALIZE, 0);
    let alone = scratch.tree("repros");
    scratch.model("more/merged", &[("abc", adding("2", 8)), ("def", adding("1", 2))]);
    scratch.model("other/built", &[("fed", adding("1", 2))]);
    scratch.run("merge more", 0);
    scratch.run("canonicalize --aten-dir other", 0);
    scratch.run("merge in more other --corpus all", 0);
    assert_eq!(
        scratch.run(&format!("{CANONICALIZE} --json"), 0).json()["kept_models"],
        json!(["built", "merged"])
    );
    assert_eq!(scratch.tree("repros"), scratch.tree("all"));

    let pruned = scratch.run(&format!("{CANONICALIZE} --prune --json"), 0).json();
    assert_eq!(pruned["dropped_models"], json!(["built", "merged"]));
    assert_eq!(scratch.tree("repros"), alone);
}

#[test]
fn canonicalize_leaves_the_grouping_and_the_edited_folders_of_other_models() {
    let scratch = Scratch::new();
    scratch.model("more/n", &[("def", region("x", "return aten.neg.default(x)", "torch.randn(4)"))]);
    scratch.run("canonicalize --aten-dir more --group-by structure", 0);
    let folder = format!("repros/canonical/{}", scratch.list("repros/canonical")[0]);
    scratch.write(&format!("{folder}/repro.py"), scratch.read(&format!("{folder}/repro.py")) + "# mine\n");
    let before = scratch.tree(&folder);
    scratch.model("in/m", &[("abc", adding("1", 4))]);
    scratch.run(CANONICALIZE, 0);
    assert_eq!((scratch.tree(&folder), &scratch.json(MANIFEST)["group_by"]), (before, &json!("structure")));
    scratch.run("check", 0);

    scratch.model("in/m", &[("def", region("x", "return aten.neg.default(x)", "torch.randn(8)"))]);
    assert!(scratch.run(&format!("{CANONICALIZE} --force"), 2).stderr.contains("the points of `n`"));
}

#[test]
fn a_model_is_replaced_by_its_own_recapture_and_not_by_a_namesake() {
    let several = |hashes: [&'static str; 3]| hashes.map(|hash| (hash, adding("1", 4)));
    // The sources of both, the second one's patterns, and whether that is a recapture.
    let cases = [
        ([json!("a"), json!("a")], ["x", "y", "z"], true),
        ([json!("a"), json!("b")], ["p", "q", "z"], false),
        ([json!("a"), json!("b")], ["p", "q", "r"], true),
        ([json!("a"), Value::Null], ["p", "q", "z"], false),
        ([Value::Null, json!("a")], ["p", "y", "z"], true),
        ([Value::Null, Value::Null], ["x", "y", "z"], false),
    ];
    for (command, ([first, second], hashes, is_recapture)) in ["merge", "canonicalize --aten-dir"]
        .into_iter()
        .flat_map(|command| cases.clone().map(|case| (command, case)))
    {
        let scratch = Scratch::new();
        for (folder, hashes, source) in [("one/m", ["p", "q", "r"], first), ("two/m", hashes, second)] {
            scratch.model(folder, &several(hashes));
            as_v3(&scratch, folder, source, json!(1));
        }
        scratch.run(&format!("{command} one"), 0);
        if !is_recapture {
            let before = scratch.tree("repros");
            assert!(scratch.run(&format!("{command} two"), 2).stderr.contains("has a model `m`"));
            assert_eq!(scratch.tree("repros"), before);
        }
        scratch.run(&format!("{command} two {}", if is_recapture { "" } else { "--replace" }), 0);
        assert_eq!(scratch.json(MANIFEST)["models"]["m"]["repros"][2]["pattern_hash"], hashes[2]);
    }
}
