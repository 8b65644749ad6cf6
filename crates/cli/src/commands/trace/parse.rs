use std::path::PathBuf;

use recanon_trace::{ParseOptions, Ranks};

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
    if args.verbose && !args.json {
        ui::print(report.listing())?;
    }
    if args.json { ui::print_json(&report.to_json(&out)) } else { ui::print(report.sentence(&out)) }?;
    Ok(Status::clean_if(report.damaged == 0))
}
