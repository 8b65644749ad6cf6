//! `recanon shrink`, with shell scripts for commands.

use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Scratch, region};

/// A corpus whose one pattern has 40 nodes, of which one is `erf` and a later one `sin`, and `script` as `try.sh`.
fn corpus(script: &str) -> Scratch {
    let call = |index: usize| match index {
        17 => "aten.erf.default(v17)".into(),
        30 => "aten.sin.default(v30)".into(),
        _ => format!("aten.add.Tensor(v{index}, v{})", index / 2),
    };
    let body: String = (0..40).map(|index| format!("v{} = {}; ", index + 1, call(index))).collect();
    let scratch = Scratch::new();
    scratch.model(
        "captures/model",
        &[("abc123", region("v0", &(body + "return v40"), "torch.randn(512, 768)"))],
    );
    scratch.run("canonicalize --aten-dir captures --out-dir repros", 0);
    scratch.write("try.sh", script);
    scratch
}

#[track_caller]
fn assert_only_erf_is_left(scratch: &Scratch, flags: &str) {
    let report =
        scratch.run(&format!("shrink abc123 {flags} --json -o small.py -- sh try.sh {{}}"), 0).json();
    assert_eq!((&report["before"]["nodes"], &report["after"]["nodes"]), (&40.into(), &1.into()));
    let small = recanon_parse::parse_region(scratch.read("small.py").as_bytes()).unwrap();
    assert_eq!(Vec::from_iter(small.graph.nodes().iter().map(|node| node.op.short_name())), ["erf"]);
    assert_eq!(small.inputs.specs()[0].as_tensor().unwrap().shape(), [2, 2]);
}

/// Waits for the processes listed in `pids` to end. They would sleep for far longer.
fn assert_sleepers_end(scratch: &Scratch) {
    let is_asleep = |pid: &str| {
        std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line.starts_with(b"sleep"))
    };
    wait_until(|| !scratch.read("pids").lines().any(is_asleep));
}

#[track_caller]
fn wait_until(holds: impl Fn() -> bool) {
    assert!((0..3000).any(|_| holds() || (std::thread::sleep(Duration::from_millis(10)), false).1));
}

#[test]
fn another_status_is_another_failure() {
    assert_only_erf_is_left(&corpus("grep -q aten.erf $1 && exit 3; exit 1"), "");
}

#[test]
fn another_exception_is_another_failure_but_other_numbers_are_not() {
    let script = "echo 'Traceback (most recent call last):'; echo '  File x'
        if grep -q aten.erf $1; then echo \"RuntimeError: size $(wc -c < $1) is bad\"; else echo 'RuntimeError: no'; fi
        exit 1";
    assert_only_erf_is_left(&corpus(script), "");
}

#[test]
fn the_match_chooses_among_failures() {
    assert_only_erf_is_left(&corpus("grep -o -e aten.erf -e aten.sin $1 >&2; exit 1"), "--match aten.erf");
}

#[test]
fn a_hang_can_be_the_failure_and_its_processes_are_killed() {
    let scratch = corpus("if grep -q aten.erf $1; then sleep 600 & echo $! >> pids; wait; fi");
    assert_only_erf_is_left(&scratch, "--timeout 0.5");
    assert_sleepers_end(&scratch);
}

#[test]
fn an_interrupt_kills_the_try_and_keeps_the_best_file() {
    let scratch = corpus("[ -e small.py ] || exit 1; sleep 600 & echo $! > new; mv new pids; wait");
    let mut command = scratch.command("shrink abc123 -o small.py -- sh try.sh {}");
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| scratch.path("pids").exists());
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(scratch.read("small.py").contains("aten.erf"));
    assert_sleepers_end(&scratch);
}

#[test]
fn a_hang_up_ends_the_search_unless_it_is_ignored() {
    let status_after = |start: &str| {
        let scratch = corpus("[ -e small.py ] && kill -HUP $PPID; grep -q aten.erf $1 && exit 1; exit 0");
        let script = format!("exec env {start} \"$0\" shrink abc123 -o small.py -- sh try.sh {{}}");
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_recanon")]).current_dir(scratch.path("."));
        shell.env("RECANON_CACHE_DIR", scratch.cache()).output().unwrap().status.code()
    };
    assert_eq!(["--default-signal=HUP", "--ignore-signal=HUP"].map(status_after), [Some(1), Some(0)]);
}

#[test]
fn there_must_be_a_failure_to_start_from() {
    let scratch = corpus("echo something else; exit 1");
    let cases = [
        ("-- true {}", "does not fail"),
        ("--match boom -- sh try.sh {}", "something else"),
        ("-- false", "needs {}"),
        ("-- ./missing {}", "could not run `./missing`"),
    ];
    for (arguments, message) in cases {
        let stderr = scratch.run(&format!("shrink abc123 -o small.py {arguments}"), 2).stderr;
        assert!(stderr.contains(message), "{stderr}");
    }
    assert!(!scratch.path("small.py").exists());
}
