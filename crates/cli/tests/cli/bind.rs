//! `--bind`, in every command that takes it.

use serde_json::json;

use crate::support::{Scratch, region};

/// Patterns named after their symbols, and one that has none.
fn corpus() -> Scratch {
    let scratch = Scratch::new();
    for (name, op, size) in
        [("s0", "exp", json!("2*s0")), ("s1", "neg", json!("s1")), ("fixed", "sin", json!(4))]
    {
        let folder = format!("repros/canonical/pointwise_{name}");
        scratch
            .write(&format!("{folder}/repro.py"), region("x", &format!("return aten.{op}.default(x)"), ""));
        let points =
            json!([{"shape_hash": "1", "inputs": [[[size], "f32"]], "models": {"m": {"occurrences": 1}}}]);
        let shapes = json!({"symbols": {name: {"hint": 3}, "s7": {"hint": 1}}, "points": points});
        scratch.write(&format!("{folder}/shapes.json"), shapes.to_string());
    }
    scratch
}

#[test]
fn a_value_that_applies_to_nothing_stops_every_command() {
    let scratch = corpus();
    let before = scratch.tree(".");
    for command in [
        "top",
        "check",
        "find exp(_)",
        "diff repros",
        "inputs repros --device cpu",
        "merge repros --corpus new",
        "canonicalize --aten-dir repros --out-dir new",
        "report -o page.html",
        "compile",
        "bench --backend native --device cpu",
    ] {
        let stderr = scratch.run(&format!("{command} --bind s0=8,s7=2"), 2).stderr;
        assert!(stderr.contains("no symbol `s7`; the symbols here are s0, s1"), "{command}: {stderr}");
    }
    for command in ["show", "export", "run --device cpu"] {
        let stderr = scratch.run(&format!("{command} pointwise_fixed --bind s0=8"), 2).stderr;
        assert!(stderr.contains("no point here has symbolic sizes"), "{command}: {stderr}");
    }
    assert!(scratch.run("top --bind s0=8,s0=9", 2).stderr.contains("twice"));
    assert_eq!(scratch.tree("."), before);
}

#[test]
fn patterns_without_the_symbol_stay_as_they_are() {
    let rows = corpus().run("top --bind s0=8 --json", 0).json()["points"].take();
    assert_eq!(
        Vec::from_iter(rows.as_array().unwrap().iter().map(|row| &row["bytes"])),
        [16 * 8, 4 * 8, 3 * 8]
    );
}
