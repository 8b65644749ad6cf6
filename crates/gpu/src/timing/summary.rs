//! What the times of many runs amount to.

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
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quartiles_are_those_of_numpy() {
        let timing = Timing::of(&mut [900.0, 1.0, 4.0, 2.0, 8.0, 16.0]);
        assert_eq!((timing.median_us, timing.spread_us), (6.0, 14.0 - 2.5));
    }
}
