use xshell::{Shell, cmd};

use crate::python;

pub fn run(sh: &Shell) -> anyhow::Result<()> {
    cmd!(sh, "cargo test --workspace").run()?;
    let (recanon, python) = (crate::build_release(sh)?, python::interpreter(sh)?);
    Ok(cmd!(sh, "{python} -m pytest").env("RECANON", recanon).run()?)
}

pub fn lint(sh: &Shell) -> anyhow::Result<()> {
    cmd!(sh, "cargo fmt --all --check").run()?;
    cmd!(sh, "cargo clippy --workspace --all-targets -- --deny warnings").run()?;
    let python = python::interpreter(sh)?;
    for tool in ["ruff check", "ruff format --check", "mypy"].map(|tool| tool.split(' ')) {
        cmd!(sh, "{python} -m {tool...}").run()?;
    }
    Ok(())
}
