use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Context;
use recanon_reproduce::{Filter, launches_of};
use recanon_trace::{Launch, Recording};
use serde_json::json;

use crate::{Status, ui};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A raw or parsed trace, or a folder of them
    file: PathBuf,
    /// List the launches of this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Only launches with these options or arguments, such as `num_warps=4,x.shape[0]=128`
    #[arg(long, value_name = "KEY=VALUE,...")]
    args_list: Option<Filter>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default)]
struct Kernel<'a> {
    launches: usize,
    with_arguments: usize,
    hashes: BTreeSet<&'a str>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let recording = Recording::read(&args.file)?;
    ui::diagnostics(&recording.diagnostics);
    let mut launches = match &args.kernel {
        Some(name) => launches_of(&recording, name).with_context(|| args.file.display().to_string())?,
        None => recording.launches.iter().collect(),
    };
    let total = launches.len();
    if let Some(filter) = &args.args_list {
        for key in filter.unknown_keys(&recording, &launches) {
            ui::warning(format_args!("no launch has `{key}`"));
        }
        launches.retain(|launch| filter.matches(&recording, launch));
    }
    match &args.kernel {
        Some(name) => list_launches(&recording, name, &launches, total, args.json)?,
        None => list_kernels(&recording, &launches, &args)?,
    }
    Ok(if recording.diagnostics.is_empty() { Status::Clean } else { Status::Findings })
}

fn list_kernels(recording: &Recording, launches: &[&Launch], args: &Args) -> anyhow::Result<()> {
    let mut kernels = BTreeMap::<&str, Kernel>::new();
    for compilation in recording.compilations().iter().filter(|_| args.args_list.is_none()) {
        kernels.entry(compilation.name()).or_default().hashes.insert(compilation.hash());
    }
    for launch in launches {
        let kernel = kernels.entry(&launch.name).or_default();
        kernel.launches += 1;
        kernel.with_arguments += usize::from(launch.has_arguments());
        kernel.hashes.extend(launch.hash.as_deref());
    }
    if args.json {
        let kernels = kernels.iter().map(|(name, kernel)| {
            json!({"name": name, "launches": kernel.launches, "with_arguments": kernel.with_arguments, "hashes": kernel.hashes})
        });
        return ui::print_json(&json!({"version": 1, "kernels": Vec::from_iter(kernels)}));
    }
    let rows = Vec::from_iter(kernels.iter().map(|(name, kernel)| {
        [
            kernel.launches.to_string(),
            kernel.with_arguments.to_string(),
            kernel.hashes.len().to_string(),
            name.to_string(),
        ]
    }));
    ui::print(recanon_text::table([">launches", ">with arguments", ">variants", "kernel"], &rows))?;
    ui::print(format_args!("{}, {}", recanon_text::count(rows.len(), "kernel"), counted(launches.len())))
}

fn list_launches(
    recording: &Recording,
    name: &str,
    launches: &[&Launch],
    total: usize,
    json: bool,
) -> anyhow::Result<()> {
    let file = |launch: &Launch| recording.files[launch.file].display().to_string();
    if json {
        let launches = launches.iter().map(|launch| {
            json!({
                "launch_id": launch.id,
                "file": file(launch),
                "line": launch.record,
                "grid": launch.grid,
                "hash": launch.hash,
                "arguments": launch.descriptors(),
            })
        });
        return ui::print_json(
            &json!({"version": 1, "kernel": name, "total": total, "launches": Vec::from_iter(launches)}),
        );
    }
    let has_files = recording.files.len() > 1;
    let rows = Vec::from_iter(launches.iter().map(|launch| {
        [
            launch.id.to_string(),
            launch.record.to_string(),
            launch.grid.as_ref().map_or("-".into(), |grid| format!("{grid:?}")),
            launch.hash.as_deref().unwrap_or("-").chars().take(12).collect(),
            if has_files { file(launch) } else { String::new() },
        ]
    }));
    ui::print(recanon_text::table(
        [">id", ">line", "grid", "variant", if has_files { "file" } else { "" }],
        &rows,
    ))?;
    ui::print(format_args!("{} of {}", launches.len(), counted(total)))
}

fn counted(launches: usize) -> String {
    format!("{launches} launch{}", if launches == 1 { "" } else { "es" })
}
