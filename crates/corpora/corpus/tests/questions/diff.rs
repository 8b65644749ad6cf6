//! Comparing two sets of captures.

use recanon_corpus::Corpus;
use recanon_corpus::diff::compare;
use recanon_fixtures::{Folder, adding, region};
use serde_json::{Value, json};

fn chain(operators: &[&str]) -> String {
    let calls =
        operators.iter().enumerate().map(|(at, op)| format!("v{} = aten.{op}.default(v{at});", at + 1));
    let body = format!("{} return v{}", calls.collect::<String>(), operators.len());
    region("v0", &body, "torch.randn(16, device='cuda')")
}

fn diff(old: &[(&str, String)], new: &[(&str, String)]) -> (Value, String) {
    let scratch = Folder::default();
    let [old, new] = [("old", old), ("new", new)].map(|(side, regions)| {
        scratch.model(&format!("{side}/m"), regions);
        Corpus::of_captures(&scratch.path(side), &Default::default()).unwrap()
    });
    assert!(old.diagnostics.is_empty() && new.diagnostics.is_empty());
    assert_eq!(scratch.list("."), ["new", "old"]);
    let diff = compare(&old, &new);
    (json!(diff), diff.to_string())
}

#[test]
fn points_constants_counts_and_bytes_are_compared() {
    let old = [("aaa", adding("1e-05", 10)), ("aaa", adding("1", 20)), ("aaa", adding("1", 30))];
    let new =
        [adding("1e-06", 10), adding("1", 20), adding("1", 20), adding("1", 40)].map(|text| ("zzz", text));
    let (diff, text) = diff(&old, &new);
    let [pattern] = &diff["patterns"].as_array().unwrap()[..] else { panic!("{text}") };
    let [removed, added, counted, altered] = &pattern["points"].as_array().unwrap()[..] else {
        panic!("{text}")
    };
    assert_eq!((&removed["change"], &removed["old"]["bytes"]), (&json!("removed"), &json!(240)));
    assert_eq!((&added["change"], &added["new"]["tensors"]), (&json!("added"), &json!(["f32[40]"])));
    assert_eq!(counted["models"], json!({"m": {"old": 1, "new": 2}}));
    assert_eq!(altered["constants"], json!({"removed": {"add 1e-05": 1}, "added": {"add 1e-06": 1}}));
    assert_eq!([&diff["totals"]["old"]["bytes"], &diff["totals"]["new"]["bytes"]], [480, 720]);
    assert!(text.contains("~ model m: points 3, runs 3 -> 4, bytes 480 B -> 720 B"), "{text}");
}

#[test]
fn constants_that_change_places_are_a_change() {
    let program = |a: u8, b: u8| {
        let body = format!(
            "y = aten.pow.Tensor_Scalar(x, {a}); z = aten.exp.default(y); w = aten.pow.Tensor_Scalar(z, {b}); return w"
        );
        [("aaa", region("x", &body, "torch.randn(4, device='cuda')"))]
    };
    assert_eq!(diff(&program(2, 3), &program(3, 2)).0["patterns"][0]["points"][0]["rearranged"], true);
}

#[test]
fn nearly_equal_programs_are_paired() {
    let old = [("aaa", chain(&["exp", "neg", "tanh", "abs"])), ("bbb", chain(&["sin"]))];
    let new = [("ccc", chain(&["cos"])), ("ddd", chain(&["exp", "neg", "erf", "abs"]))];
    let (diff, text) = diff(&old, &new);
    let operators = json!({"removed": {"aten.tanh.default": 1}, "added": {"aten.erf.default": 1}});
    assert_eq!(diff["patterns"][2]["operators"], operators);
    for line in [
        "- pointwise_bbb",
        "+ pointwise_ccc",
        "~ pointwise_aaa -> pointwise_ddd",
        "1 pattern added, 1 removed, 1 changed",
    ] {
        assert!(text.contains(line), "{text}");
    }
}
