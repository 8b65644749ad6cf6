//! What counts as a change. `docs/compare.md` states these numbers too.

use recanon_scan::Timing;

use super::Change;

/// A point has moved if its times differ by more than this many standard errors,
const STANDARD_ERRORS: f64 = 3.0;
/// by more than this share of the shorter one,
const FLOOR_SHARE: f64 = 0.03;
/// and by more than this many microseconds, by which a GPU's median shifts from one process to the next.
const FLOOR_US: f64 = 0.75;

/// The standard error of a time that records none, as a share of it.
pub(super) const DEFAULT_NOISE_SHARE: f64 = 0.01;

/// A point that is the same only for its noise is warned of, if its times differ by more than this share.
const DOUBTFUL_SHARE: f64 = 0.25;

/// A model has moved if the points that moved change its time by more than this share.
const MODEL_FLOOR_SHARE: f64 = 0.01;

/// The largest difference that is still no change.
pub(super) fn threshold_us(base: &Timing, head: &Timing) -> f64 {
    let noise = |timing: &Timing| timing.noise_us.unwrap_or(DEFAULT_NOISE_SHARE * timing.compiled_us);
    let floor = FLOOR_US.max(FLOOR_SHARE * base.compiled_us.min(head.compiled_us));
    floor.max(STANDARD_ERRORS * noise(base).hypot(noise(head)))
}

/// Whether noise hides a difference that anyone would want to know of.
pub(super) fn is_doubtful(base: &Timing, head: &Timing) -> bool {
    let difference_us = (head.compiled_us - base.compiled_us).abs();
    let notable_us = FLOOR_US.max(DOUBTFUL_SHARE * base.compiled_us.min(head.compiled_us));
    notable_us < difference_us && difference_us <= threshold_us(base, head)
}

pub(super) fn difference(difference_us: f64, threshold_us: f64) -> Change {
    match difference_us {
        _ if difference_us > threshold_us => Change::Slower,
        _ if difference_us < -threshold_us => Change::Faster,
        _ => Change::Same,
    }
}

/// Drift between sweeps does not average out over a model's points, so only those that moved can move it. The
/// whole must agree with them.
pub(super) fn model(base_us: f64, head_us: f64, moved_us: f64) -> Change {
    let [moved, whole] = [moved_us, head_us - base_us].map(|it| difference(it, MODEL_FLOOR_SHARE * base_us));
    if moved == whole { moved } else { Change::Same }
}
