//! What is said when a sweep has been written.

use anyhow::Result;
use recanon_sweep::{Counts, Finished};
use serde_json::json;

use super::Args;
use crate::{Status, ui};

pub(super) fn print(finished: &Finished, args: &Args) -> Result<Status> {
    warn(finished, args);
    let (Finished { sweep, path, kept, .. }, gap) = (finished, finished.sweep.mean_gap());
    let (Counts { measured, failed, skipped }, seconds) = (sweep.counts(), sweep.elapsed_s());
    if args.json {
        ui::print_json(&json!({
            "file": path.to_string_lossy(), "measured": measured, "failed": failed, "skipped": skipped,
            "complete": sweep.is_complete(), "seconds": seconds, "mean_gap": gap,
            "kept": Vec::from_iter(kept.iter().map(|it| it.to_string_lossy())),
        }))?;
    } else {
        let on = sweep.setup.machines.first().map(|it| format!(" on {}", it.name)).unwrap_or_default();
        let (points, cache) =
            (recanon_text::count(measured, "point"), sweep.setup.l2.as_deref().unwrap_or_default());
        ui::print(format_args!(
            "Measured {points}{on} in {seconds:.1} s, with a {cache} cache; {failed} failed, {skipped} skipped."
        ))?;
        if let Some(gap) = gap {
            ui::print(format_args!(
                "They take {gap:.2} times as long as a copy of their bytes (geometric mean)."
            ))?;
        }
        ui::print(format_args!("Wrote {}", path.display()))?;
    }
    Ok(if failed + skipped == 0 && sweep.is_complete() { Status::Clean } else { Status::Findings })
}

fn warn(finished: &Finished, args: &Args) {
    let (sweep, path) = (&finished.sweep, finished.path.display());
    for (part, &times) in args.merge.iter().zip(&finished.replaced).filter(|(_, times)| **times > 0) {
        ui::warning(format_args!(
            "{}: replaces {}",
            part.display(),
            recanon_text::count(times, "earlier time")
        ));
    }
    for kept in &finished.kept {
        ui::note(format_args!("The earlier {path} is kept as {}.", kept.display()));
    }
    if finished.path != args.out {
        ui::warning(format_args!("{}: left as it was, until {path} is finished", args.out.display()));
    }
    if sweep.setup.machines.len() > 1 {
        ui::warning(format_args!("{path}: its times come from different hardware or versions"));
    }
    if !sweep.is_complete() {
        let lacking = match &sweep.pending()[..] {
            [] => String::new(),
            [only] => format!(", without {only}"),
            [first, others @ ..] => format!(", without {first} and {} more", others.len()),
        };
        ui::warning(format_args!("{path}: the sweep is unfinished{lacking}; --resume goes on with it"));
    }
}
