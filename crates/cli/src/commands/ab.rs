//! `recanon ab`: what a change to Inductor did.

mod sides;

use std::path::{Path, PathBuf};

use anyhow::Result;
use recanon_ab::{Commit, Error, Experiment, Folder, History, Results};
use recanon_bench::{Backend, Task};
use recanon_corpus::Corpus;
use recanon_report::{Change, Comparison, Markup, Outcome};
use recanon_sweep::Sweep;
use serde_json::{Value, json};

use crate::measuring::{self, Measuring};
use crate::selection::Selection;
use crate::verdicts::Verdicts;
use crate::{Status, reading, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The folder of results
    #[arg(long, short, value_name = "DIR", default_value = "ab")]
    out: PathBuf,
    #[command(flatten)]
    sides: sides::Sides,
    /// A checkout of PyTorch, for --revs [default: the working directory]
    #[arg(long, value_name = "DIR", requires = "revs")]
    repo: Option<PathBuf>,
    /// Set each of these commits against its parent, with their Python files over the installed build
    #[arg(long, value_name = "A..B")]
    revs: Option<String>,
    /// Compare the code, and run nothing
    #[arg(long)]
    code_only: bool,
    /// Also take the whole graphs of the models in which no point has moved
    #[arg(long)]
    graphs: bool,
    /// Also time the points whose code is the same
    #[arg(long, conflicts_with = "code_only")]
    time_all: bool,
    #[command(flatten)]
    measuring: Measuring,
    /// Keep the times of a finished run into DIR where the code is as it was; an unfinished one always goes on
    #[arg(long)]
    resume: bool,
    /// Run nothing, and join the folders of these shards
    #[arg(long, value_name = "DIR", num_args = 1.., conflicts_with_all = ["patterns", "resume", "shard", "set", "find", "globs", "revs"])]
    merge: Vec<PathBuf>,
    #[command(flatten)]
    verdicts: Verdicts,
}

pub(crate) fn run(mut args: Args) -> Result<Status> {
    let Selection { corpus: root, bind, .. } = &args.selection;
    root.protect_from(&args.out.join("base.json"))?;
    if !args.merge.is_empty() {
        let corpus = root.path.exists().then(|| reading::corpus(&root.path, bind)).transpose()?;
        let corpus = corpus.as_ref().map(|(corpus, _)| &**corpus);
        return show(&args, Folder::claim(&args.out)?.merge(&args.merge, corpus)?, corpus);
    }
    args.selection.widen_if_empty();
    let (chosen, status) = args.selection.choose()?;
    let corpus = args.selection.whole_corpus();
    let (settings, local) = (args.measuring.settings(Backend::Inductor)?, args.measuring.workers.local());
    let graphs_of = if args.graphs { args.selection.models_with_graphs()? } else { Vec::new() };
    let experiment = Experiment {
        contest: args.sides.contest(&settings)?,
        setup: measuring::setup(&settings, &args.selection.bind),
        commits: [None, None],
        task: match (args.code_only, args.time_all) {
            (true, _) => Task::Code,
            (_, true) => Task::Race,
            _ => Task::RaceIfChanged,
        },
        chosen: &chosen,
        shard: args.measuring.shard,
        corpus: corpus.as_ref(),
        root: &args.selection.corpus.path,
        graphs_of: &graphs_of,
        executor: args.measuring.executor(&local),
        resumes: args.resume,
        cancelled: &*recanon_os::catch_endings()?,
    };
    let shown = match &args.revs {
        Some(range) => {
            let history = History::of(args.repo.as_deref().unwrap_or(Path::new(".")), range, &local.python)?;
            each_commit(&args, &history, experiment)
        }
        None => show(&args, observed(&experiment, &args.out)?, experiment.corpus),
    };
    Ok(shown?.and(status))
}

fn observed(experiment: &Experiment, out: &Path) -> Result<Results, Error> {
    let bar = ui::progress("points", Some(experiment.chosen.len() as u64));
    let results = experiment.run(&Folder::claim(out)?, &mut |stage| {
        bar.set_message(stage.what);
        bar.set_length(stage.all as u64);
        bar.set_position(stage.done as u64);
    });
    bar.finish_and_clear();
    results
}

/// The sweeps by which the change is judged.
fn judged(results: Results) -> [Sweep; 2] {
    results.kept.iter().for_each(|(path, backup)| ui::kept(path, backup));
    results.warnings.iter().for_each(ui::warning);
    results.sweeps.map(|sweep| if sweep.setup.tuned { sweep.tuned() } else { sweep })
}

fn in_markup<T>(
    args: &Args,
    sweeps: &[&Sweep],
    corpus: Option<&Corpus>,
    write: impl FnOnce(Markup) -> T,
) -> T {
    args.verdicts.in_markup([&*args.out, &args.selection.corpus.path], sweeps, corpus, write)
}

/// A point that is wrong or broken has failed too.
fn of_faults(comparison: &Comparison) -> Status {
    let has_failed = comparison.points.iter().any(|it| matches!(it.head, Outcome::Failed { .. }));
    Status::clean_if(!has_failed && comparison.graphs.iter().all(|it| it.change != Change::Broken))
}

fn show(args: &Args, results: Results, corpus: Option<&Corpus>) -> Result<Status> {
    let [base, head] = judged(results);
    let comparison = Comparison::of(&base, &head, corpus);
    let status = in_markup(args, &[&base, &head], corpus, |markup| args.verdicts.show(&comparison, markup))?;
    let has_graphs = || args.selection.models_with_graphs().is_ok();
    if comparison.code.as_ref().is_some_and(|it| it.changed == 0)
        && comparison.graphs.is_empty()
        && has_graphs()
    {
        ui::note(
            "note: a change to layouts or to library calls fires only on whole graphs; --graphs tries them",
        );
    }
    if !args.verdicts.json && !args.verdicts.markdown {
        let tuned = if head.setup.tuned {
            " Times are with coordinate descent; `compare` shows those without."
        } else {
            ""
        };
        ui::print(format_args!(
            "\nWrote the sweeps, report.html, code.diff and the logs in {}.{tuned}",
            args.out.display()
        ))?;
    }
    Ok(status.and(of_faults(&comparison)))
}

fn each_commit(args: &Args, history: &History, mut experiment: Experiment) -> Result<Status> {
    history.warning.iter().for_each(ui::warning);
    let (mut status, mut listed, corpus) = (Status::Clean, Vec::new(), experiment.corpus);
    for Commit { id, parent, subject, refusal, .. } in &history.commits {
        let folder = args.out.join(format!("{id:.10}"));
        let mut run = || {
            for (side, commit) in [parent, id].into_iter().enumerate() {
                experiment.contest.sides[side].overlay = Some(history.overlay(commit)?);
                experiment.commits[side] = Some(format!("{commit:.10}"));
            }
            observed(&experiment, &folder)
        };
        let results = match refusal {
            Some(cause) => Err(cause.clone()),
            None => match run() {
                // A commit may break PyTorch, and the next mend it.
                Err(Error::Bench(recanon_bench::Error::Worker(cause))) => Err(cause),
                ran => Ok(judged(ran?)),
            },
        };
        let (mut entry, text) = match results {
            Ok([base, head]) => {
                let comparison = Comparison::of(&base, &head, corpus);
                comparison.warnings.iter().for_each(ui::warning);
                status = status.and(args.verdicts.status(&comparison)).and(of_faults(&comparison));
                let text =
                    in_markup(args, &[&base, &head], corpus, |it| args.verdicts.as_text(&comparison, it));
                (json!(args.verdicts.as_json(&comparison)), text)
            }
            Err(cause) => {
                ui::error(format_args!("{id:.10} is refused: {cause}"));
                status = Status::Findings;
                (
                    json!({"refused": cause}),
                    in_markup(args, &[], None, |it| it.text(&format!("Refused: {cause}"))),
                )
            }
        };
        (entry["commit"], entry["subject"]) = (Value::from(&**id), Value::from(&**subject));
        listed.push(entry);
        if !args.verdicts.json {
            let title = in_markup(args, &[], None, |it| it.text(&format!("{id:.10} {subject}")));
            ui::print(format_args!(
                "{} {title}\n\n{text}\n",
                if args.verdicts.markdown { "##" } else { "==" }
            ))?;
        }
    }
    if args.verdicts.json {
        ui::print_json(&json!({"version": 1, "commits": listed}))?;
    }
    Ok(status)
}
