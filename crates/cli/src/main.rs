//! The `recanon` command: flags, wiring of the stages, terminal output and exit status.

mod commands;
mod compilers;
mod files;
mod flags;
mod measuring;
mod pipeline;
mod reading;
#[cfg(test)]
mod reference;
mod selection;
mod status;
mod sweeps;
mod ui;
mod verdicts;
mod workers;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::status::Status;

// tree-sitter spends a sixth of its time in C's `malloc`, which this replaces too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Turns torch.compile captures into a faithful, minimal corpus, searches it, and makes its inputs on the GPU.
#[derive(Parser)]
#[command(name = "recanon", version, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to work with [default: one for each core]
    #[arg(long, short, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

const EXIT_STATUS: &str =
    "Exit status: 0 done; 1 done, but something was skipped or found wrong; 2 could not run.";

#[derive(Subcommand)]
enum Command {
    /// Run a Python program, and add what torch.compile compiles in it to a corpus
    Capture(commands::capture::Args),
    /// Cut saved whole graphs into captures
    Partition(commands::partition::Args),
    /// Build a corpus from captures
    Canonicalize(commands::canonicalize::Args),
    /// Add captures, or another corpus, to a corpus
    Merge(commands::merge::Args),
    /// Check every point of a corpus, without Python or a GPU
    Check(commands::check::Args),
    /// Remove the points and patterns that no model uses
    Gc(commands::gc::Args),
    /// Generate the input tensors of a corpus, a pattern or a shapes file
    Inputs(commands::inputs::Args),
    /// List the patterns that hold a query, such as rmsnorm or 'sum(exp(_))'
    Find(commands::find::Args),
    /// Show a pattern: its graph, points, models and shape family
    Show(commands::show::Args),
    /// Rank the points that matter most
    Top(commands::top::Args),
    /// Compare two corpora, or two sets of captures
    Diff(commands::diff::Args),
    /// Write one point as a file that needs only PyTorch
    Export(commands::export::Args),
    /// Find the smallest export of a point on which a command still fails
    Shrink(commands::shrink::Args),
    /// Say what a change to Inductor did to the code, the results and the times of points
    Ab(Box<commands::ab::Args>),
    /// Say which points and models got faster or slower between two sweeps
    Compare(commands::compare::Args),
    /// Compile patterns to native kernels, without PyTorch or a GPU
    Compile(commands::compile::Args),
    /// Run one point with native kernels, without PyTorch
    Run(commands::run::Args),
    /// Time points with torch.compile, eager PyTorch, their oracles or native kernels
    Bench(Box<commands::bench::Args>),
    /// Say whether a file's kernel computes a point, and if so how fast
    Judge(commands::judge::Args),
    /// Say why Inductor is slow at a point, or rank the causes over many
    Explain(commands::explain::Args),
    /// The part of `bench` that a Ray task runs
    #[command(hide = true)]
    BenchBatch,
    /// A worker of `bench --backend native`
    #[command(hide = true)]
    BenchWorker,
    /// Write the Python extension behind `@recanon.native` and the backend
    #[command(hide = true)]
    Extension,
    /// Write one offline page about a corpus, its sweeps and a trace
    Report(commands::report::Args),
    /// Parse, inspect, reproduce and replay the Triton traces that tritonparse records
    #[command(subcommand)]
    Trace(commands::trace::Command),
    /// Print the completion script for a shell
    Completions(commands::completions::Args),
}

fn run(cli: Cli) -> anyhow::Result<Status> {
    rayon::ThreadPoolBuilder::new().num_threads(cli.jobs.map_or(0, NonZeroUsize::get)).build_global()?;
    match cli.command {
        Command::Capture(args) => commands::capture::run(args),
        Command::Partition(args) => commands::partition::run(args),
        Command::Canonicalize(args) => commands::canonicalize::run(args),
        Command::Merge(args) => commands::merge::run(args),
        Command::Check(args) => commands::check::run(args),
        Command::Gc(args) => commands::gc::run(args),
        Command::Inputs(args) => commands::inputs::run(args),
        Command::Find(args) => commands::find::run(args),
        Command::Show(args) => commands::show::run(args),
        Command::Top(args) => commands::top::run(args),
        Command::Diff(args) => commands::diff::run(args),
        Command::Export(args) => commands::export::run(args),
        Command::Shrink(args) => commands::shrink::run(args),
        Command::Ab(args) => commands::ab::run(*args),
        Command::Compare(args) => commands::compare::run(args),
        Command::Compile(args) => commands::compile::run(args),
        Command::Run(args) => commands::run::run(args),
        Command::Bench(args) => commands::bench::run(*args),
        Command::Judge(args) => commands::judge::run(args),
        Command::Explain(args) => commands::explain::run(args),
        Command::BenchBatch => commands::bench::run_batch(),
        Command::BenchWorker => commands::bench::run_worker(),
        Command::Extension => commands::extension::run(),
        Command::Report(args) => commands::report::run(args),
        Command::Trace(command) => commands::trace::run(command),
        Command::Completions(args) => commands::completions::run(args, Cli::command()),
    }
}

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(Status::Clean) => ExitCode::SUCCESS,
        Ok(Status::Findings) => ExitCode::from(1),
        Ok(Status::OfProgram(status)) => ExitCode::from(status),
        Err(error) => {
            ui::error(format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}
