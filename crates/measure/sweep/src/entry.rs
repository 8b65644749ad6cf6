//! What a file says of one point.

use serde_json::{Value, json};

use crate::outcome::{Outcome, Place, folder_of};
use crate::values::{count, text, time};

/// Between the path and the label, in the key of a failure.
pub(crate) const LABEL_MARK: &str = "::SHAPE::";

/// One result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// The path that it is listed under.
    pub file: String,
    /// The name of the folder that this file was in.
    pub folder: String,
    /// The point's label there, or `default`. A failure without one is of every point of the folder.
    pub label: Option<String>,
    /// The point's id, which the public runner does not record.
    pub point: Option<String>,
    /// The time, or why there is none.
    pub result: Result<Timing, Miss>,
    /// What the fields above were read from. It is written back as it is, with the keys that we do not know.
    pub(crate) saved: Value,
}

/// What was measured for one point.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// Equal for times of one program on the same inputs, where it is recorded.
    pub work: Option<u64>,
    /// The time of the compiled kernels, in microseconds.
    pub compiled_us: f64,
    /// The time of the shortest run, if `compiled_us` is the median.
    pub min_us: Option<f64>,
    /// Whether `compiled_us` is the time of the shortest run, as the public runner's is.
    pub is_minimum: bool,
    /// The standard error of `compiled_us`.
    pub noise_us: Option<f64>,
    /// The time of a plain copy of as many bytes, if that was measured.
    pub sol_us: Option<f64>,
    /// `compiled_us` over that.
    pub gap: Option<f64>,
    /// What one run reads and writes.
    pub bytes: Option<u64>,
    /// The kernels that one run launches.
    pub kernels: Option<u64>,
    /// Whether it was timed as a CUDA graph.
    pub cuda_graph: Option<bool>,
}

/// Why a sweep has no time for a point.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Miss {
    /// Whether it was left out on purpose, rather than tried in vain.
    pub is_skipped: bool,
    /// Whether it ran, and gave wrong results.
    pub is_wrong: bool,
    /// The category and the reason.
    pub cause: String,
}

/// How a point ended. Of a folder's points, the first in this order decides for the folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// It has a time.
    Measured,
    /// It was tried in vain.
    Failed,
    /// The backend had nothing for it.
    Skipped,
}

impl Entry {
    pub(crate) fn new(file: &str, label: Option<&str>, result: Result<Timing, Miss>, saved: Value) -> Entry {
        let (label, point) = (label.map(String::from), text(&saved["point"]));
        Entry { file: file.into(), folder: folder_of(file), label, point, result, saved }
    }

    /// One that is listed among the results. `None` if it has no usable time.
    pub(crate) fn of_result(file: &str, label: &str, saved: Value, is_ours: bool) -> Option<Entry> {
        if saved["verified"] == false || saved["status"] == "failed" {
            return Some(Entry::of_failure(file, Some(label), saved));
        }
        let compiled_us = time(&saved["compiled_us"])?;
        let (min_us, noise_us) = (time(&saved["min_us"]), time(&saved["noise_us"]));
        let timing = Timing {
            work: saved["work"].as_str().and_then(|digest| u64::from_str_radix(digest, 16).ok()),
            compiled_us,
            min_us: min_us.map(|least| least.min(compiled_us)),
            is_minimum: min_us.or(noise_us).is_none() && !is_ours,
            noise_us,
            sol_us: time(&saved["memcopy_sol_us"]),
            gap: time(&saved["gap_default"]),
            bytes: count(&saved["total_bytes"]),
            kernels: count(&saved["n_kernels"]),
            cuda_graph: saved["cuda_graph"].as_bool(),
        };
        Some(Entry::new(file, Some(label), Ok(timing), saved))
    }

    pub(crate) fn of_failure(file: &str, label: Option<&str>, saved: Value) -> Entry {
        let reason = text(&saved["reason"]).or_else(|| text(&saved["error"])).or_else(|| text(&saved));
        let mut parts: Vec<_> = text(&saved["category"]).into_iter().chain(reason).collect();
        parts.dedup();
        let is_wrong = saved["category"] == "verification" || saved["verified"] == false;
        let cause = if parts.is_empty() && is_wrong { "verification".into() } else { parts.join(": ") };
        let miss = Miss { is_skipped: saved["status"] == "skipped", is_wrong, cause };
        let label = label.map(|label| if label == "__default__" { "default" } else { label });
        Entry::new(file, label, Err(miss), saved)
    }

    /// `same_as` is the equal point that was measured in its stead.
    pub(crate) fn of_outcome(
        place: &Place,
        outcome: &Outcome,
        same_as: Option<&Place>,
        verify: bool,
    ) -> Entry {
        let (mut saved, more) = match outcome {
            Outcome::Measured(it) => {
                (json!(it), vec![("coord_descent_us", Value::Null), ("gap_cd", Value::Null)])
            }
            Outcome::Failed(it) => {
                (json!(it), vec![("status", json!(if it.is_skip() { "skipped" } else { "failed" }))])
            }
        };
        let is_timed = matches!(outcome, Outcome::Measured(_));
        let optional = [
            (verify && is_timed).then(|| ("verified", true.into())),
            Some(("point", json!(place.point))),
            place.work.map(|work| ("work", format!("{work:016x}").into())),
            (!place.guessed.is_empty()).then(|| ("guessed", json!(place.guessed))),
            same_as.map(|other| ("same_as", other.name().into())),
        ];
        more.into_iter().chain(optional.into_iter().flatten()).for_each(|(key, value)| saved[key] = value);
        let timed = is_timed.then(|| Entry::of_result(&place.file, &place.label, saved.clone(), true));
        timed.flatten().unwrap_or_else(|| Entry::of_failure(&place.file, Some(&place.label), saved))
    }

    /// `FOLDER@POINT`, if the point's id is recorded.
    pub fn name(&self) -> Option<String> {
        Some(format!("{}@{}", self.folder, self.point.as_ref()?))
    }

    /// How it ended.
    pub fn status(&self) -> Status {
        match &self.result {
            Ok(_) => Status::Measured,
            Err(miss) if miss.is_skipped => Status::Skipped,
            Err(_) => Status::Failed,
        }
    }
}
