use std::path::PathBuf;

use anyhow::Context;
use xshell::{Shell, cmd};

const REQUIREMENTS: &str = "tests/requirements.txt";

/// The interpreter of a virtual environment under `target/` that has PyTorch and the Python tools.
/// `RECANON_PYTHON` names another, which is used as it is.
pub fn interpreter(sh: &Shell) -> anyhow::Result<PathBuf> {
    if let Some(python) = sh.var_os("RECANON_PYTHON") {
        return Ok(python.into());
    }
    let venv = crate::target_dir().join("venv");
    let (python, installed) = (venv.join("bin/python"), venv.join("installed.txt"));
    let wanted = sh.read_file(REQUIREMENTS)?;
    if !sh.read_file(&installed).is_ok_and(|installed| installed == wanted) {
        eprintln!("Installing PyTorch and the Python tools into {}; this is done once.", venv.display());
        cmd!(sh, "python3 -m venv {venv}").run().context("the tests need Python 3.10 or later, with venv")?;
        cmd!(sh, "{python} -m pip install --quiet --no-compile --requirement {REQUIREMENTS}").run()?;
        sh.write_file(installed, wanted)?;
    }
    Ok(python)
}
