//! `recanon export`: one point as a file that needs only PyTorch.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use recanon_emit::ExportOptions;
use recanon_ir::{Device, Graph, Inputs};
use recanon_output::{Kind, Output};
use serde_json::json;

use crate::{Status, files, flags, reading, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    subject: Subject,
    /// The file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Other sizes for the symbols of the point's shape family, in the order of `recanon show`
    #[arg(long, value_name = "N", value_delimiter = ',')]
    sizes: Vec<u64>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// The flags that say what to export, and how.
#[derive(clap::Args)]
pub(super) struct Subject {
    /// A pattern's folder or the start of its hash; without @POINT, its first point
    #[arg(value_name = "PATTERN[@POINT]")]
    name: String,
    #[command(flatten)]
    corpus: flags::Corpus,
    #[command(flatten)]
    bind: flags::Bind,
    /// Where the file runs the graph [default: where it was captured]
    #[arg(long, value_parser = ["cuda", "cpu", "meta"])]
    device: Option<String>,
    /// Make the file compare torch.compile with eager without being given --compile itself
    #[arg(long)]
    compile: bool,
}

/// A point, ready to be written.
pub(super) struct Point {
    pub(super) pattern: String,
    pub(super) id: String,
    pub(super) graph: Graph,
    pub(super) inputs: Inputs,
    pub(super) options: ExportOptions,
}

impl Subject {
    /// The point, which is to be written to `out`.
    pub(super) fn read(&self, out: Option<&Path>) -> Result<(Point, Status)> {
        out.into_iter().try_for_each(|out| self.corpus.protect_from(out))?;
        ensure!(
            !self.compile || self.device.as_deref() != Some("meta"),
            "--compile compares values, and meta tensors have none"
        );
        let (choice, status) = reading::choice(&self.corpus.path, &self.name, &self.bind)?;
        let (pattern, id) = (choice.pattern.name.clone(), choice.point().id.clone());
        let (graph, mut inputs) = recanon_emit::with_constants(&choice.pattern.graph, &choice.point().inputs);
        recanon_analysis::mend_to_run(&graph, &mut inputs);
        let mut options = ExportOptions::default();
        options.title = format!("{pattern}@{id}, exported by recanon.");
        options.device = self.device.as_deref().map(Device::from_name);
        options.compile = self.compile;
        Ok((Point { pattern, id, graph, inputs, options }, status))
    }

    /// What a file that holds `point` is made from.
    pub(super) fn source(&self, point: &Point) -> String {
        recanon_output::source_of([&*self.corpus.path], &format!("{}@{}", point.pattern, point.id))
    }
}

pub(crate) fn run(args: Args) -> Result<Status> {
    let (mut point, status) = args.subject.read(args.out.as_deref())?;
    if !args.sizes.is_empty() {
        let resized = recanon_analysis::resized(&point.graph, &point.inputs, &args.sizes);
        (point.graph, point.inputs) = resized.map_err(|cause| anyhow!("{}: {cause}", point.pattern))?;
    }
    let source = recanon_emit::export(&point.graph, &point.inputs, &point.options);
    if let Some(out) = &args.out {
        files::save(&Output::claim(out, Kind::Export, args.subject.source(&point))?, &source)?;
    }
    if args.json {
        let file = args.out.as_deref().map(Path::to_string_lossy);
        ui::print_json(&json!({"dir": point.pattern, "point": point.id, "file": file, "source": source}))?;
    } else if args.out.is_none() {
        ui::print(source.trim_end())?;
    }
    Ok(status)
}
