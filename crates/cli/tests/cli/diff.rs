//! `recanon diff`.

use serde_json::{Value, json};

use crate::support::{Scratch, adding, region};

fn chain(operators: &[&str]) -> String {
    let calls =
        operators.iter().enumerate().map(|(at, op)| format!("v{} = aten.{op}.default(v{at});", at + 1));
    let body = format!("{} return v{}", calls.collect::<String>(), operators.len());
    region("v0", &body, "torch.randn(16, device='cuda')")
}

fn diff(old: &[(&str, String)], new: &[(&str, String)]) -> (Value, String) {
    let scratch = Scratch::new();
    scratch.model("old/m", old);
    scratch.model("new/m", new);
    let result = (scratch.run("diff old new --json", 0).json(), scratch.run("diff old new", 0).stdout);
    assert_eq!(scratch.list("."), ["new", "old"]);
    result
}

/// Two branches that differ only in their constants and strides, in either order.
fn symmetric(random: &mut fastrand::Rng) -> String {
    let tensor = |strides| format!("torch.randn(4, device='cuda').as_strided([2, 2], {strides})");
    let [(a, x), (b, y)] =
        [(); 2].map(|()| (random.u8(2..4), tensor(random.choice(["[2, 1]", "[1, 2]"]).unwrap())));
    let body = format!(
        "p = aten.mul.Tensor(x, {a}); q = aten.mul.Tensor(y, {b}); r = aten.add.Tensor(p, q); return r"
    );
    region(if random.bool() { "x, y" } else { "y, x" }, &body, &format!("{x}, {y}"))
}

#[test]
fn captures_equal_the_corpus_built_from_them_in_either_grouping() {
    for seed in 0..6 {
        let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(seed));
        for model in ["in/a", "in/b"] {
            let regions =
                (0..8).map(|_| (random.choice(["aaa", "bbb", "ccc"]).unwrap(), symmetric(&mut random)));
            scratch.model(model, &regions.collect::<Vec<_>>());
        }
        scratch.run("canonicalize --aten-dir in", 0);
        scratch.run("canonicalize --aten-dir in --out-dir merged --group-by structure", 0);
        for sides in ["in", "in --corpus merged", "merged repros"] {
            let diff = scratch.run(&format!("diff {sides} --json"), 0).json();
            assert_eq!(
                (&diff["patterns"], &diff["models"]),
                (&json!([]), &json!({})),
                "seed {seed}: {sides}"
            );
            assert_eq!(diff["totals"]["new"]["occurrences"], 16);
        }
    }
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

#[test]
fn what_cannot_be_read_sets_the_status() {
    let scratch = Scratch::new();
    scratch.model("old/m", &[("aaa", adding("1", 4))]);
    scratch.model("new/n", &[("aaa", adding("1", 4)), ("bbb", "class (".into())]);
    let output = scratch.run("diff old new", 1);
    assert!(output.stderr.contains("region_001.py"));
    assert!(output.stdout.contains("- model m") && output.stdout.contains("+ model n"), "{}", output.stdout);
    for wrong in ["old nowhere", "old", "old new --corpus new"] {
        scratch.run(&format!("diff {wrong}"), 2);
    }
}
