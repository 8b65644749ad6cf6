//! Running a change to a corpus, with progress and advice.

use std::path::Path;

use anyhow::{Result, anyhow};
use recanon_emit::{EmitError, Report};
use recanon_pipeline::{Job, PipelineError, Summary};

use crate::{Status, ui};

pub(crate) fn run(job: Job) -> Result<Report> {
    let progress = ui::progress("files read", None);
    let advance: &(dyn Fn() + Sync) = &|| progress.inc(1);
    job.run((!progress.is_hidden()).then_some(advance)).map_err(|error| match error {
        PipelineError::Emit(EmitError::Edited(_)) => {
            anyhow!("{error}\nnothing was changed; use --force to overwrite, or `recanon merge` to keep the edits")
        }
        PipelineError::Emit(EmitError::OtherSource { .. }) => anyhow!(
            "{error}\nnothing was changed; use --replace to replace it, or `recanon merge` with --model or --suite to keep both"
        ),
        other => other.into(),
    })
}

/// Runs `job` on `corpus`, and prints its problems and then its summary.
pub(crate) fn run_and_print(
    job: Job,
    corpus: &Path,
    as_json: bool,
    text: impl Fn(&Summary) -> String,
) -> Result<Status> {
    let report = run(job)?;
    let (status, summary) = (ui::diagnostics(&report.diagnostics), Summary { report: &report, corpus });
    if as_json { ui::print_json(&summary.to_json()) } else { ui::print(text(&summary)) }?;
    Ok(status)
}
