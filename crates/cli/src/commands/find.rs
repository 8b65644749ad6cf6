mod filter;
pub(super) mod queries;

use std::collections::BTreeSet;
use std::path::PathBuf;

use rayon::prelude::*;
use recanon_corpus::Pattern;
use recanon_pattern::{Matcher, Operands, Subject};
use serde::Serialize;
use serde_json::{Map, Value, json};

use recanon_text::count;

use crate::ui;
use crate::{Status, flags, reading};
use filter::Filter;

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

/// A pattern that holds the query.
#[derive(Serialize)]
struct Found<'a> {
    dir: &'a str,
    matches: Vec<Place<'a>>,
    /// The points at which it matches and that pass the filters, and their models.
    points: Vec<&'a str>,
    models: BTreeSet<&'a str>,
}

#[derive(Serialize)]
struct Place<'a> {
    #[serde(skip)]
    index: usize,
    node: &'a str,
    /// As at the first point where it matches.
    captures: Map<String, Value>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let mut library = queries::library(&args.corpus.path, &args.queries)?;
    let Some(text_of_query) = &args.query else {
        return list(&library.queries(), args.json);
    };
    // The corpus may have custom operators that the query names. Without one, a bad query is still the news.
    let read = reading::corpus(&args.corpus.path, &args.bind);
    let patterns = read.as_ref().map_or(&[][..], |(corpus, _)| &corpus.patterns);
    let query = queries::parse(&mut library, text_of_query, patterns)?;
    let (corpus, status) = read?;
    args.filter.models.warn_if_none_in(&corpus);

    let matcher = Matcher::new([query], if args.exact { Operands::Exact } else { Operands::ThroughViews })?;
    let found: Vec<Found> =
        corpus.patterns.par_iter().filter_map(|pattern| search(pattern, &matcher, &args.filter)).collect();
    if found.is_empty() {
        queries::point_to_named(&library, text_of_query);
    }
    if args.json { ui::print_json(&found) } else { ui::print(text(&found, corpus.patterns.len())) }?;
    Ok(status)
}

fn search<'a>(pattern: &'a Pattern, matcher: &Matcher, filter: &Filter) -> Option<Found<'a>> {
    let Pattern { name, graph, points, .. } = pattern;
    let mut found = Found { dir: name, matches: Vec::new(), points: Vec::new(), models: BTreeSet::new() };
    let mut subject = Subject::new(graph);
    if !matcher.could_match(&subject) {
        return None;
    }
    for point in points.iter().filter(|point| filter.admits(point)) {
        subject.set_inputs(&point.inputs);
        let matches = matcher.find(&subject);
        if matches.is_empty() || !filter.admits_reductions(&subject) {
            continue;
        }
        for one in matches {
            if let Err(at) = found.matches.binary_search_by_key(&one.node, |place| place.index) {
                let captures =
                    one.captures.iter().map(|(name, held)| (name.to_string(), held.python(graph).into()));
                let node = &graph.nodes()[one.node].name;
                found.matches.insert(at, Place { index: one.node, node, captures: captures.collect() });
            }
        }
        found.points.push(&point.id);
        let models = point.usages.iter().map(|usage| usage.model.as_str());
        found.models.extend(models.filter(|model| filter.models.includes(model)));
    }
    (!found.matches.is_empty()).then_some(found)
}

fn text(found: &[Found], searched: usize) -> String {
    let row = |found: &Found| {
        let Place { node, captures, .. } = &found.matches[0];
        let captures =
            captures.iter().map(|(name, held)| format!("  ${name}={}", held.as_str().unwrap_or_default()));
        let [matches, points, models] =
            [found.matches.len(), found.points.len(), found.models.len()].map(|n| n.to_string());
        [found.dir.into(), matches, points, models, format!("{node}{}", captures.collect::<String>())]
    };
    let rows: Vec<_> = found.iter().map(row).collect();
    let summary = format!("Found in {} of {}", found.len(), count(searched, "pattern"));
    match rows.is_empty() {
        true => summary,
        false => {
            recanon_text::table(["pattern", ">matches", ">points", ">models", "first match"], &rows)
                + "\n"
                + &summary
        }
    }
}

fn list(queries: &[(&str, &str)], as_json: bool) -> anyhow::Result<Status> {
    if as_json {
        let entries =
            queries.iter().map(|(name, description)| json!({"name": name, "description": description}));
        ui::print_json(&Value::from_iter(entries))?;
    } else {
        let rows: Vec<_> =
            queries.iter().map(|&(name, description)| [name.into(), description.into()]).collect();
        ui::print(recanon_text::table(["query", "finds"], &rows))?;
    }
    Ok(Status::Clean)
}
