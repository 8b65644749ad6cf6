//! `recanon export`. That its files run is tested with PyTorch, in `tests/test_export.py`.

use recanon_ir::{Device, Generator};

use crate::support::{Scratch, adding, region};

/// A corpus of `regions`, and the name of each one's point.
fn corpus(regions: &[String]) -> (Scratch, Vec<String>) {
    let scratch = Scratch::new();
    scratch.model("captures/model", &Vec::from_iter(regions.iter().map(|text| ("abc123", text.clone()))));
    scratch.run("canonicalize --aten-dir captures --out-dir repros", 0);
    let manifest = scratch.json("repros/manifest.json");
    let name = |entry: &serde_json::Value| {
        format!("{}@{}", entry["dir"].as_str().unwrap(), entry["point"].as_str().unwrap())
    };
    let names = manifest["models"]["model"]["repros"].as_array().unwrap().iter().map(name).collect();
    (scratch, names)
}

/// What stands before the judge's rule.
fn program(text: &str) -> &str {
    text.split_once("def compare_with_eager").unwrap().0
}

#[test]
fn each_point_gets_its_own_constants_and_only_the_imports_that_it_uses() {
    let (scratch, names) = corpus(&[adding("1.5", 4), adding("-inf", 6)]);
    let [first, second] = [0, 1].map(|index| scratch.run(&format!("export {}", names[index]), 0).stdout);
    assert!(first.contains(r#": "f32[4]" = torch.ops.aten.add.Tensor(arg0_1, 1.5)"#), "{first}");
    assert!(second.contains(r#": "f32[6]" = torch.ops.aten.add.Tensor(arg0_1, -inf)"#), "{second}");
    let imports = |text: &str| {
        program(text).lines().filter(|line| line.contains("import ")).collect::<Vec<_>>().join("; ")
    };
    assert_eq!(imports(&first), "import sys; import torch");
    assert_eq!(imports(&second), "import sys; from math import inf; import torch");
}

#[test]
fn recanon_reads_back_the_layouts_aliases_and_bounds() {
    let text = region("a, b, i", "e = aten.embedding.default(a, i); return (e, b)", "")
        .replace("return []", "base = torch.randn(60, device='cuda')\n    return [base[:30].view(3, 10).t(), base[20:], torch.randint(0, 99, [4], device='cuda')]");
    let (scratch, names) = corpus(&[text]);
    let json = scratch.run(&format!("export {} --json -o out/bug.py", names[0]), 0).json();
    assert_eq!((&json["source"], &json["file"]), (&scratch.read("out/bug.py").into(), &"out/bug.py".into()));
    let inputs = recanon_parse::parse_region(scratch.read("out/bug.py").as_bytes()).unwrap().inputs;
    let tensors: Vec<_> = inputs.tensors().map(|(_, tensor)| tensor).collect();
    assert_eq!((tensors[0].strides(), tensors[1].offset()), (&[1, 10][..], 20));
    assert_eq!((tensors[0].alias_group, tensors[1].alias_group), (Some(0), Some(0)));
    assert_eq!(
        (&tensors[2].generator, &tensors[2].device),
        (&Some(Generator::Index { low: 0, high: 10 }), &Device::Cuda)
    );
}

#[test]
fn the_device_is_rewritten_in_the_graph_too() {
    let body = "f = aten.full.default([4], 1.0, device=device(type='cuda', index=0)); y = aten.add.Tensor(x, f); return y";
    let (scratch, names) = corpus(&[region("x", body, "torch.randn(4, device='cuda')")]);
    let text = scratch.run(&format!("export {} --device cpu", names[0]), 0).stdout;
    assert!(text.contains("device(type='cpu')") && !program(&text).contains("cuda"), "{text}");
}

#[test]
fn what_cannot_be_done_is_named() {
    let (scratch, names) = corpus(&[adding("1", 4)]);
    assert!(scratch.run("export nothing", 2).stderr.contains("nothing"));
    assert!(scratch.run(&format!("export {} --device meta --compile", names[0]), 2).stderr.contains("meta"));
    assert!(
        scratch
            .run(&format!("export {} -o captures", names[0]), 2)
            .stderr
            .contains("could not write captures")
    );
}

#[test]
fn sizes_replace_the_symbols() {
    let (scratch, names) = corpus(&[adding("1.5", 4)]);
    let resized = scratch.run(&format!("export {} --sizes 9", names[0]), 0).stdout;
    assert!(resized.contains(r#": "f32[9]" = torch.ops.aten.add.Tensor(arg0_1, 1.5)"#), "{resized}");
    assert!(scratch.run(&format!("export {} --sizes 9,9", names[0]), 2).stderr.contains("its own are [4]"));
}

#[test]
fn the_file_does_not_tell_whose_model_it_is() {
    let scratch = Scratch::new();
    let comment = "# File: /home/grace/lab/net.py:3 in forward, code: x + 1\n        y = ";
    scratch.model("in/m", &[("aaa", adding("1", 4).replace("y = ", comment))]);
    scratch.run("canonicalize --aten-dir in", 0);
    let source = scratch.run("export aaa", 0).stdout;
    assert!(source.contains("# File: net.py:3 in forward") && !source.contains("grace"), "{source}");
}
