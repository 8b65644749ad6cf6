//! The file that `recanon report` writes. `tests/test_report.py` looks at it in a browser.

mod support;

use serde_json::json;
use support::{Scratch, adding};

fn with_sweep() -> Scratch {
    let scratch = Scratch::new();
    let results = json!({"default": {"compiled_us": 2}});
    let sweep = json!({"_metadata": {"complete": false}, "pointwise_aaa/repro.py": results, "</script><!--": results});
    scratch.write("sweep.json", sweep.to_string());
    scratch
}

fn add_corpus(scratch: &Scratch) {
    let tanh = adding("1", 4).replace("add.Tensor(x, 1)", "tanh.default(x)");
    scratch.model("in/m", &[("aaa", adding("1", 10)), ("bbb", tanh)]);
    scratch.run("canonicalize --aten-dir in", 0);
}

#[test]
fn the_page_depends_on_content_alone_and_no_name_ends_its_data() {
    let scratch = with_sweep();
    add_corpus(&scratch);
    let said = scratch.run("report sweep.json -j 1", 0).stderr;
    assert!(said.contains("is unfinished") && said.contains("lacks 1 of the sweep's points"), "{said}");
    let (sweep, corpus) = (scratch.path("sweep.json"), scratch.path("repros"));
    scratch.run(&format!("report {} --corpus {} -j 4 -o b/c.html", sweep.display(), corpus.display()), 0);
    let page = scratch.read("report.html");
    assert!(page == scratch.read("b/c.html"));
    assert_eq!((page.matches("</script").count(), page.matches("<!--").count()), (2, 0));
}

#[test]
fn bad_input_writes_no_page_and_replaces_no_input() {
    let scratch = with_sweep();
    assert!(scratch.run("report", 2).stderr.contains("nothing to show"));
    add_corpus(&scratch);
    scratch.write("launches.ndjson", r#"{"event_type": "launch", "name": "k"}"#);
    let before = scratch.tree(".");
    let cases = [
        ("sweep.json -o ./sweep.json", "would replace one of its inputs"),
        ("-o repros/manifest.json", "part of the corpus"),
        ("repros/manifest.json", "repros/manifest.json: not sweep results"),
        ("sweep.json sweep.json -j 1 sweep.json", "at most two sweeps"),
        ("--corpus in", "in: not a corpus"),
        ("--trace in", "in: found no Triton trace"),
        ("--trace launches.ndjson", "launches.ndjson: this trace holds no compilation"),
    ];
    for (arguments, cause) in cases {
        let said = scratch.run(&format!("report {arguments}"), 2).stderr;
        assert!(said.contains(cause), "{arguments}: {said}");
    }
    assert_eq!(scratch.tree("."), before);
}

#[test]
fn sweeps_of_one_name_are_told_apart_by_their_folders() {
    let scratch = with_sweep();
    for folder in ["main", "branch"] {
        scratch.write(&format!("runs/{folder}/sweep.json"), scratch.read("sweep.json"));
    }
    scratch.run("report runs/main/sweep.json runs/branch/sweep.json", 0);
    let page = scratch.read("report.html");
    assert!(page.contains(r#"["main/sweep.json","#) && page.contains(r#"["branch/sweep.json","#));
}
