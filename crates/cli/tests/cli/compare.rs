//! `recanon compare`, and the sweeps that it reads.

use serde_json::{Value, json};

use crate::support::{Scratch, adding};

const DIR: &str = "sum_0123456789ab";
const REPRO: &str = "repros/canonical/sum_0123456789ab/repro.py";
const HOSTILE: &str = "</script><b>|*x*\\";

/// Four points of 800, 1,600, 2,400 and 3,200 bytes.
fn with_corpus() -> Scratch {
    let scratch = Scratch::new();
    let runs = |count: u64| json!({"occurrences": count});
    let users = [
        json!({"bert": runs(10), "vit": runs(1)}),
        json!({"bert": runs(1), "vit": runs(100), HOSTILE: runs(2)}),
        json!({"bert": runs(5)}),
        json!({"idle": runs(1)}),
    ];
    let points = users.iter().zip(1..).map(|(models, n)| {
        json!({"shape_hash": format!("aaaa000{n}"), "models": models, "inputs": [[[100 * n], "f32"]]})
    });
    scratch.write(REPRO, adding("1", 1));
    let shapes = json!({"points": points.collect::<Value>()});
    scratch.write(&format!("repros/canonical/{DIR}/shapes.json"), shapes.to_string());
    scratch
}

/// The time and noise of the points `aaaa0001` and on.
fn sweep(times: &[(f64, f64)]) -> Value {
    let results = times.iter().zip(1..).map(|((time, noise), n)| {
        let id = format!("aaaa{n:04}");
        (format!("bert_{id}"), json!({"compiled_us": time, "noise_us": noise, "point": id, "total_bytes": 8}))
    });
    let metadata = json!({
        "schema_version": 1, "format_version": 1, "l2": "cold", "seed": 0, "complete": true, "selected": null,
        "machines": [{"name": "H100", "driver": null, "sm_clock_mhz": 1980}],
    });
    json!({"_metadata": metadata, REPRO: results.collect::<Value>()})
}

fn write(scratch: &Scratch, base: &Value, head: &Value) {
    scratch.write("base.json", base.to_string());
    scratch.write("head.json", head.to_string());
}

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
fn a_point_moves_only_past_its_noise_and_both_floors() {
    let cases = [
        // Three combined standard errors are 3 * hypot(3, 4) = 15.
        ((100.0, 3.0), (114.9, 4.0), "inconclusive"),
        ((100.0, 3.0), (115.1, 4.0), "slower"),
        ((115.1, 4.0), (100.0, 3.0), "faster"),
        ((100.0, 0.0), (102.9, 0.0), "same"),
        ((100.0, 0.0), (103.1, 0.0), "slower"),
        ((2.0, 0.0), (2.74, 0.0), "same"),
        ((2.0, 0.0), (2.76, 0.0), "slower"),
        ((0.0, 0.0), (5.0, 0.0), "slower"),
        ((0.0, 0.0), (0.0, 0.0), "same"),
        // Two standard errors, beyond the difference, must stay within 10%.
        ((100.0, 3.0), (100.0, 3.9), "same"),
        ((100.0, 3.0), (100.0, 4.1), "inconclusive"),
        ((11000.0, 4000.0), (9.0, 0.1), "inconclusive"),
        ((0.1, 0.0), (0.8, 0.0), "inconclusive"),
    ];
    let scratch = Scratch::new();
    write(&scratch, &sweep(&cases.map(|case| case.0)), &sweep(&cases.map(|case| case.1)));
    let expected: Value = cases.iter().zip(1..).map(|(case, n)| (format!("aaaa{n:04}"), case.2)).collect();
    assert_eq!(verdicts(&scratch), expected);
    let output = compare(&scratch, "", 0);
    assert!(
        output.stdout.starts_with("13 points: 4 slower, 1 faster, 4 inconclusive, 4 same;"),
        "{}",
        output.stdout
    );
    assert!(output.stdout.contains("No roll-up by model") && output.stdout.contains("\nInconclusive\n"));
    assert_eq!(output.stderr, "");
    assert!(compare(&scratch, "-n 1", 0).stdout.contains("and 3 more"));
}

#[test]
fn a_slowdown_lands_on_the_models_that_run_it_often() {
    let scratch = with_corpus();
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
fn the_public_runners_files_are_read() {
    let scratch = with_corpus();
    let base = sweep(&[(100.0, 0.0); 4]);
    // With 1% of noise on one side the threshold is 3% of that side.
    let results = json!({"default": {"compiled_us": 103.05}, "gpt_aaaa0002": {"compiled_us": 103.2}});
    write(&scratch, &base, &json!({"/far/renamed_0123456789ab/repro.py": results}));
    let expected =
        json!({"aaaa0001": "same", "aaaa0002": "slower", "aaaa0003": "only_base", "aaaa0004": "only_base"});
    assert_eq!(verdicts(&scratch), expected);
    let said = compare(&scratch, "", 0).stderr;
    assert!(said.contains("1% is assumed") && said.contains("head does not record its hardware"), "{said}");

    let points = json!({
        "m_aaaa0001": {"oracle_us": 50.0, "status": "GOOD"},
        "m_aaaa0002": {"oracle_us": 1.0, "status": "UNVERIFIED_NUMERICS"},
        "m_aaaa0003": {"oracle_us": null, "status": "NO_ORACLE_FOR_SHAPE"},
    });
    let raised = json!({"failed_shapes": ["m_aaaa0004"], "example_error": "boom"});
    write(&scratch, &base, &json!({DIR: {"oracle_us": 50.0, "points": points, "shape_failures": raised}}));
    let expected =
        json!({"aaaa0001": "faster", "aaaa0002": "broken", "aaaa0003": "only_base", "aaaa0004": "broken"});
    assert_eq!(verdicts(&scratch), expected);

    let graph = |time: u32| json!({"__graph__": {}, "default": {"compiled_us": time}});
    let graphs =
        json!({"r/models/hf/a/full_graph_000.py": graph(1), "r/models/hf/a/full_graph_001.py": graph(2)});
    write(&scratch, &graphs, &graphs);
    assert_eq!(compare(&scratch, "--json", 0).json()["counts"], json!({"same": 2}));
}

#[test]
fn an_id_counts_before_a_label() {
    let scratch = with_corpus();
    let result = |id: &str| json!({"compiled_us": 9, "point": id});
    let named = json!({REPRO: {"default": result("aaaa0003"), "bert_aaaa0001": result("ffff0000")}});
    write(&scratch, &named, &named);
    assert_eq!(verdicts(&scratch), json!({"aaaa0003": "same", "ffff0000": "same"}));
    assert!(compare(&scratch, "", 0).stderr.contains(&format!("in no model: {DIR}@ffff0000")));
    assert_eq!(scratch.run("top --json --timings base.json", 0).json()["points"][0]["point"], "aaaa0003");
}

#[test]
fn unlike_setups_are_warned_of() {
    let scratch = Scratch::new();
    let base = sweep(&[(9.0, 0.1)]);
    let bytes = format!("/{}/bert_aaaa0001/total_bytes", REPRO.replace('/', "~1"));
    let cases = [
        (
            "/_metadata/machines/0/name",
            json!("B200"),
            "different hardware: H100 in the base, B200 in the head",
        ),
        ("/_metadata/l2", json!("warm"), "different L2 settings: cold in the base, warm in the head"),
        ("/_metadata/seed", json!(7), "different seeds: 0 in the base, 7 in the head"),
        ("/_metadata/complete", json!(false), "the head is unfinished"),
        ("/_metadata/selected", json!(4), "the head has only 1 of its 4 points"),
        (
            "/_metadata/machines/0/sm_clock_mhz",
            json!(1200),
            "different clocks under load: 1980 in the base, 1200 in the head",
        ),
        (
            "/_metadata/machines",
            json!([{"name": "H100", "pytorch_commit": "a", "sm_clock_mhz": 1965}, {"name": "H100", "pytorch_commit": "b"}]),
            "the head mixes 2 versions of PyTorch or Triton",
        ),
        (&bytes, json!(16.0), "the bytes differ, so the work may too: sum_0123456789ab@aaaa0001"),
    ];
    for (pointer, value, warning) in cases {
        let mut head = base.clone();
        *head.pointer_mut(pointer).unwrap() = value;
        write(&scratch, &base, &head);
        assert_eq!(compare(&scratch, "", 0).stderr, format!("warning: {warning}\n"));
    }
}

#[test]
fn the_shortest_run_decides_what_noise_cannot() {
    let (scratch, mut noisy, steady) = (Scratch::new(), sweep(&[(11000.0, 4000.0)]), sweep(&[(9.0, 0.1)]));
    noisy[REPRO]["bert_aaaa0001"]["min_us"] = 4000.into();
    for (base, head, verdict) in [(&noisy, &steady, "faster"), (&steady, &noisy, "slower")] {
        write(&scratch, base, head);
        assert_eq!(verdicts(&scratch)["aaaa0001"], verdict);
    }
}

#[test]
fn a_minimum_is_set_against_a_minimum() {
    let (scratch, mut ours) = (with_corpus(), sweep(&[(108.0, 0.3)]));
    ours[REPRO]["bert_aaaa0001"]["min_us"] = 100.into();
    let public = |time: u32| json!({REPRO: {"bert_aaaa0001": {"compiled_us": time}}});
    for (base, head, verdict, ratio) in [
        (&public(100), &ours, "same", 1.0),
        (&ours, &public(100), "same", 1.0),
        (&ours, &public(108), "slower", 1.08),
        (&ours, &sweep(&[(108.0, 0.3)]), "same", 1.0),
    ] {
        write(&scratch, base, head);
        let comparison = compare(&scratch, "--json", 0).json();
        let (point, model) = (&comparison["points"][0], &comparison["models"][0]);
        assert_eq!(json!([point["change"], point["ratio"], model["ratio"]]), json!([verdict, ratio, ratio]));
    }
}

#[test]
fn only_a_whole_head_passes() {
    let (scratch, base) = (Scratch::new(), sweep(&[(100.0, 1.0); 2]));
    let mut unfinished = base.clone();
    unfinished["_metadata"]["complete"] = false.into();
    let mut wrong = sweep(&[(100.0, 1.0), (1.0, 0.0)]);
    wrong[REPRO]["bert_aaaa0002"]["verified"] = false.into();
    let second = json!([format!("{DIR}@aaaa0002")]);
    for (head, regressions) in [
        (unfinished, &json!(["the head is unfinished"])),
        (wrong, &second),
        (sweep(&[(100.0, 1.0)]), &second),
        (sweep(&[(100.0, 1.0), (8000.0, 4000.0)]), &second),
        (sweep(&[(100.0, 1.0), (110.0, 20.0), (5.0, 0.1)]), &json!([])),
    ] {
        write(&scratch, &base, &head);
        let status = i32::from(*regressions != json!([]));
        assert_eq!(
            &compare(&scratch, "--json --fail-on-regression 5", status).json()["regressions"],
            regressions
        );
    }
}

#[test]
fn a_model_gets_only_the_verdict_that_its_points_bear_out() {
    let (scratch, steady) = (with_corpus(), (100.0, 0.1));
    let mut wrong = sweep(&[(50.0, 0.1), (50.0, 0.1)]);
    wrong["__failures__"] = json!({format!("{REPRO}::SHAPE::bert_aaaa0003"): {"category": "verification"}});
    let whole = sweep(&[steady; 3]);
    // bert runs the points 10, 1 and 5 times.
    for (base, head, verdict) in [
        (&whole, &whole, "same"),
        (&whole, &sweep(&[(50.0, 0.1), steady, steady]), "faster"),
        (&whole, &wrong, "broken"),
        (&sweep(&[steady; 2]), &wrong, "inconclusive"),
        (&whole, &sweep(&[(50.0, 0.1); 2]), "inconclusive"),
        (&sweep(&[steady]), &sweep(&[steady]), "inconclusive"),
        (&whole, &sweep(&[(9000.0, 4000.0), steady, steady]), "inconclusive"),
        (&whole, &sweep(&[(100.0, 40.0), (50.0, 0.1), steady]), "inconclusive"),
        (&whole, &sweep(&[(106.0, 2.1); 3]), "inconclusive"),
    ] {
        write(&scratch, base, head);
        let models = compare(&scratch, "--json", 0).json()["models"].take();
        let bert = models.as_array().unwrap().iter().find(|it| it["model"] == "bert").unwrap();
        assert_eq!(bert["change"], verdict, "{bert}");
    }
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
fn options_are_shown_as_they_were_given() {
    let (scratch, mut head) = (Scratch::new(), sweep(&[(9.0, 0.1)]));
    head["_metadata"]["inductor_config"] = json!({"combo_kernels": "True", "unroll": 4});
    write(&scratch, &head, &head);
    assert!(compare(&scratch, "", 0).stdout.contains("combo_kernels=True, unroll=4"));
}

#[test]
fn names_stay_text_in_markdown() {
    let scratch = with_corpus();
    let mut head = sweep(&[(20.0, 0.1), (60.0, 0.1)]);
    head["_metadata"]["machines"][0]["name"] = "a\n# [b](c)".into();
    write(&scratch, &sweep(&[(20.0, 0.1), (50.0, 0.1)]), &head);
    let text = compare(&scratch, "--markdown", 0).stdout;
    let row =
        r"| \</script\>\<b\>\|\*x\*\\ | 100.0 us | 120.0 us | +20.0% | slower | 1 slower | 100.0% | 100.0% |";
    assert!(text.lines().any(|line| line == row), "{text}");
    assert!(text.contains(r"- warning: different hardware: H100 in the base, a # \[b\](c) in"), "{text}");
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
    let scratch = with_corpus();
    write(&scratch, &sweep(&[(100.0, 0.1)]), &sweep(&[(0.0, 0.0)]));
    assert_eq!(verdicts(&scratch), json!({"aaaa0001": "inconclusive"}));
    assert!(compare(&scratch, "--fail-on-regression 5", 1).stderr.contains("time is 0"));
}
