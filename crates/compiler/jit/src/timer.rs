//! Times programs by the method of [`recanon_gpu::timing`], and picks among them.

use recanon_gpu::timing::{self, METHOD, Subject};
use recanon_gpu::{L2, Launching, Stopwatch, Timing};

use crate::kernels::Calls;
use crate::memory::Memory;
use crate::saved::Saved;
use crate::winners::{Choice, Winner};
use crate::{Device, Error, Loaded};

/// Another program must take less than this share of the first one's time, so that noise does not decide.
const WINNING_SHARE: f64 = 0.99;

/// Times what is loaded on one device. Every run starts from the inputs that the timer was given, and it leaves them so.
#[derive(Debug)]
pub struct Timer {
    stopwatch: Option<Stopwatch>,
    device: String,
    l2: L2,
}

impl Timer {
    /// A CPU's caches are warm whatever `l2` says.
    ///
    /// # Errors
    /// If the device fails, or has no memory to empty its L2 with.
    pub fn new(device: &Device, l2: L2) -> Result<Timer, Error> {
        Ok(Timer {
            stopwatch: device.gpu.as_ref().map(|gpu| Stopwatch::new(gpu, l2)).transpose()?,
            device: device.name().into(),
            l2,
        })
    }

    /// Makes a GPU that has been idle raise its clocks.
    ///
    /// # Errors
    /// If the device fails.
    pub fn wake(&self, loaded: &Loaded) -> Result<(), Error> {
        match (&self.stopwatch, loaded.calls(&loaded.chosen)) {
            (Some(stopwatch), Calls::Gpu(gpu, _)) => Ok(stopwatch.wake(gpu)?),
            _ => Ok(()),
        }
    }

    /// Runs the build once, then times each of its programs briefly, and in the fastest each other form of
    /// each launch. The best is then the one that runs. The cache keeps it, so a search is made once.
    ///
    /// # Errors
    /// As [`Loaded::run`], or if there is no memory for a copy of the inputs that a run changes.
    pub fn search<'a>(&self, loaded: &mut Loaded<'a>) -> Result<(), Error> {
        let (build, mut inputs) = (loaded.build, loaded.save_inputs()?);
        loaded.run()?;
        let kept = Winner::among(build.programs(), &self.device, self.l2, &build.cache);
        if let Some(choice) = kept.recall() {
            loaded.chosen = choice;
            return Ok(inputs.restore()?);
        }
        let mut fastest = |mut choices: Vec<Choice<'a>>| {
            let trial = |choice| {
                let calls = loaded.calls(choice);
                let times = self.sample(&calls, &mut inputs, Launching::Graph, METHOD.native_trial_runs)?;
                Ok(Timing::of_samples(&times).map_or(f64::INFINITY, |timing| timing.median_us))
            };
            let rivals = choices.iter().filter(|_| choices.len() > 1);
            let times = rivals.map(trial).collect::<Result<Vec<_>, Error>>()?;
            Ok::<_, Error>(choices.swap_remove(winner(&times)))
        };
        let mut best =
            fastest((0..build.programs().len()).map(|it| Choice::whole(build.programs(), it)).collect())?;
        let (family, count) = (build.programs()[best.program].family, best.launches.len());
        for place in (0..count).filter(|_| count > 1) {
            let mut choices = vec![best.clone()];
            for other in
                build.programs().iter().filter(|it| it.family == family).map(|it| &it.launches[place])
            {
                if choices.iter().all(|it| it.launches[place] != other) {
                    choices.push_mut(best.clone()).launches[place] = other;
                }
            }
            best = fastest(choices)?;
        }
        if build.programs().len() > 1 {
            kept.keep(&best);
        }
        loaded.chosen = best;
        Ok(inputs.restore()?)
    }

    /// In microseconds, what each of [`Loaded::launches`] adds to the time of those before it.
    ///
    /// # Errors
    /// As [`Timer::rounds`].
    pub fn launch_times(&self, loaded: &mut Loaded) -> Result<Vec<f64>, Error> {
        let (mut inputs, mut first, mut times, mut before) =
            (loaded.save_inputs()?, loaded.chosen.clone(), Vec::new(), 0.0);
        for launch in std::mem::take(&mut first.launches) {
            first.launches.push(launch);
            let samples =
                self.sample(&loaded.calls(&first), &mut inputs, Launching::Graph, METHOD.most_in_round)?;
            let all = Timing::of_samples(&samples).map_or(before, |it| it.median_us.max(before));
            times.push(all - std::mem::replace(&mut before, all));
        }
        inputs.restore()?;
        Ok(times)
    }

    /// As [`timing::rounds`]. `launching` is for a GPU.
    ///
    /// # Errors
    /// If the device fails, or there is no memory for a copy of the inputs that a run changes.
    pub fn rounds(
        &self,
        loaded: &mut Loaded,
        launching: Launching,
        count: usize,
    ) -> Result<Vec<Vec<f64>>, Error> {
        let inputs = loaded.save_inputs()?;
        let mut chosen = Chosen { timer: self, loaded, inputs, launching, vacated: Vec::new() };
        let rounds = timing::rounds(&mut chosen, count)?;
        chosen.inputs.restore()?;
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
        timing::sample_on_host(runs, || Ok(inputs.restore()?), || calls.run())
    }
}

/// The program that runs, while it is timed.
struct Chosen<'t, 'a> {
    timer: &'t Timer,
    loaded: &'t mut Loaded<'a>,
    inputs: Saved<'a>,
    launching: Launching,
    /// Kept, so that no place is given out twice.
    vacated: Vec<Memory>,
}

impl Subject for Chosen<'_, '_> {
    type Error = Error;

    fn is_on_gpu(&self) -> bool {
        self.timer.stopwatch.is_some()
    }

    fn sample(&mut self, runs: usize) -> Result<Vec<f64>, Error> {
        self.timer.sample(&self.loaded.calls(&self.loaded.chosen), &mut self.inputs, self.launching, runs)
    }

    fn move_buffers(&mut self) -> Result<(), Error> {
        self.vacated.extend(self.loaded.move_buffers()?);
        Ok(())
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
        assert_eq!(super::winner(&[100.0, 99.5, 120.0]), 0);
        assert_eq!(super::winner(&[100.0, 97.0, 90.0, 95.0]), 2);
    }
}
