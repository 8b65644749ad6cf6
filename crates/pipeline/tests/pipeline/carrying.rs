//! What people added to a corpus goes with it into another.

use recanon_fixtures::{Folder, Step, adding, merge, rebuild};
use serde_json::json;

use crate::soundness::assert_sound;

const STEPS: [Step; 3] =
    [merge("old").to("new"), rebuild("old").to("new"), rebuild("old").to("new").by_structure()];

fn folder_of(scratch: &Folder, model: &str) -> String {
    let manifest = scratch.json("new/manifest.json");
    format!("new/canonical/{}", manifest["models"][model]["repros"][0]["dir"].as_str().unwrap())
}

/// Takes `step` twice, of which the second time changes nothing.
fn carry(scratch: &Folder, step: Step) {
    scratch.done(step);
    let first = scratch.tree("new");
    scratch.done(step);
    assert_eq!(scratch.tree("new"), first, "{step:?}");
    assert_sound(scratch, "new");
}

#[test]
fn files_and_keys_arrive_at_every_level() {
    let files = [
        "canonical/pointwise_abc/oracle.py",
        "canonical/pointwise_abc/runs/a.json",
        "README.md",
        "docs/a.md",
    ];
    let places = [
        ("manifest.json", ""),
        ("manifest.json", "/models/m"),
        ("manifest.json", "/models/m/repros/0"),
        ("canonical/pointwise_abc/meta.json", ""),
        ("canonical/pointwise_abc/shapes.json", ""),
        ("canonical/pointwise_abc/shapes.json", "/points/0"),
        ("canonical/pointwise_abc/shapes.json", "/points/0/models/m"),
    ];
    for step in STEPS {
        let scratch = Folder::default();
        scratch.model("in/m", &[("abc", adding("1", 4))]);
        scratch.done(merge("in").to("old"));
        files.iter().for_each(|file| scratch.write(&format!("old/{file}"), file));
        for (file, place) in places {
            scratch.edit_json(&format!("old/{file}"), |it| {
                it.pointer_mut(place).unwrap()["mine"] = json!(place)
            });
        }
        carry(&scratch, step);
        let moved = |file: &str| {
            format!("new/{file}").replace("new/canonical/pointwise_abc", &folder_of(&scratch, "m"))
        };
        files.iter().for_each(|file| assert_eq!(scratch.read(&moved(file)), *file));
        for (file, place) in places {
            assert_eq!(scratch.json(&moved(file)).pointer(place).unwrap()["mine"], place, "{file}");
        }
    }
}

#[test]
fn an_oracle_arrives_with_the_parameters_that_it_was_written_for() {
    let scratch = Folder::default();
    for (model, constant, size) in [("in/m", "1", 4), ("more/fits", "1", 8), ("more/other", "2", 4)] {
        scratch.model(model, &[("abc", adding(constant, size))]);
    }
    scratch.done(merge("in").to("old"));
    scratch.write("old/canonical/pointwise_abc/oracle.py", "mine");
    scratch.done(merge("more/fits").to("new"));
    carry(&scratch, merge("more/other old").to("new"));
    let folder = folder_of(&scratch, "m");
    assert_eq!(scratch.read(&format!("{folder}/oracle.py")), "mine");
    assert!(scratch.read(&format!("{folder}/repro.py")).contains("add.Tensor(arg0_1, 1)"));
    assert_eq!(scratch.json(&format!("{folder}/meta.json"))["models"], json!(["fits", "m"]));
    assert_eq!(scratch.json(&format!("{folder}/shapes.json"))["points"][1]["shape_hash"], "00c0ffee");
    assert!(!scratch.path(folder_of(&scratch, "other")).join("oracle.py").exists());
}

#[test]
fn folders_that_are_joined_lose_neither_files_nor_keys() {
    for file in ["notes.md", "oracle.py"] {
        let scratch = Folder::default();
        scratch.model("in/m", &[("abc", adding("1", 4)), ("def", adding("2", 4))]);
        scratch.done(merge("in").to("old"));
        for hash in ["abc", "def"] {
            scratch.write(&format!("old/canonical/pointwise_{hash}/{file}"), hash);
            scratch.edit_json(&format!("old/canonical/pointwise_{hash}/meta.json"), |it| {
                it["mine"] = json!(hash)
            });
        }
        carry(&scratch, STEPS[2]);
        let (folder, is_oracle) = (folder_of(&scratch, "m"), file == "oracle.py");
        let found = scratch.tree(&folder);
        // The joined program has one more parameter than either oracle.
        let first = if is_oracle { "carried/pointwise_abc/oracle.py" } else { file };
        assert_eq!((&found[first][..], &found[&format!("carried/pointwise_def/{file}")][..]), ("abc", "def"));
        assert_eq!(found.contains_key("carried/pointwise_def/repro.py"), is_oracle);
        assert!(
            !found.contains_key("oracle.py")
                && found["meta.json"].contains("\"abc\"")
                && found["meta.json"].contains("\"def\"")
        );
    }
}

#[test]
fn regrouping_in_place_keeps_the_keys_of_each_folder() {
    let scratch = Folder::default();
    scratch.model("in/m", &[("abc", adding("1", 4)), ("def", adding("2", 4))]);
    scratch.done(merge("in").to("new"));
    for hash in ["abc", "def"] {
        scratch.edit_json(&format!("new/canonical/pointwise_{hash}/shapes.json"), |it| {
            it["points"][0]["mine"] = json!(hash)
        });
    }
    carry(&scratch, rebuild("in").to("new").by_structure());
    let points = scratch.json(&format!("{}/shapes.json", folder_of(&scratch, "m")))["points"].take();
    for (index, hash) in ["abc", "def"].into_iter().enumerate() {
        let keys = Vec::from_iter(
            points[index].as_object().unwrap().iter().filter(|(key, _)| key.starts_with("mine")),
        );
        assert_eq!(keys, [(&"mine".to_owned(), &json!(hash))]);
    }
}
