use std::path::{Path, PathBuf};

use recanon_trace::{ParseOptions, ParseReport, ParsedFile, Ranks};
use serde_json::json;

use crate::{Status, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A raw log, or a folder of them
    source: PathBuf,
    /// The folder to write [default: a new temporary one]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace the output of an earlier run, once the new one is complete
    #[arg(long)]
    overwrite: bool,
    /// Only this rank, or `none` for the logs without one
    #[arg(long, short, value_name = "N", value_parser = rank, conflicts_with = "all_ranks")]
    rank: Option<Ranks>,
    /// Every rank, and the logs without one (the default)
    #[arg(long)]
    all_ranks: bool,
    /// Only the kernels whose name fits one of these
    #[arg(long, value_name = "GLOB", value_delimiter = ',', value_parser = pattern)]
    kernel_allowlist: Vec<glob::Pattern>,
    /// Write one file for each rank, rather than one for each Inductor frame
    #[arg(long)]
    no_split: bool,
    /// Where PyTorch's own logs are, which say the frame of a kernel that does not
    #[arg(long, value_name = "DIR")]
    torch_trace_dir: Option<PathBuf>,
    /// Do not give a log without a rank the rank that its process had later
    #[arg(long)]
    no_pre_init_attribution: bool,
    /// List the files that were read and written
    #[arg(long, short)]
    verbose: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

fn rank(text: &str) -> Result<Ranks, &'static str> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(Ranks::Rankless);
    }
    text.parse().map(Ranks::One).map_err(|_| "expected a rank, or `none`")
}

fn pattern(text: &str) -> Result<glob::Pattern, glob::PatternError> {
    glob::Pattern::new(text.trim())
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let mut options = ParseOptions::default();
    options.ranks = args.rank.unwrap_or_default();
    options.overwrite = args.overwrite;
    options.no_split = args.no_split;
    options.no_pre_init_attribution = args.no_pre_init_attribution;
    options.kernels = args.kernel_allowlist;
    options.torch_trace_dir = args.torch_trace_dir;

    let (out, temporary) = match args.out {
        Some(out) => (out, None),
        None => {
            let folder = tempfile::TempDir::with_prefix("recanon-trace-")?;
            (folder.path().join("parsed"), Some(folder))
        }
    };
    let report = recanon_trace::parse(&args.source, &out, &options)?;
    _ = temporary.map(tempfile::TempDir::keep);

    ui::diagnostics(&report.diagnostics);
    if args.json { print_json(&report, &out) } else { print(&report, &out, args.verbose) }?;
    Ok(if report.damaged > 0 { Status::Findings } else { Status::Clean })
}

fn total(report: &ParseReport, count: fn(&ParsedFile) -> usize) -> usize {
    report.files.iter().map(count).sum()
}

fn print(report: &ParseReport, out: &Path, verbose: bool) -> anyhow::Result<()> {
    if verbose {
        report.logs.iter().try_for_each(|log| ui::print(format_args!("Read {}", log.display())))?;
        let row = |file: &ParsedFile| {
            let [a, b, c] = [file.compilations, file.stand_ins, file.launches].map(|count| count.to_string());
            [file.path.display().to_string(), a, b, c]
        };
        let rows: Vec<_> = report.files.iter().map(row).collect();
        ui::print(recanon_text::table(["file", ">compilations", ">stand-ins", ">launches"], &rows))?;
    }
    let launches = total(report, |file| file.launches);
    ui::print(format_args!(
        "Wrote {} and {launches} {} to {} in {}",
        recanon_text::count(total(report, |file| file.compilations), "compilation"),
        if launches == 1 { "launch" } else { "launches" },
        recanon_text::count(report.files.len(), "file"),
        out.display()
    ))
}

fn print_json(report: &ParseReport, out: &Path) -> anyhow::Result<()> {
    let files = report.files.iter().map(|file| {
        json!({
            "path": file.path.to_string_lossy(),
            "compilations": file.compilations,
            "stand_ins": file.stand_ins,
            "launches": file.launches,
            "other_events": file.other_events,
        })
    });
    ui::print_json(&json!({
        "version": 1,
        "out": out.to_string_lossy(),
        "compilations": total(report, |file| file.compilations),
        "launches": total(report, |file| file.launches),
        "damaged": report.damaged,
        "logs": report.logs.iter().map(|log| log.to_string_lossy()).collect::<Vec<_>>(),
        "files": files.collect::<Vec<_>>(),
        "warnings": report.diagnostics.iter().map(ToString::to_string).collect::<Vec<_>>(),
    }))
}
