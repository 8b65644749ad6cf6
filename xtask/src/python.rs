use std::path::PathBuf;

use anyhow::Context;
use xshell::{Shell, cmd};

const REQUIREMENTS: &str = "tests/requirements.txt";

/// The interpreter of a virtual environment under `target/` that has PyTorch and the Python tools.
/// `RECANON_PYTHON` names another, which is used as it is.
pub fn interpreter(sh: &Shell) -> anyhow::Result<PathBuf> {
    environment(sh, "venv", &sh.read_file(REQUIREMENTS)?)
}

/// The same with another release of PyTorch, which has an environment of its own.
pub fn with_torch(sh: &Shell, version: &str) -> anyhow::Result<PathBuf> {
    let pinned = sh.read_file(REQUIREMENTS)?;
    let others = pinned.lines().filter(|line| !line.starts_with("torch=="));
    let wanted: String =
        others.chain([&*format!("torch=={version}.*")]).flat_map(|line| [line, "\n"]).collect();
    let python = environment(sh, &format!("venv-torch-{version}"), &wanted)?;
    let script = "import importlib.metadata as it; print(it.version('torch'))";
    let found = cmd!(sh, "{python} -c {script}").read()?;
    let is_wanted =
        found.strip_prefix(version).is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()));
    anyhow::ensure!(is_wanted, "{} has PyTorch {found}, not {version}", python.display());
    Ok(python)
}

fn environment(sh: &Shell, name: &str, wanted: &str) -> anyhow::Result<PathBuf> {
    if let Some(python) = sh.var_os("RECANON_PYTHON") {
        return Ok(python.into());
    }
    let venv = crate::target_dir().join(name);
    // Another task may be installing it.
    let lock = std::fs::File::create(sh.create_dir(&venv)?.join("lock"))?;
    lock.lock()?;
    let [python, asked, installed] =
        ["bin/python", "requirements.txt", "installed.txt"].map(|it| venv.join(it));
    if !sh.read_file(&installed).is_ok_and(|installed| installed == wanted) {
        eprintln!("Installing PyTorch and the Python tools into {}; this is done once.", venv.display());
        cmd!(sh, "python3 -m venv {venv}").run().context("the tests need Python 3.10 or later, with venv")?;
        sh.write_file(&asked, wanted)?;
        cmd!(sh, "{python} -m pip install --quiet --no-compile --requirement {asked}").run()?;
        sh.write_file(installed, wanted)?;
    }
    Ok(python)
}
