//! `recanon judge`: whether a file's kernel is right, and only then how fast it is.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use recanon_bench::{Backend, Rulings, Template, Times, Verdict};
use serde_json::json;

use crate::selection::Selection;
use crate::workers::Workers;
use crate::{Status, flags, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A pattern's folder or the start of its hash; without @POINT, its first point
    #[arg(value_name = "PATTERN[@POINT]")]
    name: String,
    /// A Python file with oracle_forward(inputs), or functions under @oracle_impl
    #[arg(required_unless_present = "template")]
    file: Option<PathBuf>,
    #[command(flatten)]
    corpus: flags::Corpus,
    #[command(flatten)]
    bind: flags::Bind,
    /// Every point of the pattern
    #[arg(long, conflicts_with = "template")]
    all_shapes: bool,
    /// Judge nothing, and write a file to start from [default: standard output]
    #[arg(long)]
    template: bool,
    /// Where the kernel runs [default: the GPU if there is one]
    #[arg(long)]
    device: Option<flags::Device>,
    #[command(flatten)]
    workers: Workers,
    /// Repeat the run that printed this seed [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let (points, _) = Selection::of_pattern(args.name, args.corpus, args.bind, args.all_shapes).choose()?;
    let mut settings = args.workers.settings(Backend::Oracle, args.device)?;
    settings.seed = args.seed.unwrap_or(settings.judge_seed);
    settings.judge_seed = settings.seed;
    let (local, cancelled) = (args.workers.local(), recanon_os::catch_endings()?);
    let Some(file) = args.file.as_ref().filter(|_| !args.template) else {
        let (template, file) =
            (Template { point: &points[0], device: settings.device }, args.file.as_deref());
        file.map(|file| template.ensure_free(file)).transpose()?;
        let times = local.time_peers(&settings, &[template.point], &cancelled)?.remove(0);
        return write_template(template, &times, file, args.json).map(|()| Status::Clean);
    };

    let file = file.canonicalize().with_context(|| format!("could not read {}", file.display()))?;
    ensure!(file.is_file(), "{}: this is not a file", file.display());
    let rulings = local.judge(&settings, &points, &file, &cancelled)?;
    rulings.iter().flat_map(|it| &it.times).flat_map(|it| &it.missing).for_each(ui::warning);
    let rulings = Rulings::new(&points, &rulings, settings.seed).context("there is no point")?;
    ui::result(&rulings, args.json)?;
    Ok(Status::clean_if(rulings.verdict == Verdict::Right))
}

fn write_template(template: Template, times: &Times, file: Option<&Path>, as_json: bool) -> Result<()> {
    times.missing.iter().for_each(ui::warning);
    file.map(|file| template.save(file, times)).transpose()?;
    let (point, source) = (template.point, template.source(times));
    match file {
        _ if as_json => {
            let (dir, id, file) = (&point.pattern.name, &point.point().id, file.map(Path::to_string_lossy));
            ui::print_json(&json!({"dir": dir, "point": id, "file": file, "source": source, "times": times}))
        }
        Some(file) => ui::print(format!("Wrote {}. The time to beat: {}.", file.display(), times.of_peers())),
        None => ui::print(source.trim_end()),
    }
}
