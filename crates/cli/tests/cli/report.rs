//! The file that `recanon report` writes. `tests/test_report.py` looks at it in a browser.

use std::io::Read;

use base64::Engine;
use serde_json::{Value, json};

use crate::support::{Scratch, adding};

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

fn unpacked(packed: &Value) -> String {
    let gzip = base64::engine::general_purpose::STANDARD.decode(packed.as_str().unwrap()).unwrap();
    let mut text = String::new();
    flate2::read::GzDecoder::new(&gzip[..]).read_to_string(&mut text).unwrap();
    text
}

#[test]
fn the_page_does_not_tell_whose_it_is() {
    let scratch = Scratch::new();
    let comment = "# File: /home/grace/lab/net.py:3 in forward, code: x + 1\n        y = ";
    scratch.write("repros/canonical/add_a/repro.py", adding("1", 4).replace("y = ", comment));
    let models = json!({"/srv/lab/a/train.py": {}, "/srv/lab/b/train.py": {}});
    let points = json!({"points": [{"shape_hash": "a1", "models": models, "inputs": [[[4], "f32"]]}]});
    scratch.write("repros/canonical/add_a/shapes.json", points.to_string());
    let sweep = json!({
        "/srv/lab/net/full_graph_000.py": {"default": {"compiled_us": 2}},
        "__failures__": {"/Users/edsger/add_a/repro.py": {"error": "edsger: no /srv/lab/libk.so on box7"}},
    });
    scratch.write("grace.json", sweep.to_string());

    let bytes = |text: &str, gap| Vec::from_iter(text.bytes().map(|it| it.to_string())).join(gap);
    let (file, folder) = (bytes("/srv/lab/k.py", ", "), bytes("/srv/lab", "\n.b8 "));
    let stages = json!({
        "k.ttir": "%0 = tt.load %x loc(#loc1)\n#loc1 = loc(\"/srv/lab/k.py\":11:4)\n",
        "k.llir": "!1 = !DIFile(filename: \"k.py\", directory: \"/srv/lab\")\n",
        "k.ptx": format!(".global .b8 file[14] = {{{file}}};\nret;\n.section .debug_info\n{{\n.b8 {folder}\n}}\n"),
    });
    let source = json!({"file_path": "/srv/lab/k.py", "start_line": 10, "code": "def k(x):  # by barbara\n"});
    let payload =
        json!({"metadata": {"hash": "ab", "name": "k"}, "file_content": stages, "python_source": source});
    let event = json!({"event_type": "compilation", "payload": payload});
    scratch.write(
        "logs/dedicated_log_triton_trace_barbara_rank_0_pid_1_host_box7_.ndjson",
        format!("{event}\n"),
    );

    scratch.run("report grace.json --trace logs", 0);
    let page = scratch.read("report.html");
    let data = page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    let mut data: Value = serde_json::from_str(data).unwrap();
    let patterns = data["patterns"].as_array_mut().unwrap();
    let graph = unpacked(&patterns.iter_mut().find(|it| it["name"] == "add_a").unwrap()["graph"].take());
    let code = unpacked(&data["kernels"][0]["code"].take());
    let all = format!("{data}{graph}{code}");
    for private in ["grace", "edsger", "barbara", "box7", "srv", "/lab", "\"lab", &file, ".b8 47"] {
        assert!(!all.contains(private), "{private}: {all}");
    }
    assert_eq!(data["models"], json!(["train.py", "train.py (2)"]));
    assert!(graph.contains("File: net.py:3 in forward"), "{graph}");
    let code: Value = serde_json::from_str(&code).unwrap();
    assert_eq!(code["python"]["11"]["ttir_lines"][0], "1");
    assert_eq!(code["stages"][2][1], ".global .b8 file[5] = {107, 46, 112, 121};\nret;\n");
}

#[test]
fn a_guessed_size_is_marked() {
    let scratch = Scratch::new();
    scratch.write("repros/canonical/add_a/repro.py", adding("1", 32));
    let points =
        json!({"points": [{"shape_hash": "a1", "inputs": [[[32], "f32", {"guessed": {"u0": 32}}]]}]});
    scratch.write("repros/canonical/add_a/shapes.json", points.to_string());
    scratch.run("report", 0);
    assert!(scratch.read("report.html").contains("(guessed: u0 = 32)"));
}
