//! Times input generation beside its peers. The script does the work, so that a machine without Rust can too.

use std::path::{self, Path};

use xshell::{Shell, cmd};

use crate::python;

pub fn run(sh: &Shell, points: Option<&Path>) -> anyhow::Result<()> {
    // The shell works in the workspace, which need not be where the user is.
    let points = points.map(path::absolute).transpose()?;
    let flag = points.as_ref().map(|_| "--points");
    let (recanon, python) = (crate::build_release(sh)?, python::interpreter(sh)?);
    cmd!(
        sh,
        "{python} benches/inputs_vs_torch.py {recanon} --write docs/performance.md {flag...} {points...}"
    )
    .run()?;
    Ok(())
}
