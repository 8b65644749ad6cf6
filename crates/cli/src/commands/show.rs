use crate::{Status, flags, reading, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A pattern's folder or the start of its hash, and perhaps one of its points [default: the first]
    #[arg(value_name = "PATTERN[@POINT]")]
    name: String,
    #[command(flatten)]
    corpus: flags::Corpus,
    #[command(flatten)]
    bind: flags::Bind,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let (choice, status) = reading::choice(&args.corpus.path, &args.name, &args.bind)?;
    let description = recanon_corpus::Description::of(&choice);
    if args.json {
        ui::print(recanon_ir::json::to_pretty(&description.to_json()).trim_end())?;
    } else {
        ui::print(description)?;
    }
    Ok(status)
}
