//! What `recanon ab` runs, keeps and says, with a stand-in for its workers. `tests/test_bench_ab.py` has real ones.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Output, Scratch, adding};

/// `bert` runs `a` once and `b` three times, and `vit` runs `c` and `d`. The head is `head.json`.
fn corpus(head: Value) -> Scratch {
    let scratch = Scratch::new();
    let points = [("a", 8, "bert", 1), ("b", 16, "bert", 3), ("c", 32, "vit", 1), ("d", 64, "vit", 1)].map(
        |(id, size, model, runs)| json!({"shape_hash": id, "models": {model: {"occurrences": runs}}, "inputs": [[[size], "f32"]]}),
    );
    scratch.write("repros/canonical/add/repro.py", adding("1", 1));
    scratch.write("repros/canonical/add/shapes.json", json!({"points": points}).to_string());
    scratch.write("python", include_str!("support/side.py"));
    std::fs::set_permissions(scratch.path("python"), PermissionsExt::from_mode(0o755)).unwrap();
    scratch.write("compiler.json", "{}");
    scratch.write("head.json", head.to_string());
    scratch
}

const AB: &str = "ab --device cpu --python ./python";

#[track_caller]
fn ab(scratch: &Scratch, flags: &str, status: i32) -> Output {
    scratch.write("steps", "");
    scratch.run(&format!("{AB} --head-env COMPILER=head.json {flags}"), status)
}

/// The points that the last run took to `step`, once for each side and time.
fn steps(scratch: &Scratch, step: &str) -> String {
    let all = scratch.read("steps");
    let mut names = Vec::from_iter(all.lines().filter_map(|line| line.strip_prefix(step)?.strip_prefix(' ')));
    names.sort_unstable();
    names.concat()
}

fn verdicts(answer: &Value) -> String {
    let line = |it: &Value| {
        ["point", "code", "change", "numerics"].map(|key| it[key].as_str().unwrap_or("-")).join(" ")
    };
    let mut lines = Vec::from_iter(answer["points"].as_array().unwrap().iter().map(line));
    lines.sort();
    lines.join(", ")
}

#[test]
fn without_a_change_nothing_is_run_and_that_is_said() {
    let scratch = corpus(json!({}));
    let said = ab(&scratch, "", 0).stdout;
    assert!(said.starts_with("It fired on nothing: the code is the same for 4 points"), "{said}");
    assert!(said.contains("2 models: 2 same"), "{said}");
    assert_eq!((steps(&scratch, "code"), steps(&scratch, "compile")), ("aabbccdd".into(), String::new()));

    let forced = ab(&scratch, "add@a --time-all --json", 0).json();
    assert_eq!((verdicts(&forced), steps(&scratch, "compile")), ("a same same same".into(), "aa".into()));
}

#[test]
fn only_changed_points_race_and_the_others_count_in_their_models() {
    let head = json!({"a": {"call": "rsqrt", "time": 140, "bits": "1"}, "c": {"call": "rsqrt"}});
    let scratch = corpus(head);
    let answer = ab(&scratch, "--json --workers 4", 0).json();
    assert_eq!(
        verdicts(&answer),
        "a changed slower within, b same same same, c changed same same, d same same same"
    );
    assert_eq!(steps(&scratch, "compile"), "aaaabcc", "a mover twice, and the rest of its model once");
    let [bert, vit] = [0, 1]
        .map(|at| ["model", "change", "base_us", "head_us"].map(|key| answer["models"][at][key].clone()));
    assert_eq!(json!(bert), json!(["bert", "slower", 400.0, 440.0]));
    assert_eq!((&vit[1], &answer["models"][1]["measured_runs"]), (&json!("same"), &json!(1.0)));
    assert!((answer["models"][1]["estimated_us"].as_f64().unwrap() - 100.0).abs() < 1.0);
    assert_eq!(
        answer["code"]["groups"],
        json!([{"marks": ["+rsqrt", "-sqrt"], "points": ["add@a", "add@c"]}])
    );
    assert_eq!(scratch.run("compare ab/base.json ab/head.json --json", 0).json(), answer);
    assert!(
        scratch
            .read("ab/code.diff")
            .contains("+++ head/add@a\n@@ -1,2 +1,2 @@\n load()\n-sqrt(x)\n+rsqrt(x)\n")
    );

    let markdown = ab(&scratch, "--markdown --fail-on-regression 5", 1);
    assert!(
        markdown.stdout.contains("```diff\n@@") && markdown.stderr.contains("2 regressions: add@a, bert")
    );
    assert_eq!((steps(&scratch, "code"), steps(&scratch, "compile")), (String::new(), "aaaacc".into()));
    assert!(scratch.read("ab/head.log").contains("== add@d\na pass saw d"), "what was printed is stored too");
    assert!(!scratch.path("ab/head.json.~1~").exists());
}

#[test]
fn an_edit_costs_its_own_side_and_a_fact_changes_every_point() {
    let scratch = corpus(json!({}));
    ab(&scratch, "--code-only", 0);
    scratch.write("head.json", json!({"facts": {"the launcher": "1"}}).to_string());
    let answer = ab(&scratch, "--code-only --json", 0).json();
    assert_eq!((steps(&scratch, "code"), steps(&scratch, "compile")), ("abcd".into(), String::new()));
    assert_eq!(
        (&answer["code"]["changed"], &answer["points"][0]["causes"]),
        (&json!(4), &json!(["the launcher"]))
    );
}

#[test]
fn wrong_and_broken_points_fail_but_not_a_fault_that_the_base_has_too() {
    let wrong = json!({"call": "exp", "is_wrong": true, "bits": "1"});
    let scratch =
        corpus(json!({"a": wrong, "b": {"dies": "code"}, "c": {"call": "exp", "dies": "round"}, "d": wrong}));
    scratch.write("compiler.json", json!({"d": {"is_wrong": true}}).to_string());
    let answer = ab(&scratch, "--json", 1).json();
    assert_eq!(
        verdicts(&answer),
        "a changed broken wrong, b changed broken -, c changed broken -, d changed same unjudged"
    );
    assert!(answer["points"].as_array().unwrap().iter().all(|it| it["base"]["time_us"] == 100.0));
    assert!(ab(&scratch, "add@d", 0).stdout.contains("output 0 is off; the base is wrong too"));
    ab(&scratch, "add@b --code-only", 1);
}

#[test]
fn a_move_that_other_workers_do_not_repeat_is_not_reported() {
    for workers in [2, 4] {
        let scratch = corpus(json!({"a": {"call": "exp", "is_fluke": true}}));
        let answer = ab(&scratch, &format!("--json --workers {workers}"), 0).json();
        let point = answer["points"].as_array().unwrap().iter().find(|it| it["point"] == "a").unwrap();
        assert_eq!((&point["change"], &point["difference"]["measurements"]), (&json!("same"), &json!(2)));
    }
}

#[test]
fn a_killed_run_goes_on_with_the_races_that_still_hold() {
    let changed = json!({"call": "exp", "dies": "round", "after_others": 2});
    let scratch = corpus(json!({"a": changed, "b": changed, "d": changed}));
    scratch.write("fatal", "");
    let killed =
        scratch.command(&format!("{AB} --head-env COMPILER=head.json --workers 2")).output().unwrap();
    assert_eq!(killed.status.code(), None);

    let taken = scratch.read("steps");
    let order = Vec::from_iter(taken.lines().filter_map(|line| line.strip_prefix("compile ")).step_by(2));
    let head = json!({order[0]: {"call": "exp"}, order[1]: {"call": "log"}, order[2]: {"call": "exp"}});
    scratch.write("head.json", head.to_string());
    assert_eq!(ab(&scratch, "--json", 0).json()["counts"], json!({"same": 4}));
    let compiled = steps(&scratch, "compile");
    assert_eq!(Vec::from_iter(order.iter().map(|name| compiled.matches(name).count())), [0, 2, 2]);
    ab(&scratch, "--code-only", 0);
    ab(&scratch, "--resume", 0);
    assert_eq!(steps(&scratch, "compile"), "");
}

#[test]
fn shards_merge_and_tuned_times_are_judged() {
    let scratch = corpus(json!({"b": {"tuned": {"call": "exp", "time": 50}}}));
    for shard in [0, 1] {
        ab(&scratch, &format!("--tuned --shard {shard}/2 -o part{shard}"), 0);
    }
    let merged = scratch.run("ab --merge part0 part1 --json", 0).json();
    assert_eq!(
        verdicts(&merged),
        "a same same same, b changed faster same, c same same same, d same same same"
    );
    let result = &scratch.json("ab/head.json")["repros/canonical/add/repro.py"]["bert_b"];
    assert_eq!(
        json!([result["compiled_us"], result["coord_descent_us"], result["gap_cd"]]),
        json!([100.0, 50.0, 1.0])
    );
    assert_eq!(
        scratch.run("compare ab/base.json ab/head.json --json", 0).json()["counts"],
        json!({"same": 4})
    );

    scratch.write("compiler.json", scratch.read("head.json"));
    scratch.run("bench add@b --tuned --device cpu --python ./python", 0);
    assert_eq!(
        scratch.json("sweep.json")["repros/canonical/add/repro.py"]["bert_b"]["coord_descent_us"],
        50.0
    );
}

#[test]
fn files_of_others_are_left_alone() {
    let scratch = corpus(json!({}));
    for name in ["head.log", "base.json", "code.diff", "report.html"] {
        scratch.write(&format!("{name}.d/{name}"), "mine");
        assert!(ab(&scratch, &format!("-o {name}.d"), 2).stderr.contains(name));
        assert_eq!(scratch.read(&format!("{name}.d/{name}")), "mine");
    }
    assert!(ab(&scratch, "--head-setup gone.py", 2).stderr.contains("gone.py"));
    assert!(ab(&scratch, "--head-python ./gone", 2).stderr.contains("the head: could not start"));
}

#[test]
fn each_commit_gets_its_own_effect() {
    let scratch = corpus(json!({}));
    let git = |arguments: &str| {
        let mut git = Command::new("git");
        git.args("-c user.name=test -c user.email=test@localhost -c commit.gpgsign=false".split(' '));
        assert!(
            git.args(arguments.split(' '))
                .current_dir(scratch.path("checkout"))
                .output()
                .unwrap()
                .status
                .success()
        );
    };
    for file in ["site/torch/__init__.py", "site/torch/compiler.py", "checkout/torch/compiler.py"] {
        scratch.write(file, "{}");
    }
    let (faster, slower) = (json!({"call": "exp", "time": 50}), json!({"call": "log", "time": 150}));
    let history = [
        ("first", "README.md", json!("")),
        ("idle", "torch/other.py", json!("")),
        ("faster", "torch/compiler.py", json!({"a": faster})),
        ("compiled", "torch/csrc/a.cpp", json!("")),
        ("slower", "torch/compiler.py", json!({"a": faster, "c": slower})),
        (
            "wrong",
            "torch/compiler.py",
            json!({"a": faster, "c": slower, "d": {"call": "sin", "is_wrong": true}}),
        ),
    ];
    git("init -q");
    for (subject, file, content) in history {
        scratch.write(&format!("checkout/{file}"), content.to_string());
        git("add -A");
        git(&format!("commit -qm {subject}"));
    }
    scratch.write("checkout/torch/compiler.py", "not committed");
    let answer = scratch.run(&format!("{AB} --repo checkout --revs HEAD~5..HEAD --json"), 1).json();
    let effects = answer["commits"].as_array().unwrap().iter().map(|it| json!([it["subject"], it["counts"]]));
    let expected = json!([
        ["idle", {"same": 4}],
        ["faster", {"faster": 1, "same": 3}],
        ["compiled", null],
        ["slower", {"slower": 1, "same": 3}],
        ["wrong", {"broken": 1, "same": 3}],
    ]);
    assert_eq!(Value::from_iter(effects), expected);
    assert!(answer["commits"][2]["refused"].as_str().unwrap().ends_with("torch/csrc/a.cpp"));
    assert_eq!(
        [scratch.read("site/torch/compiler.py"), scratch.read("checkout/torch/compiler.py")],
        ["{}", "not committed"]
    );
    for (range, cause) in
        [("HEAD", "expected a range"), ("HEAD..HEAD", "holds no commit"), ("gone..HEAD", "gone")]
    {
        assert!(scratch.run(&format!("{AB} --repo checkout --revs {range}"), 2).stderr.contains(cause));
    }
}
