//! Development tasks: `cargo xtask <task>`.

#![allow(clippy::print_stderr, reason = "a command-line tool")]

mod bench;
mod canonicalize;
mod cycles;
mod fuzz;
mod ptx;
mod python;
mod run;
mod sample;
mod test;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};

use clap::Parser;
use xshell::{Shell, cmd};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build in release and make a corpus; with no flags, from the bundled sample, and its inputs too
    #[command(disable_help_flag = true)]
    Canonicalize {
        /// Flags for `recanon canonicalize`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        flags: Vec<OsString>,
    },
    /// Canonicalize, check, generate inputs, benchmark and report; with no flags, the bundled sample on the CPU
    Run(run::Args),
    /// Run every test, installing what the Python ones need under target/
    Test,
    /// Run the tests of capture and bench on one release of PyTorch, installing it under target/
    TestTorch {
        /// Such as 2.8 or 2.16.0
        version: String,
    },
    /// Run rustfmt, clippy, ruff and mypy
    Lint,
    /// Fail if modules import each other in a circle, in any crate or in the Python package
    Cycles,
    /// Fuzz one of the readers with libFuzzer
    Fuzz {
        #[arg(value_parser = ["python", "shapes_txt", "expression", "torch_log", "trace_log", "trace_locations"])]
        target: String,
        /// How long to run
        #[arg(long, default_value_t = 600)]
        seconds: u32,
    },
    /// Time input generation beside PyTorch and a memset, and write the table in docs/performance.md
    Bench {
        /// A shapes.json whose points are timed as well
        #[arg(long, value_name = "FILE")]
        points: Option<PathBuf>,
    },
    /// Capture the models of sample/models.py into sample/captures, on a GPU if there is one
    Sample,
    /// Rebuild the PTX that ships inside the binary
    Ptx {
        /// Fail if the committed PTX is stale, and change nothing
        #[arg(long)]
        check: bool,
    },
}

fn main() -> anyhow::Result<ExitCode> {
    let task = Task::parse();
    let sh = Shell::new()?;
    sh.change_dir(workspace());
    match task {
        Task::Canonicalize { flags } => return canonicalize::run(&sh, &flags),
        Task::Run(args) => return run::run(&sh, &args),
        Task::Test => test::run(&sh)?,
        Task::TestTorch { version } => test::with_torch(&sh, &version)?,
        Task::Lint => test::lint(&sh)?,
        Task::Cycles => cycles::run()?,
        Task::Fuzz { target, seconds } => fuzz::run(&sh, &target, seconds)?,
        Task::Bench { points } => bench::run(&sh, points.as_deref())?,
        Task::Sample => sample::run(&sh)?,
        Task::Ptx { check } => ptx::run(&sh, check)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

fn target_dir() -> PathBuf {
    workspace().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

fn exit_code(status: ExitStatus) -> ExitCode {
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(2).into()
}

/// Builds `recanon` in release and gives its path.
fn build_release(sh: &Shell) -> anyhow::Result<PathBuf> {
    cmd!(sh, "cargo build --release --package recanon-cli").run()?;
    Ok(target_dir().join("release/recanon"))
}
