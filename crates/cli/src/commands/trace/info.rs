use std::path::PathBuf;

use anyhow::Context;
use recanon_reproduce::{Filter, KernelList, LaunchList, launches_of};
use recanon_trace::Recording;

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
    if let Some(kernel) = &args.kernel {
        let list = LaunchList { recording: &recording, kernel, launches: &launches, total };
        if args.json { ui::print_json(&list.to_json()) } else { ui::print(list) }?;
    } else {
        let list =
            KernelList::new(recording.compilations().iter().filter(|_| args.args_list.is_none()), &launches);
        if args.json { ui::print_json(&list.to_json()) } else { ui::print(list) }?;
    }
    Ok(Status::clean_if(recording.diagnostics.is_empty()))
}
