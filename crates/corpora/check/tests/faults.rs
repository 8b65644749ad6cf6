//! Each planted fault has its own finding.

use recanon_check::{Report, check};
use recanon_fixtures::{Folder, adding, merge, region};
use serde_json::{Value, json};

const FOLDER: &str = "repros/canonical/pointwise_abc";

fn corpus(regions: &[String]) -> Folder {
    let scratch = Folder::default();
    scratch.model("in/m", &regions.iter().map(|text| ("abc", text.clone())).collect::<Vec<_>>());
    scratch.done(merge("in"));
    scratch
}

#[track_caller]
fn checked(scratch: &Folder, has_errors: bool) -> Report {
    let report = check(&scratch.path("repros"), &Default::default()).unwrap();
    assert_eq!(report.errors() > 0, has_errors, "{report}");
    report
}

#[track_caller]
fn codes(scratch: &Folder, has_errors: bool) -> Vec<String> {
    checked(scratch, has_errors).findings.iter().map(|finding| finding.code.name().into()).collect()
}

fn edit_points(scratch: &Folder, edit: impl FnOnce(&mut Value)) {
    scratch.edit_json(&format!("{FOLDER}/shapes.json"), |shapes| edit(&mut shapes["points"]));
}

#[test]
fn an_unknown_operator_is_named() {
    for (op, has_errors) in [
        ("torch.ops.vendor.fused.default", false),
        ("aten.hardswish.default", false),
        ("aten.nonsense.default", true),
    ] {
        let scratch = corpus(&[region("x", &format!("return aten.neg.default({op}(x))"), "torch.randn(4)")]);
        let report = checked(&scratch, has_errors).to_string();
        assert!(
            report.contains(&format!("[unknown-operator]: {}", op.trim_start_matches("torch.ops."))),
            "{report}"
        );
    }
}

#[test]
fn indices_are_written_in_range_and_found_when_they_are_not() {
    let scratch = corpus(&[region(
        "table, ids",
        "return aten.embedding.default(table, ids)",
        "torch.randn(10, 2), torch.randint(100, [4])",
    )]);
    assert!(codes(&scratch, false).is_empty());
    edit_points(&scratch, |points| {
        assert_eq!(std::mem::replace(&mut points[0]["inputs"][1][2]["gen"][2], json!(11)), 10)
    });
    assert!(
        checked(&scratch, true)
            .to_string()
            .contains("`arg1_1` can give `embedding` indices from 0 to 10, for a size of 10")
    );
}

#[test]
fn a_baked_count_is_found_in_each_of_its_forms() {
    for (scaling, has_errors) in [
        ("div.Scalar(s, 48)", true),
        ("mul.Tensor(s, 1 / 48)", true),
        ("mul.Tensor(s, 48 / 47)", true),
        ("mul.Tensor(s, 0.125)", false),
    ] {
        let body = format!("s = aten.sum.dim_IntList(x, [0, 2]); return aten.{scaling}");
        let scratch = corpus(
            &["6, 3, 8", "2, 3, 4", "4, 5, 12"]
                .map(|shape| region("x", &body, &format!("torch.randn({shape})"))),
        );
        assert_eq!(codes(&scratch, has_errors), vec!["baked-constant"; has_errors as usize], "{scaling}");
    }
}

#[test]
fn records_that_disagree_are_found() {
    let fresh = || corpus(&[adding("1", 4), adding("1", 8)]);
    let scratch = fresh();
    edit_points(&scratch, |points| _ = points.as_array_mut().unwrap().pop());
    assert_eq!(codes(&scratch, true), ["manifest-mismatch"]);

    let scratch = fresh();
    scratch.edit_json("repros/manifest.json", |manifest| {
        _ = manifest["models"]["m"]["repros"].as_array_mut().unwrap().pop()
    });
    assert_eq!(codes(&scratch, true), ["manifest-mismatch"]);

    for (key, value) in [
        ("models", json!(["other"])),
        ("n_models", json!(7)),
        ("pattern_hash", json!("def")),
        ("structure_hash", json!("0")),
    ] {
        let scratch = fresh();
        scratch.edit_json(&format!("{FOLDER}/meta.json"), |meta| meta[key] = value);
        assert_eq!(codes(&scratch, true), ["meta-mismatch"], "{key}");
    }

    let scratch = fresh();
    edit_points(&scratch, |points| points[1]["shape_hash"] = points[0]["shape_hash"].clone());
    assert!(codes(&scratch, true).contains(&"duplicate-point".into()));

    let scratch = fresh();
    scratch.write(&format!("{FOLDER}/repro.py"), "class Repro(");
    assert_eq!(codes(&scratch, true), ["unreadable"]);
}
