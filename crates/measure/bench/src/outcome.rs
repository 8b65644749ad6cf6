//! What became of a job.

use recanon_gpu::Timing;
use recanon_sweep::{Measurement, Outcome};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Anatomy, Judgement};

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
    /// For a job that asks for it.
    #[serde(default)]
    pub anatomy: Option<Anatomy>,
}

pub(crate) fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

/// `None` if there is no sample.
pub(crate) fn measurement(rounds: &[Vec<f64>], copy_rounds: &[Vec<f64>]) -> Option<Measurement> {
    let times = rounds.concat();
    let all = Timing::of_samples(&times)?;
    let medians: Vec<f64> =
        rounds.iter().filter_map(|it| Timing::of_samples(it)).map(|it| it.median_us).collect();
    let squares: f64 = medians.iter().map(|median| (median - all.median_us).powi(2)).sum();
    let drift = (squares / (medians.len().max(2) - 1) as f64).sqrt();
    let copy_us = Timing::of_samples(&copy_rounds.concat()).map(|copy| copy.median_us).filter(|&it| it > 0.0);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drift_between_rounds_counts_as_noise() {
        let steady = measurement(&[vec![9.0, 10.0, 11.0], vec![9.0, 10.0, 11.0]], &[vec![4.0]]).unwrap();
        assert_eq!((steady.compiled_us, steady.min_us, steady.spread_us), (10.0, 9.0, 1.5));
        assert_eq!((steady.noise_us, steady.gap_default), (0.5695, Some(2.5)));
        let drifting = measurement(&[vec![8.0; 50], vec![10.0; 50], vec![12.0; 50]], &[]).unwrap();
        assert_eq!((drifting.compiled_us, drifting.noise_us, drifting.gap_default), (10.0, 2.0, None));
        assert!(measurement(&[vec![]], &[]).is_none());
    }
}
