use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use recanon_replay::{Assembler, Settings};
use recanon_trace::Recording;
use recanon_trace_diff::TraceDiff;

use crate::{Status, flags, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A raw or parsed trace, or a folder of them
    #[arg(value_name = "A")]
    before: PathBuf,
    /// The one to set against it
    #[arg(value_name = "B")]
    after: PathBuf,
    /// Also show the diff of each source and stage that differs
    #[arg(long, conflicts_with = "json")]
    code: bool,
    /// Also time the launches of each changed kernel, in turns
    #[arg(long)]
    replay: bool,
    /// The GPU to use
    #[arg(long, value_name = "N", default_value_t = 0, requires = "replay")]
    gpu: u32,
    /// The time limit for each distinct launch
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = flags::seconds, requires = "replay")]
    timeout: Duration,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let (before, after) = rayon::join(|| Recording::read(&args.before), || Recording::read(&args.after));
    let recordings = [&before?, &after?];
    recordings.iter().for_each(|it| _ = ui::diagnostics(&it.diagnostics));
    let mut diff = TraceDiff::new(recordings, &Assembler::for_any_driver());
    if args.replay {
        let mut supervisor = super::replay::supervisor(args.gpu, args.timeout, Settings::default())?;
        diff.replay(&mut supervisor)?.iter().for_each(ui::warning);
    }
    if args.code { ui::print(format_args!("{diff:#}")) } else { ui::result(&diff, args.json) }?;
    Ok(Status::clean_if(diff.is_empty() && recordings.iter().all(|it| it.diagnostics.is_empty())))
}
