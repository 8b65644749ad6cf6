//! The sweep and its file.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use recanon_bench::{Error, Sweep, SweepFile};
use serde_json::{Map, Value, json};

use crate::{Status, ui};

pub(super) struct Store<'a> {
    pub(super) sweep: Sweep,
    file: SweepFile,
    path: &'a Path,
    started: Instant,
}

impl<'a> Store<'a> {
    pub(super) fn open(path: &'a Path, mut sweep: Sweep, resumes: bool) -> Result<Store<'a>> {
        let mut file = SweepFile::lock(path)?;
        file.begin_run(&mut sweep, resumes)?;
        Ok(Store { sweep, file, path, started: Instant::now() })
    }

    /// `parts` must not be empty.
    pub(super) fn merged(
        parts: &[PathBuf],
        stated: &Map<String, Value>,
        path: &'a Path,
    ) -> Result<Store<'a>> {
        let mut file = SweepFile::lock(path)?;
        let mut sweep = read_part(&parts[0])?;
        sweep.check_conditions(stated).with_context(|| parts[0].display().to_string())?;
        for part in &parts[1..] {
            let (other, measured) = (read_part(part)?, |sweep: &Sweep| sweep.counts()[0]);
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
        sweep.end_merge();
        file.begin_merge(&sweep, parts)?;
        Ok(Store { sweep, file, path, started: Instant::now() })
    }

    pub(super) fn save(&mut self) -> Result<(), Error> {
        self.file.save(&self.sweep, self.started.elapsed().as_secs_f64())
    }

    pub(super) fn abandon(self) {
        self.file.abandon(&self.sweep);
    }

    pub(super) fn finish(mut self, as_json: bool) -> Result<Status> {
        let seconds = self.started.elapsed().as_secs_f64();
        let saved = self.file.finish(&mut self.sweep, seconds)?;
        let (file, path) = (self.sweep.to_json(seconds), saved.path.display());
        let [measured, failed, skipped] = self.sweep.counts();
        for kept in &saved.kept {
            ui::note(format_args!("The earlier {path} is kept as {}.", kept.display()));
        }
        if saved.path != self.path {
            ui::warning(format_args!("{}: left as it was, until {path} is finished", self.path.display()));
        }
        if self.sweep.kinds_of_machine() > 1 {
            ui::warning(format_args!("{path}: its times come from different hardware or versions"));
        }
        if !self.sweep.is_complete() {
            let lacking = match &self.sweep.missing()[..] {
                [] => String::new(),
                [only] => format!(", without {only}"),
                [first, others @ ..] => format!(", without {first} and {} more", others.len()),
            };
            ui::warning(format_args!("{path}: the sweep is unfinished{lacking}; --resume goes on with it"));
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
                "file": saved.path.to_string_lossy(), "measured": measured, "failed": failed, "skipped": skipped,
                "complete": self.sweep.is_complete(), "seconds": seconds, "mean_gap": gap,
                "kept": Vec::from_iter(saved.kept.iter().map(|it| it.to_string_lossy())),
            }))?;
        } else {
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

/// A part whose latest run is unfinished holds the times of the run before.
fn read_part(path: &Path) -> Result<Sweep> {
    let later = recanon_scan::unfinished_path(path);
    ensure!(
        !later.exists(),
        "{}: a later run is unfinished; go on with --resume, or remove {}",
        path.display(),
        later.display()
    );
    Ok(Sweep::read(path)?)
}
