//! What `capture` and `partition` count, replace and keep. A shell script stands in for the program and the hook,
//! which `tests/test_capture.py` runs.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;

use serde_json::{Value, json};

use crate::support::Scratch;

/// A graph with a region for each operator, and matrix products between them.
fn graph(operators: &[&str], rows: usize) -> String {
    let matrix = format!("\"f32[{rows}, {rows}][{rows}, 1]cpu\"");
    let mut text = format!("class GraphModule(torch.nn.Module):\n    def forward(self, x0: {matrix}):\n");
    for (at, operator) in operators.iter().enumerate() {
        text += &format!("        m{at}: {matrix} = torch.ops.aten.mm.default(x{at}, x{at})\n");
        text += &format!("        x{}: {matrix} = torch.ops.aten.{operator}.default(m{at})\n", at + 1);
    }
    text + &format!("        return (x{},)\n", operators.len())
}

/// A script that saves a graph for each operator, and those that its arguments name, and then does `last`.
fn script(scratch: &Scratch, path: &str, operators: &str, last: &str) {
    let text = graph(&["$operator"], 4);
    let save = format!("cat >\"$RECANON_GRAPH_DIR/full_graph_00$n.py\" <<END\n{text}END\n");
    scratch.write(
        path,
        format!("n=0\nfor operator in {operators} \"$@\"; do\n{save}n=$((n + 1))\ndone\n{last}\n"),
    );
}

/// For each model of a corpus, the operators of its regions.
fn models(scratch: &Scratch, corpus: &str) -> Value {
    let manifest = scratch.json(&format!("{corpus}/manifest.json"));
    let operator = |entry: &Value| {
        let meta = scratch.json(&format!("{corpus}/canonical/{}/meta.json", entry["dir"].as_str().unwrap()));
        json!(meta["origin_ops"][0].as_str().unwrap().split('.').nth(1))
    };
    let models = manifest["models"].as_object().unwrap().iter();
    models
        .map(|(name, it)| (name, Value::from_iter(it["repros"].as_array().unwrap().iter().map(operator))))
        .collect()
}

fn kept_aside(scratch: &Scratch, folder: &str) -> BTreeMap<String, String> {
    scratch.tree(&format!("{folder}/.recanon-earlier-1"))
}

#[test]
fn two_scripts_of_one_name_are_two_models() {
    let scratch = Scratch::new();
    script(&scratch, "a/train.py", "sin", "");
    script(&scratch, "b/train.py", "cos", "");
    for script in ["a/train.py", "b/train.py", "./b/../b/train.py", "a/train.py"] {
        scratch.run(&format!("capture -- sh {script}"), 0);
    }
    assert_eq!(models(&scratch, "repros"), json!({"train": ["sin"], "train-2": ["cos"]}));

    script(&scratch, "b/train.py", "exp", "touch ran");
    assert!(scratch.run("capture --model train -- sh b/train.py", 2).stderr.contains("--replace"));
    assert!(!scratch.path("ran").exists());
    scratch.run("capture -- sh b/train.py", 0);
    assert_eq!(models(&scratch, "repros"), json!({"train": ["sin"], "train-2": ["exp"]}));
    scratch.run("capture --model train --replace -- sh b/train.py", 0);
    assert_eq!(models(&scratch, "repros"), json!({"train": ["exp"], "train-2": ["exp"]}));
}

#[test]
fn projects_that_share_only_a_corpus_or_only_their_captures_keep_both_models() {
    for shared in ["--corpus", "--out"] {
        let scratch = Scratch::new();
        for (project, operator) in [("a", "sin"), ("b", "cos"), ("a", "tan"), ("b", "exp")] {
            script(&scratch, &format!("{project}/train.py"), operator, "");
            let mut command = scratch.command(&format!("capture {shared} ../shared -- sh train.py"));
            assert!(command.current_dir(scratch.path(project)).output().unwrap().status.success());
        }
        if shared == "--out" {
            scratch.run("merge shared", 0);
        }
        let corpus = if shared == "--out" { "repros" } else { "shared" };
        assert_eq!(models(&scratch, corpus), json!({"train": ["tan"], "train-2": ["exp"]}));
    }
}

#[test]
fn a_project_that_has_moved_or_lost_its_captures_is_the_same_source() {
    let scratch = Scratch::new();
    let capture = |project: &str, operator| {
        script(&scratch, &format!("{project}/train.py"), operator, "");
        let output = scratch.command("capture -- sh train.py").current_dir(scratch.path(project)).output();
        assert!(output.unwrap().status.success());
        assert_eq!(models(&scratch, &format!("{project}/repros")), json!({"train": [operator]}));
    };
    capture("here", "sin");
    std::fs::rename(scratch.path("here"), scratch.path("there")).unwrap();
    capture("there", "cos");
    std::fs::remove_dir_all(scratch.path("there/captures")).unwrap();
    capture("there", "exp");
}

#[track_caller]
fn run_in(scratch: &Scratch, folder: &str, arguments: &str) {
    let output = scratch.command(arguments).current_dir(scratch.path(folder)).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn projects_of_one_layout_are_two_sources_and_one_that_has_moved_is_the_same() {
    for commands in [&["capture -- sh train.py"][..], &["partition g -o captures", "merge captures"]] {
        let scratch = Scratch::new();
        let capture = |project: &str, operator| {
            script(&scratch, &format!("{project}/train.py"), operator, "");
            scratch.write(&format!("{project}/g/train/full_graph_000.py"), graph(&[operator], 4));
            commands.iter().for_each(|command| run_in(&scratch, project, command));
        };
        capture("a", "sin");
        capture("b", "cos");
        scratch.tree("a").iter().for_each(|(file, text)| scratch.write(&format!("copy/{file}"), text));
        script(&scratch, "copy/train.py", "tan", "");
        scratch.write("copy/g/train/full_graph_000.py", graph(&["tan"], 4));
        run_in(&scratch, "copy", commands[0]);
        scratch.run("merge a/captures", 0);
        for other in [
            "merge b/captures",
            "merge b/repros",
            "canonicalize --aten-dir b/captures",
            "merge copy/captures",
        ] {
            assert!(scratch.run(other, 2).stderr.contains("another source"), "{other}");
        }
        assert_eq!(models(&scratch, "repros"), json!({"train": ["sin"]}));

        std::fs::remove_dir_all(scratch.path("a")).unwrap();
        capture("a", "exp");
        scratch.run("merge a/captures", 0);
        // Only a file system that records when a folder was made shows a move.
        if scratch.path("a").metadata().unwrap().created().is_ok() {
            std::fs::rename(scratch.path("a"), scratch.path("moved")).unwrap();
            capture("moved", "neg");
            scratch.run("merge moved/captures", 0);
        }
    }
}

#[test]
fn a_capture_keeps_the_namesake_that_was_merged_from_another_project() {
    let scratch = Scratch::new();
    script(&scratch, "a/train.py", "sin", "");
    run_in(&scratch, "a", "capture -- sh train.py");
    scratch.run("merge a/captures", 0);
    script(&scratch, "train.py", "cos", "");
    scratch.run("capture -- sh train.py", 0);
    assert_eq!(models(&scratch, "repros"), json!({"train": ["sin"], "train-2": ["cos"]}));
}

#[test]
fn every_way_to_name_a_program_tells_it_from_another() {
    use std::os::unix::fs::PermissionsExt;
    for (command, expected) in [
        ("./python -m @ cfg.py", json!({"cos": ["cos"], "sin": ["sin"]})),
        ("./python - <@.py", json!({"cos": ["cos"], "sin": ["sin"]})),
        ("./python <@.py", json!({"cos": ["cos"], "sin": ["sin"]})),
        ("sh -c 'cd . && sh @.py --fast'", json!({"cos": ["cos"], "sin": ["sin"]})),
        ("env OP=@ sh train.py", json!({"train": ["sin"], "train-2": ["cos"]})),
        ("./python - <<END\n. ./@.py\nEND", json!({"python": ["sin"], "python-2": ["cos"]})),
    ] {
        let scratch = Scratch::new();
        for (file, operator) in [("sin.py", "sin"), ("cos.py", "cos"), ("train.py", "$OP"), ("cfg.py", "")] {
            script(&scratch, file, operator, "");
            scratch.write(file, format!("set --\n{}", scratch.read(file)));
        }
        scratch.write("python", "#!/bin/sh\n[ \"$1\" = -m ] && exec sh $2.py\nexec sh\n");
        std::fs::set_permissions(scratch.path("python"), PermissionsExt::from_mode(0o755)).unwrap();
        for operator in ["sin", "cos", "sin", "cos"] {
            let line = format!("\"$0\" capture -- {}", command.replace('@', operator));
            let mut shell = std::process::Command::new("sh");
            shell.args(["-c", &line, env!("CARGO_BIN_EXE_recanon")]).current_dir(scratch.path("."));
            assert!(shell.output().unwrap().status.success(), "{line}");
        }
        assert_eq!(models(&scratch, "repros"), expected, "{command}");
    }
}

#[test]
fn files_of_a_capture_that_were_edited_are_set_aside() {
    for command in ["capture -- sh train.py", "partition captures -o captures"] {
        let scratch = Scratch::new();
        script(&scratch, "train.py", "sin cos", "");
        scratch.run("capture -- sh train.py", 0);
        scratch.run(command, 0);
        let files = scratch.list("captures/train");
        assert_eq!(files.len(), 5);
        let edited = [&files[0], &files[2], &files[3]].map(|name| {
            let text = scratch.read(&format!("captures/train/{name}"));
            let text = if name == "index.json" {
                text.replace("\"occurrences\": 1", "\"occurrences\": 7")
            } else {
                text + "# mine\n"
            };
            scratch.write(&format!("captures/train/{name}"), &text);
            (name.clone(), text)
        });
        assert!(scratch.run(command, 0).stderr.contains(".recanon-earlier-1"));
        // A graph that was cut where it lies has stayed, and still counts as edited.
        scratch.run("capture -- sh train.py", 0);
        let tree = scratch.tree("captures/train").into_iter();
        let kept = tree.filter_map(|(path, text)| Some((path.split_once('/')?.1.to_owned(), text)));
        assert_eq!(BTreeMap::from_iter(kept), edited.into());
    }
}

#[test]
fn other_arguments_are_another_model_if_a_graph_would_be_lost_and_no_name_is_given() {
    let scratch = Scratch::new();
    script(&scratch, "zoo.py", "", "");
    for arguments in ["sin", "sin cos", "exp"] {
        scratch.run(&format!("capture -- sh zoo.py {arguments}"), 0);
    }
    assert_eq!(models(&scratch, "repros"), json!({"zoo": ["sin", "cos"], "zoo-2": ["exp"]}));
    scratch.run("capture --model zoo -- sh zoo.py tan", 0);
    assert_eq!(models(&scratch, "repros"), json!({"zoo": ["tan"], "zoo-2": ["exp"]}));
}

#[test]
fn a_merged_model_is_replaced_only_by_name() {
    let scratch = Scratch::new();
    scratch.model("theirs/train", &[("0123456789ab", crate::support::adding("1", 4))]);
    scratch.run("merge theirs", 0);
    script(&scratch, "train.py", "sin", "");
    scratch.run("capture -- sh train.py", 0);
    assert_eq!(
        scratch.json("repros/manifest.json")["models"]["train"]["repros"][0]["pattern_hash"],
        "0123456789ab"
    );
    scratch.run("capture --model train -- sh train.py", 0);
    assert_eq!(models(&scratch, "repros"), json!({"train": ["sin"], "train-2": ["sin"]}));
}

#[test]
fn an_incomplete_run_replaces_a_capture_only_if_it_has_all_its_graphs() {
    let scratch = Scratch::new();
    script(&scratch, "train.py", "sin cos", "");
    scratch.run("capture -- sh train.py", 0);
    let state = || (scratch.tree("captures/train"), scratch.tree("repros"));
    let before = state();
    let in_folder = |command: &str| format!("cd \"$RECANON_GRAPH_DIR\"; {command}");
    for (last, status) in [
        ("exit 3".into(), 3),
        ("kill -KILL $$".into(), 137),
        ("trap 'exit 0' TERM; kill -TERM $PPID; while :; do sleep 0.01; done".into(), 1),
        (in_folder("echo left out >.errors"), 1),
        (in_folder("touch full_graph_001.meta.json"), 1),
    ] {
        script(&scratch, "train.py", "sin", &last);
        assert!(scratch.run("capture -- sh train.py", status).stderr.contains("incomplete"));
        assert_eq!((state(), scratch.list("captures").len()), (before.clone(), 1), "{last}");
    }

    // What only the failed run has is kept, and is read only by name.
    script(&scratch, "train.py", "exp tan", "exit 3");
    scratch.run("capture -- sh train.py", 3);
    assert_eq!(state(), before);
    assert_eq!(
        scratch.run("partition captures -o cut --json", 0).json()["models"].as_array().unwrap().len(),
        1
    );
    let unfinished = format!("partition captures/{} -o cut --json", scratch.list("captures")[1]);
    assert_eq!(scratch.run(&unfinished, 0).json()["models"][0]["regions"], 2);

    script(&scratch, "train.py", "cos sin exp", "exit 3");
    scratch.run("capture -- sh train.py", 3);
    assert_eq!(models(&scratch, "repros"), json!({"train": ["cos", "sin", "exp"]}));
}

/// The kernel kills a process at its first write past the limit on a file's size.
#[test]
fn a_kill_in_the_last_step_leaves_the_old_capture_or_the_new() {
    let mut has_died = false;
    for limit in [1, 1200, 2000, 4000] {
        let scratch = Scratch::new();
        script(&scratch, "train.py", "sin cos", "");
        scratch.run("capture -- sh train.py", 0);
        script(
            &scratch,
            "train.py",
            "exp tan neg abs erf",
            &format!("prlimit --pid $PPID --fsize={limit} --core=0"),
        );
        let status = scratch.command("capture -- sh train.py").output().unwrap().status;
        has_died |= status.signal() == Some(signal_hook::consts::SIGXFSZ);

        scratch.run("check", 0);
        scratch.run("merge captures --corpus merged", 0);
        scratch.run("partition captures -o cut", 0);
        scratch.run("merge cut --corpus recut", 0);
        let whole = [json!({"train": ["sin", "cos"]}), json!({"train": ["exp", "tan", "neg", "abs", "erf"]})];
        assert!(["repros", "merged"].iter().all(|corpus| whole.contains(&models(&scratch, corpus))));
        assert_eq!(models(&scratch, "merged"), models(&scratch, "recut"));

        script(&scratch, "train.py", "exp tan neg abs erf", "");
        scratch.run("capture -- sh train.py", 0);
        assert_eq!(models(&scratch, "repros"), whole[1]);
    }
    assert!(has_died);
}

#[test]
fn a_recapture_keeps_what_people_added() {
    let scratch = Scratch::new();
    script(&scratch, "train.py", "sin cos", "");
    scratch.run("capture -- sh train.py", 0);
    scratch.write("captures/train/full_graph_notes.txt", "mine");
    scratch.edit_json("captures/train/index.json", |index| index["ticket"] = 7.into());
    scratch.run("partition captures -o captures --rule horizontal", 0);
    script(&scratch, "train.py", "exp", "");
    scratch.run("capture -- sh train.py", 0);
    assert_eq!(
        scratch.list("captures/train")[..3],
        ["full_graph_000.py", "full_graph_notes.txt", "index.json"]
    );
    assert_eq!(scratch.json("captures/train/index.json")["ticket"], 7);
    assert_eq!(models(&scratch, "repros"), json!({"train": ["exp"]}));
}

#[test]
fn partition_writes_nothing_if_a_capture_of_something_else_would_be_lost() {
    let scratch = Scratch::new();
    scratch.write("a/m/full_graph_000.py", graph(&["sin"], 4));
    scratch.write("a/m/full_graph_001.py", graph(&["cos"], 4));
    scratch.write("b/first/full_graph_000.py", graph(&["exp"], 4));
    scratch.write("b/m/full_graph_000.py", graph(&["sin", "cos"], 8));
    scratch.write("c/train/full_graph_000.py", graph(&["exp"], 4));
    script(&scratch, "train.py", "exp", "");
    scratch.run("capture -- sh train.py", 0);
    scratch.run("partition a -o captures", 0);
    let before = scratch.tree("captures");
    for other in ["b", "a/m/full_graph_000.py", "c"] {
        assert!(scratch.run(&format!("partition {other} -o captures"), 2).stderr.contains("--replace"));
    }
    scratch.run("capture --model m -- sh train.py", 2);
    scratch.run("partition a/m -o captures", 0);
    assert_eq!(scratch.tree("captures"), before);

    std::fs::rename(scratch.path("a"), scratch.path("moved")).unwrap();
    scratch.run("partition moved -o captures", 0);
    scratch.run("partition b -o captures --replace", 0);
    assert_eq!(scratch.json("captures/m/index.json")["captured"][0]["inputs"][0][0], json!([8, 8]));
}

/// `released/train` is what the first release wrote for `x.exp() + ids // 2`, compiled with dynamic sizes.
fn with_released_capture() -> Scratch {
    let scratch = Scratch::new();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/train")).unwrap() {
        let file = file.unwrap();
        scratch.write(
            &format!("captures/train/{}", file.file_name().display()),
            std::fs::read(file.path()).unwrap(),
        );
    }
    scratch
}

#[test]
fn a_released_graph_is_cut_as_it_was() {
    let scratch = with_released_capture();
    scratch.run("partition captures -o cut", 0);
    let regions = |folder| scratch.json(&format!("{folder}/train/index.json"))["captured"].clone();
    assert_eq!(regions("cut"), regions("captures"));
}

#[test]
fn a_sidecar_is_read_however_its_numbers_are_spelled() {
    fn respell(value: &mut Value) {
        match value {
            Value::Number(number) => *value = json!(number.as_f64()),
            Value::Array(items) => items.iter_mut().for_each(respell),
            Value::Object(keys) => keys.values_mut().for_each(respell),
            _ => {}
        }
    }
    let scratch = with_released_capture();
    scratch.edit_json("captures/train/full_graph_000.meta.json", |sidecar| {
        sidecar["owner"] = json!({"graph": "full_graph_000.py", "calls": 3});
    });
    scratch.run("partition captures -o plain", 0);
    scratch.edit_json("captures/train/full_graph_000.meta.json", respell);
    scratch.run("partition captures -o respelled", 0);
    let regions = |folder| scratch.json(&format!("{folder}/train/index.json"))["captured"].take();
    assert_eq!((regions("respelled"), &regions("plain")[0]["occurrences"]), (regions("plain"), &json!(3)));
}

#[test]
fn a_capture_that_names_no_source_is_replaced_and_kept_aside() {
    let scratch = with_released_capture();
    let released = scratch.tree("captures/train");
    scratch.run("merge captures", 0);
    script(&scratch, "train.py", "sin", "");
    assert!(scratch.run("capture -- sh train.py", 0).stderr.contains(".recanon-earlier-1"));
    assert_eq!(kept_aside(&scratch, "captures/train"), released);
    assert_eq!(scratch.run("merge captures", 0).stderr, "");
    assert_eq!(models(&scratch, "repros"), json!({"train": ["sin"]}));

    scratch.run("partition captures -o cut", 0);
    scratch.edit_json("cut/train/index.json", |index| _ = index.as_object_mut().unwrap().remove("source"));
    // Nor did a released `partition` copy the graphs.
    for name in scratch.list("cut/train").iter().filter(|name| name.starts_with("full_graph")) {
        std::fs::remove_file(scratch.path("cut/train").join(name)).unwrap();
    }
    let unrecorded = scratch.tree("cut/train");
    scratch.write("other/train/full_graph_000.py", graph(&["cos"], 4));
    scratch.run("partition other -o cut", 0);
    assert_eq!(kept_aside(&scratch, "cut/train"), unrecorded);
}

/// The count of each region of graphs that are given as their operators, rank and owner.
fn occurrences(graphs: &[(&[&str], u32, Value)]) -> Value {
    let scratch = Scratch::new();
    for (number, (operators, rank, owner)) in graphs.iter().enumerate() {
        scratch.write(&format!("m/full_graph_{number}.py"), graph(operators, 4));
        let sidecar = json!({"inputs": [], "source": {"rank": rank.to_string()}, "owner": owner});
        scratch.write(&format!("m/full_graph_{number}.meta.json"), sidecar.to_string());
    }
    scratch.run("partition m -o out", 0);
    let index = scratch.json("out/m/index.json");
    index["captured"].as_array().unwrap().iter().map(|region| region["occurrences"].clone()).collect()
}

#[test]
fn data_parallel_ranks_count_once_and_pipeline_stages_add_up() {
    let (first, last): (&[&str], &[&str]) = (&["exp", "sin", "sin"], &["sin", "cos"]);
    let on = |operators, rank| (operators, rank, Value::Null);
    assert_eq!(occurrences(&[on(first, 0), on(first, 1), on(first, 2)]), json!([1, 2]));
    assert_eq!(occurrences(&[on(first, 0), on(first, 1), on(first, 1), on(first, 0)]), json!([2, 4]));
    assert_eq!(occurrences(&[on(first, 0), on(first, 1), on(last, 2), on(last, 3)]), json!([1, 3, 1]));
}

#[test]
fn a_subgraph_counts_as_often_as_its_owner_calls_it() {
    let whole = |operators, rank| (operators, rank, Value::Null);
    let layer = |owner: u32, calls: u32, rank| {
        (&["sin"][..], rank, json!({"graph": format!("full_graph_{owner}.py"), "calls": calls}))
    };
    let (first, last): (&[&str], &[&str]) = (&["exp"], &["cos"]);
    assert_eq!(
        occurrences(&[whole(first, 0), layer(0, 6, 0), whole(first, 1), layer(2, 6, 1)]),
        json!([1, 6])
    );
    assert_eq!(
        occurrences(&[whole(first, 0), layer(0, 6, 0), whole(last, 1), layer(2, 5, 1)]),
        json!([1, 11, 1])
    );
}

#[test]
fn two_spellings_of_one_program_share_a_folder() {
    let scratch = Scratch::new();
    for (number, operands) in ["e, y", "y, e"].into_iter().enumerate() {
        let vector = "\"f32[8][1]cpu\"";
        let text = format!(
            "class GraphModule(torch.nn.Module):\n  def forward(self, x: {vector}, y: {vector}):\n    \
             e: {vector} = torch.ops.aten.exp.default(x)\n    \
             s: {vector} = torch.ops.aten.add.Tensor({operands})\n    return (s,)\n"
        );
        scratch.write(&format!("graphs/full_graph_00{number}.py"), text);
    }
    scratch.write("train.py", "cp graphs/* \"$RECANON_GRAPH_DIR\"\n");
    scratch.run("capture -- sh train.py", 0);
    let entries = scratch.json("repros/manifest.json")["models"]["train"]["repros"].take();
    assert_ne!(entries[0]["pattern_hash"], entries[1]["pattern_hash"]);
    assert_eq!(entries[0]["dir"], entries[1]["dir"]);
    assert_eq!(scratch.run("check --json", 0).json()["findings"], json!([]));
}
