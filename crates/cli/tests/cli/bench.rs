//! What `recanon bench` selects, schedules and saves, with a stand-in for Python. `tests/test_bench.py` has the real one.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Scratch, adding};

/// Logs what it compiles, and fails a point that is timed while another worker is not stopped.
const WORKER: &str = r#"#!/bin/sh
echo $$ >> workers
echo "$PYTHONHASHSEED" > hash_seed
while read -r request; do
    case $request in
        '{"compile"'*) [ -f hook ] && . ./hook; printf '%s\n' "$request" >> compiled; echo '{"done": {"seconds": 2, "kernels": 1}}' ;;
        '{"time"'*)
            sleep 0.2
            reply='{"done": {"rounds": [[9, 10, 11]], "copy_rounds": [[5]], "cuda_graph": false}}'
            for other in $(cat workers); do
                if [ $other != $$ ] && grep -qs '^State:.[RS]' /proc/$other/status; then
                    reply='{"failed": {"category": "error", "reason": "not alone", "error": ""}, "is_usable": true}'
                fi
            done
            echo "$reply" ;;
        *) echo '{"done": {}}' ;;
    esac
done
"#;

/// `copy_c` is the program of `add_a` under other names.
fn corpus() -> Scratch {
    let scratch = Scratch::new();
    let point = |id: &str, size: u64, model: &str| json!({"shape_hash": id, "models": {model: {}}, "inputs": [[[size], "f32"]]});
    let folders = [
        (
            "add_a",
            adding("1", 1),
            vec![point("a1", 8, "bert"), point("a2", 16, "vit"), point("a3", 32, "vit")],
        ),
        ("mul_b", adding("3", 1).replace("add.", "mul."), vec![point("b1", 8, "bert")]),
        (
            "copy_c",
            adding("1", 1).replace("y = ", "z = ").replace("return y", "return z"),
            vec![point("c1", 8, "gpt")],
        ),
    ];
    for (dir, program, points) in folders {
        scratch.write(&format!("repros/canonical/{dir}/repro.py"), program);
        scratch.write(&format!("repros/canonical/{dir}/shapes.json"), json!({"points": points}).to_string());
    }
    scratch.write("python", WORKER);
    std::fs::set_permissions(scratch.path("python"), PermissionsExt::from_mode(0o755)).unwrap();
    scratch
}

#[track_caller]
fn bench(scratch: &Scratch, flags: &str, status: i32) -> String {
    scratch.run(&format!("bench --device cpu --python ./python {flags}"), status).stderr
}

fn points(sweep: &Value) -> String {
    let results = sweep.as_object().unwrap().iter().filter(|(key, _)| key.ends_with("repro.py"));
    let results = results.flat_map(|(_, labels)| labels.as_object().unwrap().values());
    results.map(|result| result["point"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn flags_select_points() {
    let scratch = corpus();
    scratch.write(
        "set.json",
        json!({"patterns": ["mul_b", {"repro": "add_a", "shape_hashes": ["a3"]}]}).to_string(),
    );
    for (flags, expected) in [
        ("", "a1 c1 b1"),
        ("add_a --all-shapes", "a1 a2 a3"),
        ("add_a@a2 mul_b repros/canonical/mul_b", "a2 b1"),
        ("--model vit", "a2 a3"),
        ("--find mul(_,3)", "b1"),
        ("--set set.json", "a3 b1"),
    ] {
        bench(&scratch, flags, 0);
        assert_eq!(points(&scratch.json("sweep.json")), expected, "{flags}");
    }
    assert!(bench(&scratch, "--set set.json -o set.json", 2).contains("would replace the set"));
    scratch.write("set.json", r#"["mul_b", "gone"]"#);
    assert!(bench(&scratch, "--set set.json", 1).contains("gone"));
    scratch.write("set.json", r#"[{"shape": "a1"}]"#);
    assert!(bench(&scratch, "--set set.json", 2).contains("set.json: entry 1"));
    for wrong in [
        "gone",
        "--model llama",
        "--shard 3/2",
        "--gpus 0",
        "-o repros",
        "--backend eager --inductor-config a=1",
    ] {
        bench(&scratch, wrong, 2);
    }
    assert!(scratch.run("bench --python ./nowhere", 2).stderr.contains("./nowhere"));
    assert_eq!(points(&scratch.json("sweep.json")), "b1", "a run that cannot start keeps the file");
}

#[test]
fn equal_programs_are_compiled_once_and_each_is_timed_alone() {
    let scratch = corpus();
    bench(&scratch, "--all-shapes --workers 3", 0);
    assert_eq!((scratch.read("workers").lines().count(), scratch.read("compiled").lines().count()), (3, 4));
    let result = &scratch.json("sweep.json")["repros/canonical/copy_c/repro.py"]["gpt_c1"];
    let keys =
        ["compiled_us", "spread_us", "samples", "memcopy_sol_us", "gap_default", "total_bytes", "same_as"];
    assert_eq!(json!(keys.map(|key| &result[key])), json!([10.0, 1.0, 3, 5.0, 2.0, 64, "add_a@a1"]));
}

#[test]
fn lifted_constants_reach_a_worker_as_constants_and_its_hash_seed_is_fixed() {
    let scratch = corpus();
    scratch.model("captures/quarter", &[("aaaaaaaaaaaa", adding("0.25", 8))]);
    scratch.model("captures/half", &[("aaaaaaaaaaaa", adding("0.5", 8))]);
    let built = scratch.run("canonicalize --aten-dir captures --out-dir lifted", 0).stdout;
    assert!(built.contains("lifted:  1 constant"), "{built}");
    bench(&scratch, "--corpus lifted --model quarter", 0);
    let job = &scratch.json("compiled")["compile"];
    assert!(job["source"].as_str().unwrap().contains("(arg0, 0.25)"), "{job}");
    assert_eq!(job["passed"], json!([0]));
    assert_eq!(scratch.read("hash_seed").trim(), std::env::var("PYTHONHASHSEED").as_deref().unwrap_or("0"));
}

#[test]
fn shards_merge_into_the_whole() {
    let scratch = corpus();
    for (shard, expected) in [("0/2", "a1 a3 b1"), ("1/2", "a2 c1"), ("2/2", "a1 a3 b1")] {
        bench(&scratch, &format!("--all-shapes --shard {shard} -o {}.json", &shard[..1]), 0);
        assert_eq!(points(&scratch.json(&format!("{}.json", &shard[..1]))), expected);
    }
    scratch.edit_json("1.json", |sweep| sweep["_metadata"]["note"] = "ours".into());
    let warnings = scratch.run("bench --merge 0.json 1.json 2.json -o all.json", 0).stderr;
    assert_eq!(warnings, "warning: 2.json: replaces 3 earlier times\n");
    let all = scratch.json("all.json");
    assert_eq!((points(&all).as_str(), &all["_metadata"]["note"]), ("a1 a2 a3 c1 b1", &json!("ours")));
    assert_eq!((&all["__summary__"]["ok"], &all["__summary__"]["points"]["ok"]), (&json!(3), &json!(5)));

    assert!(scratch.run("bench --merge 0.json 2.json -o half.json", 1).stderr.contains("unfinished"));
    scratch.run("bench --merge 0.json 1.json --model vit", 2);

    scratch.edit_json("1.json", |sweep| sweep["_metadata"]["backend"] = "eager".into());
    assert!(
        scratch.run("bench --merge 0.json 1.json", 2).stderr.contains("1.json: was measured with backend")
    );
    scratch.edit_json("1.json", |sweep| sweep["_metadata"]["format_version"] = 2.into());
    assert!(scratch.run("bench --merge 1.json", 2).stderr.contains("newer recanon"));
}

#[test]
fn a_set_names_each_entrys_points_in_one_way() {
    let scratch = corpus();
    let set = json!([{"name": "add_a", "shape_labels": ["default", "vit_a3"]}, {"name": "mul_b", "shape": "__default__"}]);
    scratch.write("set.json", set.to_string());
    bench(&scratch, "--set set.json", 0);
    assert_eq!(points(&scratch.json("sweep.json")), "a1 a3 b1");
    for (entry, cause) in [
        (json!({"name": "add_a", "shape_hashes": []}), "one or more points in `shape_hashes`"),
        (json!({"name": "add_a", "shape": ""}), "one or more points in `shape`"),
        (json!({"name": "add_a", "shape": "a1", "shape_hashes": ["a2"]}), "both `shape` and `shape_hashes`"),
    ] {
        scratch.write("set.json", json!(["mul_b", entry]).to_string());
        let said = bench(&scratch, "--set set.json", 2);
        assert!(said.contains("set.json: entry 2: ") && said.contains(cause), "{said}");
    }
}

#[test]
fn a_rewritten_sweep_resumes_and_a_damaged_one_is_named() {
    let scratch = corpus();
    bench(&scratch, "mul_b", 0);
    let written = scratch.read("sweep.json");
    let (repro, time) = ("/repros~1canonical~1mul_b~1repro.py", "/bert_b1/compiled_us");
    for (pointer, value, cause) in [
        ("/_metadata/format_version", Value::Null, "which recanon never wrote"),
        (repro, Value::Null, "mul_b/repro.py: its results are not an object"),
        (&format!("{repro}{time}"), json!(-1), "bert_b1: `compiled_us` is not a time"),
    ] {
        scratch.write("sweep.json", &written);
        scratch.edit_json("sweep.json", |sweep| *sweep.pointer_mut(pointer).unwrap() = value);
        assert!(bench(&scratch, "--resume", 2).contains(cause), "{cause}");
    }

    scratch.write("sweep.json", &written);
    scratch.edit_json("sweep.json", |sweep| {
        (sweep["_metadata"]["format_version"], sweep["_metadata"]["seed"]) = (json!(1.0), json!(0.0));
        (sweep["note"], sweep["job"]) = (json!("nightly"), json!({"id": 7}));
    });
    bench(&scratch, "--resume", 0);
    let sweep = scratch.json("sweep.json");
    assert_eq!((points(&sweep).as_str(), &sweep["note"]), ("a1 c1 b1", &json!("nightly")));
    assert_eq!(scratch.run("compare sweep.json sweep.json", 0).stderr, "");
}

#[test]
fn an_unfinished_sweep_is_replaced_only_by_a_merge_that_holds_it() {
    let scratch = corpus();
    bench(&scratch, "add_a -o a.json", 0);
    bench(&scratch, "mul_b", 0);
    scratch.edit_json("sweep.json", |sweep| sweep["_metadata"]["complete"] = false.into());
    assert!(bench(&scratch, "--merge a.json", 2).contains("sweep.json: holds an unfinished sweep"));
    bench(&scratch, "--merge a.json ./sweep.json", 1);
    assert_eq!(points(&scratch.json("sweep.json")), "a1 b1");
    scratch.edit_json("sweep.json", |sweep| sweep["_metadata"]["format_version"] = 2.into());
    assert!(bench(&scratch, "", 2).contains("newer recanon"));
}

/// Runs a line of shell before a worker compiles the point.
fn before(scratch: &Scratch, point: &str, line: &str) {
    scratch.write("hook", format!("case $request in *@{point}*) {line} ;; esac\n"));
}

fn remove(scratch: &Scratch, file: &str) {
    std::fs::remove_file(scratch.path(file)).unwrap();
}

fn sweeps(scratch: &Scratch) -> String {
    Vec::from_iter(scratch.list(".").into_iter().filter(|name| name.contains("sweep"))).join(" ")
}

fn failing(category: &str, text: &str) -> String {
    let failure = json!({"failed": {"category": category, "reason": text, "error": text}, "is_usable": true});
    format!("echo '{failure}'; continue")
}

#[test]
fn a_finished_sweep_is_kept_unless_it_is_made_again_in_full() {
    let scratch = corpus();
    bench(&scratch, "", 0);
    scratch.edit_json("sweep.json", |sweep| sweep["note"] = "nightly".into());
    bench(&scratch, "--all-shapes", 0);
    assert_eq!(
        (sweeps(&scratch), &scratch.json("sweep.json")["note"]),
        ("sweep.json".into(), &json!("nightly"))
    );

    bench(&scratch, "mul_b -o one.json", 0);
    let whole = scratch.read("sweep.json");
    let of_other_machine = whole.replace(r#""name": ""#, r#""name": "other "#);
    for (earlier, flags, status) in [
        (&whole, "mul_b", 0),
        (&whole, "--all-shapes --seed 1", 0),
        (&whole, "--all-shapes --shard 0/2", 0),
        (&whole, "--merge one.json", 0),
        (&of_other_machine, "--all-shapes", 0),
        (&whole, "--all-shapes", 1),
    ] {
        if status == 1 {
            before(&scratch, "a2", &failing("error", "broken"));
        }
        scratch.write("sweep.json", earlier);
        assert!(bench(&scratch, flags, status).contains("sweep.json.~1~"), "{flags}");
        assert_eq!(&scratch.read("sweep.json.~1~"), earlier, "{flags}");
        assert_ne!(&scratch.read("sweep.json"), earlier, "{flags}");
        remove(&scratch, "sweep.json.~1~");
    }
}

#[test]
fn a_point_that_was_edited_is_other_work_under_the_same_id() {
    let edits = [("shapes.json", "[8]", "[8000]"), ("repro.py", "(x, 3)", "(x, 5)")];
    for (file, old, new) in edits {
        let (scratch, file) = (corpus(), format!("repros/canonical/mul_b/{file}"));
        bench(&scratch, "mul_b", 0);
        let before = scratch.read("sweep.json");
        // Saved sweeps hold this digest, so it must not change.
        assert!(before.contains(r#""work": "368530b74cafa0e5""#), "{before}");
        scratch.write(&file, scratch.read(&file).replace(old, new));
        assert!(
            bench(&scratch, "mul_b --resume", 2).contains("mul_b@b1 is of another program or other inputs")
        );
        bench(&scratch, "mul_b", 0);
        assert_eq!(scratch.read("sweep.json.~1~"), before);
        bench(&scratch, "--merge sweep.json.~1~ sweep.json -o both.json", 2);
        let answer = scratch.run("compare sweep.json.~1~ sweep.json --json --fail-on-regression 5", 1).json();
        assert_eq!(
            [&answer["counts"], &answer["geomean_ratio"]],
            [&json!({"inconclusive": 1}), &Value::Null]
        );
        assert_eq!(answer["models"][0]["change"], "inconclusive");
    }
}

#[test]
fn a_result_says_which_sizes_are_guesses() {
    let (scratch, guessed) = (corpus(), json!({"guessed": {"u0": 8}}));
    scratch.edit_json("repros/canonical/mul_b/shapes.json", |shapes| {
        shapes["points"][0]["inputs"][0] = json!([[8], "f32", guessed])
    });
    bench(&scratch, "mul_b", 0);
    let results = scratch.json("sweep.json")["repros/canonical/mul_b/repro.py"].take();
    assert_eq!(results["bert_b1"]["guessed"], guessed["guessed"]);
}

#[test]
fn a_run_that_is_stopped_leaves_the_finished_sweep_and_resumes() {
    for (signal, point) in [("INT", "a1"), ("KILL", "a1"), ("KILL", "a3")] {
        let scratch = corpus();
        bench(&scratch, "add_a --all-shapes", 0);
        let finished = scratch.read("sweep.json");
        remove(&scratch, "compiled");
        before(&scratch, point, &format!("kill -{signal} $PPID; exec sleep 1"));
        let flags = "add_a --all-shapes --workers 1";
        let mut run = scratch.command(&format!("bench --device cpu --python ./python {flags}"));
        assert!(!run.output().unwrap().status.success());
        assert_eq!(scratch.read("sweep.json"), finished);
        let saved = points(&scratch.json("sweep.json.unfinished")).split_whitespace().count();
        assert!(saved == 0 || bench(&scratch, flags, 2).contains("--resume"));
        assert!(bench(&scratch, "--merge sweep.json -o all.json", 2).contains("a later run is unfinished"));
        scratch.run("compare sweep.json sweep.json --fail-on-regression 5", 1);

        remove(&scratch, "hook");
        ["compiled", "workers"].into_iter().for_each(|log| scratch.write(log, ""));
        bench(&scratch, &format!("{flags} --resume"), 0);
        assert_eq!(scratch.read("compiled").lines().count(), 3 - saved);
        assert_eq!(points(&scratch.json("sweep.json")), "a1 a2 a3");
        assert_eq!(sweeps(&scratch), "sweep.json");
    }
}

#[test]
fn a_file_that_is_no_sweep_of_ours_is_left_alone() {
    let scratch = corpus();
    bench(&scratch, "mul_b -o one.json", 0);
    let public = json!({"a/repro.py": {"default": {"compiled_us": 1}}}).to_string();
    for content in ["import torch\n", "[]", &public, &scratch.read("one.json")[..400]] {
        scratch.write("train.py", content);
        for flags in ["", "--resume", "--merge one.json"] {
            assert!(bench(&scratch, &format!("-o train.py {flags}"), 2).contains("left as it is"));
            assert_eq!(scratch.read("train.py"), content);
        }
    }
    scratch.write("empty", "");
    bench(&scratch, "mul_b -o empty", 0);
    assert!(scratch.run("bench --merge empty -o /dev/stdout", 0).stdout.contains("bert_b1"));
}

#[test]
fn a_file_has_one_writer() {
    let scratch = corpus();
    bench(&scratch, "add_a -o one.json", 0);
    before(&scratch, "b1", "touch started; while [ ! -f go ]; do sleep 0.02; done");
    let mut first = scratch.command("bench --device cpu --python ./python mul_b");
    let mut first = first.stdout(Stdio::null()).spawn().unwrap();
    while !scratch.path("started").exists() && first.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    let others = ["add_a --resume", "add_a -o repros/../sweep.json", "--merge one.json"].map(|flags| {
        scratch.command(&format!("bench --device cpu --python ./python {flags}")).output().unwrap()
    });
    scratch.write("go", "");
    assert!(first.wait().unwrap().success());
    for other in others {
        assert!(
            String::from_utf8_lossy(&other.stderr).contains("another `bench` is writing it"),
            "{other:?}"
        );
    }

    // Before the first save, and between two.
    for (point, wait) in [("a1", ""), ("a2", "while [ ! -f a2.json ]; do sleep 0.02; done; ")] {
        before(&scratch, point, &format!("{wait}cp one.json {point}.json"));
        let said = bench(&scratch, &format!("add_a --all-shapes --workers 1 -o {point}.json"), 2);
        assert!(said.contains("another program changed it"), "{said}");
        assert_eq!(scratch.read(&format!("{point}.json")), scratch.read("one.json"));
    }
}

#[test]
fn a_sweep_is_complete_only_with_the_points_that_were_selected() {
    let scratch = corpus();
    bench(&scratch, "--model vit --shard 0/2 -o half.json", 0);
    bench(&scratch, "add_a@a1 mul_b --shard 1/2 -o other.json", 0);
    assert!(scratch.run("compare half.json half.json", 0).stderr.contains("such as add_a@a3"));
    bench(&scratch, "mul_b", 0);
    assert!(bench(&scratch, "--merge half.json other.json", 1).contains("without add_a@a1 and 1 more"));
    assert_eq!(points(&scratch.json("sweep.json")), "b1");
    assert!(bench(&scratch, "add_a@a1 copy_c --resume", 1).contains("without add_a@a3;"));
    bench(&scratch, "--model vit --shard 0/2 --resume", 1);
    bench(&scratch, "--model vit --shard 1/2 --resume", 0);
    assert_eq!(points(&scratch.json("sweep.json")), "a1 a2 a3 c1 b1");
}

#[test]
fn sweeps_that_only_count_their_points_open_resume_and_merge() {
    let scratch = corpus();
    scratch.write("0.json", include_str!("../released/sweep-1-shard-0.json"));
    scratch.write("1.json", include_str!("../released/sweep-1-shard-1.json"));
    bench(&scratch, "--merge 0.json 1.json -o all.json", 0);
    assert_eq!(points(&scratch.json("all.json")), "a1 a2 a3 c1 b1");
    let counts = scratch.run("compare 0.json all.json --json", 0).json()["counts"].take();
    assert_eq!((&counts["only_head"], counts.get("only_base")), (&json!(2), None));

    let bench =
        |flags, status| bench(&scratch, &format!("{flags} --inductor-config combo_kernels=True"), status);
    bench("--merge 0.json -o half.json", 1);
    bench("--merge half.json 1.json -o later.json", 0);
    bench("add_a@a2 copy_c -o as_many.json", 0);
    bench("--merge 0.json as_many.json -o mixed.json", 1);
    scratch.write("compiled", "");
    bench("--all-shapes --resume -o half.json", 0);
    assert_eq!(scratch.read("compiled").lines().count(), 2);
    bench("--all-shapes --shard 1/2 --resume -o 1.json", 0);
    bench("--merge 0.json 1.json -o all.json", 0);
}

#[test]
fn a_merge_heeds_the_conditions_and_hides_no_wrong_result() {
    let scratch = corpus();
    bench(&scratch, "mul_b -o right.json", 0);
    for (flags, cause) in [("--seed 1", "seed 0, not 1"), ("--device cuda", "device \"cpu\", not")] {
        assert!(scratch.run(&format!("bench --merge right.json {flags}"), 2).stderr.contains(cause));
    }
    before(&scratch, "b1", &failing("verification", "differs"));
    bench(&scratch, "mul_b -o wrong.json", 1);
    for parts in ["right.json wrong.json", "wrong.json right.json"] {
        bench(&scratch, &format!("--merge {parts}"), 1);
        assert_eq!(points(&scratch.json("sweep.json")), "");
    }
}

#[test]
fn a_sweep_does_not_tell_whose_it_is() {
    let scratch = corpus();
    before(&scratch, "b1", &failing("error", "grace cannot read /home/grace/w/k.py"));
    let (home, python) = (scratch.path("").display().to_string(), scratch.path("python"));
    let run = |flags: &str| {
        let flags = format!("bench --device cpu --python {} --corpus {home}repros {flags}", python.display());
        scratch.command(&flags).env("HOME", &home).output().unwrap().status.code()
    };
    assert_eq!(run(&format!("--inductor-config table={home}a/t.json")), Some(1));
    let text = scratch.read("sweep.json");
    assert!(!text.contains(&home) && !text.contains("grace") && text.contains("cannot read k.py"), "{text}");
    assert!(scratch.json("sweep.json")["repros/canonical/add_a/repro.py"].is_object());
    assert_eq!(run(&format!("--resume --inductor-config table={home}a/t.json")), Some(1));
    assert_eq!(run(&format!("--resume --inductor-config table={home}b/t.json")), Some(2));
}
