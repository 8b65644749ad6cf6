//! What `recanon bench` selects, schedules and saves, with a stand-in for Python. `tests/test_bench.py` has the real one.

mod support;

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use support::{Scratch, adding};

/// Logs what it compiles, and fails a point that is timed while another worker is not stopped.
const WORKER: &str = r#"#!/bin/sh
echo $$ >> workers
echo "$PYTHONHASHSEED" > hash_seed
while read -r request; do
    case $request in
        '{"compile"'*) printf '%s\n' "$request" >> compiled; echo '{"done": {"seconds": 2, "kernels": 1}}' ;;
        '{"time"'*)
            sleep 0.2
            reply='{"done": {"rounds": [[9, 10, 11]], "copy_rounds": [[5]]}}'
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
        (repro, Value::Null, "mul_b/repro.py: not an object"),
        (&format!("{repro}{time}"), json!(-1), "bert_b1: no point or no time"),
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
    assert!(bench(&scratch, "", 2).contains("unfinished"));
    scratch.write("sweep.json", &scratch.read("a.json").replace("true", "false")[..900]);
    assert!(bench(&scratch, "", 2).contains("unfinished"), "a copy that was cut short");
}

#[test]
fn a_run_that_is_stopped_at_once_keeps_the_file() {
    let scratch = corpus();
    bench(&scratch, "", 0);
    let before = scratch.read("sweep.json");
    scratch.write("python", "#!/bin/sh\nkill -TERM $PPID\nexec sleep 20\n");
    assert!(bench(&scratch, "--workers 1", 1).contains("left as it was"));
    assert_eq!(scratch.read("sweep.json"), before);
}
