//! Where the folder cannot be exchanged, a killed writer still leaves one whole corpus.

use std::process::Command;

use crate::support::{Scratch, adding, region};

/// A corpus whose `canonical` is a link, which rules the exchange out.
fn lay_out(scratch: &Scratch) {
    ["repros", "patterns"].iter().for_each(|folder| _ = std::fs::remove_dir_all(scratch.path(folder)));
    for (path, text) in scratch.tree("old") {
        let in_patterns = path.strip_prefix("canonical/").map(|below| format!("patterns/{below}"));
        scratch.write(&in_patterns.unwrap_or(format!("repros/{path}")), text);
    }
    std::os::unix::fs::symlink("../patterns", scratch.path("repros/canonical")).unwrap();
}

/// What a program that knows nothing of recanon finds when it opens each file of either corpus.
fn files(scratch: &Scratch, corpus: &str) -> Vec<Option<String>> {
    let paths = scratch.tree("old").into_keys().chain(scratch.tree("new").into_keys());
    paths.map(|path| std::fs::read_to_string(scratch.path(corpus).join(path)).ok()).collect()
}

#[test]
fn a_merge_killed_before_any_of_its_steps_leaves_the_old_corpus_or_the_new() {
    let scratch = Scratch::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/support/kill_at.c");
    let killer = scratch.path("kill_at.so");
    assert!(
        Command::new("cc")
            .args(["-shared", "-fPIC", source, "-ldl", "-o"])
            .arg(&killer)
            .status()
            .unwrap()
            .success()
    );
    // The second program under this hash renames the first one's folder.
    scratch.model("in/a", &[("abc", adding("1", 4))]);
    scratch.model("in/b", &[("abc", region("x", "return aten.neg.default(x)", "torch.randn(4)"))]);
    scratch.run("merge in/a --corpus old", 0);
    scratch.run("merge in --corpus new", 0);
    let read =
        |corpus| (files(&scratch, corpus), scratch.run(&format!("check --json --corpus {corpus}"), 0).stdout);
    let sides = ["old", "new"].map(read);

    let mut seen = Vec::new();
    for step in (0..).step_by(3) {
        lay_out(&scratch);
        let mut merge = scratch.command("merge in/b --jobs 1");
        if merge
            .env("LD_PRELOAD", &killer)
            .env("KILL_AT", step.to_string())
            .output()
            .unwrap()
            .status
            .success()
        {
            break;
        }
        let found = read("repros");
        let side =
            sides.iter().position(|side| *side == found).unwrap_or_else(|| panic!("step {step}: {found:?}"));
        scratch.run("gc", 0);
        assert_eq!(scratch.tree("repros"), scratch.tree(["old", "new"][side]), "step {step}");
        assert_eq!(scratch.list("patterns").len(), side + 1, "step {step}");
        seen.push(side);
    }
    assert!(seen.is_sorted() && seen.contains(&0) && seen.contains(&1), "{seen:?}");
}
