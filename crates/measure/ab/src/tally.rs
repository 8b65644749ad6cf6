//! From a point's score to what the two sweeps say of it.

use recanon_bench::Score;
use recanon_sweep::{Code, Failure, Measurement, Numerics, Outcome, Pair};

use crate::Diff;

/// Of all the diffs in one sweep, which must stay readable.
const DIFF_BYTES: usize = 32 << 20;

pub(crate) struct Tally {
    pub(crate) outcomes: [Outcome; 2],
    pub(crate) pair: Pair,
}

impl Tally {
    /// `weight` is a time of the base, which an unchanged point has on both sides.
    pub(crate) fn of(score: &Score, weight: Option<&Measurement>) -> Tally {
        let [base, head] = score.entrants.each_ref().map(|it| it.written.as_ref());
        let (is_same, race) = (score.is_same(), score.race.clone().unwrap_or_default());
        let diff = base.zip(head).filter(|_| !is_same).map(|(base, head)| Diff::of(&base.text, &head.text));
        let Diff { text: diff, marks } = diff.unwrap_or_default();
        let pair = Pair {
            id: score.id.clone(),
            code: base.or(head).map(|_| if is_same { Code::Same } else { Code::Changed }),
            causes: score.causes.clone(),
            diff,
            marks,
            kernels: base.zip(head).map(|(base, head)| [base.kernels, head.kernels]),
            numerics: race.numerics.or(is_same.then_some(Numerics::Same)),
            fault: race.fault,
            difference: race.difference,
            tuned_difference: race.tuned_difference,
        };
        let untimed =
            if is_same { "its code is the same on both sides" } else { "only its code was written" };
        let outcome = |side: usize| {
            let failed = || score.entrants[side].failure.clone().map(Outcome::Failed);
            let weighed = || weight.filter(|_| is_same).cloned().map(Outcome::Measured);
            let found = race.outcomes[side].clone().or_else(failed).or_else(weighed);
            found.unwrap_or_else(|| Outcome::Failed(Failure::new("untimed", untimed)))
        };
        Tally { outcomes: [outcome(0), outcome(1)], pair }
    }
}

/// Cuts the longest diffs, if all would be too much. Each tally stands for so many points.
pub(crate) fn fit(tallies: &mut [(Tally, usize)]) {
    let total =
        |most: usize| tallies.iter().map(|(it, points)| points * it.pair.diff.len().min(most)).sum::<usize>();
    let halved = std::iter::successors(Some(DIFF_BYTES), |most| (*most > 0).then_some(most / 2));
    let most = halved.into_iter().find(|&most| total(most) <= DIFF_BYTES).unwrap_or(0);
    for diff in tallies.iter_mut().map(|(it, _)| &mut it.pair.diff).filter(|diff| diff.len() > most) {
        diff.truncate(diff.as_bytes()[..most].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1));
        diff.push_str("@@ cut short; `ab` of this point alone shows all @@\n");
    }
}
