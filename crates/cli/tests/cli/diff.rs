//! `recanon diff`.

use serde_json::json;

use crate::support::{Scratch, adding, region};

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
