//! How much the machine changed between two sweeps, going by their copies.

use super::{Change, judge};
use crate::Time;

/// A kernel may drift by the copy's ratio to this power.
const LEEWAY: f64 = 1.5;
/// So many of the points' copies may lie beyond the sweep's drift, on either side.
const OUTLYING_SHARE: f64 = 0.1;

/// The head's copies over the base's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Drift {
    least: f64,
    most: f64,
}

/// It is 1 if the copies are as near as two of one machine.
fn of_point(base: &Time, head: &Time) -> Option<f64> {
    let (before, after) = base.sol_us.zip(head.sol_us).filter(|_| base.bytes == head.bytes)?;
    let is_still = (after - before).abs() <= judge::floor_us(before.min(after));
    Some(if is_still { 1.0 } else { after / before }).filter(|ratio| ratio.is_normal())
}

impl Drift {
    pub(super) fn of(times: impl Iterator<Item = (Time, Time)>) -> Drift {
        let mut ratios = Vec::from_iter(times.filter_map(|(base, head)| of_point(&base, &head)));
        ratios.sort_by(f64::total_cmp);
        // One copy that is off tells of its own point alone.
        let outlying = ((OUTLYING_SHARE * ratios.len() as f64) as usize).max(usize::from(ratios.len() > 2));
        let (least, most) = (ratios.get(outlying), ratios.iter().nth_back(outlying));
        Drift { least: least.map_or(1.0, |it| it.min(1.0)), most: most.map_or(1.0, |it| it.max(1.0)) }
    }

    /// Whether `change` is also the verdict with any such drift taken out of the head's time.
    pub(super) fn spares(self, change: Change, base: &Time, head: &Time) -> bool {
        [self.least, self.most, of_point(base, head).unwrap_or(1.0)].into_iter().all(|ratio| {
            let steady = |time: f64| time / ratio.powf(LEEWAY);
            let (time_us, min_us, noise_us) =
                (steady(head.time_us), head.min_us.map(steady), head.noise_us.map(steady));
            let found = judge::point(base, &Time { time_us, min_us, noise_us, ..*head });
            // Drift within the bounds of `same` does not spoil that.
            found == change || (change == Change::Same && judge::is_near(base, &Time { time_us, ..*head }))
        })
    }
}
