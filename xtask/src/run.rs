use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use xshell::Shell;

#[derive(clap::Args)]
pub struct Args {
    /// The captures [default: the bundled sample]
    #[arg(long, value_name = "DIR")]
    aten_dir: Option<PathBuf>,
    /// Where the corpus, sweep.json and report.html go [default: target/run]
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// Where to generate and measure
    #[arg(long, default_value = "cpu", value_parser = ["cpu", "cuda"])]
    device: String,
    /// More flags for `recanon bench`
    #[arg(last = true)]
    bench_flags: Vec<OsString>,
}

/// Runs in the caller's folder. A step with findings does not stop the others, but shows in the exit status.
pub fn run(sh: &Shell, args: &Args) -> anyhow::Result<ExitCode> {
    let (recanon, python) = (crate::build_release(sh)?, crate::python::interpreter(sh)?);
    let captures = args.aten_dir.clone().unwrap_or_else(|| crate::workspace().join("sample/captures"));
    let out = args.out_dir.clone().unwrap_or_else(|| crate::target_dir().join("run"));
    let [corpus, sweep, page] = ["repros", "sweep.json", "report.html"].map(|name| out.join(name));

    let mut steps = ["canonicalize", "check", "inputs", "bench", "report"].map(|name| {
        let mut step = Command::new(&recanon);
        step.arg(name).env("RECANON_PYTHON", &python);
        (name, step)
    });
    let [canonicalize, check, inputs, bench, report] = steps.each_mut().map(|(_, step)| step);
    canonicalize.arg("--aten-dir").arg(&captures).arg("--out-dir").arg(&corpus);
    check.arg("--corpus").arg(&corpus);
    inputs.arg(&corpus).args(["--device", &args.device]);
    bench.arg("--corpus").arg(&corpus).args(["--all-shapes", "--device", &args.device]).arg("-o").arg(&sweep);
    bench.args(&args.bench_flags);
    report.arg("--corpus").arg(&corpus).arg(&sweep).arg("-o").arg(&page);

    let mut code = ExitCode::SUCCESS;
    for (name, mut step) in steps {
        eprintln!("\n== recanon {name}");
        match step.status()? {
            status if status.success() => {}
            status if status.code() == Some(1) => code = crate::exit_code(status),
            status => return Ok(crate::exit_code(status)),
        }
    }
    Ok(code)
}
