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
fn programs_under_one_hash_are_split_with_suffixes_that_do_not_depend_on_the_others() {
    let scratch = Scratch::new();
    let summing = |dim: usize| {
        ("abc", region("x", &format!("return aten.sum.dim_IntList(x, [{dim}])"), "torch.randn(2, 2, 2)"))
    };
    scratch.model("in/m", &[summing(1), summing(2)]);
    scratch.run(CANONICALIZE, 0);
    let two = scratch.list("out/canonical");
    scratch.model("in/m", &[summing(0), summing(2), summing(1)]);
    scratch.run(CANONICALIZE, 0);
    let three = scratch.list("out/canonical");
    assert_eq!((two.len(), three.len()), (2, 3));
    assert!(
        two.iter().all(|name| name.starts_with("pointwise_abc_") && three.contains(name)),
        "{two:?} {three:?}"
    );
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
fn operands_are_not_swapped_where_a_later_view_needs_their_order() {
    let scratch = Scratch::new();
    let adding = |operands: &str, inputs: &str| {
        let body = format!(
            "e = aten.exp.default(x); s = aten.add.Tensor({operands}); return aten.view.default(s, [-1])"
        );
        ("abc", region("x, y", &body, inputs))
    };
    let dense = "torch.randn(2, 3), torch.randn(2, 3)";
    scratch.model("in/m", &[adding("e, y", dense), adding("y, e", dense)]);
    assert_eq!(scratch.run(&format!("{CANONICALIZE} --json"), 0).json()["patterns"], 1);
    scratch
        .model("in/m", &[adding("e, y", dense), adding("y, e", "torch.randn(3, 2).t(), torch.randn(2, 3)")]);
    assert_eq!(scratch.run(&format!("{CANONICALIZE} --json"), 0).json()["patterns"], 2);
}

#[test]
fn a_v3_index_supplies_the_inputs_and_occurrences() {
    let scratch = Scratch::new();
    scratch.write(
        "in/m/region_0.py",
        region("x, _shape_param_0", "return aten.view.default(x, _shape_param_0)", "unreadable()"),
    );
    let inputs = json!([[[6], "bf16", {"off": 2}], ["S", [2, 3]]]);
    let entry = json!({"file": "C:\\old\\region_0.py", "pattern_hash": "abc", "shape_hash": "def", "inputs": inputs, "occurrences": 3});
    scratch.write("in/m/index.json", json!({"captured": [entry, entry], "dropped": []}).to_string());
    scratch.run(CANONICALIZE, 0);
    assert_eq!(
        scratch.json("out/canonical/pointwise_abc/shapes.json")["points"],
        json!([{"shape_hash": "def", "models": {"m": {"occurrences": 6}}, "inputs": inputs}])
    );
    assert_eq!(
        scratch.read("out/canonical/pointwise_abc/shapes.txt"),
        "m_def: (T([6], bf16), S([2, 3]))  # cnt: 2\n"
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
fn recorded_text_stays_text() {
    let scratch = Scratch::new();
    scratch.write("in/a\"\"\"\nb: #/r.py", adding("1", 4));
    scratch.write(
        "in/a\"\"\"\nb: #/index.json",
        r#"[{"file": "r.py", "kind": "../../x", "pattern_hash": "abc", "shape_hash": "1"}]"#,
    );
    scratch.run(CANONICALIZE, 0);
    assert_eq!(scratch.list("out/canonical"), ["______x_abc"]);
    assert_eq!(
        scratch.read("out/canonical/______x_abc/shapes.txt"),
        "a____b____1: (T([4], f32),)  # cnt: 1\n"
    );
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
