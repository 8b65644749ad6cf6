//! When a kernel has been timed enough, and what its times amount to.

use std::time::Duration;

const LEAST_RUNS: usize = 32;
const MOST_RUNS: usize = 2048;
/// The standard error of the median, as a share of it, at which timing stops.
const PRECISION: f64 = 0.003;
/// Or in microseconds: events cannot tell much less apart.
const RESOLUTION_US: f64 = 0.05;
/// After this long, timing stops as soon as it has [`FEWEST_RUNS`].
const PATIENCE: Duration = Duration::from_secs(1);
const FEWEST_RUNS: usize = 3;

/// What the L2 cache holds when a timed run starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum L2 {
    /// None of the kernel's data.
    #[default]
    Cold,
    /// What the run before left there.
    Warm,
}

/// How long one run takes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// The median, in microseconds.
    pub median_us: f64,
    /// From the first quartile to the third, in microseconds.
    pub spread_us: f64,
    /// The number of timed runs.
    pub runs: usize,
}

impl Timing {
    /// What these times, in microseconds, amount to, if there are any.
    pub fn of_samples(times: &[f64]) -> Option<Timing> {
        (!times.is_empty()).then(|| Timing::of(&mut times.to_vec()))
    }

    /// The standard error of the median. For normal noise it is 0.93 interquartile ranges over the root of the count.
    pub fn standard_error_us(&self) -> f64 {
        0.93 * self.spread_us / (self.runs as f64).sqrt()
    }

    /// `times` must not be empty.
    pub(crate) fn of(times: &mut [f64]) -> Timing {
        times.sort_by(f64::total_cmp);
        let quantile = |share: f64| {
            let place = share * (times.len() - 1) as f64;
            let (below, above) = (times[place.floor() as usize], times[place.ceil() as usize]);
            below + (above - below) * place.fract()
        };
        Timing { median_us: quantile(0.5), spread_us: quantile(0.75) - quantile(0.25), runs: times.len() }
    }

    pub(crate) fn is_enough(&self, elapsed: Duration) -> bool {
        let is_precise = self.standard_error_us() <= RESOLUTION_US.max(PRECISION * self.median_us);
        (self.runs >= LEAST_RUNS && is_precise)
            || self.runs >= MOST_RUNS
            || (self.runs >= FEWEST_RUNS && elapsed >= PATIENCE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quartiles_are_those_of_numpy() {
        let timing = Timing::of(&mut [900.0, 1.0, 4.0, 2.0, 8.0, 16.0]);
        assert_eq!((timing.median_us, timing.spread_us), (6.0, 14.0 - 2.5));
    }

    #[test]
    fn noise_takes_more_runs_and_a_slow_kernel_fewer() {
        let is_enough = |spread_us, runs, seconds| {
            Timing { median_us: 100.0, spread_us, runs }.is_enough(Duration::from_secs(seconds))
        };
        assert!(is_enough(1.0, 32, 0) && !is_enough(0.0, 16, 0));
        assert!(!is_enough(5.0, 32, 0) && is_enough(5.0, 256, 0) && is_enough(90.0, 2048, 0));
        assert!(is_enough(90.0, 3, 2) && !is_enough(0.0, 1, 2));
    }
}
