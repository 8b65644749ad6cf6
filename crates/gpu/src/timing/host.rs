//! Timed runs on the CPU.

use std::time::Instant;

/// The microseconds of each of `runs` calls of `run`. `restore` comes before each, outside its time.
///
/// # Errors
/// The first that either gives.
pub fn sample_on_host<E>(
    runs: usize,
    mut restore: impl FnMut() -> Result<(), E>,
    mut run: impl FnMut() -> Result<(), E>,
) -> Result<Vec<f64>, E> {
    let time = |_| {
        restore()?;
        let started = Instant::now();
        run().map(|()| 1e6 * started.elapsed().as_secs_f64())
    };
    (0..runs).map(time).collect()
}
