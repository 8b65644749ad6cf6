//! Times programs in the rounds of `python/recanon/_bench/timing.py`, and picks among them.

use std::time::Instant;

use recanon_gpu::{L2, Launching, Stopwatch, Timing};

use crate::kernels::Calls;
use crate::{Device, Error, Loaded};

const GPU_ROUND_US: f64 = 6_000.0;
const CPU_ROUND_US: f64 = 20_000.0;
const FEWEST_IN_ROUND: usize = 3;
const MOST_IN_ROUND: usize = 24;

const TRIAL_RUNS: usize = 6;
/// Another program must take less than this share of the first one's time, so that noise does not decide.
const WINNING_SHARE: f64 = 0.98;

/// Times what is loaded on one device.
#[derive(Debug)]
pub struct Timer {
    stopwatch: Option<Stopwatch>,
}

impl Timer {
    /// A CPU's caches are warm whatever `l2` says.
    ///
    /// # Errors
    /// If the device fails, or has no memory to empty its L2 with.
    pub fn new(device: &Device, l2: L2) -> Result<Timer, Error> {
        Ok(Timer { stopwatch: device.gpu.as_ref().map(|gpu| Stopwatch::new(gpu, l2)).transpose()? })
    }

    /// Makes a GPU that has been idle raise its clocks.
    ///
    /// # Errors
    /// If the device fails.
    pub fn wake(&self, loaded: &Loaded) -> Result<(), Error> {
        match (&self.stopwatch, loaded.calls(loaded.chosen)) {
            (Some(stopwatch), Calls::Gpu(gpu, _)) => Ok(stopwatch.wake(gpu)?),
            _ => Ok(()),
        }
    }

    /// Times each of the build's programs briefly, and makes the fastest the one that runs.
    ///
    /// # Errors
    /// If the device fails.
    pub fn search(&self, loaded: &mut Loaded) -> Result<(), Error> {
        let count = loaded.build.programs().len();
        if count > 1 {
            let trial = |program| {
                let times = self.sample(&loaded.calls(program), Launching::Graph, TRIAL_RUNS)?;
                Ok(Timing::of_samples(&times).map_or(f64::INFINITY, |timing| timing.median_us))
            };
            loaded.chosen = winner(&(0..count).map(trial).collect::<Result<Vec<_>, Error>>()?);
        }
        Ok(())
    }

    /// The microseconds of each run in `count` rounds, after one round of warm-up. `launching` is for a GPU,
    /// where each round writes to other memory if there is room: the place of its buffers can cost a kernel 20%.
    ///
    /// # Errors
    /// If the device fails.
    pub fn rounds(
        &self,
        loaded: &mut Loaded,
        launching: Launching,
        count: usize,
    ) -> Result<Vec<Vec<f64>>, Error> {
        let calls = loaded.calls(loaded.chosen);
        let first_us = self.sample(&calls, launching, 2)?.into_iter().fold(f64::INFINITY, f64::min).max(1.0);
        let round_us = if self.stopwatch.is_some() { GPU_ROUND_US } else { CPU_ROUND_US };
        let runs = ((round_us / first_us) as usize).clamp(FEWEST_IN_ROUND, MOST_IN_ROUND);
        self.sample(&calls, launching, runs)?;
        // Kept, so that no place is given out twice.
        let mut vacated = Vec::new();
        let round = |number| {
            if number > 0 {
                vacated.extend(loaded.move_buffers()?);
            }
            self.sample(&loaded.calls(loaded.chosen), launching, runs)
        };
        (0..count).map(round).collect()
    }

    fn sample(&self, calls: &Calls, launching: Launching, runs: usize) -> Result<Vec<f64>, Error> {
        if let (Some(stopwatch), Calls::Gpu(gpu, calls)) = (&self.stopwatch, calls) {
            return Ok(stopwatch.sample(gpu, calls, launching, runs)?);
        }
        let time = |_| {
            let started = Instant::now();
            calls.run().map(|()| 1e6 * started.elapsed().as_secs_f64())
        };
        (0..runs).map(time).collect()
    }
}

fn winner(times: &[f64]) -> usize {
    let better = (1..times.len()).filter(|&other| times[other] < WINNING_SHARE * times[0]);
    better.min_by(|&a, &b| times[a].total_cmp(&times[b])).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_first_program_wins_unless_another_is_clearly_faster() {
        assert_eq!(super::winner(&[100.0, 98.5, 120.0]), 0);
        assert_eq!(super::winner(&[100.0, 97.0, 90.0, 95.0]), 2);
    }
}
