//! A job replaces only what it makes again from the same source.

use recanon_fixtures::{Folder, Step, adding, as_v3, gc, merge, rebuild, region};
use serde_json::{Value, json};

use crate::soundness::assert_sound;

const REBUILD: Step = rebuild("in");
const FOLDER: &str = "repros/canonical/pointwise_abc";
const SHAPES: &str = "repros/canonical/pointwise_abc/shapes.json";
const MANIFEST: &str = "repros/manifest.json";

fn corpus() -> Folder {
    let scratch = Folder::default();
    scratch.model("in/m", &[("abc", adding("1", 4))]);
    scratch.done(REBUILD);
    scratch
}

#[test]
fn an_edited_generator_stays_with_its_model_through_every_rewrite() {
    for has_oracle in [false, true] {
        let scratch = corpus();
        if has_oracle {
            scratch.write(&format!("{FOLDER}/oracle.py"), "");
            scratch.model("in/m", &[("abc", adding("1", 6))]);
            scratch.done(merge("in"));
            scratch.done(gc());
        }
        scratch.edit_json(SHAPES, |shapes| {
            let point = &mut shapes["points"][0];
            point["inputs"][0] = json!([point["inputs"][0][0], "f32", {"gen": ["uniform", 3.0, 5.0]}]);
            point["note"] = json!("mine");
        });
        let edited = scratch.json(SHAPES)["points"].clone();
        for step in [REBUILD, merge("in"), gc(), REBUILD] {
            scratch.done(step);
            assert_eq!(scratch.json(SHAPES)["points"], edited, "{step:?}");
        }
    }
}

#[test]
fn a_recapture_changes_a_generator_that_nobody_edited() {
    let scratch = Folder::default();
    for high in [5, 9] {
        let inputs = format!("torch.randint(0, {high}, [4])");
        scratch.model("in/m", &[("abc", region("x", "return aten.neg.default(x)", &inputs))]);
        scratch.done(REBUILD);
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
            scratch.done(REBUILD);
            let points = scratch.json(SHAPES)["points"].take();
            assert!(points[1]["note"] == 77 || points[1]["inputs"][0][0][0] == 77, "{points}");
            assert_eq!(scratch.json(&format!("{FOLDER}/meta.json"))["origin_ops"], json!(["mine"]));
            assert_eq!(scratch.read(&format!("{FOLDER}/shapes.txt")), "mine: (T([3], f32),)\n");
        }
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
        if is_recapture {
            scratch.done(merge("two"));
        } else {
            scratch.refusal(merge("two"));
        }
        assert_eq!(scratch.tree("repros") != before, is_recapture);
    }
}

#[test]
fn a_model_is_not_replaced_by_one_of_its_family() {
    let scratch = Folder::default();
    for (folder, size, shapes) in
        [("llama", 4, ["a", "b", "c"]), ("qwen", 8, ["a", "y", "z"]), ("later", 8, ["a", "b", "z"])]
    {
        scratch.model(folder, &["p", "q", "r"].map(|hash| (hash, adding("1", size))));
        scratch.edit_json(&format!("{folder}/index.json"), |index| {
            (0..3).for_each(|at| index[at]["shape_hash"] = shapes[at].into())
        });
    }
    scratch.done(rebuild("llama"));
    assert!(scratch.refusal(rebuild("qwen")).contains("only 1 of its 3 input shapes"));
    scratch.done(rebuild("later"));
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
            for step in [REBUILD, REBUILD, merge("in"), gc()] {
                scratch.done(step);
            }
            assert_eq!(scratch.read(&format!("{own}/repro.py")), scratch.read(&format!("{FOLDER}/repro.py")));
        }
    }
}

#[test]
fn a_new_corpus_is_grouped_as_the_one_that_it_is_made_from() {
    let scratch = Folder::default();
    scratch.model("in/m", &[("abc", adding("1", 4)), ("def", adding("1", 8))]);
    scratch.done(REBUILD.by_structure());
    scratch.done(merge("repros").to("merged"));
    scratch.done(rebuild("repros").to("built"));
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
            scratch.done(REBUILD);
        };
        // The first edit fills in a count that was not recorded.
        for (count, first) in [(40, gc()), (50, REBUILD)] {
            edit(count);
            for step in [first, merge("in"), gc()] {
                scratch.done(step);
                assert_eq!(counts(), [count, count], "{step:?}");
            }
            recapture(3);
            assert_eq!(counts(), [count, count]);
        }
        edit(3);
        scratch.done(gc());
        assert_eq!(counts(), [3, 3]);
        recapture(5);
        assert_eq!(counts(), [5, 5]);
    }
}

#[test]
fn gc_removes_nothing_while_manifest_and_folders_disagree() {
    let disagreements: [fn(&Folder); 5] = [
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
        assert!(scratch.refusal(gc()).contains("nothing was removed"));
        assert_eq!(scratch.tree("repros"), before);
    }
}

#[test]
fn a_renamed_folder_outlasts_the_merge_of_another_model() {
    let scratch = corpus();
    std::fs::rename(scratch.path(FOLDER), scratch.path("repros/canonical/mine")).unwrap();
    let before = scratch.tree("repros/canonical/mine");
    scratch.model("more/n", &[("def", adding("1", 4))]);
    assert!(
        scratch.done(merge("more")).diagnostics.iter().any(|it| it.message.contains("under another name"))
    );
    scratch.refusal(gc());
    assert_eq!(scratch.tree("repros/canonical/mine"), before);
}

#[test]
fn a_dir_may_be_spelled_as_a_path() {
    for dir in ["pointwise_abc/", "./pointwise_abc", "canonical/pointwise_abc/"] {
        let scratch = corpus();
        let before = scratch.tree("repros");
        scratch.edit_json(MANIFEST, |all| all["models"]["m"]["repros"][0]["dir"] = json!(dir));
        assert_sound(&scratch, "repros");
        scratch.done(gc());
        assert_eq!(scratch.tree("repros"), before);
    }
}

#[test]
fn a_count_is_read_however_it_is_spelled_or_else_refused_with_its_place() {
    let scratch = Folder::default();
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
        scratch.done(REBUILD);
        assert_eq!(occurrences(), 12);
        in_manifest(count);
        scratch.done(gc());
        assert_eq!(occurrences(), 12);
    }
    for count in [json!(1.5), json!(-1), json!("many"), json!(true), json!(1e300)] {
        capture(&count);
        assert!(scratch.skipped(REBUILD).contains("index.json: entry 0: `occurrences` is"));
        assert_eq!(occurrences(), 12);
    }
    in_manifest(json!(1.5));
    assert!(scratch.refusal(gc()).contains("model `m`: entry 0: `occurrences` is 1.5"));
    in_manifest(json!(12));
    scratch.edit_json(SHAPES, |shapes| shapes["points"][0]["inputs"][0][0] = json!([4.0]));
    assert_sound(&scratch, "repros");
    scratch.edit_json(MANIFEST, |all| all["format_version"] = json!("2"));
    assert!(scratch.refusal(gc()).contains("needs a newer recanon"));
}

/// `released/` has a corpus, without its harness, and one of its captures, as version 0.1.0 wrote them.
#[test]
fn what_the_first_release_stored_is_read_whole_and_keeps_its_edits() {
    let scratch = Folder::default();
    for (path, text) in scratch.tree(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/corpus")) {
        scratch.write(&format!("repros/{path}"), text);
    }
    for (path, text) in scratch.tree(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/captures")) {
        scratch.write(&format!("in/{path}"), text);
    }
    let checked = recanon_check::check(&scratch.path("repros"), &Default::default()).unwrap();
    assert_eq!(checked.to_json(false), json!({"patterns": 1, "points": 2, "findings": []}));
    let shapes = format!("repros/canonical/{}/shapes.json", scratch.list("repros/canonical")[0]);
    for generator in [None, Some(json!(["uniform", 3.0, 5.0]))] {
        if let Some(generator) = generator {
            scratch.edit_json(&shapes, |shapes| shapes["points"][1]["inputs"][0][2]["gen"] = generator);
        }
        let before = (scratch.json(&shapes), scratch.json(MANIFEST)["models"].take());
        for step in [REBUILD, merge("in"), gc()] {
            scratch.done(step);
            assert_eq!((scratch.json(&shapes), scratch.json(MANIFEST)["models"].take()), before, "{step:?}");
        }
    }
}
