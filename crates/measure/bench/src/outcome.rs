//! What became of a job.

use recanon_gpu::Timing;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Judgement;

/// The end of one job.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// Its position among the jobs.
    pub job: usize,
    /// Its result.
    pub outcome: Outcome,
    /// The hardware and the versions that measured it; empty after a failure.
    #[serde(default)]
    pub machine: Map<String, Value>,
    /// What its trials showed, if it was verified.
    #[serde(default)]
    pub judgement: Judgement,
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
#[non_exhaustive]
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
}

impl Measurement {
    /// `None` if there is no sample.
    pub(crate) fn of_rounds(rounds: &[Vec<f64>], copy_rounds: &[Vec<f64>]) -> Option<Measurement> {
        let times = rounds.concat();
        let all = Timing::of_samples(&times)?;
        let medians: Vec<f64> =
            rounds.iter().filter_map(|it| Timing::of_samples(it)).map(|it| it.median_us).collect();
        let squares: f64 = medians.iter().map(|median| (median - all.median_us).powi(2)).sum();
        let drift = (squares / (medians.len().max(2) - 1) as f64).sqrt();
        let copy_us =
            Timing::of_samples(&copy_rounds.concat()).map(|copy| copy.median_us).filter(|&it| it > 0.0);
        let rounded = |value: f64| (value * 1e4).round() / 1e4;
        Some(Measurement {
            compiled_us: rounded(all.median_us),
            memcopy_sol_us: copy_us.map(rounded),
            gap_default: copy_us.map(|copy_us| rounded(all.median_us / copy_us)),
            min_us: rounded(times.iter().copied().fold(f64::INFINITY, f64::min)),
            spread_us: rounded(all.spread_us),
            noise_us: rounded(all.standard_error_us().max(drift)),
            samples: all.runs,
            ..Measurement::default()
        })
    }
}

/// Why a point has no time.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// `crash`, `timeout`, `illegal_address`, `out_of_memory`, `error`, `verification`, `unverifiable` or
    /// `unsupported`.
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

    /// Whether the backend has nothing to run, rather than something that went wrong.
    pub fn is_skip(&self) -> bool {
        self.category == "unsupported"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drift_between_rounds_counts_as_noise() {
        let steady =
            Measurement::of_rounds(&[vec![9.0, 10.0, 11.0], vec![9.0, 10.0, 11.0]], &[vec![4.0]]).unwrap();
        assert_eq!((steady.compiled_us, steady.min_us, steady.spread_us), (10.0, 9.0, 1.5));
        assert_eq!((steady.noise_us, steady.gap_default), (0.5695, Some(2.5)));
        let drifting = Measurement::of_rounds(&[vec![8.0; 50], vec![10.0; 50], vec![12.0; 50]], &[]).unwrap();
        assert_eq!((drifting.compiled_us, drifting.noise_us, drifting.gap_default), (10.0, 2.0, None));
        assert!(Measurement::of_rounds(&[vec![]], &[]).is_none());
    }
}
