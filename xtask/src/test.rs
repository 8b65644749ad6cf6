use std::path::{Path, PathBuf};

use xshell::{Shell, cmd};

use crate::python;

pub fn run(sh: &Shell) -> anyhow::Result<()> {
    // Installing mostly waits for the network, so it goes on while cargo works.
    let own_shell = sh.clone();
    let installing = std::thread::spawn(move || python::interpreter(&own_shell));
    let tested = cmd!(sh, "cargo test --workspace").run();
    let python = installing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    let ((), python) = (tested?, python?);
    // The tests of the command have built it.
    pytest(sh, &python, &[])
}

/// The tests of all that runs inside the user's PyTorch.
pub fn with_torch(sh: &Shell, version: &str) -> anyhow::Result<()> {
    let python = python::with_torch(sh, version)?;
    cmd!(sh, "cargo build --workspace --bins").run()?;
    let mut files = sh.read_dir("tests")?;
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("test_capture") || name.starts_with("test_bench")
    });
    pytest(sh, &python, &files)
}

fn pytest(sh: &Shell, python: &Path, files: &[PathBuf]) -> anyhow::Result<()> {
    let recanon = crate::target_dir().join("debug/recanon");
    // In the order of their names the slowest files come early, so no worker is left alone with one.
    let spread = "--numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder".split(' ');
    let pytest = cmd!(sh, "{python} -m pytest {spread...} {files...}");
    // Many tests start PyTorch, which takes three times as long without bytecode.
    let pytest = pytest
        .env_remove("PYTHONDONTWRITEBYTECODE")
        .env("PYTHONPYCACHEPREFIX", crate::target_dir().join("bytecode"));
    Ok(pytest.env("RECANON", recanon).env("OMP_WAIT_POLICY", "passive").run()?)
}

pub fn lint(sh: &Shell) -> anyhow::Result<()> {
    cmd!(sh, "cargo fmt --all --check").run()?;
    crate::cycles::run()?;
    cmd!(sh, "cargo clippy --workspace --all-targets -- --deny warnings").run()?;
    let python = python::interpreter(sh)?;
    for tool in ["ruff check", "ruff format --check", "mypy"].map(|tool| tool.split(' ')) {
        cmd!(sh, "{python} -m {tool...}").run()?;
    }
    Ok(())
}
