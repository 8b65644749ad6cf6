//! Hands bouts to threads, each of which has a worker for either side.

use std::cmp::Reverse;
use std::sync::atomic::AtomicBool;

use crossbeam_channel::Sender;
use recanon_sweep::{Failure, Numerics, Outcome};

use super::corner::Corner;
use super::difference::confirmed;
use super::queue::{Next, Queue};
use super::race::{self, Fall, Plan, at_once};
use super::terms::{Bout, Contest, Race, SIDES, Score, Task};
use crate::local::{Recipe, Shared, Station};
use crate::{Error, Job, Local, Verdict};

impl Contest {
    pub(crate) fn hold_here(
        &self,
        local: &Local,
        bouts: &[Bout],
        cancelled: &AtomicBool,
        receive: &mut dyn FnMut(Score),
    ) -> Result<(), Error> {
        let (stations, shared) = (local.stations(self.settings[0].device)?, Shared::new(local, cancelled)?);
        let recipe = |side: usize| {
            let folder = shared.scripts.folder().join(SIDES[side]);
            Recipe::of_side(&self.settings[side], &self.sides[side], folder, self.compares_builds())
        };
        let recipes = [recipe(0)?, recipe(1)?];

        let is_busy =
            |side: &usize| 4 * bouts.iter().filter(|it| it.known[*side].is_none()).count() > bouts.len();
        let races = bouts.iter().any(|it| matches!(it.task, Task::Race | Task::RaceIfChanged));
        let busy = if (0..2).filter(is_busy).count() == 1 || bouts[0].task == Task::Weigh { 1 } else { 2 };
        let each = local.threads(&stations, if races { 2 } else { busy }, busy).max(1);
        let queue = Queue::new(order_of(bouts), bouts.len().min(each * stations.len()), stations.len());

        let work = |station: &Station, scores: &Sender<_>| {
            let corner = |at: usize| {
                Corner::new(SIDES[at], (&shared, station, &recipes[at]), self.surveys[at].clone())
            };
            let mut ring =
                Ring { contest: self, station, corners: [corner(0), corner(1)], is_renewed: false };
            while let Some(next) = queue.next(&shared) {
                match ring.take(bouts, next) {
                    _ if shared.is_over() => return,
                    Ok((score, Then::Race)) => queue.race(score),
                    Ok((score, Then::Repeat)) => queue.measure_again(score),
                    Ok((score, Then::Done)) => _ = scores.send(Ok(score)),
                    Err(error) => return drop(scores.send(Err(error))),
                }
            }
        };
        shared.spread((&stations, each), bouts.len(), work, receive)
    }
}

/// A long compile that started last would end last by far. The others are mixed, so that races begin early and
/// keep the device busy whichever kind of point has changed.
fn order_of(bouts: &[Bout]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..bouts.len());
    order.sort_by_key(|&position| Reverse(bouts[position].job.length()));
    fastrand::Rng::with_seed(0).shuffle(&mut order[bouts.len() / 32..]);
    order
}

/// What a point needs next.
enum Then {
    Race,
    Repeat,
    Done,
}

struct Ring<'a> {
    contest: &'a Contest,
    station: &'a Station,
    corners: [Corner<'a>; 2],
    /// Whether its workers have been replaced, to measure its own movers again.
    is_renewed: bool,
}

impl Ring<'_> {
    fn take(&mut self, bouts: &[Bout], next: Next) -> Result<(Score, Then), Error> {
        let (mut score, then) = match next {
            Next::Fresh(position) => self.begin(position, &bouts[position])?,
            Next::Entered(mut score) => {
                score.race = self.first_race(&bouts[score.job].job, &score)?;
                let has_moved = score.race.as_ref().is_some_and(Race::has_moved);
                (*score, if has_moved { Then::Repeat } else { Then::Done })
            }
            Next::Mover(mut score, is_own) => {
                if is_own && !std::mem::replace(&mut self.is_renewed, true) {
                    self.corners.iter_mut().for_each(Corner::dismiss);
                }
                self.repeat(&bouts[score.job].job, &mut score)?;
                (*score, Then::Done)
            }
        };
        self.corners.iter_mut().zip(&mut score.entrants).for_each(|(corner, entrant)| corner.tell(entrant));
        Ok((score, then))
    }

    fn begin(&mut self, position: usize, bout: &Bout) -> Result<(Score, Then), Error> {
        let (job, mut score) = (&bout.job, Score { job: position, ..Score::default() });
        if bout.task == Task::Weigh {
            score.race = Some(Race { outcomes: [Some(self.alone(0, job, false)?), None], ..Race::default() });
            return Ok((score, Then::Done));
        }
        Corner::man(&mut self.corners, bout.known.each_ref().map(Option::is_none))?;
        let ([base, head], [of_base, of_head]) = (&mut self.corners, &mut score.entrants);
        at_once([(base, of_base, 0), (head, of_head, 1)], |(corner, entrant, side)| {
            match &bout.known[side] {
                None => corner.write(job, entrant),
                known => entrant.written.clone_from(known),
            }
        });
        score.compare(job, &self.contest.settings[0], self.corners.each_ref().map(|it| &it.survey));
        let is_wanted = bout.task == Task::Race || (bout.task == Task::RaceIfChanged && !score.is_same());
        let is_due = is_wanted && bout.timed_as.as_ref() != Some(&score.id);
        Ok((score, if is_due { Then::Race } else { Then::Done }))
    }

    fn first_race(&mut self, job: &Job, score: &Score) -> Result<Option<Race>, Error> {
        let plan = Plan {
            is_judged: !score.is_same() && job.whole.is_none(),
            shares_trials: score.causes.is_empty(),
        };
        match score.entrants.each_ref().map(|it| it.failure.clone()) {
            [None, None] => self.race(job, plan).map(Some),
            [Some(failure), None] => self.after_fall(job, (0, failure)).map(Some),
            [None, Some(failure)] => self.after_fall(job, (1, failure)).map(Some),
            _ => Ok(None),
        }
    }

    fn repeat(&mut self, job: &Job, score: &mut Score) -> Result<(), Error> {
        let second = self.race(job, Plan { is_judged: false, shares_trials: score.causes.is_empty() })?;
        let first = score.race.take().unwrap_or_default();
        if second.difference.is_none() {
            score.race = Some(second);
            return Ok(());
        }
        let both =
            |first: Option<_>, second| first.zip(second).map(|(first, second)| confirmed(first, second));
        let mut outcomes = second.outcomes;
        for (new, old) in outcomes.iter_mut().zip(&first.outcomes) {
            // By now the kernels are in the cache.
            if let (Some(Outcome::Measured(new)), Some(Outcome::Measured(old))) = (new, old) {
                new.compile_s = old.compile_s;
                new.coord_descent
                    .iter_mut()
                    .zip(&old.coord_descent)
                    .for_each(|(a, b)| a.compile_s = b.compile_s);
            }
        }
        score.race = Some(Race {
            outcomes,
            difference: both(first.difference, second.difference),
            tuned_difference: both(first.tuned_difference, second.tuned_difference),
            ..first
        });
        Ok(())
    }

    fn race(&mut self, job: &Job, plan: Plan) -> Result<Race, Error> {
        Corner::man(&mut self.corners, [true; 2])?;
        self.heats(job, plan).or_else(|fall| self.after_fall(job, fall))
    }

    fn heats(&mut self, job: &Job, plan: Plan) -> Result<Race, Fall> {
        let mut heat = |job: &Job| {
            let [base, head] = self.corners.each_mut().map(Corner::runner);
            race::run([base.map_err(|it| (0, it))?, head.map_err(|it| (1, it))?], self.station, job, plan)
        };
        let (mut plain, mut tuned_difference) = (heat(job)?, None);
        if self.contest.settings[0].tuned {
            let tuned = heat(&job.tuned()).map_err(|(side, failure)| (side, failure.of_tuning()))?;
            plain
                .measured
                .iter_mut()
                .zip(tuned.measured)
                .for_each(|(it, tuned)| it.coord_descent = Some(tuned.into()));
            (plain.numerics, plain.fault) = (plain.numerics.max(tuned.numerics), plain.fault.or(tuned.fault));
            tuned_difference = Some(tuned.difference);
        }
        let outcomes = plain.measured.map(|it| Some(Outcome::Measured(it)));
        let (numerics, difference) = (job.whole.is_none().then_some(plain.numerics), Some(plain.difference));
        Ok(Race { outcomes, numerics, fault: plain.fault, difference, tuned_difference })
    }

    /// The other side is measured alone.
    fn after_fall(&mut self, job: &Job, (side, failure): Fall) -> Result<Race, Error> {
        let (other, fallen) =
            (self.alone(1 - side, job, side == 0 && job.whole.is_none())?, Outcome::Failed(failure));
        let [base, head] = if side == 0 { [fallen, other] } else { [other, fallen] };
        let (numerics, fault) = match &head {
            Outcome::Failed(Failure { category, reason, .. }) if category == "verification" => {
                (Some(Numerics::Wrong), Some(reason.clone()))
            }
            _ => ((Verdict::of(&head) == Verdict::Right).then_some(Numerics::Within), None),
        };
        Ok(Race { outcomes: [Some(base), Some(head)], numerics, fault, ..Race::default() })
    }

    fn alone(&mut self, side: usize, job: &Job, is_judged: bool) -> Result<Outcome, Error> {
        Corner::man(&mut self.corners, [side == 0, side == 1])?;
        let measured = self.corners[side].runner().and_then(|worker| worker.measure(job, is_judged));
        Ok(measured.map_or_else(Outcome::Failed, Outcome::Measured))
    }
}
