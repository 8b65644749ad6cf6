mod diff;
mod info;
mod parse;
mod replay;
mod reproduce;

use crate::Status;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Turn raw logs into the files that tritonparse's viewer and tools read
    Parse(parse::Args),
    /// List the kernels of a trace, or the launches of one
    Info(info::Args),
    /// Write a Python script that repeats one launch
    Reproduce(reproduce::Args),
    /// Launch and time the recorded PTX, without Python
    Replay(replay::Args),
    /// Say which kernels are added, gone and changed between two traces, and how
    Diff(diff::Args),
}

pub(crate) fn run(command: Command) -> anyhow::Result<Status> {
    match command {
        Command::Parse(args) => parse::run(args),
        Command::Info(args) => info::run(args),
        Command::Reproduce(args) => reproduce::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Diff(args) => diff::run(args),
    }
}
