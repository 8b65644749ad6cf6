//! `recanon check`: what it prints, and its status.

use serde_json::{Value, json};

use crate::support::{Scratch, adding, region};

const FOLDER: &str = "repros/canonical/pointwise_abc";

fn corpus(regions: &[String]) -> Scratch {
    let scratch = Scratch::new();
    scratch.model("in/m", &regions.iter().map(|text| ("abc", text.clone())).collect::<Vec<_>>());
    scratch.run("merge in", 0);
    scratch
}

#[track_caller]
fn codes(scratch: &Scratch, status: i32) -> Vec<String> {
    let report = scratch.run("check --json", status).json();
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["code"].as_str().unwrap().into())
        .collect()
}

fn edit_points(scratch: &Scratch, edit: impl FnOnce(&mut Value)) {
    scratch.edit_json(&format!("{FOLDER}/shapes.json"), |shapes| edit(&mut shapes["points"]));
}

#[test]
fn inputs_that_do_not_fit_are_found_at_their_point() {
    let viewing = |size| region("x", "return aten.view.default(x, [-1, 4])", &format!("torch.randn({size})"));
    let scratch = corpus(&[viewing(4)]);
    assert_eq!(scratch.run("check --json", 0).json(), json!({"patterns": 1, "points": 1, "findings": []}));
    edit_points(&scratch, |points| points[0]["inputs"][0][0] = json!([6]));
    let message = "`view` (aten.view.default): the shape [-1, 4] does not suit a tensor of shape [6]";
    let finding = json!({"dir": "pointwise_abc", "point": "00c0ffee", "code": "input-mismatch", "message": message, "severity": "error"});
    assert_eq!(scratch.run("check --json", 1).json()["findings"][0], finding);
    edit_points(&scratch, |points| points[0]["inputs"] = json!([]));
    assert_eq!(codes(&scratch, 1), ["input-mismatch"]);
    assert!(scratch.run("check", 1).stdout.starts_with("pointwise_abc@00c0ffee: error[input-mismatch]: "));
    assert!(scratch.run("check --corpus in", 2).stderr.contains("not a corpus"));
}

#[test]
fn warnings_leave_the_status_clean() {
    let scratch = corpus(&[adding("1", 4)]);
    scratch.model("in/m", &[("def", adding("2", 4))]);
    scratch.run("merge in", 0);
    scratch.edit_json("repros/canonical/pointwise_def/shapes.json", |shapes| {
        shapes["points"][0]["inputs"][0][0] = json!([5])
    });
    assert_eq!(codes(&scratch, 0), ["unused", "duplicate-program", "annotation-mismatch"]);
    scratch.edit_json(&format!("{FOLDER}/meta.json"), |meta| meta["check_allow"] = json!(["unused"]));
    assert_eq!(codes(&scratch, 0), ["duplicate-program", "annotation-mismatch"]);
}

#[test]
fn orders_of_operands_whose_results_have_other_strides_are_two_programs() {
    // PyTorch gives `x.exp() + y` the strides of x, and `y + x.exp()` those of y.
    let adding = |hash, operands: &str, x: &str| {
        let body = format!("e = aten.exp.default(x); return aten.add.Tensor({operands})");
        (hash, crate::support::region("x, y", &body, &format!("{x}, torch.randn(2, 3)")))
    };
    for (x, has_oracle, folders) in [
        ("torch.randn(2, 3)", false, 1),
        ("torch.randn(3, 2).t()", false, 2),
        ("torch.randn(3, 2).t()", true, 2),
    ] {
        let scratch = Scratch::new();
        scratch.model("in/a", &[adding("abc", "e, y", x)]);
        scratch.run("canonicalize --aten-dir in --group-by structure", 0);
        if has_oracle {
            scratch.write(&format!("repros/canonical/{}/oracle.py", scratch.list("repros/canonical")[0]), "");
        }
        scratch.model("in/b", &[adding("def", "y, e", x)]);
        scratch.run("merge in/b", 0);
        let report = scratch.run("check --json --outputs", 0).json();
        assert_eq!((&report["patterns"], &report["findings"]), (&json!(folders), &json!([])), "{x}");
        let strides = report["outputs"].as_array().unwrap().iter().map(|it| &it["outputs"][0][2]["st"]);
        assert_eq!(strides.filter(|strides| **strides == json!([1, 2])).count(), folders - 1);
        assert_eq!(scratch.run("merge in --json", 0).json()["files_written"], 0);
    }
}
