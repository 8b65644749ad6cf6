//! `recanon inputs`, run as a user runs it.

use std::fs;

use serde_json::{Value, json};

use crate::support::Scratch;

const SUM: &str = "repros/canonical/sum_aaaa11112222";
const POINTWISE: &str = "repros/canonical/pointwise_bbbb33334444";

/// A corpus of two patterns that share the shape hash `12ab0000`.
struct Corpus(Scratch);

#[derive(Debug)]
struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Corpus {
    fn new() -> Corpus {
        let corpus = Corpus(Scratch::new());
        let transposed = json!([[2, 3], "u8", {"st": [1, 2], "off": 2, "data": [1, 2, 3, 4, 5, 6]}]);
        corpus.write_pattern(
            SUM,
            json!([
                {"shape_hash": "12ab0000", "inputs": [[[4, 8], "f32"], ["S", [32]], transposed]},
                {"shape_hash": "12cd0000", "inputs": [[[500], "bf16"]]},
            ]),
        );
        corpus.write_pattern(POINTWISE, json!([{"shape_hash": "12ab0000", "signature": "(T([9], i64),)"}]));
        corpus
    }

    fn write_pattern(&self, folder: &str, points: Value) {
        self.0.write(&format!("{folder}/repro.py"), "");
        self.0.write(&format!("{folder}/shapes.json"), json!({"points": points}).to_string());
    }

    /// Runs as on a machine without a GPU.
    fn run(&self, arguments: &str) -> Run {
        let output =
            self.0.command(&format!("inputs {arguments}")).env("CUDA_VISIBLE_DEVICES", "").output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path(name)).unwrap()
    }
}

impl Run {
    #[track_caller]
    fn expect(self, status: i32, on_stderr: &str) -> Run {
        assert!(self.status == status && self.stderr.contains(on_stderr), "{self:#?}");
        self
    }

    fn points_and_bytes(&self) -> [u64; 2] {
        let report: Value = serde_json::from_str(&self.stdout).unwrap();
        ["points", "bytes"].map(|key| report[key].as_u64().unwrap())
    }
}

#[test]
fn takes_a_corpus_a_pattern_or_a_file() {
    let corpus = Corpus::new();
    for (path, expected) in
        [("repros", [3, 1208]), (SUM, [2, 1136]), (&format!("{POINTWISE}/shapes.json"), [1, 72])]
    {
        assert_eq!(corpus.run(&format!("{path} --json")).expect(0, "").points_and_bytes(), expected);
    }
    corpus.run("elsewhere").expect(2, "elsewhere");
}

#[test]
fn without_a_gpu_uses_the_cpu_unless_told_not_to() {
    let corpus = Corpus::new();
    let run = corpus.run("repros").expect(0, "using the CPU");
    assert!(run.stdout.starts_with("Generated 3 points on CPU: 1.21 kB in "), "{run:?}");
    assert_eq!(corpus.run("repros --device cpu").expect(0, "").stderr, "");
    let run = corpus.run("repros --device cuda").expect(2, "error: no usable GPU");
    assert_eq!((run.stdout.as_str(), run.stderr.lines().count()), ("", 1));
}

#[test]
fn a_point_is_named_by_any_prefix_that_is_unique() {
    let corpus = Corpus::new();
    for (name, bytes) in [("12c", 1000), ("bb@12", 72), ("sum_aaaa11112222@12ab0000", 136), ("aaaa@", 136)] {
        let run = corpus.run(&format!("repros --json --point {name}")).expect(0, "");
        assert_eq!(run.points_and_bytes(), [1, bytes], "{name}");
    }
    corpus.run("repros --point 12ab").expect(2, "pointwise_bbbb33334444@12ab0000, sum_aaaa11112222@12ab0000");
    corpus.run("repros --point bb@12c").expect(2, "there is no point `bb@12c`");
}

#[test]
fn a_hash_that_one_file_repeats_means_its_first_point() {
    let corpus = Corpus::new();
    corpus.write_pattern(
        SUM,
        [3, 5].map(|size| json!({"shape_hash": "0123abcd", "inputs": [[[size], "i8"]]})).into(),
    );
    let run = corpus.run("repros --json --point 0123").expect(0, "listed 2 times");
    assert_eq!(run.points_and_bytes(), [1, 3]);
}

#[test]
fn saves_logical_values_by_parameter_position() {
    let corpus = Corpus::new();
    corpus.run(&format!("{SUM} --out x.safetensors")).expect(0, "saving the first of 2 points");
    let bytes = corpus.read("x.safetensors");
    let (length, rest) = bytes.split_first_chunk().unwrap();
    let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let expected = json!({
        "arg0": {"dtype": "F32", "shape": [4, 8], "data_offsets": [0, 128]},
        "arg2": {"dtype": "U8", "shape": [2, 3], "data_offsets": [128, 134]},
    });
    assert_eq!(serde_json::from_slice::<Value>(header).unwrap(), expected);
    assert_eq!(data[128..], [1, 2, 3, 4, 5, 6]);

    corpus.run("repros --out x.safetensors").expect(2, "choose with --point");
    corpus.run("repros --point 12c --out repros").expect(2, "it is a folder");
}

#[test]
fn the_seed_decides_the_values() {
    let corpus = Corpus::new();
    let [first, again, other] = [7, 7, 8].map(|seed| {
        corpus.run(&format!("repros --point 12c --seed {seed} --out x.safetensors")).expect(0, "");
        corpus.read("x.safetensors")
    });
    assert!(first == again && first != other);
}

#[test]
fn a_bad_point_is_named_and_the_rest_go_on() {
    let corpus = Corpus::new();
    corpus.write_pattern(
        POINTWISE,
        json!([
            {"shape_hash": "0000000a", "inputs": [[[1_u64 << 40], "u8"]]},
            {"shape_hash": "0000000b", "inputs": [[[2], "f31"]]},
            {"shape_hash": "0000000c", "signature": "(T([9], "},
        ]),
    );
    let run = corpus.run("repros --json").expect(1, "0000000a").expect(1, "0000000b").expect(1, "0000000c");
    assert_eq!(run.points_and_bytes(), [2, 1136]);
    corpus.run("repros --point 12c").expect(0, "");
    corpus.run("repros --point 0000000a --out x.safetensors").expect(2, "bytes of memory are needed");
}

#[test]
fn a_point_over_the_memory_budget_is_named_and_skipped() {
    let corpus = Corpus::new();
    let run =
        corpus.run("repros --json --memory 0.6kB").expect(1, "12cd0000").expect(1, "only 600 may be used");
    assert_eq!(run.points_and_bytes(), [2, 208]);
    assert_eq!(corpus.run("repros --json --memory 1KiB").expect(0, "").points_and_bytes(), [3, 1208]);
    corpus.run("repros --memory plenty").expect(2, "such as 8GiB");
}

#[test]
fn named_gpus_must_exist_and_differ() {
    let corpus = Corpus::new();
    corpus.run("repros --gpus 0,1").expect(2, "error: no usable GPU");
    corpus.run("repros --gpus 1,0,1").expect(2, "--gpus names GPU 1 twice");
    corpus.run("repros --gpus 0 --device cpu").expect(2, "--gpus cannot be used with --device cpu");
}

#[test]
#[ignore = "needs a GPU"]
fn both_devices_save_the_same_integers() {
    let corpus = Corpus::new();
    let [on_cpu, on_gpu] = ["cpu", "cuda"].map(|device| {
        corpus.0.run(&format!("inputs {POINTWISE} --device {device} --out x.safetensors"), 0);
        corpus.read("x.safetensors")
    });
    assert_eq!(on_cpu, on_gpu);
}
