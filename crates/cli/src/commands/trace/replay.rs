mod protocol;
mod report;
mod supervisor;
mod worker;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use recanon_output::{Kind, Output};
use recanon_replay::Plan;
use recanon_trace::{Launch, Recording};

use crate::{Status, files, flags, ui};
use protocol::{Reply, Request};
use report::{Report, Row};
use supervisor::Supervisor;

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
    let Some(file) = args.file.as_ref().filter(|_| !args.worker) else { return worker::serve(args.gpu) };
    let recording = Recording::read(file)?;
    ui::diagnostics(&recording.diagnostics);
    let launches = recanon_replay::distinct(chosen(&args, &recording)?);
    ensure!(
        args.out.is_none() || launches.len() == 1,
        "--out saves one launch, but there are {}: choose with --kernel",
        launches.len()
    );

    let is_out = |file: &PathBuf| {
        args.out
            .iter()
            .any(|out| out.canonicalize().is_ok_and(|out| file.canonicalize().is_ok_and(|file| file == out)))
    };
    ensure!(!recording.files.iter().any(is_out), "--out would replace the trace");
    let output = args.out.as_ref().map(|out| claim(out, file, launches[0].0)).transpose()?;
    // The worker may be killed at any moment, so it writes elsewhere.
    let saved = args.out.as_ref().map(|_| tempfile::NamedTempFile::new()).transpose()?;

    let (mut supervisor, mut rows) = (Supervisor::new(args.gpu, args.timeout), Vec::new());
    let progress = ui::progress("launches", Some(launches.len() as u64));
    for (launch, count) in progress.wrap_iter(launches.into_iter()) {
        let compilation = recording.compilation_of(launch);
        let plan = Plan::new(compilation, launch);
        let reply = match (&plan, compilation) {
            (Err(reason), _) => Some(Reply::Skipped(reason.to_string())),
            (Ok(_), Some(compilation)) if !args.dry_run => Some(supervisor.ask(&Request::new(
                &args,
                compilation,
                launch,
                &recording.files[launch.file],
                saved.as_ref().map(|file| file.path()),
            ))?),
            _ => None,
        };
        rows.push(Row::new(launch, count, plan.ok().map(|plan| plan.bytes()), reply));
    }
    progress.finish_and_clear();

    let report = Report::new(supervisor.device(), rows);
    report.warn();
    if let Some((output, mut saved)) = output.zip(saved).filter(|_| report.has_run()) {
        files::save_with(&output, |file| Ok(std::io::copy(&mut saved, file).map(drop)?))?;
    }
    if args.json { ui::print_json(&report) } else { ui::print(report.text()) }?;
    Ok(if report.is_whole() && recording.diagnostics.is_empty() { Status::Clean } else { Status::Findings })
}

fn claim(out: &Path, trace: &Path, launch: &Launch) -> Result<Output> {
    let kind = Kind::Replayed(launch.arguments().into_iter().flatten().map(|(name, _)| name).collect());
    Ok(Output::claim(out, kind, files::source([trace], &format!("{} {}", launch.name, launch.id)))?)
}

fn chosen<'a>(args: &Args, recording: &'a Recording) -> Result<Vec<&'a Launch>> {
    ensure!(
        !recording.launches.is_empty(),
        "the trace has no launch; tritonparse records them with TRITON_TRACE_LAUNCH=1"
    );
    let Some(name) = &args.kernel else { return Ok(recording.launches.iter().collect()) };
    let named: Vec<_> = recording.launches.iter().filter(|launch| launch.name == *name).collect();
    match args.launch_id.or(args.out.as_ref().map(|_| 0)) {
        _ if named.is_empty() => {
            bail!("no kernel `{name}` was launched; `recanon trace info` lists those that were")
        }
        Some(id) if id >= named.len() => bail!("`{name}` has the launch ids 0 to {}", named.len() - 1),
        Some(id) => Ok(vec![named[id]]),
        None => Ok(named),
    }
}
