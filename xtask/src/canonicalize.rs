use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use xshell::Shell;

use crate::exit_code;

/// Runs in the caller's folder, so that relative paths in `flags` mean what they say, and keeps the exit status.
pub fn run(sh: &Shell, flags: &[OsString]) -> anyhow::Result<ExitCode> {
    let recanon = crate::build_release(sh)?;
    let given =
        |flag: &str| flags.iter().any(|given| given.to_string_lossy().split('=').next() == Some(flag));
    let mut canonicalize = Command::new(&recanon);
    canonicalize.arg("canonicalize").args(flags);
    if !["--aten-dir", "--help", "-h"].into_iter().any(given) && !Path::new("output/aten_repros").exists() {
        eprintln!("There is no output/aten_repros here, so using the bundled sample in sample/captures.");
        canonicalize.arg("--aten-dir").arg(crate::workspace().join("sample/captures"));
    }
    let built = canonicalize.status()?;
    if !flags.is_empty() || !built.success() {
        return Ok(exit_code(built));
    }
    eprintln!("\nGenerating the inputs of every point:");
    Ok(exit_code(Command::new(&recanon).args(["inputs", "repros"]).status()?))
}
