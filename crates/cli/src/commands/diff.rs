use std::path::PathBuf;

use crate::{Status, flags, reading, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A corpus in any layout, or a folder of captures
    old: PathBuf,
    /// The same [default: the --corpus]
    #[arg(conflicts_with = "path")]
    new: Option<PathBuf>,
    #[command(flatten)]
    corpus: flags::Corpus,
    #[command(flatten)]
    bind: flags::Bind,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let paths = [&args.old, args.new.as_ref().unwrap_or(&args.corpus.path)];
    let bindings = args.bind.for_paths(paths)?;
    let (old, of_old) = reading::corpus_or_captures(paths[0], &bindings)?;
    let (new, of_new) = reading::corpus_or_captures(paths[1], &bindings)?;
    ui::result(&recanon_corpus::diff::compare(&old, &new), args.json)?;
    Ok(of_old.and(of_new))
}
