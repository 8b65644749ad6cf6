//! What a file says of one point.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::outcome::{Outcome, Place, folder_of};
use crate::pair::Pair;
use crate::split::{Share, Split};
use crate::values::{count, members, text, time};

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
    /// What `ab` adds.
    pub pair: Option<Pair>,
    /// If it is a whole graph that `bench` or `ab` has tried.
    pub share: Option<Share>,
    /// Where that graph's time goes.
    pub split: Option<Split>,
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
    /// The seconds of compiling and of the first run.
    pub compile_s: Option<f64>,
    /// The most memory that one run holds at a time.
    pub peak_bytes: Option<u64>,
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
        let pair = saved.get("pair").and_then(|it| Pair::deserialize(it).ok());
        let (share, split) =
            (Share::deserialize(&saved["step"]).ok(), Split::deserialize(&saved["split"]).ok());
        Entry { file: file.into(), folder: folder_of(file), label, point, result, pair, share, split, saved }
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
            compile_s: time(&saved["compile_s"]),
            peak_bytes: count(&saved["peak_bytes"]),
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
        pair: Option<&Pair>,
    ) -> Entry {
        let (mut saved, more) = match outcome {
            Outcome::Measured(it) => {
                let (time, gap) =
                    it.coord_descent.as_ref().map(|it| (it.compiled_us, it.gap_default)).unzip();
                (json!(it), vec![("coord_descent_us", json!(time)), ("gap_cd", json!(gap))])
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
            place.share.as_ref().map(|share| ("step", json!(share))),
            same_as.map(|other| ("same_as", other.name().into())),
            pair.map(|pair| ("pair", json!(pair))),
        ];
        more.into_iter().chain(optional.into_iter().flatten()).for_each(|(key, value)| saved[key] = value);
        let timed = is_timed.then(|| Entry::of_result(&place.file, &place.label, saved.clone(), true));
        timed.flatten().unwrap_or_else(|| Entry::of_failure(&place.file, Some(&place.label), saved))
    }

    /// With the figures of its tuned kernels in place of its own.
    pub(crate) fn tuned(&self, is_ours: bool) -> Entry {
        let (mut saved, label) = (json!({}), self.label.as_deref().unwrap_or_default());
        (saved["compiled_us"], saved["gap_default"]) =
            (self.saved["coord_descent_us"].clone(), self.saved["gap_cd"].clone());
        for key in ["work", "total_bytes", "memcopy_sol_us"] {
            saved[key] = self.saved[key].clone();
        }
        members(&self.saved["coord_descent"]).for_each(|(key, value)| saved[key] = value.clone());
        let untuned = || Miss { is_skipped: true, is_wrong: false, cause: "it has no tuned time".into() };
        let tuned =
            |_| Entry::of_result(&self.file, label, saved, is_ours).map_or(Err(untuned()), |it| it.result);
        let pair = self.pair.clone().map(|pair| Pair { difference: pair.tuned_difference, ..pair });
        let split = Split::deserialize(&self.saved["coord_descent"]["split"]).ok();
        Entry { result: self.result.clone().and_then(tuned), pair, split, ..self.clone() }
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
