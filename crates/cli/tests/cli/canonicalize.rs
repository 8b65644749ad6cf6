//! `recanon canonicalize` on a new folder.

use std::process::Stdio;

use serde_json::json;

use crate::support::{Scratch, adding, region};

const CANONICALIZE: &str = "canonicalize --aten-dir in --out-dir out";

#[test]
fn constants_that_differ_are_lifted_and_the_others_stay() {
    let scratch = Scratch::new();
    let norm = |eps: &str, size: usize| {
        let body = format!(
            "a = aten.add.Tensor(x, {eps}); m = aten.mul.Tensor(a, 0.5); return aten.view.default(m, [{size}, 1])"
        );
        region("x", &body, &format!("torch.randn({size}, device='cuda')"))
    };
    scratch.model("in/hf/a", &[("abc", norm("1e-05", 4))]);
    scratch.model("in/hf/b", &[("abc", norm("-inf", 6)), ("abc", norm("1e-05", 4))]);
    let summary = scratch.run(CANONICALIZE, 0).stdout;
    assert!(summary.contains("lifted:  2 constants") && summary.contains("2 models,  2 shapes"), "{summary}");

    assert_eq!(
        scratch.list("out/canonical/pointwise_abc"),
        ["meta.json", "repro.py", "shapes.json", "shapes.txt"]
    );
    let repro = scratch.read("out/canonical/pointwise_abc/repro.py");
    assert!(
        repro.contains("forward(self, arg0_1: \"f32[4]\", _lifted_other_0, _lifted_size_1)")
            && repro.contains("(add, 0.5)"),
        "{repro}"
    );
    let shapes = scratch.read("out/canonical/pointwise_abc/shapes.json");
    assert!(
        shapes.contains("[[6],\"f32\"],\n        [\"sc\",-Infinity],\n        [\"S\",[6,1]]"),
        "{shapes}"
    );
    assert_eq!(
        scratch.json("out/manifest.json")["models"]["hf/b"]["repros"][1],
        json!({"pattern_hash": "abc", "shape_hash": "00c0ffee", "region_index": "", "original_file": "region_001.py", "dir": "pointwise_abc", "point": scratch.json("out/canonical/pointwise_abc/shapes.json")["points"][0]["shape_hash"]})
    );
    assert!(!shapes.contains("00c0ffee"), "a hash that two points recorded names neither");
}

#[test]
fn grouping_by_structure_lines_up_symmetric_branches() {
    let scratch = Scratch::new();
    let (short, long) = ("torch.randn(3)", "torch.randn(2, 3)");
    let first = "a = aten.mul.Tensor(x, 2); b = aten.mul.Tensor(y, 3); return aten.add.Tensor(a, b)";
    let second = "q = aten.mul.Tensor(y, 3); p = aten.mul.Tensor(x, 2); dead = aten.exp.default(p); return aten.add.Tensor(q, p)";
    scratch.model(
        "in/m",
        &[
            ("abc", region("x, y", first, &format!("{short}, {long}"))),
            ("def", region("y, x", second, &format!("{long}, {short}"))),
        ],
    );
    assert_eq!(scratch.run(&format!("{CANONICALIZE} --json"), 0).json()["patterns"], 2);
    let report = scratch.run(&format!("{CANONICALIZE} --json --group-by structure"), 0).json();
    assert_eq!(
        (&report["patterns"], &report["points"], &report["folders"][0]["lifted"]),
        (&json!(1), &json!(1), &json!(0))
    );
}

#[test]
fn the_bytes_do_not_depend_on_threads_or_on_the_working_directory() {
    let scratch = Scratch::new();
    for model in 0..40 {
        let regions: Vec<_> = (0..20)
            .map(|index| (["a", "b", "c"][index % 3], adding(&(model % 7).to_string(), index % 5)))
            .collect();
        scratch.model(&format!("in/m{model}"), &regions);
    }
    scratch.run("canonicalize --aten-dir in --out-dir one --jobs 1", 0);
    let elsewhere = scratch
        .command("canonicalize --aten-dir .. --out-dir ../../eight --jobs 8")
        .current_dir(scratch.path("in/m3"))
        .output();
    assert!(elsewhere.unwrap().status.success());
    assert_eq!(scratch.tree("one"), scratch.tree("eight"));
}

#[test]
fn what_cannot_be_read_is_named_and_the_rest_goes_on() {
    let scratch = Scratch::new();
    let loading = region("x", "return aten.neg.default(x)", "torch.load('x.pt')");
    scratch.model("in/m", &[("abc", adding("1", 4)), ("abc", loading), ("../up", adding("1", 4))]);
    scratch.write("in/cut/index.json", "[{");
    let output = scratch.run(CANONICALIZE, 1);
    for expected in [
        "in/m/region_001.py:11: `torch.load('x.pt')` cannot be read",
        "^^^^",
        "\"../up\"",
        "in/cut/index.json: not valid JSON",
    ] {
        assert!(output.stderr.contains(expected), "{expected} is not in {}", output.stderr);
    }
    assert!(output.stdout.contains("skipped: 3 items"), "{}", output.stdout);
    assert_eq!(scratch.list("out/canonical"), ["pointwise_abc"]);
}

#[test]
fn without_captures_nothing_is_written() {
    let scratch = Scratch::new();
    assert!(scratch.run("canonicalize", 2).stderr.contains("output/aten_repros"));
    scratch.write("in/notes.txt", "");
    assert!(scratch.run(CANONICALIZE, 2).stderr.contains("found no index.json"));
    assert_eq!(scratch.list("."), ["in"]);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = Scratch::new();
    scratch.model("in/m", &[("abc", adding("1", 4))]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = scratch.command(CANONICALIZE).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}
