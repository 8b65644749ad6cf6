mod program;
mod staging;

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use recanon_emit::Mode;
use recanon_scan::Scan;
use serde_json::json;

use super::partition::{self, RuleFlag};
use crate::{Status, flags, pipeline, summary, ui};
use staging::Staging;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    corpus: flags::Corpus,
    /// The model's name in the corpus; an earlier capture of it is replaced [default: the script's name]
    #[arg(long, value_name = "NAME", value_parser = model_name)]
    model: Option<String>,
    /// The whole graphs and their regions are kept in a folder below this one, named after the model
    #[arg(long, short, value_name = "DIR", default_value = "captures")]
    out: PathBuf,
    #[command(flatten)]
    rule: RuleFlag,
    /// Print the result as JSON, after the program's own output
    #[arg(long)]
    json: bool,
    /// For the Python package: only prepare a folder for the hook
    #[arg(long, hide = true)]
    begin: bool,
    /// For the Python package: take in what the hook has saved there
    #[arg(long, hide = true)]
    finish: Option<PathBuf>,
    /// The program to run, such as: python train.py --epochs 1
    #[arg(trailing_var_arg = true, required_unless_present_any = ["begin", "finish"], value_name = "COMMAND")]
    command: Vec<OsString>,
}

fn model_name(text: &str) -> Result<String, &'static str> {
    let is_plain = |part: &str| matches!(Path::new(part).components().next(), Some(Component::Normal(_)));
    if text.split('/').all(is_plain) {
        Ok(text.into())
    } else {
        Err("expected a name such as bert or hf/train/bert")
    }
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let model = args.model.clone().unwrap_or_else(|| program::name(&args.command));
    if let Some(folder) = &args.finish {
        return take_in(Staging::at(folder.clone()), &model, &args);
    }
    // Better to hear of a wrong corpus now than after an hour's training.
    drop(open(&args, true)?);
    let staging = Staging::create(&args.out)?;
    if args.begin {
        let text = |value: &std::ffi::OsStr| value.to_string_lossy().into_owned();
        let environment = serde_json::Map::from_iter(
            staging.environment()?.map(|(name, value)| (name.into(), text(&value).into())),
        );
        ui::print_json(&json!({"folder": staging.path(), "environment": environment}))?;
        return Ok(Status::Clean);
    }
    let exit = program::run(&args.command, staging.environment()?).inspect_err(|_| staging.discard())?;
    match take_in(staging, &model, &args) {
        outcome if exit == 0 => outcome,
        outcome => {
            outcome.err().into_iter().for_each(|error| ui::error(format_args!("{error:#}")));
            ui::warning(format_args!(
                "the program ended with status {exit}, so it may not have compiled everything"
            ));
            Ok(Status::OfProgram(exit))
        }
    }
}

fn open(args: &Args, dry_run: bool) -> Result<recanon_emit::Writer> {
    let mut writing = recanon_emit::Options::default();
    (writing.mode, writing.dry_run) = (Mode::Update, dry_run);
    Ok(pipeline::open(&args.corpus.path, writing)?)
}

fn take_in(staging: Staging, model: &str, args: &Args) -> Result<Status> {
    let mut statuses = vec![ui::diagnostics(&staging.errors())];
    if !staging.has_graphs() {
        ui::warning(format_args!("nothing was compiled: {}", staging.why_empty()));
        staging.discard();
        return Ok(Status::Findings);
    }
    let folder = args.out.join(model);
    staging.move_to(&folder)?;
    let cut = recanon_partition::partition_model(&folder, model, args.rule.get())?;
    statuses.push(ui::diagnostics(&cut.diagnostics));
    ui::note(format_args!("{}, in {}", partition::summary(&cut), folder.display()));

    let (corpus, writer) = (&args.corpus.path, open(args, false)?);
    let is_public = writer.layout() == recanon_emit::Layout::Public;
    let (mut scan, mut grouping) = (Scan::of(folder.join("index.json")), recanon_group::Options::default());
    (scan.naming.root_model, scan.naming.infer_suite) = (Some(model.into()), is_public);
    grouping.recompute_hashes = is_public;
    let mut merged = pipeline::run(scan, grouping, corpus, writer)?;
    // The regions that were left out have been named already.
    merged.diagnostics.retain(|diagnostic| !diagnostic.path.ends_with("index.json"));
    statuses.push(ui::diagnostics(&merged.diagnostics));
    if args.json {
        summary::print_json(&merged, corpus)?;
    } else {
        ui::note(summary::of_merge(&merged, corpus, false));
    }
    Ok(if statuses.contains(&Status::Findings) { Status::Findings } else { Status::Clean })
}
