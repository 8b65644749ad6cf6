//! `merge` of `TORCH_TRACE` logs and of tlparse's output. `tests/test_graphs.py` has a log of PyTorch's own.

use std::collections::BTreeMap;
use std::io::Write;

use md5::{Digest, Md5};
use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::graphs::around_a_product;

const BEFORE: &str = "before_post_grad_graph";

fn record(rank: u64, frame: u64, name: &str, payload: &str) -> String {
    let digest = String::from_iter(Md5::digest(payload).iter().map(|byte| format!("{byte:02x}")));
    let head = json!({
        "artifact": {"name": name, "encoding": "string"}, "rank": rank, "frame_id": frame, "frame_compile_id": 0,
        "has_payload": digest,
    });
    let lines = String::from_iter(payload.split('\n').map(|line| format!("\t{line}\n")));
    format!("V0102 03:04:05.678000 9 torch/_inductor/compile_fx.py:1] {head}\n{lines}")
}

/// A compilation for each of `operators`.
fn log(rank: u64, operators: &[&str]) -> String {
    let of_frame = |(operator, frame): (&&str, u64)| {
        record(rank, frame, "dynamo_guards", "TREE\n+- root")
            + &record(rank, frame, BEFORE, &around_a_product(operator))
    };
    operators.iter().zip(0..).map(of_frame).collect()
}

/// How often the model `m` runs each operator of its regions.
fn runs(scratch: &Scratch) -> Value {
    let mut counts = BTreeMap::<String, u64>::new();
    for entry in scratch.json("repros/manifest.json")["models"]["m"]["repros"].as_array().unwrap() {
        let meta = scratch.json(&format!("repros/canonical/{}/meta.json", entry["dir"].as_str().unwrap()));
        let operator = meta["origin_ops"][0].as_str().unwrap().split('.').nth(1).unwrap();
        *counts.entry(operator.into()).or_default() += entry["occurrences"].as_u64().unwrap();
    }
    json!(counts)
}

#[test]
fn ranks_of_one_model_count_once_and_those_of_a_pipeline_add_up() {
    let scratch = Scratch::new();
    for (rank, operators) in [&["exp", "sin"][..], &["exp", "sin"], &["cos"]].into_iter().enumerate() {
        scratch.write(&format!("m/dedicated_log_torch_trace_rank_{rank}_x.log"), log(rank as u64, operators));
    }
    assert_eq!(scratch.run("merge m", 0).stderr, "");
    assert_eq!(runs(&scratch), json!({"cos": 1, "exp": 1, "neg": 3, "sin": 1}));
    assert_eq!(scratch.run("find --graphs neg(mm) --json", 0).json().as_array().unwrap().len(), 3);
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    let text = log(0, &["exp"]);
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(text.as_bytes()).unwrap();
    let wide = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in
        [text.replace('\n', "\r\n").into(), format!("\u{feff}{text}").into(), zipped.finish().unwrap(), wide]
    {
        let scratch = Scratch::new();
        scratch.write("attachment.txt", bytes as Vec<u8>);
        assert_eq!(scratch.run("merge attachment.txt --model m", 0).stderr, "");
        assert_eq!(runs(&scratch), json!({"exp": 1, "neg": 1}));
    }
}

#[test]
fn any_damaged_line_costs_at_most_its_own_graph() {
    let text = log(0, &["exp", "sin", "cos"]);
    let lines = Vec::from_iter(text.lines());
    let second = lines.len() / 3..lines.len() / 3 * 2;
    for damaged in second {
        let (scratch, mut lines) = (Scratch::new(), lines.clone());
        lines[damaged] = &lines[damaged][lines[damaged].len() * 2 / 3..];
        scratch.write("m/trace.log", lines.join("\n"));
        let output = scratch.command("merge m").output().unwrap();
        let (counts, said) = (runs(&scratch), String::from_utf8(output.stderr).unwrap());
        assert_eq!([&counts["exp"], &counts["cos"]], [1, 1], "line {damaged}");
        assert!(counts["sin"] == 1 || said.contains("trace.log"), "line {damaged}: {said}");
    }
}

#[test]
fn another_form_of_a_graph_stands_in_for_one_that_is_cut_short() {
    let (scratch, graph) = (Scratch::new(), around_a_product("exp"));
    let cut = record(0, 0, BEFORE, &graph).replace("\t        return (n,)\n", "");
    scratch.write("m/trace.log", cut + &record(0, 0, "after_post_grad_graph", &graph));
    assert!(scratch.run("merge m", 0).stderr.contains("stands in for"));
    assert_eq!(runs(&scratch), json!({"exp": 1, "neg": 1}));
}

#[test]
fn the_output_of_tlparse_needs_no_copy_of_the_log() {
    let scratch = Scratch::new();
    ["index.html", "compile_directory.json"]
        .iter()
        .for_each(|name| scratch.write(&format!("m/{name}"), "{}"));
    scratch.write(&format!("m/-_0_0_0/{BEFORE}_3.txt"), around_a_product("exp"));
    scratch.write("m/-_0_0_0/after_post_grad_graph_10.txt", around_a_product("cos"));
    scratch.write(&format!("m/-_1_0_0/{BEFORE}_20.txt"), around_a_product("sin"));
    scratch.run("merge m", 0);
    assert_eq!(runs(&scratch), json!({"exp": 1, "neg": 2, "sin": 1}));
}

#[test]
fn a_log_without_a_graph_makes_no_corpus_and_one_with_paths_passes_none_on() {
    let scratch = Scratch::new();
    scratch.write("m/trace.log", record(0, 0, "dynamo_guards", "TREE"));
    assert!(scratch.run("merge m", 2).stderr.contains("graph"));
    assert!(!scratch.path("repros").exists());

    let comment = "# File: /home/grace/lab/net.py:7 in forward, code: x.exp()\n        a: ";
    scratch.write("m/trace.log", record(0, 0, BEFORE, &around_a_product("exp").replace("a: ", comment)));
    scratch.run("merge m", 0);
    assert!(scratch.read("repros/models/m/full_graph_000.py").contains("# File: net.py:7"));
}
