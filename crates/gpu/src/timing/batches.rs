//! The order in which timed runs reach a GPU.

use std::ops::Range;

use super::method::METHOD;
use crate::error::Error;

/// One piece of work for the GPU. Runs are counted from 0.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    /// Keeps it busy for so many cycles.
    Spin(u64),
    Restore,
    /// Overwrites L2, if it is to be cold.
    Flush,
    /// Records the event before this run.
    Start(usize),
    Launch,
    /// Records the event after this run.
    End(usize),
}

/// A stream, which does its steps in order while the host goes on.
pub(crate) trait Queue {
    fn push(&mut self, step: Step) -> Result<(), Error>;

    /// Whether the GPU has passed this run's [`Step::Start`].
    fn has_started(&self, run: usize) -> Result<bool, Error>;

    /// Until every step is done.
    fn wait(&mut self) -> Result<(), Error>;

    /// Between the events of a run that is done.
    fn microseconds(&self, run: usize) -> Result<f64, Error>;
}

/// The microseconds of each of `runs` runs, after one that is not timed. Each restores `restored` inputs.
pub(crate) fn sample(queue: &mut impl Queue, restored: usize, runs: usize) -> Result<Vec<f64>, Error> {
    let lead = METHOD.lead_cycles + METHOD.restoring_cycles * restored as u64;
    // A launch alone is sure to be queued within its head start.
    let is_watched = restored > 0;
    queue.push(Step::Restore)?;
    queue.push(Step::Launch)?;
    for first in (0..runs).step_by(METHOD.most_in_batch) {
        let batch = first..runs.min(first + METHOD.most_in_batch);
        for factor in METHOD.lead_factors {
            if stays_ahead(queue, batch.clone(), factor * lead, is_watched)? {
                break;
            }
        }
    }
    (0..runs).map(|run| queue.microseconds(run)).collect()
}

/// Runs the batch behind a head start. It gives `false` if the GPU was seen to catch up with the host, since a
/// time then includes waiting for it.
fn stays_ahead(
    queue: &mut impl Queue,
    batch: Range<usize>,
    lead: u64,
    is_watched: bool,
) -> Result<bool, Error> {
    queue.push(Step::Spin(lead * batch.len() as u64))?;
    let mut is_ahead = true;
    for run in batch {
        for step in [Step::Restore, Step::Flush, Step::Start(run), Step::Launch, Step::End(run)] {
            queue.push(step)?;
        }
        is_ahead &= !(is_watched && queue.has_started(run)?);
    }
    queue.wait().map(|()| is_ahead)
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    const KERNEL_US: f64 = 10.0;
    const CYCLES_IN_US: f64 = 2000.0;

    /// A host and a GPU, each with its own clock. A step starts once it is queued and the one before has ended.
    #[derive(Default)]
    struct Simulation {
        /// What it takes the host to queue the restoring. Any other step takes it longer than the kernel runs.
        restoring_us: f64,
        host_us: f64,
        gpu_us: f64,
        starts: HashMap<usize, f64>,
        ends: HashMap<usize, f64>,
        steps: String,
        spins: Vec<u64>,
    }

    impl Queue for Simulation {
        fn push(&mut self, step: Step) -> Result<(), Error> {
            self.host_us += if let Step::Restore = step { self.restoring_us } else { 2.0 * KERNEL_US };
            self.gpu_us = self.gpu_us.max(self.host_us);
            let (mark, busy_us) = match step {
                Step::Spin(cycles) => {
                    self.spins.push(cycles);
                    ('(', cycles as f64 / CYCLES_IN_US)
                }
                Step::Restore => ('r', 3.0),
                Step::Flush => ('f', 5.0),
                Step::Start(run) => {
                    self.starts.insert(run, self.gpu_us);
                    ('[', 0.0)
                }
                Step::Launch => ('k', KERNEL_US),
                Step::End(run) => {
                    self.ends.insert(run, self.gpu_us);
                    (']', 0.0)
                }
            };
            self.steps.push(mark);
            self.gpu_us += busy_us;
            Ok(())
        }

        fn has_started(&self, run: usize) -> Result<bool, Error> {
            Ok(self.starts[&run] <= self.host_us)
        }

        fn wait(&mut self) -> Result<(), Error> {
            self.steps.push(')');
            self.host_us = self.host_us.max(self.gpu_us);
            Ok(())
        }

        fn microseconds(&self, run: usize) -> Result<f64, Error> {
            assert!(self.ends[&run] <= self.host_us, "run {run} was not waited for");
            Ok(self.ends[&run] - self.starts[&run])
        }
    }

    #[test]
    fn inputs_are_restored_and_then_l2_is_overwritten_outside_each_time() {
        let mut gpu = Simulation::default();
        assert_eq!(sample(&mut gpu, 1, 2).unwrap(), [KERNEL_US; 2]);
        assert_eq!(gpu.steps, "rk(rf[k]rf[k])");
    }

    #[test]
    fn the_gpu_is_waited_for_after_every_few_runs() {
        let mut gpu = Simulation::default();
        assert_eq!(sample(&mut gpu, 0, 14).unwrap(), [KERNEL_US; 14]);
        assert_eq!(gpu.steps.replace(['r', 'f', '[', ']'], ""), "k(kkkkkk)(kkkkkk)(kk)");
        assert_eq!(gpu.spins, [1_800_000, 1_800_000, 600_000]);
    }

    #[test]
    fn the_head_start_grows_with_the_inputs_to_restore() {
        let mut gpu = Simulation { restoring_us: 500.0, ..Simulation::default() };
        assert_eq!(sample(&mut gpu, 100, 3).unwrap(), [KERNEL_US; 3]);
        assert_eq!(gpu.spins, [3 * 2_300_000]);
    }

    #[test]
    fn a_batch_is_repeated_if_the_gpu_caught_up_with_the_host() {
        let mut gpu = Simulation { restoring_us: 400.0, ..Simulation::default() };
        assert_eq!(sample(&mut gpu, 1, 3).unwrap(), [KERNEL_US; 3]);
        assert_eq!(gpu.spins, [960_000, 4 * 960_000]);
    }

    #[test]
    fn a_host_that_never_gets_ahead_still_gives_times() {
        let mut gpu = Simulation { restoring_us: 1e6, ..Simulation::default() };
        assert_eq!(sample(&mut gpu, 1, 3).unwrap(), [4.0 * KERNEL_US; 3]);
        assert_eq!(gpu.spins.len(), 3);
    }
}
