//! `find`, `show` and `completions`.

use serde_json::{Value, json};

use crate::support::{Scratch, region};

/// Two models share a pattern that sums powers, each with its own exponent and size. One also has a custom call.
fn corpus() -> Scratch {
    let power_sum = |power: u32, columns: u32, dtype: &str| {
        let body = format!(
            "# File: net.py:7 in forward, code: (x ** n).sum(1); p = aten.pow.Tensor_Scalar(x, {power}); \
             c = aten.clone.default(p); s = aten.sum.dim_IntList(c, [1]); return s"
        );
        region("x", &body, &format!("torch.randn(8, {columns}, dtype=torch.{dtype}, device='cuda')"))
    };
    let custom =
        region("x", "y = torch.ops.mylib.fuse.default(x); return y", "torch.randn(3, device='cuda')");
    let scratch = Scratch::new();
    scratch.model("in/hf/small", &[("aaaa", power_sum(2, 8, "float32")), ("bbbb", custom)]);
    scratch.model("in/hf/large", &[("aaaa", power_sum(3, 1000, "bfloat16"))]);
    scratch.run("canonicalize --aten-dir in --out-dir repros", 0);
    scratch
}

fn models(scratch: &Scratch, arguments: &str) -> Value {
    let found = scratch.run(&format!("find --json {arguments}"), 0).json();
    found.as_array().unwrap().iter().flat_map(|found| found["models"].as_array().unwrap().clone()).collect()
}

#[test]
fn a_match_names_its_node_and_captures() {
    let found = corpus().run("find --json sum(pow($x,2))", 0).json();
    assert!(found[0]["dir"].as_str().unwrap().ends_with("aaaa"));
    let [only] = &found[0]["matches"].as_array().unwrap()[..] else { panic!("{found}") };
    assert_eq!((only["node"].is_string(), only["captures"].as_object().unwrap().len()), (true, 1));
}

#[test]
fn constants_and_filters_choose_among_points() {
    let scratch = corpus();
    for (arguments, expected) in [
        ("sum(pow)", json!(["hf/large", "hf/small"])),
        ("sum(pow) --exact", json!([])),
        ("sum(_,-1)", json!(["hf/large", "hf/small"])),
        ("sum(_,dim=-2)", json!([])),
        ("pow(_,3)", json!(["hf/large"])),
        ("pow:f32", json!(["hf/small"])),
        ("sum --model SM*", json!(["hf/small"])),
        ("sum --dtype bf16,f16", json!(["hf/large"])),
        ("sum --min-bytes 1kB", json!(["hf/large"])),
        ("sum --max-bytes 288", json!(["hf/small"])),
        ("sum --min-reduced 9 --max-reduced 1000", json!(["hf/large"])),
        ("fuse", json!(["hf/small"])),
    ] {
        assert_eq!(models(&scratch, arguments), expected, "{arguments}");
    }
    assert!(scratch.run("find sum --model nope", 0).stderr.contains("no model"));
}

#[test]
fn an_operator_that_inductor_decomposes_points_to_its_named_query() {
    assert!(corpus().run("find rms_norm", 0).stderr.contains("`rmsnorm`"));
}

#[test]
fn no_command_writes_over_what_it_reads() {
    let scratch = corpus();
    let (before, folder) = (scratch.tree("repros"), scratch.list("repros/canonical").remove(0));
    scratch.write("sweep.json", "{}");
    scratch.run("top --emit-set repros/manifest.json", 2);
    scratch.run("top --by bytes --timings sweep.json --emit-set ./sweep.json", 2);
    scratch.run(&format!("export aaaa -o repros/canonical/{folder}/repro.py"), 2);
    scratch.run(&format!("shrink aaaa -o repros/canonical/{folder}/repro.py -- false {{}}"), 2);
    assert_eq!((scratch.tree("repros"), scratch.read("sweep.json")), (before, "{}".into()));
}

#[test]
fn users_add_named_queries_and_see_their_mistakes() {
    let scratch = corpus();
    scratch.write("repros/queries.txt", "# A sum of squares\nenergy = sum(squared($x))\n");
    scratch.write("more.txt", "either = energy | pow(_, 3)");
    assert!(scratch.run("find --list", 0).stdout.contains("A sum of squares"));
    assert_eq!(models(&scratch, "energy"), json!(["hf/small"]));
    assert_eq!(models(&scratch, "either --queries more.txt"), json!(["hf/large", "hf/small"]));

    scratch.write("more.txt", "fine = exp\nbroken = sum(epx(_))");
    assert!(
        scratch.run("find fine --queries more.txt", 2).stderr.contains("more.txt:2: there is no operator")
    );
    let stderr = scratch.run("find sum(epx(_)) --corpus nowhere", 2).stderr;
    assert!(stderr.contains("did you mean `exp`?") && stderr.contains("|     ^^^"), "{stderr}");
}

#[test]
fn show_tells_symbols_apart_though_their_sizes_are_equal() {
    let scratch = corpus();
    let points = scratch.run("show aaaa --json", 0).json()["points"].clone();
    let small =
        points.as_array().unwrap().iter().find(|point| point["models"]["hf/small"].is_object()).unwrap();
    assert_eq!(small["bytes"], (64 + 8) * 4);
    let name = format!("aaaa@{}", small["point"].as_str().unwrap());
    let shown = scratch.run(&format!("show {name} --json"), 0).json();
    assert_eq!(shown["family"]["inputs"][0]["dims"], json!(["s0", "s1"]));
    assert_eq!(shown["family"]["outputs"][0]["dims"], json!(["s0"]));
    assert_eq!(shown["source_lines"], json!(["net.py:7 in forward, code: (x ** n).sum(1)"]));

    let page = scratch.run(&format!("show {name}"), 0).stdout;
    for expected in [", 2)", "s0 = 8, s1 = 8", "288 B", "hf/large"] {
        assert!(page.contains(expected), "{expected} is not in\n{page}");
    }
    scratch.run("show cccc", 2);
}

#[test]
fn completions_cover_the_commands_and_their_flags() {
    let script = Scratch::new().run("completions bash", 0).stdout;
    assert!(script.contains("recanon,find)") && script.contains("--min-reduced"));
}
