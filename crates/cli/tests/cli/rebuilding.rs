//! A command replaces only what it makes again from the same source.

use serde_json::{Value, json};

use crate::support::{Scratch, adding, region};

const CANONICALIZE: &str = "canonicalize --aten-dir in";
const FOLDER: &str = "repros/canonical/pointwise_abc";
const SHAPES: &str = "repros/canonical/pointwise_abc/shapes.json";
const MANIFEST: &str = "repros/manifest.json";

fn corpus() -> Scratch {
    let scratch = Scratch::new();
    scratch.model("in/m", &[("abc", adding("1", 4))]);
    scratch.run(CANONICALIZE, 0);
    scratch
}

/// Gives the index of the model in `folder` a source, and each entry `occurrences`.
fn as_v3(scratch: &Scratch, folder: &str, source: Value, occurrences: Value) {
    scratch.edit_json(&format!("{folder}/index.json"), |index| {
        index.as_array_mut().unwrap().iter_mut().for_each(|entry| entry["occurrences"] = occurrences.clone());
        *index = json!({"captured": index, "source": source});
    });
}

#[test]
fn canonicalize_keeps_other_models_until_it_is_asked_to_prune() {
    let scratch = corpus();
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
fn an_edited_generator_stays_with_its_model_through_every_rewrite() {
    for has_oracle in [false, true] {
        let scratch = corpus();
        if has_oracle {
            scratch.write(&format!("{FOLDER}/oracle.py"), "");
            scratch.model("in/m", &[("abc", adding("1", 6))]);
            scratch.run("merge in", 0);
            scratch.run("gc", 0);
        }
        scratch.edit_json(SHAPES, |shapes| {
            let point = &mut shapes["points"][0];
            point["inputs"][0] = json!([point["inputs"][0][0], "f32", {"gen": ["uniform", 3.0, 5.0]}]);
            point["note"] = json!("mine");
        });
        let edited = scratch.json(SHAPES)["points"].clone();
        for command in [CANONICALIZE, "merge in", "gc", CANONICALIZE] {
            scratch.run(command, 0);
            assert_eq!(scratch.json(SHAPES)["points"], edited, "{command}");
        }
    }
}

#[test]
fn a_recapture_changes_a_generator_that_nobody_edited() {
    let scratch = Scratch::new();
    for high in [5, 9] {
        let inputs = format!("torch.randint(0, {high}, [4])");
        scratch.model("in/m", &[("abc", region("x", "return aten.neg.default(x)", &inputs))]);
        scratch.run(CANONICALIZE, 0);
        let points = scratch.json(SHAPES)["points"].take();
        assert_eq!((&points[0]["inputs"][0][2]["gen"][2], &points[1]), (&json!(high), &Value::Null));
    }
}

#[test]
fn canonicalize_keeps_points_and_lines_that_a_person_wrote() {
    let edits: [fn(&mut Value); 3] = [
        |points| points[0]["inputs"][0][0] = json!([77]),
        |points| (points[0]["note"], points[0]["models"]["m"]["mine"]) = (json!(77), json!(1)),
        |points| {
            points.as_array_mut().unwrap().push(json!({"shape_hash": "mine", "inputs": [[[77], "f32"]]}))
        },
    ];
    for edit in edits {
        let scratch = corpus();
        scratch.edit_json(SHAPES, |shapes| edit(&mut shapes["points"]));
        scratch.edit_json(&format!("{FOLDER}/meta.json"), |meta| meta["origin_ops"] = json!(["mine"]));
        scratch.write(&format!("{FOLDER}/shapes.txt"), "mine: (T([3], f32),)\n");
        scratch.model("in/m", &[("abc", adding("1", 8))]);
        for _ in 0..2 {
            scratch.run(CANONICALIZE, 0);
            let points = scratch.json(SHAPES)["points"].take();
            assert!(points[1]["note"] == 77 || points[1]["inputs"][0][0][0] == 77, "{points}");
            assert_eq!(scratch.json(&format!("{FOLDER}/meta.json"))["origin_ops"], json!(["mine"]));
            assert_eq!(scratch.read(&format!("{FOLDER}/shapes.txt")), "mine: (T([3], f32),)\n");
        }
    }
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

#[test]
fn a_small_model_is_not_replaced_by_a_namesake_with_other_inputs() {
    // The second one's pattern and the hash of its inputs, and whether that is a recapture.
    for (pattern, shape, is_recapture) in
        [("abc", "other", false), ("new", "00c0ffee", true), ("new", "other", false)]
    {
        let scratch = corpus();
        let before = scratch.tree("repros");
        scratch.model("two/m", &[(pattern, adding("1", 8))]);
        scratch.edit_json("two/m/index.json", |index| index[0]["shape_hash"] = json!(shape));
        scratch.run("merge two", if is_recapture { 0 } else { 2 });
        assert_eq!(scratch.tree("repros") != before, is_recapture);
    }
}

#[test]
fn a_model_is_not_replaced_by_one_of_its_family() {
    let scratch = Scratch::new();
    for (folder, size, shapes) in
        [("llama", 4, ["a", "b", "c"]), ("qwen", 8, ["a", "y", "z"]), ("later", 8, ["a", "b", "z"])]
    {
        scratch.model(folder, &["p", "q", "r"].map(|hash| (hash, adding("1", size))));
        scratch.edit_json(&format!("{folder}/index.json"), |index| {
            (0..3).for_each(|at| index[at]["shape_hash"] = shapes[at].into())
        });
    }
    scratch.run("canonicalize --aten-dir llama", 0);
    assert!(scratch.run("canonicalize --aten-dir qwen", 2).stderr.contains("only 1 of its 3 input shapes"));
    scratch.run("canonicalize --aten-dir later", 0);
}

#[test]
fn a_folder_that_was_renamed_or_copied_is_never_removed() {
    for name in ["my_exp", "pointwise_abc_2", "old_pointwise_abc"] {
        for is_copy in [false, true] {
            let (scratch, own) = (corpus(), format!("repros/canonical/{name}"));
            scratch
                .tree(FOLDER)
                .iter()
                .for_each(|(file, text)| scratch.write(&format!("{own}/{file}"), text));
            if !is_copy {
                std::fs::remove_dir_all(scratch.path(FOLDER)).unwrap();
            }
            for command in [CANONICALIZE, CANONICALIZE, "merge in", "gc"] {
                scratch.run(command, 0);
            }
            assert_eq!(scratch.read(&format!("{own}/repro.py")), scratch.read(&format!("{FOLDER}/repro.py")));
        }
    }
}

#[test]
fn a_new_corpus_is_grouped_as_the_one_that_it_is_made_from() {
    let scratch = Scratch::new();
    scratch.model("in/m", &[("abc", adding("1", 4)), ("def", adding("1", 8))]);
    scratch.run(&format!("{CANONICALIZE} --group-by structure"), 0);
    scratch.run("merge repros --corpus merged", 0);
    scratch.run("canonicalize --aten-dir repros --out-dir built", 0);
    for corpus in ["merged", "built"] {
        assert_eq!(scratch.tree(corpus), scratch.tree("repros"));
    }
}

#[test]
fn a_count_that_was_edited_in_either_file_stays_until_it_is_set_back() {
    let places = [(SHAPES, "/points/0/models/m"), (MANIFEST, "/models/m/repros/0")];
    for (has_oracle, (file, place)) in
        [false, true].into_iter().flat_map(|it| places.map(|place| (it, place)))
    {
        let scratch = corpus();
        if has_oracle {
            scratch.write(&format!("{FOLDER}/oracle.py"), "");
        }
        let counts =
            || places.map(|(file, place)| scratch.json(file).pointer(place).unwrap()["occurrences"].clone());
        let edit = |count: u64| {
            scratch.edit_json(file, |it| it.pointer_mut(place).unwrap()["occurrences"] = json!(count))
        };
        let recapture = |count: u64| {
            scratch.model("in/m", &[("abc", adding("1", 4))]);
            as_v3(&scratch, "in/m", Value::Null, json!(count));
            scratch.run(CANONICALIZE, 0);
        };
        // The first edit fills in a count that was not recorded.
        for (count, first) in [(40, "gc"), (50, CANONICALIZE)] {
            edit(count);
            for command in [first, "merge in", "gc"] {
                scratch.run(command, 0);
                assert_eq!(counts(), [count, count], "{command}");
            }
            recapture(3);
            assert_eq!(counts(), [count, count]);
        }
        edit(3);
        scratch.run("gc", 0);
        assert_eq!(counts(), [3, 3]);
        recapture(5);
        assert_eq!(counts(), [5, 5]);
    }
}

#[test]
fn gc_removes_nothing_while_manifest_and_folders_disagree() {
    let disagreements: [fn(&Scratch); 5] = [
        |it| std::fs::rename(it.path(FOLDER), it.path("repros/canonical/mine")).unwrap(),
        |it| it.edit_json(SHAPES, |shapes| shapes["points"][0]["shape_hash"] = json!("mine")),
        |it| it.edit_json(MANIFEST, |all| all["models"]["m"]["repros"][0]["dir"] = json!("Pointwise_ABC")),
        |it| it.edit_json(MANIFEST, |all| all["models"]["m"]["repros"] = json!([])),
        |it| it.tree(FOLDER).iter().for_each(|(file, text)| it.write(&format!("{FOLDER}_copy/{file}"), text)),
    ];
    for disagree in disagreements {
        let scratch = corpus();
        disagree(&scratch);
        let before = scratch.tree("repros");
        assert!(scratch.run("gc", 2).stderr.contains("nothing was removed"));
        assert_eq!(scratch.tree("repros"), before);
    }
}

#[test]
fn a_renamed_folder_outlasts_the_merge_of_another_model() {
    let scratch = corpus();
    std::fs::rename(scratch.path(FOLDER), scratch.path("repros/canonical/mine")).unwrap();
    let before = scratch.tree("repros/canonical/mine");
    scratch.model("more/n", &[("def", adding("1", 4))]);
    assert!(scratch.run("merge more", 0).stderr.contains("under another name"));
    scratch.run("gc", 2);
    assert_eq!(scratch.tree("repros/canonical/mine"), before);
}

#[test]
fn a_dir_may_be_spelled_as_a_path() {
    for dir in ["pointwise_abc/", "./pointwise_abc", "canonical/pointwise_abc/"] {
        let scratch = corpus();
        let before = scratch.tree("repros");
        scratch.edit_json(MANIFEST, |all| all["models"]["m"]["repros"][0]["dir"] = json!(dir));
        scratch.run("check", 0);
        scratch.run("gc", 0);
        assert_eq!(scratch.tree("repros"), before);
    }
}

#[test]
fn a_count_is_read_however_it_is_spelled_or_else_refused_with_its_place() {
    let scratch = Scratch::new();
    let occurrences = || scratch.json(SHAPES)["points"][0]["models"]["m"]["occurrences"].take();
    let capture = |count: &Value| {
        scratch.model("in/m", &[("abc", adding("1", 4))]);
        as_v3(&scratch, "in/m", Value::Null, count.clone());
    };
    let in_manifest = |count: Value| {
        scratch.edit_json(MANIFEST, |all| all["models"]["m"]["repros"][0]["occurrences"] = count)
    };
    for count in [json!(12.0), json!("12"), json!(" 12.0")] {
        capture(&count);
        scratch.run(CANONICALIZE, 0);
        assert_eq!(occurrences(), 12);
        in_manifest(count);
        scratch.run("gc", 0);
        assert_eq!(occurrences(), 12);
    }
    for count in [json!(1.5), json!(-1), json!("many"), json!(true), json!(1e300)] {
        capture(&count);
        assert!(scratch.run(CANONICALIZE, 1).stderr.contains("index.json: entry 0: `occurrences` is"));
        assert_eq!(occurrences(), 12);
    }
    in_manifest(json!(1.5));
    assert!(scratch.run("gc", 2).stderr.contains("model `m`: entry 0: `occurrences` is 1.5"));
    in_manifest(json!(12));
    scratch.edit_json(SHAPES, |shapes| shapes["points"][0]["inputs"][0][0] = json!([4.0]));
    scratch.run("check", 0);
    scratch.edit_json(MANIFEST, |all| all["format_version"] = json!("2"));
    assert!(scratch.run("gc", 2).stderr.contains("needs a newer recanon"));
}

/// `released/` has a corpus, without its harness, and one of its captures, as version 0.1.0 wrote them.
#[test]
fn what_the_first_release_stored_is_read_whole_and_keeps_its_edits() {
    let scratch = Scratch::new();
    for (path, text) in scratch.tree(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/corpus")) {
        scratch.write(&format!("repros/{path}"), text);
    }
    for (path, text) in scratch.tree(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/captures")) {
        scratch.write(&format!("in/{path}"), text);
    }
    assert_eq!(scratch.run("check --json", 0).json(), json!({"patterns": 1, "points": 2, "findings": []}));
    let shapes = format!("repros/canonical/{}/shapes.json", scratch.list("repros/canonical")[0]);
    for generator in [None, Some(json!(["uniform", 3.0, 5.0]))] {
        if let Some(generator) = generator {
            scratch.edit_json(&shapes, |shapes| shapes["points"][1]["inputs"][0][2]["gen"] = generator);
        }
        let before = (scratch.json(&shapes), scratch.json(MANIFEST)["models"].take());
        for command in [CANONICALIZE, "merge in", "gc"] {
            scratch.run(command, 0);
            assert_eq!((scratch.json(&shapes), scratch.json(MANIFEST)["models"].take()), before, "{command}");
        }
    }
}
