//! How often something is run to time it.

use super::method::METHOD;

/// What [`rounds`] times.
pub trait Subject {
    /// Why it could not run.
    type Error;

    /// Whether it runs on a GPU, where rounds are shorter.
    fn is_on_gpu(&self) -> bool;

    /// The microseconds of each of `runs` runs.
    fn sample(&mut self, runs: usize) -> Result<Vec<f64>, Self::Error>;

    /// Puts outputs and temporaries in other memory, if it can: their place can cost a kernel 20%.
    fn move_buffers(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}

/// The microseconds of each run in `count` rounds, after one round of warm-up.
///
/// # Errors
/// The first that the subject gives.
pub fn rounds<S: Subject>(subject: &mut S, count: usize) -> Result<Vec<Vec<f64>>, S::Error> {
    let estimate_us = subject.sample(METHOD.estimating_runs)?.into_iter().fold(f64::INFINITY, f64::min);
    let round_us = if subject.is_on_gpu() { METHOD.gpu_round_us } else { METHOD.cpu_round_us };
    let runs =
        ((round_us / estimate_us.max(1.0)) as usize).clamp(METHOD.fewest_in_round, METHOD.most_in_round);
    subject.sample(runs)?;
    let round = |number| {
        if number > 0 {
            subject.move_buffers()?;
        }
        subject.sample(runs)
    };
    (0..count).map(round).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its very first run is slow, and each move adds a microsecond.
    struct Fake {
        is_on_gpu: bool,
        time_us: f64,
        steps: Vec<String>,
        most_steps: usize,
    }

    impl Fake {
        fn new(is_on_gpu: bool, time_us: f64) -> Fake {
            Fake { is_on_gpu, time_us, steps: Vec::new(), most_steps: usize::MAX }
        }
    }

    impl Subject for Fake {
        type Error = &'static str;

        fn is_on_gpu(&self) -> bool {
            self.is_on_gpu
        }

        fn sample(&mut self, runs: usize) -> Result<Vec<f64>, Self::Error> {
            let mut times = vec![self.time_us; runs];
            if self.steps.is_empty() {
                times[0] = 1e6;
            }
            self.steps.push(runs.to_string());
            if self.steps.len() > self.most_steps { Err("fault") } else { Ok(times) }
        }

        fn move_buffers(&mut self) -> Result<(), Self::Error> {
            self.steps.push("move".into());
            self.time_us += 1.0;
            Ok(())
        }
    }

    #[test]
    fn an_estimate_and_a_warm_up_come_first_and_buffers_move_between_rounds() {
        let mut fake = Fake::new(true, 1500.0);
        assert_eq!(rounds(&mut fake, 3).unwrap(), [[1500.0; 4], [1501.0; 4], [1502.0; 4]]);
        assert_eq!(fake.steps.join(" "), "2 4 4 move 4 move 4");
    }

    #[test]
    fn a_slow_subject_has_fewer_runs_in_a_round() {
        for (is_on_gpu, time_us, runs) in
            [(true, 0.0, 24), (true, 250.0, 24), (true, 1000.0, 6), (false, 1000.0, 20), (true, 1e5, 3)]
        {
            assert_eq!(rounds(&mut Fake::new(is_on_gpu, time_us), 1).unwrap()[0].len(), runs, "{time_us}");
        }
    }

    #[test]
    fn nothing_runs_after_a_fault() {
        let mut fake = Fake { most_steps: 2, ..Fake::new(true, 10.0) };
        assert_eq!((rounds(&mut fake, 5), fake.steps.len()), (Err("fault"), 3));
    }
}
