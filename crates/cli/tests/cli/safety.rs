//! Nothing is lost: not to a second run, a kill, a full disk or another writer.

use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Scratch, adding};

const CANONICALIZE: &str = "canonicalize --aten-dir in --out-dir out";

fn copy(scratch: &Scratch, from: &str, to: &str) {
    _ = std::fs::remove_dir_all(scratch.path(to));
    scratch.tree(from).iter().for_each(|(path, text)| scratch.write(&format!("{to}/{path}"), text));
}

/// The corpus `old`, and `new` as merging `in/b` leaves it.
fn before_and_after(scratch: &Scratch) {
    let hashes: Vec<String> = (0..15).map(|index| format!("h{index}")).collect();
    for (model, range, constant) in [("in/a", 0..10, "1"), ("in/b", 5..15, "2"), ("in/c", 3..12, "3")] {
        scratch.model(
            model,
            &hashes[range].iter().map(|hash| (hash.as_str(), adding(constant, 4))).collect::<Vec<_>>(),
        );
    }
    scratch.run("merge in/a --corpus old", 0);
    scratch.write("old/canonical/pointwise_h6/perf.json", "{}");
    copy(scratch, "old", "new");
    scratch.run("merge in/b --corpus new", 0);
}

#[test]
fn a_merge_killed_at_any_moment_leaves_the_old_corpus_or_the_new() {
    let scratch = Scratch::new();
    before_and_after(&scratch);
    let (old, new) = (scratch.tree("old"), scratch.tree("new"));
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut span, mut outcomes) = (Duration::ZERO, [0, 0]);
    for round in 0..=100 {
        copy(&scratch, "old", "repros");
        let start = Instant::now();
        let mut merge = scratch.command("merge in/b").stdout(Stdio::null()).spawn().unwrap();
        if round == 0 {
            merge.wait().unwrap();
            span = start.elapsed();
            continue;
        }
        std::thread::sleep(span.mul_f64(rng.f64()));
        merge.kill().and_then(|()| merge.wait()).unwrap();
        let found = scratch.tree("repros");
        assert!(found == old || found == new, "round {round} left neither corpus: {:?}", found.keys());
        // The window follows the moment of the commit, however fast this machine is just now.
        span = span.mul_f64(if found == old { 1.1 } else { 0.9 });
        outcomes[usize::from(found == new)] += 1;

        scratch.run("merge in/b", 0);
        assert_eq!(scratch.tree("repros"), new);
        assert_eq!(scratch.list("."), ["in", "new", "old", "repros"]);
    }
    assert!(!outcomes.contains(&0), "the kills all fell on one side of the commit: {outcomes:?}");
}

#[test]
fn two_merges_at_once_both_take_effect() {
    let scratch = Scratch::new();
    before_and_after(&scratch);
    scratch.run("merge in/c --corpus new", 0);
    scratch.run("merge in/b in/c --corpus both", 0);
    for round in 0..20 {
        let expected = if round % 2 == 0 { "new" } else { "both" };
        _ = std::fs::remove_dir_all(scratch.path("repros"));
        if expected == "new" {
            copy(&scratch, "old", "repros");
        }
        let merges = ["merge in/b", "merge in/c"]
            .map(|merge| scratch.command(merge).stdout(Stdio::null()).stderr(Stdio::null()).spawn());
        assert!(merges.into_iter().all(|merge| merge.unwrap().wait().unwrap().success()));
        assert_eq!(scratch.tree("repros"), scratch.tree(expected), "round {round}");
    }
}

#[test]
fn a_write_that_fails_leaves_the_old_corpus() {
    let scratch = Scratch::new();
    before_and_after(&scratch);
    copy(&scratch, "old", "repros");
    // A limit on file size fails the larger writes, as a full disk would.
    let script = format!("trap '' XFSZ; ulimit -f 4; exec '{}' merge in/b", env!("CARGO_BIN_EXE_recanon"));
    let output = Command::new("sh").args(["-c", &script]).current_dir(scratch.path(".")).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("manifest.json: File too large"));
    assert_eq!(scratch.tree("repros"), scratch.tree("old"));
    assert_eq!(scratch.list("."), ["in", "new", "old", "repros"]);
}

#[test]
fn a_second_run_removes_its_own_leftovers_and_keeps_the_rest() {
    let scratch = Scratch::new();
    scratch.model("in/m", &["kept", "stale", "noted"].map(|hash| (hash, adding("1", 4))));
    scratch.run(CANONICALIZE, 0);
    let inode = |path| scratch.path(path).metadata().unwrap().ino();
    let folder = inode("out/canonical/pointwise_kept");
    for own in ["out/README.md", "out/canonical/pointwise_noted/perf.json", "out/canonical/mine/idea.txt"] {
        scratch.write(own, "mine");
    }
    let keys = [
        ("manifest.json", ""),
        ("manifest.json", "/models/m/repros/0"),
        ("canonical/pointwise_kept/meta.json", ""),
        ("canonical/pointwise_kept/shapes.json", "/points/0"),
    ];
    for (file, place) in keys {
        scratch
            .edit_json(&format!("out/{file}"), |value| value.pointer_mut(place).unwrap()["mine"] = json!(1));
    }

    scratch.model("in/m", &[("kept", adding("1", 4)), ("kept", adding("2", 8))]);
    scratch.run(CANONICALIZE, 0);
    assert_eq!(scratch.list("out/canonical"), ["mine", "pointwise_kept", "pointwise_noted"]);
    assert_eq!(scratch.tree("out").values().filter(|text| *text == "mine").count(), 3);
    keys.iter().for_each(|(file, place)| {
        assert_eq!(scratch.json(&format!("out/{file}")).pointer(place).unwrap()["mine"], 1)
    });
    assert_eq!(inode("out/canonical/pointwise_kept"), folder, "a shell inside the corpus keeps its folder");
    scratch.run("check --corpus out", 0);
}

#[test]
fn a_run_that_skips_something_removes_no_folder() {
    let scratch = Scratch::new();
    scratch.model("in/a", &[("abc", adding("1", 4))]);
    scratch.run(CANONICALIZE, 0);
    scratch.write("in/a/region_000.py", "class Repro(");
    scratch.run(CANONICALIZE, 1);
    assert_eq!(scratch.list("out/canonical"), ["pointwise_abc"]);
}

#[test]
fn an_edited_repro_is_overwritten_only_by_force() {
    let scratch = Scratch::new();
    scratch.model("in/m", &[("abc", adding("1", 4))]);
    scratch.run(CANONICALIZE, 0);
    let (path, written) = ("out/canonical/pointwise_abc/repro.py", scratch.tree("out"));
    scratch.write(path, scratch.read(path).replace("_1, 1)", "_1, 3)"));
    let edited = scratch.tree("out");
    assert!(scratch.run(CANONICALIZE, 2).stderr.contains(path));
    assert_eq!(scratch.tree("out"), edited);
    scratch.run(&format!("{CANONICALIZE} --force"), 0);
    assert_eq!(scratch.tree("out"), written);
}

#[test]
fn an_oracle_keeps_its_parameters_through_a_second_run() {
    let scratch = Scratch::new();
    scratch.model("in/m", &[("abc", adding("1", 4))]);
    scratch.run(CANONICALIZE, 0);
    scratch.write("out/canonical/pointwise_abc/oracle.py", "mine");
    let before = scratch.tree("out/canonical/pointwise_abc");
    scratch.model("in/m", &[("abc", adding("1", 4)), ("abc", adding("2", 4))]);
    scratch.run(CANONICALIZE, 0);
    assert_eq!(scratch.tree("out/canonical/pointwise_abc"), before);
    assert_eq!(scratch.list("out/canonical").len(), 2);
}

#[test]
fn a_folder_that_is_no_corpus_is_never_cleared() {
    let scratch = Scratch::new();
    scratch.model("in/m", &[("abc", adding("1", 4))]);
    scratch.write("out/manifest.json", r#"{"name": "a web app"}"#);
    scratch.write("out/canonical/thesis/draft.tex", "mine");
    assert!(
        scratch.run(&format!("{CANONICALIZE} --force"), 2).stderr.contains("not the manifest of a corpus")
    );

    std::fs::rename(scratch.path("out/manifest.json"), scratch.path("out/app.json")).unwrap();
    scratch.run(CANONICALIZE, 0);
    assert_eq!(scratch.list("out"), ["app.json", "canonical", "manifest.json", "repro_harness.py"]);
    assert_eq!(scratch.list("out/canonical"), ["pointwise_abc", "thesis"]);
}

#[test]
fn later_formats_and_oversized_files_are_refused() {
    let scratch = Scratch::new();
    scratch.model("in/m", &[("abc", adding("1", 4))]);
    scratch.run(CANONICALIZE, 0);
    scratch.edit_json("out/manifest.json", |manifest| manifest["format_version"] = json!(2));
    assert!(scratch.run("merge in --corpus out", 2).stderr.contains("needs a newer recanon"));

    std::fs::File::create(scratch.path("in/m/region_000.py")).unwrap().set_len(1 << 32).unwrap();
    assert!(scratch.run("merge in", 1).stderr.contains("larger than the limit of 64 MiB"));
}
