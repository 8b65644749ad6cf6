use std::io::stdout;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use recanon_output::{Kind, Output, replaces_any};
use recanon_replay::{Report, Settings, Supervisor};
use recanon_trace::{Launch, Recording};

use crate::{Status, files, flags, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A raw or parsed trace, or a folder of them
    #[arg(required_unless_present = "worker")]
    file: Option<PathBuf>,
    /// Only the launches of this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Only this one of them, counted from 0 [default with --out: 0]
    #[arg(long, value_name = "K", requires = "kernel")]
    launch_id: Option<usize>,
    /// Save the launch's tensors as one run leaves them, each under its argument's name
    #[arg(long, value_name = "FILE.safetensors", conflicts_with = "dry_run")]
    out: Option<PathBuf>,
    /// Leave the L2 cache warm between timed runs
    #[arg(long)]
    warm_l2: bool,
    /// The seed of the tensors that are drawn
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The GPU to use
    #[arg(long, value_name = "N", default_value_t = 0)]
    gpu: u32,
    /// The time limit for each distinct launch
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = flags::seconds)]
    timeout: Duration,
    /// Only say what could be replayed; needs no GPU
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Be the child process that runs the kernels
    #[arg(long, hide = true)]
    worker: bool,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let Some(file) = args.file.as_ref().filter(|_| !args.worker) else {
        let could_open = recanon_replay::serve(args.gpu, recanon_os::lines_from_parent(), stdout())?;
        return Ok(Status::clean_if(could_open));
    };
    let recording = Recording::read(file)?;
    ui::diagnostics(&recording.diagnostics);
    let id = args.launch_id.or(args.out.as_ref().map(|_| 0));
    let launches = recanon_replay::distinct(recanon_replay::choose(&recording, args.kernel.as_deref(), id)?);
    ensure!(
        args.out.is_none() || launches.len() == 1,
        "--out saves one launch, but there are {}: choose with --kernel",
        launches.len()
    );

    ensure!(!args.out.iter().any(|out| replaces_any(out, &recording.files)), "--out would replace the trace");
    let output = args.out.as_ref().map(|out| claim(out, file, launches[0].0)).transpose()?;
    // The worker may be killed at any moment, so it writes elsewhere.
    let saved = args.out.as_ref().map(|_| tempfile::NamedTempFile::new()).transpose()?;

    let progress = ui::progress("launches", Some(launches.len() as u64));
    let launches = progress.wrap_iter(launches.into_iter());
    let report = if args.dry_run {
        Report::of_dry_run(&recording, launches)
    } else {
        let mut settings = Settings::default();
        (settings.seed, settings.warm_l2) = (args.seed, args.warm_l2);
        settings.out = saved.as_ref().map(|file| file.path().into());
        supervisor(args.gpu, args.timeout, settings)?.replay(&recording, launches)?
    };
    progress.finish_and_clear();

    let problems = report.problems();
    problems.iter().for_each(|(severity, text)| ui::note(format_args!("{severity}: {text}")));
    if let Some((output, mut saved)) = output.zip(saved).filter(|_| report.has_run()) {
        files::save_with(&output, |file| Ok(std::io::copy(&mut saved, file).map(drop)?))?;
    }
    ui::result(&report, args.json)?;
    Ok(Status::clean_if(problems.is_empty() && recording.diagnostics.is_empty()))
}

pub(super) fn supervisor(gpu: u32, timeout: Duration, settings: Settings) -> Result<Supervisor> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["trace", "replay", "--worker", "--gpu", &gpu.to_string()]);
    command.args(["--jobs", &rayon::current_num_threads().to_string()]);
    Ok(Supervisor::new(command, timeout, settings))
}

fn claim(out: &Path, trace: &Path, launch: &Launch) -> Result<Output> {
    let kind = Kind::Replayed(launch.arguments().into_iter().flatten().map(|(name, _)| name).collect());
    Ok(Output::claim(
        out,
        kind,
        recanon_output::source_of([trace], &format!("{} {}", launch.name, launch.id)),
    )?)
}
