use std::io::Write;
use std::path::{Path, PathBuf};

use xshell::{Cmd, Shell, cmd};

use crate::python;

pub fn run(sh: &Shell) -> anyhow::Result<()> {
    // Installing mostly waits for the network, so it goes on while cargo works.
    let own_shell = sh.clone();
    let installing = std::thread::spawn(move || python::interpreter(&own_shell));
    let built = cmd!(sh, "cargo test --workspace --no-run").run();
    let python = installing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    let ((), python) = (built?, python?);

    // Many of the Rust tests wait more than they work. The tests of the command have built it.
    let own_shell = sh.clone();
    let in_python = std::thread::spawn(move || pytest(&own_shell, &python, &[]).ignore_status().output());
    let in_rust = cmd!(sh, "cargo test --workspace").run();
    let output = in_python.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    std::io::stdout().write_all(&output.stdout)?;
    std::io::stderr().write_all(&output.stderr)?;
    anyhow::ensure!(output.status.success(), "the Python tests failed");
    Ok(in_rust?)
}

/// The tests of all that runs inside the user's PyTorch.
pub fn with_torch(sh: &Shell, version: &str) -> anyhow::Result<()> {
    let python = python::with_torch(sh, version)?;
    cmd!(sh, "cargo build --workspace --bin recanon").run()?;
    let mut files = sh.read_dir("tests")?;
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("test_capture") || name.starts_with("test_bench")
    });
    Ok(pytest(sh, &python, &files).run()?)
}

fn pytest<'a>(sh: &'a Shell, python: &Path, files: &[PathBuf]) -> Cmd<'a> {
    let recanon = crate::target_dir().join("debug/recanon");
    // `conftest.py` has put the files in a good order.
    let spread = "--numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder".split(' ');
    let pytest = cmd!(sh, "{python} -m pytest {spread...} {files...}");
    // Many tests start PyTorch, which takes three times as long without bytecode.
    let pytest = pytest
        .env_remove("PYTHONDONTWRITEBYTECODE")
        .env("PYTHONPYCACHEPREFIX", crate::target_dir().join("bytecode"));
    pytest.env("RECANON", recanon).env("OMP_WAIT_POLICY", "passive")
}

pub fn lint(sh: &Shell) -> anyhow::Result<()> {
    cmd!(sh, "cargo fmt --all --check").run()?;
    crate::cycles::run()?;
    // Nothing is linked, so libFuzzer need not be built.
    let clippy = cmd!(sh, "cargo clippy --workspace --all-targets -- --deny warnings");
    clippy.env("CUSTOM_LIBFUZZER_PATH", "unbuilt/libfuzzer.a").run()?;
    let python = python::interpreter(sh)?;
    for tool in ["ruff check", "ruff format --check", "mypy"].map(|tool| tool.split(' ')) {
        cmd!(sh, "{python} -m {tool...}").run()?;
    }
    Ok(())
}
