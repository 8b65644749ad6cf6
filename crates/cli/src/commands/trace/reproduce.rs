use std::path::PathBuf;

use anyhow::Context;
use recanon_reproduce::{KernelImport, KernelOrigin, Options, Selection, Template};
use recanon_trace::Recording;
use serde_json::json;

use crate::{Status, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A raw or parsed trace, or a folder of them
    file: PathBuf,
    /// The launch on this line, counted from 0 [default: the first launch]
    #[arg(long, value_name = "N", conflicts_with = "kernel")]
    line: Option<usize>,
    /// A launch of this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Which launch of the kernel, counted from 0 [default: 0]
    #[arg(long, value_name = "K", requires = "kernel", conflicts_with = "line")]
    launch_id: Option<usize>,
    /// The script goes into a folder below this one, named after the kernel
    #[arg(long, value_name = "DIR", default_value = "repro_output")]
    out_dir: PathBuf,
    /// `example`, `tritonbench`, or a Python file with placeholders
    #[arg(long, default_value = "example")]
    template: PathBuf,
    /// Where the script takes the kernel from
    #[arg(long, value_name = "MODE", default_value = "copy")]
    kernel_import: Import,
    /// Put the launch's event into the script, and not into a file beside it
    #[arg(long)]
    embed_context: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Import {
    /// The recorded source, with the helpers and constants that it names
    #[value(alias = "default")]
    Copy,
    /// The kernel's file as it is when the script runs. Importing it runs its top level
    File,
    /// The recorded TTIR
    OverrideTtir,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let mut options = Options::default();
    options.template = Template::load(&args.template).context("cannot read the template")?;
    options.out_dir = args.out_dir;
    options.timestamp = jiff::Zoned::now().strftime("%Y%m%d%H%M%S").to_string();
    options.embed_context = args.embed_context;
    options.kernel_import = match args.kernel_import {
        Import::File => KernelImport::File,
        Import::Copy => KernelImport::Copy,
        Import::OverrideTtir => KernelImport::OverrideTtir,
    };
    let selection = match (&args.kernel, args.line) {
        (Some(name), _) => Selection::Kernel(name, args.launch_id.unwrap_or(0)),
        (None, Some(line)) => Selection::Line(line),
        (None, None) => Selection::First,
    };

    let recording = Recording::read(&args.file)?;
    ui::diagnostics(&recording.diagnostics);
    let launch = selection.find(&recording).with_context(|| args.file.display().to_string())?;
    let written = recanon_reproduce::reproduce(&recording, launch, &options)
        .with_context(|| format!("{}: launch {} of `{}`", args.file.display(), launch.id, launch.name))?;
    written.warnings.iter().for_each(ui::warning);

    let text = |path: &PathBuf| path.display().to_string();
    if args.json {
        ui::print_json(&json!({
            "version": 1,
            "kernel": launch.name,
            "launch_id": launch.id,
            "line": launch.record,
            "script": text(&written.script),
            "context": written.context.as_ref().map(text),
            "needs": Vec::from_iter(written.needs.iter().map(text)),
            "kernel_from": if written.origin == KernelOrigin::Ttir { "ttir" } else { "source" },
            "warnings": written.warnings,
        }))?;
    } else {
        ui::print(text(&written.script))?;
        if !written.needs.is_empty() {
            ui::note(format_args!(
                "The script reads {} below its folder.",
                recanon_text::count(written.needs.len(), "file")
            ));
        }
    }
    Ok(Status::clean_if(written.warnings.is_empty() && recording.diagnostics.is_empty()))
}
