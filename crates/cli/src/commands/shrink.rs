//! `recanon shrink`: the smallest export on which a command still fails in the same way.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use recanon_output::{Kind, Output};
use recanon_shrink::{Failure, RunError, Runner, Size, Summary};

use super::export::Subject;
use crate::{Status, files, flags, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    subject: Subject,
    /// Count only failures whose output holds this text [default: those with the first one's status and error]
    #[arg(long = "match", value_name = "TEXT", allow_hyphen_values = true)]
    text: Option<String>,
    /// The file that holds the smallest failing export so far
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// The time limit for each try
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = flags::seconds)]
    timeout: Duration,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// The command to try, in which {} stands for the exported file
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let mut runner = Runner::new(&args.command, args.timeout)?;
    let (mut point, mut status) = args.subject.read(Some(&args.out))?;
    let text = args.text.as_deref();
    // The file starts at its largest and the search may be cut short, so an earlier result is not made again in full.
    let search = format!("{} {}", args.subject.source(&point), jiff::Timestamp::now());
    let output = Output::claim(&args.out, Kind::Shrunk, search)?;

    let source = recanon_emit::export(&point.graph, &point.inputs, &point.options);
    let interrupted = recanon_os::catch_endings()?;
    let first = runner.run(&source, &interrupted)?;
    let Some(failure) = Failure::of(&first, text) else {
        let wanted = text.map_or(String::new(), |text| format!(" with `{text}` in its output"));
        bail!(
            "the command does not fail{wanted} on {}@{}: it {}{}",
            point.pattern,
            point.id,
            first.ending,
            first.tail()
        );
    };
    files::save(&output, &source)?;
    let before = Size::of(&point.graph, &point.inputs);
    ui::note(format_args!("{before}: the command {failure}"));
    if text.is_none() && first.lacks_something() {
        ui::warning(format_args!(
            "the command seems to lack something, and may fail on any file:{}",
            first.tail()
        ));
    }

    point.options.title = format!("Shrunk by recanon from {}@{}.", point.pattern, point.id);
    let mut after = before;
    let searched = recanon_shrink::shrink(&point.graph, &point.inputs, |graph, inputs| -> Result<bool> {
        let source = recanon_emit::export(graph, inputs, &point.options);
        let fails = Failure::of(&runner.run(&source, &interrupted)?, text).as_ref() == Some(&failure);
        if fails {
            files::save(&output, &source)?;
            after = Size::of(graph, inputs);
            ui::note(format_args!("{after}: still fails (try {})", runner.tries()));
        }
        Ok(fails)
    });
    let is_interrupted =
        searched.as_ref().is_err_and(|error| matches!(error.downcast_ref(), Some(RunError::Interrupted)));
    if is_interrupted {
        ui::warning("interrupted; the file is the smallest so far");
        status = Status::Findings;
    } else {
        searched?;
    }

    let (file, failure, tries) = (args.out.to_string_lossy().into(), failure.to_string(), runner.tries());
    let (dir, point) = (point.pattern, point.id);
    ui::result(
        &Summary { dir, point, file, failure, tries, interrupted: is_interrupted, before, after },
        args.json,
    )?;
    Ok(status)
}
