use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use recanon_emit::{Mode, Writer};
use recanon_partition::{Outcome, PartitionError, Program, Recording, Staging};
use recanon_pipeline::{Job, Summary};
use recanon_scan::Scan;
use serde_json::json;

use super::partition::{self, RuleFlag};
use crate::{Status, flags, pipeline, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    corpus: flags::Corpus,
    /// The model's name in the corpus; an earlier capture of the same script is replaced [default: the script's name]
    #[arg(long, value_name = "NAME", value_parser = model_name)]
    model: Option<String>,
    /// The whole graphs and their regions are kept in a folder below this one, named after the model
    #[arg(long, short, value_name = "DIR", default_value = "captures")]
    out: PathBuf,
    #[command(flatten)]
    rule: RuleFlag,
    /// Replace the model even if it is another script's, or if this run fails
    #[arg(long)]
    replace: bool,
    /// Print the result as JSON, after the program's own output
    #[arg(long)]
    json: bool,
    /// For the Python package: only prepare a folder for the hook
    #[arg(long, hide = true)]
    begin: bool,
    /// For the Python package: take in what the hook has saved there
    #[arg(long, hide = true)]
    finish: Option<PathBuf>,
    /// For the Python package: the block ended by an exception
    #[arg(long, hide = true)]
    failed: bool,
    /// For the Python package: added to the model's name
    #[arg(long, hide = true, default_value = "")]
    suffix: String,
    /// The program to run, such as: python train.py --epochs 1
    #[arg(trailing_var_arg = true, required = true, value_name = "COMMAND")]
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
    let program = Program::new(&args.command);
    let recording = Recording {
        model: format!("{}{}", args.model.as_deref().unwrap_or(program.name()), args.suffix),
        is_named: args.model.is_some(),
        program,
        out: args.out.clone(),
        corpus: args.corpus.path.clone(),
        rule: args.rule.get(),
        replace: args.replace,
    };
    if let Some(folder) = &args.finish {
        return take_in(&Staging::at(folder.clone()), &recording, !args.failed, args.json);
    }
    // Better to hear of a wrong corpus or name now than after an hour's training.
    recording.check(&open(&recording, true)?).map_err(with_advice)?;
    let staging = Staging::create(&args.out)?;
    if args.begin {
        let text = |value: &std::ffi::OsStr| value.to_string_lossy().into_owned();
        let environment = serde_json::Map::from_iter(
            staging.environment()?.map(|(name, value)| (name.into(), text(&value).into())),
        );
        ui::print_json(&json!({"folder": staging.path(), "environment": environment}))?;
        return Ok(Status::Clean);
    }
    let (exit, was_interrupted) = run_program(&args.command, &staging).inspect_err(|_| staging.discard())?;
    match take_in(&staging, &recording, exit == 0 && !was_interrupted, args.json) {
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

fn run_program(words: &[OsString], staging: &Staging) -> Result<(u8, bool)> {
    let (program, arguments) = words.split_first().context("there is no command to run")?;
    let ran =
        recanon_os::run_in_foreground(Command::new(program).args(arguments).envs(staging.environment()?));
    let (exit, was_interrupted) = ran.with_context(|| format!("could not run {}", program.display()))?;
    Ok((exit.shell_status(), was_interrupted))
}

fn with_advice(error: PartitionError) -> anyhow::Error {
    partition::with_advice(error, "another --model")
}

fn open(recording: &Recording, dry_run: bool) -> Result<Writer> {
    let mut writing = recanon_emit::Options::default();
    // Whether a model may be replaced is for the recording to say.
    (writing.mode, writing.dry_run, writing.replace) = (Mode::Update, dry_run, true);
    // The public hashes tell some spellings of one program apart.
    writing.group_by = recanon_ir::stage::GroupBy::Structure;
    Ok(Writer::open(&recording.corpus, writing, || ui::waiting(&recording.corpus))?)
}

fn take_in(staging: &Staging, recording: &Recording, has_succeeded: bool, json: bool) -> Result<Status> {
    let hook = ui::diagnostics(&staging.errors());
    if !staging.has_graphs() {
        if hook == Status::Clean {
            ui::warning(format_args!("nothing was compiled: {}", staging.why_empty()));
        }
        staging.discard();
        return Ok(Status::Findings);
    }
    let where_saved = || format!("the graphs of this run are in {}", staging.path().display());
    // The corpus is locked from here on, so that two runs cannot choose the same name.
    let writer = open(recording, false).with_context(where_saved)?;
    let is_complete = has_succeeded && hook == Status::Clean;
    let outcome = recording.store(staging.path(), is_complete, &writer);
    match outcome.map_err(with_advice).with_context(where_saved)? {
        Outcome::Withheld { model, has_news } => {
            ui::warning(format_args!(
                "this run is incomplete, so the earlier capture of `{model}` stays; --replace would replace it"
            ));
            if has_news {
                ui::note(where_saved())
            } else {
                staging.discard()
            }
            Ok(Status::Findings)
        }
        Outcome::Stored { model, report } => {
            staging.discard();
            if model != recording.model {
                ui::note(format_args!(
                    "`{}` was made from something else, so this is `{model}`",
                    recording.model
                ));
            }
            let cut = ui::diagnostics(&report.diagnostics);
            let folder = recording.out.join(&model);
            ui::note(format_args!("{report}, in {}", folder.display()));
            let merged = merge(recording, &model, writer, json)?;
            Ok(hook.and(cut).and(merged))
        }
    }
}

fn merge(recording: &Recording, model: &str, writer: Writer, json: bool) -> Result<Status> {
    let (index, corpus) = (recording.out.join(model).join("index.json"), &recording.corpus);
    let mut scan = Scan::of(index);
    scan.naming = recording.naming(model, &writer);
    let mut merged = pipeline::run(Job::merge_with(scan, corpus, writer))?;
    // The regions that were left out have been named already.
    merged.diagnostics.retain(|diagnostic| !diagnostic.path.ends_with("index.json"));
    let (status, summary) = (ui::diagnostics(&merged.diagnostics), Summary { report: &merged, corpus });
    if json {
        ui::print_json(&summary.to_json())?;
    } else {
        ui::note(summary.of_merge(false));
    }
    Ok(status)
}
