//! Times programs in the rounds of `python/recanon/_bench/timing.py`, and picks among them.

use std::time::Instant;

use recanon_gpu::{L2, Launching, Stopwatch, Timing};

use crate::kernels::Calls;
use crate::saved::Saved;
use crate::{Device, Error, Loaded};

const GPU_ROUND_US: f64 = 6_000.0;
const CPU_ROUND_US: f64 = 20_000.0;
const FEWEST_IN_ROUND: usize = 3;
const MOST_IN_ROUND: usize = 24;

const TRIAL_RUNS: usize = 6;
/// Another program must take less than this share of the first one's time, so that noise does not decide.
const WINNING_SHARE: f64 = 0.98;

/// Times what is loaded on one device. Every run starts from the inputs that the timer was given, and it leaves them so.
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

    /// Runs the build once, then times each of its programs briefly, and makes the fastest the one that runs.
    ///
    /// # Errors
    /// As [`Loaded::run`], or if there is no memory for a copy of the inputs that a run changes.
    pub fn search(&self, loaded: &mut Loaded) -> Result<(), Error> {
        let (count, mut inputs) = (loaded.build.programs().len(), loaded.save_inputs()?);
        loaded.run()?;
        if count > 1 {
            let trial = |program| {
                let times = self.sample(&loaded.calls(program), &mut inputs, Launching::Graph, TRIAL_RUNS)?;
                Ok(Timing::of_samples(&times).map_or(f64::INFINITY, |timing| timing.median_us))
            };
            loaded.chosen = winner(&(0..count).map(trial).collect::<Result<Vec<_>, Error>>()?);
        }
        Ok(inputs.restore()?)
    }

    /// The microseconds of each run in `count` rounds, after one round of warm-up. `launching` is for a GPU,
    /// where each round writes to other memory if there is room: the place of its buffers can cost a kernel 20%.
    ///
    /// # Errors
    /// If the device fails, or there is no memory for a copy of the inputs that a run changes.
    pub fn rounds(
        &self,
        loaded: &mut Loaded,
        launching: Launching,
        count: usize,
    ) -> Result<Vec<Vec<f64>>, Error> {
        let (calls, mut inputs) = (loaded.calls(loaded.chosen), loaded.save_inputs()?);
        let first_us = self
            .sample(&calls, &mut inputs, launching, 2)?
            .into_iter()
            .fold(f64::INFINITY, f64::min)
            .max(1.0);
        let round_us = if self.stopwatch.is_some() { GPU_ROUND_US } else { CPU_ROUND_US };
        let runs = ((round_us / first_us) as usize).clamp(FEWEST_IN_ROUND, MOST_IN_ROUND);
        self.sample(&calls, &mut inputs, launching, runs)?;
        // Kept, so that no place is given out twice.
        let mut vacated = Vec::new();
        let round = |number| {
            if number > 0 {
                vacated.extend(loaded.move_buffers()?);
            }
            self.sample(&loaded.calls(loaded.chosen), &mut inputs, launching, runs)
        };
        let rounds = (0..count).map(round).collect::<Result<_, _>>()?;
        inputs.restore()?;
        Ok(rounds)
    }

    fn sample(
        &self,
        calls: &Calls,
        inputs: &mut Saved,
        launching: Launching,
        runs: usize,
    ) -> Result<Vec<f64>, Error> {
        if let (Some(stopwatch), Calls::Gpu(gpu, calls), Saved::Gpu(_, inputs)) =
            (&self.stopwatch, calls, &*inputs)
        {
            return Ok(stopwatch.sample(gpu, calls, inputs, launching, runs)?);
        }
        let time = |_| {
            inputs.restore()?;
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
