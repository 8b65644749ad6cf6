//! The verdicts on two sweeps, and how they are shown.

use recanon_corpus::Corpus;
use recanon_fixtures::Folder;
use recanon_fixtures::sweeps::{DIR, REPRO, sweep, with_corpus, write};
use recanon_report::{Comparison, Markup};
use recanon_scrub::Scrubber;
use recanon_sweep::Sweep;
use serde_json::{Value, json};

/// Compares the folder's two sweeps, with its corpus if it has one.
#[track_caller]
fn ask<T>(scratch: &Folder, question: impl FnOnce(&Comparison) -> T) -> T {
    let [base, head] = ["base.json", "head.json"].map(|name| Sweep::read(&scratch.path(name)).unwrap());
    assert!(base.diagnostics.is_empty() && head.diagnostics.is_empty());
    let root = scratch.path("repros");
    let corpus = root.exists().then(|| Corpus::read(&root, &Default::default()).unwrap());
    let comparison = Comparison::of(&base, &head, corpus.as_ref());
    assert_ne!(comparison.compared(), 0);
    question(&comparison)
}

fn as_json(scratch: &Folder) -> Value {
    ask(scratch, |it| json!(it))
}

fn plain(scratch: &Folder, limit: usize) -> String {
    ask(scratch, |it| it.to_text(Markup::Plain, limit))
}

fn warnings(scratch: &Folder) -> String {
    ask(scratch, |it| it.warnings.join("\n"))
}

fn verdicts(scratch: &Folder) -> Value {
    ask(scratch, |it| it.points.iter().map(|point| (point.point, json!(point.change))).collect())
}

#[test]
fn what_drift_could_explain_gets_no_verdict() {
    // Each point takes 100 us in the base, beside a copy of 50.
    let with = |head: &[(f64, f64)]| {
        let scratch = Folder::default();
        for (name, times) in [("base.json", &vec![(100.0, 50.0); head.len()][..]), ("head.json", head)] {
            let result = |(time, copy)| json!({"compiled_us": time, "noise_us": 0.1, "memcopy_sol_us": copy});
            let results = times.iter().enumerate().map(|(at, &it)| (format!("p{at}"), result(it)));
            scratch.write(name, json!({REPRO: Value::from_iter(results)}).to_string());
        }
        (verdicts(&scratch), warnings(&scratch).contains("drift"))
    };
    let quiet = with(&[(59.0, 50.2), (100.0, 49.9), (100.0, 50.0), (140.0, 70.0)]);
    assert_eq!(quiet, (json!({"p0": "faster", "p1": "same", "p2": "same", "p3": "inconclusive"}), true));
    let freed = with(&[(59.0, 30.0), (59.0, 50.0), (100.0, 30.0), (20.0, 31.0)]).0;
    assert_eq!(
        freed,
        json!({"p0": "inconclusive", "p1": "inconclusive", "p2": "inconclusive", "p3": "faster"})
    );
    assert_eq!(with(&[(200.0, 55.0), (101.0, 52.0)]), (json!({"p0": "slower", "p1": "inconclusive"}), true));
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
    let scratch = Folder::default();
    write(&scratch, &sweep(&cases.map(|case| case.0)), &sweep(&cases.map(|case| case.1)));
    let expected: Value = cases.iter().zip(1..).map(|(case, n)| (format!("aaaa{n:04}"), case.2)).collect();
    assert_eq!(verdicts(&scratch), expected);
    let page = plain(&scratch, 20);
    assert!(page.starts_with("13 points: 4 slower, 1 faster, 4 inconclusive, 4 same;"), "{page}");
    assert!(page.contains("No roll-up by model") && page.contains("\nInconclusive\n"));
    assert_eq!(warnings(&scratch), "");
    assert!(plain(&scratch, 1).contains("and 3 more"));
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
    let said = warnings(&scratch);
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
    assert_eq!(as_json(&scratch)["counts"], json!({"same": 2}));
}

#[test]
fn unlike_setups_are_warned_of() {
    let scratch = Folder::default();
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
        assert_eq!(warnings(&scratch), warning);
    }
}

#[test]
fn the_shortest_run_decides_what_noise_cannot() {
    let (scratch, mut noisy, steady) = (Folder::default(), sweep(&[(11000.0, 4000.0)]), sweep(&[(9.0, 0.1)]));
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
        let comparison = as_json(&scratch);
        let (point, model) = (&comparison["points"][0], &comparison["models"][0]);
        assert_eq!(json!([point["change"], point["ratio"], model["ratio"]]), json!([verdict, ratio, ratio]));
    }
}

#[test]
fn only_a_whole_head_passes() {
    let (scratch, base) = (Folder::default(), sweep(&[(100.0, 1.0); 2]));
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
        assert_eq!(&ask(&scratch, |it| json!(it.regressions(0.05))), regressions);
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
        let models = as_json(&scratch)["models"].take();
        let bert = models.as_array().unwrap().iter().find(|it| it["model"] == "bert").unwrap();
        assert_eq!(bert["change"], verdict, "{bert}");
    }
}

#[test]
fn options_are_shown_as_they_were_given() {
    let (scratch, mut head) = (Folder::default(), sweep(&[(9.0, 0.1)]));
    head["_metadata"]["inductor_config"] = json!({"combo_kernels": "True", "unroll": 4});
    write(&scratch, &head, &head);
    assert!(plain(&scratch, 20).contains("combo_kernels=True, unroll=4"));
}

#[test]
fn names_stay_text_in_markdown() {
    let scratch = with_corpus();
    let mut head = sweep(&[(20.0, 0.1), (60.0, 0.1)]);
    head["_metadata"]["machines"][0]["name"] = "a\n# [b](c)".into();
    write(&scratch, &sweep(&[(20.0, 0.1), (50.0, 0.1)]), &head);
    let text = ask(&scratch, |it| it.to_text(Markup::Markdown(&Scrubber::default()), 20));
    let row = r"| \</script\>\<b\>\|\*x\*\\ | 100.0 us | 120.0 us | +20.0% | captured kernels only | slower | 1 slower | 100.0% | 100.0% |";
    assert!(text.lines().any(|line| line == row), "{text}");
    assert!(text.contains(r"- warning: different hardware: H100 in the base, a # \[b\](c) in"), "{text}");
}
