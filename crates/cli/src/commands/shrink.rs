//! `recanon shrink`: the smallest export on which a command still fails in the same way.

mod failure;
mod runner;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use recanon_ir::{Graph, Inputs};
use recanon_output::{Kind, Output};
use serde::Serialize;
use serde_json::json;

use super::export::Subject;
use crate::{Status, files, flags, ui};
use failure::Failure;
use runner::{Interrupted, Runner};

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

#[derive(Clone, Copy, Serialize)]
struct Size {
    nodes: usize,
    inputs: usize,
    input_bytes: u64,
}

impl Size {
    fn of(graph: &Graph, inputs: &Inputs) -> Size {
        let bytes = inputs.tensors().map(|(_, tensor)| tensor.element_count() * tensor.dtype().size());
        Size {
            nodes: graph.nodes().len(),
            inputs: inputs.specs().len(),
            input_bytes: bytes.fold(0, u64::saturating_add),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (nodes, inputs) =
            (recanon_text::count(self.nodes, "node"), recanon_text::count(self.inputs, "input"));
        write!(f, "{nodes}, {inputs} of {}", recanon_text::bytes(self.input_bytes))
    }
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let mut runner = Runner::new(&args.command, args.timeout)?;
    let (mut point, mut status) = args.subject.read(Some(&args.out))?;
    let text = args.text.as_deref();
    // The file starts at its largest and the search may be cut short, so an earlier result is not made again in full.
    let search = format!("{} {}", args.subject.source(&point), jiff::Timestamp::now());
    let output = Output::claim(&args.out, Kind::Shrunk, search)?;

    let source = recanon_emit::export(&point.graph, &point.inputs, &point.options);
    let first = runner.run(&source)?;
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
    if text.is_none() && ["ModuleNotFoundError", ": not found"].iter().any(|sign| first.tail().contains(sign))
    {
        ui::warning(format_args!(
            "the command seems to lack something, and may fail on any file:{}",
            first.tail()
        ));
    }

    point.options.title = format!("Shrunk by recanon from {}@{}.", point.pattern, point.id);
    let mut after = before;
    let searched = recanon_shrink::shrink(&point.graph, &point.inputs, |graph, inputs| -> Result<bool> {
        let source = recanon_emit::export(graph, inputs, &point.options);
        let fails = Failure::of(&runner.run(&source)?, text).as_ref() == Some(&failure);
        if fails {
            files::save(&output, &source)?;
            after = Size::of(graph, inputs);
            ui::note(format_args!("{after}: still fails (try {})", runner.tries()));
        }
        Ok(fails)
    });
    let is_interrupted = searched.as_ref().is_err_and(|error| error.is::<Interrupted>());
    if is_interrupted {
        ui::warning("interrupted; the file is the smallest so far");
        status = Status::Findings;
    } else {
        searched?;
    }

    if args.json {
        ui::print_json(&json!({
            "dir": point.pattern, "point": point.id, "file": args.out.to_string_lossy(), "failure": failure.to_string(),
            "tries": runner.tries(), "interrupted": is_interrupted, "before": before, "after": after,
        }))?;
    } else {
        ui::print(format_args!("{}: {after}, from {before}; tries: {}", args.out.display(), runner.tries()))?;
    }
    Ok(status)
}
