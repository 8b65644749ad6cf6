use std::path::PathBuf;

use recanon_corpus::WholeGraph;
use recanon_corpus::find::{self, GraphHits, Hits, Queries};
use recanon_ir::DType;
use recanon_pattern::{Matcher, Operands};

use crate::{Status, flags, reading, sweeps, ui};

const EXAMPLES: &str = "Examples:
  recanon find rmsnorm --model '*llama*'
  recanon find 'sum(exp(sub($x, amax($x))))'
  recanon find 'mul(_:bf16, $k) if $k > 1' --exact";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Operators by short or full name, `$name` for a capture, `_` for anything, or a named query
    #[arg(required_unless_present = "list")]
    query: Option<String>,
    #[command(flatten)]
    corpus: flags::Corpus,
    /// Do not look through casts and views
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    filter: Filter,
    /// Search the models' whole graphs instead, across the borders of regions
    #[arg(long, conflicts_with_all = ["dtypes", "min_bytes", "max_bytes", "min_reduced", "max_reduced", "timings"])]
    graphs: bool,
    /// Total the time of what is found, by this sweep
    #[arg(long, value_name = "FILE")]
    timings: Option<PathBuf>,
    /// More named queries; read after the built-in ones and the corpus's queries.txt
    #[arg(long, value_name = "FILE")]
    queries: Vec<PathBuf>,
    /// List the named queries
    #[arg(long, conflicts_with = "query")]
    list: bool,
    #[command(flatten)]
    bind: flags::Bind,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
struct Filter {
    #[command(flatten)]
    models: flags::Models,
    /// Only points with an input of one of these dtypes, such as bf16,f16
    #[arg(long = "dtype", value_name = "DTYPE", value_delimiter = ',', value_parser = dtype)]
    dtypes: Vec<DType>,
    /// Only points that move at least this much, such as 10MB
    #[arg(long, value_name = "SIZE", value_parser = flags::size)]
    min_bytes: Option<u64>,
    /// Only points that move at most this much
    #[arg(long, value_name = "SIZE", value_parser = flags::size)]
    max_bytes: Option<u64>,
    /// Only points with a reduction of at least N elements to each result
    #[arg(long, value_name = "N")]
    min_reduced: Option<u64>,
    /// Only points with a reduction of at most N elements to each result
    #[arg(long, value_name = "N")]
    max_reduced: Option<u64>,
}

fn dtype(name: &str) -> Result<DType, String> {
    let names = || Vec::from_iter(DType::ALL.iter().map(|dtype| dtype.short_name())).join(", ");
    DType::from_name(name).ok_or_else(|| format!("expected one of {}", names()))
}

impl Filter {
    fn get(self) -> find::Filter {
        let (bytes, reduced) = ((self.min_bytes, self.max_bytes), (self.min_reduced, self.max_reduced));
        find::Filter { models: self.models.get(), dtypes: self.dtypes, bytes, reduced }
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let mut queries = Queries::read(&args.corpus.path, &args.queries).map_err(ui::fatal)?;
    let Some(text) = &args.query else { return ui::result(&queries, args.json).map(|()| Status::Clean) };
    // The corpus may have custom operators that the query names. Without one, a bad query is still the news.
    let read = reading::corpus(&args.corpus.path, &args.bind);
    let patterns = read.as_ref().map_or(&[][..], |(corpus, _)| &corpus.patterns);
    let query = queries.parse(text, patterns).map_err(ui::fatal)?;
    let (corpus, mut status) = read?;
    let matcher = Matcher::new([query], if args.exact { Operands::Exact } else { Operands::ThroughViews })?;
    if args.graphs {
        let graphs = WholeGraph::of_models(
            &args.corpus.path,
            &corpus,
            &args.filter.models.with_graphs(&args.corpus.path)?,
        );
        let hits = GraphHits::of(&graphs, &matcher);
        status = status.and(ui::diagnostics(&hits.diagnostics));
        return ui::result(&hits, args.json).map(|()| status);
    }
    let filter = args.filter.get();
    // A misspelt model would otherwise look like an empty answer.
    if filter.models.are_absent_from(&corpus) {
        ui::warning("no model of the corpus fits --model");
    }

    let mut hits = Hits::of(&corpus, &matcher, &filter);
    if let Some(path) = &args.timings {
        hits.weigh(&corpus, &filter.models, &sweeps::timings(path, &corpus, &mut status)?);
    }
    if let Some((operator, name)) = queries.decomposed(text).filter(|_| hits.is_empty()) {
        ui::note(format_args!(
            "note: `{operator}` here is one operator; the named query `{name}` also finds it decomposed"
        ));
    }
    ui::result(&hits, args.json)?;
    Ok(status)
}
