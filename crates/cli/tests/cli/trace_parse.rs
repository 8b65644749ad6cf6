//! `recanon trace parse`: which logs are read, and what becomes of the output folder.

use serde_json::{Value, json};

use crate::support::Scratch;

/// A compilation of `name` and a launch of it.
fn kernel(name: &str, pt_info: Value) -> String {
    let metadata = json!({"hash": name, "name": name});
    let source = json!({"file_path": format!("/cache/{name}.py")});
    let payload = json!({"metadata": metadata, "pt_info": pt_info, "python_source": source});
    let compilation = json!({"event_type": "compilation", "payload": payload});
    format!("{compilation}\n{}\n", json!({"event_type": "launch", "compilation_metadata": metadata}))
}

fn write_log(scratch: &Scratch, name: &str, text: &str) {
    scratch.write(&format!("logs/dedicated_log_triton_trace_{name}_.ndjson"), text);
}

/// Each file with its launches.
fn parse(scratch: &Scratch, flags: &str) -> Vec<String> {
    let report = scratch.run(&format!("trace parse logs -o out --overwrite --json {flags}"), 0).json();
    let shown = |file: &Value| format!("{} {}", file["path"].as_str().unwrap(), file["launches"]);
    let files = report["files"].as_array().unwrap().iter().map(shown);
    files.map(|file| file.replace("dedicated_log_triton_trace_", "").replace(".ndjson.gz", "")).collect()
}

#[test]
fn ranks_come_from_the_right_of_the_name() {
    let scratch = Scratch::new();
    for name in ["u_rank_1_pid_5_host_h", "u_rank_none_pid_5_host_h", "u_rank_10", "u_rank_2_x"] {
        write_log(&scratch, name, &kernel(name, Value::Null));
    }
    let all =
        ["u_rank_2_x__mapped 1", "rank_1/u_rank_1_pid_5_host_h__mapped 2", "rank_10/u_rank_10__mapped 1"];
    assert_eq!(parse(&scratch, ""), all);
    assert_eq!(parse(&scratch, "-r 1"), [all[1]]);
    assert_eq!(scratch.json("out/log_file_list.json")["rank_1"]["rank_suffix"], "rank_1/");
    assert_eq!(parse(&scratch, "-r 1 --no-pre-init-attribution"), ["rank_1/u_rank_1_pid_5_host_h__mapped 1"]);
    assert_eq!(parse(&scratch, "-r none"), ["u_rank_2_x__mapped 2"]);
    assert!(scratch.run("trace parse logs -o other -r 7", 0).stderr.contains("no log of rank 7"));
    scratch.run("trace parse logs -r 1 --all-ranks", 2);
}

#[test]
fn kernels_are_split_by_frame_and_filtered_by_name() {
    let scratch = Scratch::new();
    let framed = kernel("add", json!({"frame_id": 0, "frame_compile_id": 1, "attempt": 2}));
    write_log(&scratch, "u", &(framed + &kernel("mul", json!({"frame_id": "../x"}))));
    assert_eq!(parse(&scratch, ""), ["u__mapped 1", "f0_fc1_a2_cai- 1"]);
    let files = json!({
        "regular_files": ["f0_fc1_a2_cai-.ndjson.gz"],
        "mapped_file": "dedicated_log_triton_trace_u__mapped.ndjson.gz",
        "rank_suffix": "",
    });
    assert_eq!(
        scratch.json("out/log_file_list.json"),
        json!({"tritonparse_url_prefix": "", "rank_none": files})
    );
    assert_eq!(parse(&scratch, "--no-split"), ["u__mapped 2"]);
    assert_eq!(parse(&scratch, "--kernel-allowlist a*,sub"), ["f0_fc1_a2_cai- 1"]);
    scratch.run("trace parse logs -o other --kernel-allowlist sub", 2);

    let record =
        json!({"inductor_output_code": {}, "frame_id": 3, "frame_compile_id": 0, "compiled_autograd_id": 4});
    scratch.write(
        "torch/dedicated_log_torch_trace_x.log",
        format!("V1 a.py:1] {record}\n\t# kernel path: /cache/mul.py\n"),
    );
    assert_eq!(parse(&scratch, "--torch-trace-dir torch"), ["f0_fc1_a2_cai- 1", "f3_fc0_a0_cai4 1"]);
}

#[test]
fn only_parse_output_is_replaced_and_only_by_a_complete_one() {
    let scratch = Scratch::new();
    write_log(&scratch, "u", &kernel("add", Value::Null));
    parse(&scratch, "");
    scratch.write("out/stale.ndjson.gz", "");
    scratch.write("notes/a.txt", "mine");
    assert!(scratch.run("trace parse logs -o out", 2).stderr.contains("--overwrite"));
    for own in ["notes.txt", "f7_fc0_a0_cai-.ndjson.gz"] {
        scratch.write(&format!("out/rank_9/{own}"), "mine");
        assert!(scratch.run("trace parse logs -o out --overwrite", 2).stderr.contains("did not write"));
        std::fs::remove_dir_all(scratch.path("out/rank_9")).unwrap();
    }
    for refused in ["-o logs", "-o .", "-o notes", "-o notes/a.txt", "-o out --kernel-allowlist x"] {
        scratch.run(&format!("trace parse logs --overwrite {refused}"), 2);
    }
    assert_eq!((scratch.list("out").len(), scratch.read("notes/a.txt").as_str()), (3, "mine"));
    parse(&scratch, "");
    assert_eq!(scratch.list("out").len(), 2);
    assert_eq!(scratch.list("."), ["logs", "notes", "out"]);
}

#[test]
fn damage_is_a_warning_and_status_1() {
    let scratch = Scratch::new();
    write_log(&scratch, "u", &(kernel("add", Value::Null) + "{\"event_type\":\"lau"));
    let output = scratch.run("trace parse logs -o out", 1);
    assert!(output.stderr.starts_with("warning: ") && output.stderr.contains("line 3"), "{}", output.stderr);
    assert_eq!(output.stdout, "Wrote 1 compilation and 1 launch to 1 file in out\n");
}

#[test]
fn the_bytes_do_not_depend_on_the_threads() {
    let scratch = Scratch::new();
    write_log(
        &scratch,
        "u",
        &(0..300).map(|index| kernel(&format!("k{}", index % 70), Value::Null)).collect::<String>(),
    );
    let [one, many] = [1, 8].map(|jobs| {
        parse(&scratch, &format!("--jobs {jobs}"));
        std::fs::read(scratch.path("out/dedicated_log_triton_trace_u__mapped.ndjson.gz")).unwrap()
    });
    assert_eq!(one, many);
}
