use std::path::PathBuf;

use recanon_partition::PartitionError;

use crate::{Status, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Folders that hold model folders with full_graph_*.py files at any depth, or fx_graph_runnable.py files
    #[arg(required = true)]
    graphs: Vec<PathBuf>,
    /// Where to write a capture folder for each model
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    rule: RuleFlag,
    /// Replace a capture that was made from something else
    #[arg(long)]
    replace: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(super) struct RuleFlag {
    /// Which groups a node tries to join
    #[arg(long, value_enum, default_value_t = Rule::Users)]
    rule: Rule,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Rule {
    /// Those of its users, as in the public corpus
    Users,
    /// All of them, as in PyTorch 2.11
    Horizontal,
}

impl RuleFlag {
    pub(super) fn get(&self) -> recanon_partition::Rule {
        match self.rule {
            Rule::Users => recanon_partition::Rule::Users,
            Rule::Horizontal => recanon_partition::Rule::Horizontal,
        }
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let report = recanon_partition::partition(&args.graphs, &args.out, args.rule.get(), args.replace)
        .map_err(|error| with_advice(error, "another --out"))?;
    let status = ui::diagnostics(&report.diagnostics);
    ui::result(&report, args.json)?;
    Ok(status)
}

/// `choice` is what the user can change to keep both captures.
pub(super) fn with_advice(error: PartitionError, choice: &str) -> anyhow::Error {
    match error {
        PartitionError::Occupied { .. } => {
            anyhow::anyhow!("{error}\nchoose {choice}, or replace it with --replace")
        }
        _ => error.into(),
    }
}
