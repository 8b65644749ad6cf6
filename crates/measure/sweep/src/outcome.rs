//! What a run records of one point.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::split::{Share, Split};

/// Which point a result belongs to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Place {
    /// The path of its `repro.py`.
    pub file: String,
    /// Its label there.
    pub label: String,
    /// Its id.
    pub point: String,
    /// A digest of its program, inputs and constants, which an edit changes while the id stays.
    pub work: Option<u64>,
    /// Those of its sizes that are guesses, by symbol.
    pub guessed: BTreeMap<String, i64>,
    /// If it is a whole graph, whose file and sizes stand for a pattern and a point.
    pub share: Option<Share>,
}

impl Place {
    /// With no digest and no guess.
    pub fn new(file: impl Into<String>, label: impl Into<String>, point: impl Into<String>) -> Place {
        let (file, label, point) = (file.into(), label.into(), point.into());
        Place { file, label, point, work: None, guessed: BTreeMap::new(), share: None }
    }

    /// `FOLDER@POINT`, which is the same on every machine.
    pub fn name(&self) -> String {
        format!("{}@{}", folder_of(&self.file), self.point)
    }
}

pub(crate) fn folder_of(repro: &str) -> String {
    let parts: Vec<_> = repro.split(['/', '\\']).filter(|part| !part.is_empty()).collect();
    match &parts[..] {
        // A model has several whole graphs, and models of different suites share names.
        [.., file] if file.starts_with("full_graph") => {
            let below = parts.rsplit(|part| *part == "models").next().unwrap_or_default().join("/");
            // It stays absolute, so that what is passed on can be cleared of it.
            if parts.contains(&"models") || !repro.starts_with('/') { below } else { format!("/{below}") }
        }
        [.., folder, file] if file.ends_with(".py") => (*folder).into(),
        _ => parts.last().copied().unwrap_or_default().into(),
    }
}

/// A time, or the reason why there is none.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It ran.
    Measured(Measurement),
    /// It did not.
    Failed(Failure),
}

/// The figures of one point, under the names that a sweep has for them. Times are in microseconds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measurement {
    /// The median time.
    pub compiled_us: f64,
    /// The median time of a copy that moves as many bytes.
    pub memcopy_sol_us: Option<f64>,
    /// What one run must read and write.
    pub total_bytes: Option<u64>,
    /// The kernels that Inductor generated, or else those in the CUDA graph.
    pub n_kernels: Option<u64>,
    /// The time over that of the copy.
    pub gap_default: Option<f64>,
    /// The least time.
    pub min_us: f64,
    /// From the first quartile to the third.
    pub spread_us: f64,
    /// The standard error of the median, or how far the medians of the rounds deviate if that is more.
    pub noise_us: f64,
    /// The number of timed runs.
    pub samples: usize,
    /// The seconds of compiling and of the first run, in which kernels are tuned.
    pub compile_s: f64,
    /// Whether the native compiler found the kernels in its cache.
    pub compile_cached: bool,
    /// Whether the runs were replays of a CUDA graph.
    pub cuda_graph: bool,
    /// If it was verified: the seed that repeats its trials.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge_seed: Option<u64>,
    /// The most memory that one run holds at a time, without its inputs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peak_bytes: Option<u64>,
    /// The same figures with coordinate descent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coord_descent: Option<Box<Measurement>>,
    /// For a whole graph.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub split: Option<Split>,
}

impl Measurement {
    /// Gives it another time, of which its parts keep their shares.
    pub fn rescale(&mut self, time_us: f64) {
        let factor = time_us / std::mem::replace(&mut self.compiled_us, time_us).max(f64::MIN_POSITIVE);
        for part in self.split.iter_mut().flat_map(|it| &mut it.parts) {
            part.time_us *= factor;
            part.limit_us = part.limit_us.map(|it| it.min(part.time_us));
        }
    }
}

/// Why a point has no time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// `crash`, `timeout`, `illegal_address`, `out_of_memory`, `error`, `verification`, `unverifiable`,
    /// `unsupported` or `untimed`.
    pub category: String,
    /// One line.
    pub reason: String,
    /// The traceback, or the end of what the worker printed.
    pub error: String,
}

impl Failure {
    /// A failure with no more to say than its reason.
    pub fn new(category: &str, reason: impl ToString) -> Failure {
        Failure { category: category.into(), reason: reason.to_string(), error: String::new() }
    }

    /// As that of the point, if it was its tuned kernels that failed.
    #[must_use]
    pub fn of_tuning(self) -> Failure {
        Failure { reason: format!("with coordinate descent, {}", self.reason), ..self }
    }

    /// Whether there was nothing to run, rather than something that went wrong.
    pub fn is_skip(&self) -> bool {
        self.category == "unsupported" || self.category == "untimed"
    }
}
