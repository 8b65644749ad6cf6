//! `recanon compare`, and the sweeps that it reads.

use recanon_fixtures::sweeps::{DIR, HOSTILE, REPRO, sweep, with_corpus, write};
use serde_json::{Value, json};

use crate::support::Scratch;

#[track_caller]
fn compare(scratch: &Scratch, flags: &str, status: i32) -> crate::support::Output {
    scratch.run(&format!("compare base.json head.json {flags}"), status)
}

#[track_caller]
fn verdicts(scratch: &Scratch) -> Value {
    let points = compare(scratch, "--json", 0).json()["points"].take();
    let verdict = |it: &Value| (it["point"].as_str().unwrap().to_string(), it["change"].clone());
    points.as_array().unwrap().iter().map(verdict).collect()
}

#[test]
fn a_slowdown_lands_on_the_models_that_run_it_often() {
    let scratch = Scratch::around(with_corpus());
    write(&scratch, &sweep(&[(20.0, 0.1), (50.0, 0.1), (7.0, 0.1)]), &sweep(&[(22.0, 0.1), (50.0, 0.1)]));
    let mut comparison = compare(&scratch, "--json", 0).json();
    assert!((comparison["geomean_ratio"].as_f64().unwrap() - 1.1_f64.sqrt()).abs() < 1e-12);
    let keys = ["model", "change", "base_us", "head_us", "slower", "measured_runs", "measured_bytes"];
    let models = comparison["models"].take();
    let rows: Value = models.as_array().unwrap().iter().map(|it| json!(keys.map(|key| &it[key]))).collect();
    let expected = json!([
        ["bert", "slower", 250.0, 270.0, 1, 11.0 / 16.0, 9600.0 / 21600.0],
        ["vit", "same", 5020.0, 5022.0, 1, 1.0, 1.0],
        [HOSTILE, "same", 100.0, 100.0, 0, 1.0, 1.0],
        ["idle", "unmeasured", 0.0, 0.0, 0, 0.0, 0.0],
    ]);
    assert_eq!(rows, expected);

    scratch.edit_json("base.json", |base| base[REPRO] = sweep(&[(20.0, 0.1), (50.0, 0.1)])[REPRO].take());
    let regressions = |percent, status| {
        compare(&scratch, &format!("--json --fail-on-regression {percent}"), status).json()["regressions"]
            .take()
    };
    assert_eq!(regressions("7.9%", 1), json!([format!("{DIR}@aaaa0001"), "bert"]));
    assert_eq!(regressions("9", 1), json!([format!("{DIR}@aaaa0001")]));
    assert_eq!(regressions("10.1", 0), json!([]));
}

#[test]
fn failures_and_one_sided_points_are_listed() {
    let scratch = Scratch::new();
    let (mut base, mut head) = (sweep(&[(9.0, 0.1); 4]), sweep(&[(9.0, 0.1)]));
    let task = |n: u32| format!("{REPRO}::SHAPE::bert_aaaa000{n}");
    let failed = json!({"status": "failed", "category": "timeout", "reason": "took\n60 s"});
    base["__failures__"] = json!({task(5): failed, task(6): failed});
    head["__failures__"] = json!({task(2): failed, task(3): {"status": "skipped"}, task(6): failed});
    head[REPRO]["bert_aaaa0005"] = json!({"compiled_us": 1});
    head[REPRO]["large"] = json!({"compiled_us": 1});
    write(&scratch, &base, &head);
    let expected = json!({
        "aaaa0001": "same", "aaaa0002": "broken", "aaaa0003": "only_base", "aaaa0004": "only_base",
        "aaaa0005": "fixed", "aaaa0006": "unmeasured", "large": "only_head",
    });
    assert_eq!(verdicts(&scratch), expected);
    assert!(compare(&scratch, "-n 1", 0).stdout.contains("and 1 more"));
    let output = compare(&scratch, "--fail-on-regression 50", 1);
    assert!(output.stdout.contains("aaaa0002  9.0 us  failed (timeout: took 60 s)"), "{}", output.stdout);
    assert_eq!(
        output.stderr,
        format!("error: 3 regressions: {DIR}@aaaa0002, {DIR}@aaaa0003, {DIR}@aaaa0004\n")
    );

    write(&scratch, &sweep(&[(9.0, 0.1); 2]), &json!({"__failures__": {REPRO: failed}}));
    assert_eq!(compare(&scratch, "--json", 1).json()["counts"], json!({"broken": 2}));
}

#[test]
fn an_id_counts_before_a_label() {
    let scratch = Scratch::around(with_corpus());
    let result = |id: &str| json!({"compiled_us": 9, "point": id});
    let named = json!({REPRO: {"default": result("aaaa0003"), "bert_aaaa0001": result("ffff0000")}});
    write(&scratch, &named, &named);
    assert_eq!(verdicts(&scratch), json!({"aaaa0003": "same", "ffff0000": "same"}));
    assert!(compare(&scratch, "", 0).stderr.contains(&format!("in no model: {DIR}@ffff0000")));
    assert_eq!(scratch.run("top --json --timings base.json", 0).json()["points"][0]["point"], "aaaa0003");
}

#[test]
fn markdown_does_not_tell_whose_sweeps_they_are() {
    let (scratch, mut head) = (Scratch::new(), sweep(&[(9.0, 0.1)]));
    let reason = format!("{} grace lacks /srv/private/lab/k.py", "x".repeat(72));
    let task = format!("/home/grace/{REPRO}::SHAPE::bert_aaaa0002");
    head["__failures__"] = json!({task: {"reason": reason}});
    head["_metadata"]["inductor_config"] = json!({"table": "/srv/private/t.json"});
    write(&scratch, &sweep(&[(9.0, 0.1); 2]), &head);
    let text = compare(&scratch, "--markdown", 0).stdout;
    assert!(text.contains("USER lacks k.py") && text.contains("table=t.json"), "{text}");
}

#[test]
fn bad_input_is_named() {
    let scratch = Scratch::new();
    write(&scratch, &sweep(&[(9.0, 0.1)]), &sweep(&[(9.0, 0.1), (-1.0, 0.1)]));
    assert!(compare(&scratch, "", 1).stderr.contains("bert_aaaa0002: `compiled_us` is not a time"));
    for flags in ["--corpus nowhere", "--fail-on-regression nan", "--json --markdown"] {
        compare(&scratch, flags, 2);
    }
    let cases = [
        ("{", "not valid JSON"),
        ("[]", "not sweep results"),
        (r#"{"_metadata": {"schema_version": 1}}"#, "this sweep has no results"),
        (r#"{"_metadata": {"format_version": 2}}"#, "has format version 2, which needs a newer recanon"),
    ];
    for (text, cause) in cases {
        scratch.write("head.json", text);
        assert!(compare(&scratch, "", 2).stderr.starts_with(&format!("error: head.json: {cause}")), "{text}");
    }
}

#[test]
fn a_time_of_zero_is_no_speed_up() {
    let scratch = Scratch::around(with_corpus());
    write(&scratch, &sweep(&[(100.0, 0.1)]), &sweep(&[(0.0, 0.0)]));
    assert_eq!(verdicts(&scratch), json!({"aaaa0001": "inconclusive"}));
    assert!(compare(&scratch, "--fail-on-regression 5", 1).stderr.contains("time is 0"));
}
