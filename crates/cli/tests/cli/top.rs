//! `recanon top`, and how a corpus is read for it.

use recanon_corpus::choose;
use recanon_fixtures::public::{self, A, B};
use serde_json::{Value, json};

use crate::support::{Scratch, adding};

#[track_caller]
fn weights(scratch: &Scratch, flags: &str, status: i32) -> Value {
    let ranking = scratch.run(&format!("top --json {flags}"), status).json();
    ranking["points"].as_array().unwrap().iter().map(|row| json!([row["point"], row["weight"]])).collect()
}

#[test]
fn points_are_weighted_by_the_chosen_models() {
    let scratch = Scratch::around(public::corpus());
    let all = json!([["aaaa0001", 5600.0], ["bbbb0001", 2000.0], ["aaaa0002", 400.0]]);
    assert_eq!(weights(&scratch, "", 0), all);
    let bert = json!([["bbbb0001", 2000.0], ["aaaa0001", 1600.0], ["aaaa0002", 400.0]]);
    assert_eq!(weights(&scratch, "--model be*", 0), bert);
    let text = scratch.run("top -n 2", 0).stdout;
    assert!(
        text.contains("2 of 3 points: 95.0% of 8.0 kB moved; left out 1 point that no model uses"),
        "{text}"
    );
    for (cover, rows) in [("70%", 1), ("70.1%", 2), ("0.95", 2), ("100%", 3)] {
        assert_eq!(weights(&scratch, &format!("--cover {cover}"), 0).as_array().unwrap().len(), rows);
    }
    for wrong in ["--model gpt", "--cover 90", "--cover 0%", "--by gap", "--timings nowhere.json"] {
        scratch.run(&format!("top {wrong}"), 2);
    }
}

#[test]
fn a_set_names_the_listed_points() {
    let scratch = Scratch::around(public::corpus());
    scratch.run("top --cover 90% --emit-set set.json", 0);
    let entries =
        json!([{"name": A, "shape_hashes": ["aaaa0001"]}, {"name": B, "shape_hashes": ["bbbb0001"]}]);
    assert_eq!(scratch.json("set.json")["patterns"], entries);

    scratch.write("v2/canonical/p_abc/repro.py", adding("1", 1));
    scratch.write("v2/canonical/p_abc/shapes.txt", "small: (T([4], f32))\nlarge: (T([40], f32))");
    scratch.run("top --corpus v2 -n 1 --emit-set set.json", 0);
    assert_eq!(scratch.json("set.json")["patterns"], json!([{"name": "p_abc", "shape_labels": ["large"]}]));
}

#[test]
fn timings_from_elsewhere_find_their_points() {
    let scratch = Scratch::around(public::corpus());
    let result = |time: f64, sol: f64| json!({"compiled_us": time, "memcopy_sol_us": sol});
    let sweep = json!({
        "_metadata": {"schema_version": 1},
        "/far/away/renamed_0123456789ab/repro.py": {"other_model_aaaa0001": result(10.0, 9.0), "default": result(1.0, 1.0)},
        format!("repros/canonical/{B}/repro.py"): {"default": result(30.0, 10.0), "bert_cccc0000": result(1.0, 1.0)},
        "__summary__": {"total": 2},
    });
    scratch.write("sweep.json", sweep.to_string());
    assert_eq!(weights(&scratch, "--timings sweep.json", 0), json!([["aaaa0001", 70.0], ["bbbb0001", 30.0]]));
    let by_gap = json!([["bbbb0001", 20.0], ["aaaa0001", 7.0]]);
    assert_eq!(weights(&scratch, "--timings sweep.json --by gap", 0), by_gap);
    let said = scratch.run("top --timings sweep.json", 0).stderr;
    assert!(
        said.contains("1 point without a timing") && said.contains("no single point for 1 result"),
        "{said}"
    );

    scratch.edit_json("sweep.json", |it| it["x/repro.py"] = json!({"default": {"compiled_us": -1}}));
    assert!(scratch.run("top --timings sweep.json", 1).stderr.contains("is not a time"));
    scratch.write("sweep.json", "[]");
    assert!(scratch.run("top --timings sweep.json", 2).stderr.contains("not sweep results"));
}

#[test]
fn our_manifest_is_the_truth_and_its_entries_add_up() {
    let scratch = Scratch::new();
    scratch.model("in/m", &[("aaa", adding("1", 10)), ("aaa", adding("1", 10))]);
    scratch.run("canonicalize --aten-dir in", 0);
    assert_eq!(weights(&scratch, "", 0), json!([["00c0ffee", 160.0]]));
    scratch.edit_json("repros/manifest.json", |it| it["models"]["m"]["repros"][0]["occurrences"] = 4.into());
    assert_eq!(weights(&scratch, "--corpus repros/canonical", 0), json!([["00c0ffee", 400.0]]));
    scratch.write("repros/manifest.json", "{");
    assert_eq!(weights(&scratch, "", 1), json!([["00c0ffee", 80.0]]));
}

#[test]
fn a_v2_manifest_is_matched_by_shape_hash() {
    let scratch = Scratch::new();
    scratch.write("repros/canonical/p_abc/repro.py", adding("1", 1));
    scratch.write(
        "repros/canonical/p_abc/shapes.txt",
        "cnt: 1, ((T([4], f32),), {})\ncnt: 1, ((T([40], f32),), {})",
    );
    // The MD5 of `["[4]:torch.float32"]`, and of the same with 40.
    let uses = |hash: &str| json!({"repros": [{"pattern_hash": "abc", "shape_hash": hash}]});
    let models = json!({"small": uses("084ac798"), "large": uses("4eee17d5")});
    scratch.write("repros/manifest.json", json!({"version": 1, "models": models}).to_string());
    assert_eq!(weights(&scratch, "--model small", 0), json!([["0", 32.0]]));
    assert_eq!(weights(&scratch, "--model large", 0), json!([["1", 320.0]]));
}

#[test]
fn a_damaged_point_costs_only_itself() {
    let scratch = Scratch::around(public::corpus());
    scratch
        .edit_json(&format!("repros/canonical/{A}/shapes.json"), |it| it["points"][0]["inputs"] = json!([]));
    assert_eq!(weights(&scratch, "", 1), json!([["bbbb0001", 2000.0], ["aaaa0002", 400.0]]));
    let error =
        choose(&scratch.path("repros"), "0123@aaaa0001", &Default::default()).unwrap_err().to_string();
    assert!(error.contains("point aaaa0001: "), "{error}");
}
