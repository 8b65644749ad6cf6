//! The sweep and its file.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use recanon_bench::{Settings, Sweep};
use serde_json::{Value, json};

use crate::{Status, files, ui};

/// A sweep says whether it is complete within so many bytes of its start.
const METADATA_BYTES: u64 = 4096;

pub(super) struct Store<'a> {
    pub(super) sweep: Sweep,
    path: &'a Path,
    started: Instant,
}

impl<'a> Store<'a> {
    pub(super) fn open(path: &'a Path, settings: &Settings, resumes: bool) -> Result<Store<'a>> {
        let mut sweep =
            Sweep::new(settings, &jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string());
        if resumes && path.exists() {
            sweep.merge(read(path)?).with_context(|| path.display().to_string())?;
        } else {
            protect_unfinished(path)?;
        }
        files::probe(path)?;
        Ok(Store { sweep, path, started: Instant::now() })
    }

    /// `parts` must not be empty.
    pub(super) fn merged(parts: &[PathBuf], path: &'a Path) -> Result<Store<'a>> {
        let target = path.canonicalize().ok();
        if !parts.iter().any(|part| part.canonicalize().ok() == target) {
            protect_unfinished(path)?;
        }
        let mut sweep = read(&parts[0])?;
        for part in &parts[1..] {
            let (other, measured) = (read(part)?, |sweep: &Sweep| sweep.counts()[0]);
            let apart = measured(&sweep) + measured(&other);
            sweep.merge(other).with_context(|| part.display().to_string())?;
            if let shared @ 1.. = apart - measured(&sweep) {
                ui::warning(format_args!(
                    "{}: replaces {}",
                    part.display(),
                    ui::count(shared, "earlier time")
                ));
            }
        }
        sweep.set_complete(sweep.is_complete() && sweep.has_all_points());
        Ok(Store { sweep, path, started: Instant::now() })
    }

    /// A pipe gets the sweep only once, at the end.
    pub(super) fn save(&self) -> Result<()> {
        if self.path.metadata().is_ok_and(|found| !found.is_file()) {
            Ok(())
        } else {
            self.write(&self.to_json())
        }
    }

    fn to_json(&self) -> Value {
        self.sweep.to_json(self.started.elapsed().as_secs_f64())
    }

    fn write(&self, file: &Value) -> Result<()> {
        // Written through a link, a file would be empty for a moment after every point.
        let target = self.path.canonicalize().ok().filter(|target| target.is_file());
        files::write(target.as_deref().unwrap_or(self.path), &recanon_ir::json::to_pretty(file))
    }

    pub(super) fn finish(self, as_json: bool) -> Result<Status> {
        let (file, path) = (self.to_json(), self.path.display());
        let [measured, failed, skipped] = self.sweep.counts();
        // Whoever stops a run at once may have noticed that it would replace the wrong file.
        let keeps_file = !self.sweep.is_complete() && measured + failed + skipped == 0 && self.path.is_file();
        if keeps_file {
            ui::warning(format_args!("{path}: left as it was, since no point ended"));
        } else {
            self.write(&file)?;
        }
        if self.sweep.kinds_of_machine() > 1 {
            ui::warning(format_args!("{path}: its times come from different hardware or versions"));
        }
        if !self.sweep.is_complete() && !keeps_file {
            ui::warning(format_args!("{path}: the sweep is unfinished; --resume goes on with it"));
        }
        let results = file.as_object().into_iter().flatten().filter_map(|(_, labels)| labels.as_object());
        let gaps =
            results.flat_map(|labels| labels.values()).filter_map(|it| it.get("gap_default")?.as_f64());
        let logarithms: Vec<f64> = gaps.filter(|&gap| gap > 0.0).map(f64::ln).collect();
        let gap = (!logarithms.is_empty())
            .then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp());
        let (metadata, seconds) = (&file["_metadata"], &file["__summary__"]["elapsed_s"]);
        if as_json {
            ui::print_json(&json!({
                "file": self.path.to_string_lossy(), "measured": measured, "failed": failed, "skipped": skipped,
                "complete": self.sweep.is_complete(), "seconds": seconds, "mean_gap": gap,
            }))?;
        } else if !keeps_file {
            let on = metadata["machines"][0]["name"]
                .as_str()
                .map(|name| format!(" on {name}"))
                .unwrap_or_default();
            let (points, cache) = (ui::count(measured, "point"), metadata["l2"].as_str().unwrap_or_default());
            ui::print(format_args!(
                "Measured {points}{on} in {seconds} s, with a {cache} cache; {failed} failed, {skipped} skipped."
            ))?;
            if let Some(gap) = gap {
                ui::print(format_args!(
                    "They take {gap:.2} times as long as a copy of their bytes (geometric mean)."
                ))?;
            }
            ui::print(format_args!("Wrote {path}"))?;
        }
        Ok(if failed + skipped == 0 && self.sweep.is_complete() { Status::Clean } else { Status::Findings })
    }
}

/// Also one that is too damaged or too new to be resumed here.
fn protect_unfinished(path: &Path) -> Result<()> {
    ensure!(
        !(path.is_file() && has_unfinished_results(path)),
        "{}: holds an unfinished sweep; go on with --resume, or remove it",
        path.display()
    );
    Ok(())
}

fn has_unfinished_results(path: &Path) -> bool {
    let Ok(file) = recanon_scan::read_json(path) else {
        let mut start = Vec::new();
        let is_read = File::open(path).and_then(|it| it.take(METADATA_BYTES).read_to_end(&mut start)).is_ok();
        return is_read && String::from_utf8_lossy(&start).contains(r#""complete": false"#);
    };
    let mut keys = file.as_object().into_iter().flat_map(|file| file.keys());
    file["_metadata"]["complete"] == false && keys.any(|key| key.ends_with(".py"))
}

fn read(path: &Path) -> Result<Sweep> {
    let file = recanon_scan::read_json(path).map_err(|error| ui::fatal(&error))?;
    Sweep::from_json(&file).with_context(|| path.display().to_string())
}
