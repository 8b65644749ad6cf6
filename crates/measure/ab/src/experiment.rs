//! One base against one head.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rayon::prelude::*;
use recanon_bench::{Bout, Contest, Executor, Job, Plan, Race, SIDES, Score, Task};
use recanon_corpus::{Chosen, Corpus, WholeGraph, models_with_graphs};
use recanon_sweep::{Outcome, Pair, Place, Run, Setup, Shard, Sweep};
use serde_json::{Value, json};

use crate::progress::Progress;
use crate::store::{self, Store};
use crate::tally::{self, Tally};
use crate::{Error, Folder, Results, folder, weights};

/// All that a run is given.
#[derive(Clone)]
pub struct Experiment<'a> {
    /// The two sides.
    pub contest: Contest,
    /// What both sweeps record besides the settings: the time, and the values of symbols.
    pub setup: Setup,
    /// For each side, the commit that its overlay is of.
    pub commits: [Option<String>; 2],
    /// How far each point is taken.
    pub task: Task,
    /// The points.
    pub chosen: &'a [Chosen],
    /// The part of them that is for this run.
    pub shard: Option<Shard>,
    /// Says which models run them.
    pub corpus: Option<&'a Corpus>,
    /// Where that is, with the whole graphs.
    pub root: &'a Path,
    /// The models whose whole graphs are taken as far as the points, whether or not those move.
    pub graphs_of: &'a [String],
    /// Where the workers run.
    pub executor: Executor<'a>,
    /// Whether the races of a finished run into the folder are kept. Those of an unfinished one always are.
    pub resumes: bool,
    /// Ends the run when it is set.
    pub cancelled: &'a AtomicBool,
}

/// How far a run is.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// What is counted.
    pub what: &'static str,
    /// How many have ended.
    pub done: usize,
    /// Of how many.
    pub all: usize,
}

/// A run that is under way.
struct State<'a> {
    plan: Plan<'a>,
    /// For each job, what it is stored under.
    keys: Vec<String>,
    stores: [Store; 2],
    progress: Progress,
    scores: BTreeMap<usize, Score>,
}

impl Experiment<'_> {
    /// Runs it into `folder`.
    ///
    /// # Errors
    /// If the folder cannot be written, a side cannot start, or it is cancelled.
    pub fn run(&self, folder: &Folder, observe: &mut dyn FnMut(Stage)) -> Result<Results, Error> {
        let logs = [folder.log(0)?, folder.log(1)?];
        let begin = |side: usize| {
            let mut sweep = Sweep::new(self.setup_of(side));
            sweep.select(self.chosen.iter().map(|point| point.place.clone()).collect(), self.shard);
            Run::begin(&folder.sweep(side), sweep, false)
        };
        let mut runs = match (begin(0)?, begin(1)) {
            (base, Ok(head)) => [base, head],
            (base, Err(refusal)) => {
                base.abandon();
                return Err(refusal.into());
            }
        };
        let graphs = OnceCell::new();
        let (mut state, ended) = match self.state(folder, &runs[0]) {
            Ok(mut state) => {
                let ended = (self.score(&mut state, "points", observe))
                    .and_then(|()| self.confirm(&mut state, &graphs, observe))
                    .and_then(|()| self.weigh(&mut state, observe));
                (state, ended)
            }
            Err(error) => {
                runs.into_iter().for_each(Run::abandon);
                return Err(error);
            }
        };
        let mut kept = Vec::new();
        if ended.is_ok() || !state.scores.is_empty() {
            for (side, log) in logs.iter().enumerate() {
                kept.extend(folder::save(log, &state.log(side))?);
            }
        }
        if let Err(error) = ended {
            runs.into_iter().for_each(Run::abandon);
            return Err(error);
        }
        self.record(&mut state, &mut runs);
        let [base, head] = runs.map(Run::finish);
        let mut results = folder.complete([base?, head?], self.corpus)?;
        results.kept.extend(kept);
        if matches!(self.executor, Executor::Local(_)) {
            let changed = state
                .stores
                .iter()
                .zip(SIDES)
                .filter_map(|(store, side)| Some((store.changed_file()?, side)));
            results
                .warnings
                .extend(changed.map(|(file, side)| format!("{file} changed while the {side} was using it")));
        }
        state.progress.finish().map(|()| results)
    }

    fn setup_of(&self, at: usize) -> Setup {
        let (mut setup, side) = (self.contest.settings[at].setup(), &self.contest.sides[at]);
        (setup.timestamp, setup.bind) = (self.setup.timestamp.clone(), self.setup.bind.clone());
        let file = side.setup.as_ref().map(|file| {
            format!(
                "{} ({:.8})",
                file.path.rsplit('/').next().unwrap_or_default(),
                &*blake3::hash(&file.bytes).to_hex()
            )
        });
        let python = side.python.as_ref().map(|python| python.to_string_lossy().into());
        let named = [("setup", file), ("python", python), ("commit", self.commits[at].clone())];
        let named = named.into_iter().filter_map(|(key, value)| Some((key.to_string(), value?)));
        let variables = side.env.iter().map(|(name, value)| (format!("${name}"), value.clone()));
        setup.side = named.chain(variables).map(|(key, value)| (key, Value::from(value))).collect();
        setup
    }

    fn state(&self, folder: &Folder, run: &Run) -> Result<State<'_>, Error> {
        let Contest { settings, sides, .. } = &self.contest;
        let plan = Plan::new(self.chosen, run, &settings[0]);
        let keys = plan.jobs.iter().map(key_of).collect();
        // The hardware of a cluster is not known here.
        let shared = recanon_os::cache_root().filter(|_| matches!(self.executor, Executor::Local(_)));
        let cache = shared.map_or_else(|| folder.path.join(".code"), |root| root.join("ab"));
        let machine = self.executor.fingerprint(settings[0].device)?;
        let store = |side: usize| {
            let it = &settings[side];
            let conditions = json!([it.device, it.inductor_config, it.tuned, it.seed, it.warm_l2]);
            Store::open(&store::path_of(
                &cache,
                &json!([machine, conditions, sides[side], self.contest.compares_builds()]),
            ))
        };
        let progress = if self.task == Task::Code {
            Progress::default()
        } else {
            Progress::open(&folder.path, self.resumes)?
        };
        Ok(State { plan, keys, stores: [store(0), store(1)], progress, scores: BTreeMap::new() })
    }

    /// Of the jobs that have none yet.
    fn score(
        &self,
        state: &mut State,
        what: &'static str,
        observe: &mut dyn FnMut(Stage),
    ) -> Result<(), Error> {
        let State { plan, keys, stores, progress, scores } = state;
        let first = scores.len();
        let keys = &keys[first..];
        let bouts = Vec::from_iter(plan.jobs[first..].iter().zip(keys).map(|(job, key)| Bout {
            job: job.clone(),
            task: self.task,
            known: stores.each_ref().map(|store| store.codes.get(key).map(|it| it.written.clone())),
            timed_as: progress.races.get(key).map(|(id, _)| id.clone()),
        }));
        let contest =
            Contest { surveys: stores.each_ref().map(|it| it.survey.clone()), ..self.contest.clone() };
        let mut unsaved = Ok(());
        self.executor.hold(&contest, &bouts, self.cancelled, &mut |mut score| {
            let Some((key, bout)) = keys.get(score.job).zip(bouts.get(score.job)) else { return };
            for (side, entrant) in score.entrants.iter_mut().enumerate() {
                stores[side].add(key, entrant, None);
                if bout.known[side].is_some() && entrant.log.is_empty() {
                    entrant.log.extend(stores[side].codes.get(key).map(|it| &*it.log));
                }
                (entrant.files, entrant.survey) = Default::default();
            }
            if let Some(Err(error)) = score.race.as_ref().map(|race| progress.add(key, &score.id, race)) {
                unsaved = Err(error);
                self.cancelled.store(true, SeqCst);
            }
            let earlier = progress.races.get(key).filter(|(id, _)| *id == score.id);
            score.race = score.race.take().or_else(|| earlier.map(|(_, race)| race.clone()));
            score.job += first;
            scores.insert(score.job, score);
            observe(Stage { what, done: scores.len() - first, all: bouts.len() });
        })?;
        unsaved?;
        if scores.len() < plan.jobs.len() { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// The covered models that run a point which has moved, with their points.
    fn moved_models(&self, state: &State) -> BTreeMap<&str, Vec<String>> {
        let movers = HashSet::from_iter(state.movers().map(Place::name));
        self.corpus.map(|corpus| weights::moved_models(corpus, self.chosen, &movers)).unwrap_or_default()
    }

    /// Sets the sides against each other on the whole graphs of those models, and of the ones that were asked for.
    fn confirm<'s>(
        &self,
        state: &mut State<'s>,
        graphs: &'s OnceCell<Vec<WholeGraph>>,
        observe: &mut dyn FnMut(Stage),
    ) -> Result<(), Error> {
        let (moved, Some(corpus)) = (self.moved_models(state), self.corpus) else { return Ok(()) };
        let mut models =
            if moved.is_empty() { Vec::new() } else { models_with_graphs(self.root).unwrap_or_default() };
        models.retain(|model| moved.contains_key(model.as_str()) && !self.graphs_of.contains(model));
        let own = self.graphs_of.iter().enumerate().filter(|(at, _)| self.shard.is_none_or(|it| it.has(*at)));
        models.extend(own.map(|(_, model)| model.clone()));
        let graphs = Vec::from_iter(graphs.get_or_init(|| WholeGraph::of_models(self.root, corpus, &models)));
        let Plan { jobs, places, refused, .. } = Plan::of_graphs(&graphs, corpus, &self.contest.settings[0]);
        state.keys.extend(jobs.iter().map(key_of));
        state.plan.jobs.extend(jobs);
        state.plan.places.extend(places);
        state.plan.refused.extend(refused);
        self.score(state, "whole graphs", observe)
    }

    /// Times the base at what is unchanged in the models that have a mover: their graphs, or else their points.
    fn weigh(&self, state: &mut State, observe: &mut dyn FnMut(Stage)) -> Result<(), Error> {
        let mut moved = self.moved_models(state);
        for share in state.timed().filter_map(|it| it.share.as_ref()) {
            moved.entry(&share.model).or_default();
        }
        let graphs =
            state.plan.places.iter().flatten().filter_map(|it| Some((it.share.as_ref()?, it.name())));
        let (with_graphs, mut needed): (HashSet<_>, HashSet<_>) = graphs
            .filter(|(it, _)| moved.contains_key(&*it.model))
            .map(|(it, name)| (&*it.model, name))
            .unzip();
        needed
            .extend(moved.into_iter().filter(|(model, _)| !with_graphs.contains(model)).flat_map(|it| it.1));
        let State { plan, keys, stores, scores, .. } = state;
        let names = |score: &Score| Vec::from_iter(plan.places[score.job].iter().map(|place| place.name()));
        let lacks_time =
            |it: &&Score| it.is_same() && it.race.is_none() && !stores[0].times.contains_key(&keys[it.job]);
        let wanted = scores
            .values()
            .filter(lacks_time)
            .filter(|it| names(it).iter().any(|name| needed.contains(name)));
        let jobs = Vec::from_iter(wanted.map(|score| score.job));
        let bout = |&at: &usize| Bout {
            job: plan.jobs[at].clone(),
            task: Task::Weigh,
            known: [None, None],
            timed_as: None,
        };
        let (bouts, mut done) = (Vec::from_iter(jobs.iter().map(bout)), 0);
        self.executor.hold(&self.contest, &bouts, self.cancelled, &mut |score| {
            // A point that fails here is left to the estimate.
            if let (Some(&at), Some(Race { outcomes: [Some(Outcome::Measured(time)), _], .. })) =
                (jobs.get(score.job), &score.race)
            {
                stores[0].add(&keys[at], &score.entrants[0], Some(time));
            }
            done += 1;
            observe(Stage { what: "unchanged parts of the models that moved", done, all: bouts.len() });
        })?;
        if done < bouts.len() { Err(Error::Interrupted) } else { Ok(()) }
    }

    fn record(&self, state: &mut State, runs: &mut [Run; 2]) {
        let State { plan, keys, stores, scores, .. } = state;
        let tally = |(&at, score): (&usize, _)| {
            (Tally::of(score, stores[0].times.get(&keys[at])), plan.places[at].len())
        };
        let mut tallies: Vec<_> = scores.par_iter().map(tally).collect();
        tally::fit(&mut tallies);
        for ((Tally { outcomes, pair }, _), places) in tallies.iter().zip(&plan.places) {
            runs[0].record_paired(
                places,
                &outcomes[0],
                Some(&Pair { id: pair.id.clone(), ..Pair::default() }),
            );
            runs[1].record_paired(places, &outcomes[1], Some(pair));
        }
        for (place, failure) in &plan.refused {
            runs.iter_mut().for_each(|run| run.record(&[place], &Outcome::Failed(failure.clone())));
        }
        for (run, store) in runs.iter_mut().zip(stores) {
            store.survey.iter().for_each(|survey| run.add_machine(survey.machine.clone()));
        }
    }
}

fn key_of(job: &Job) -> String {
    blake3::hash(job.identity().as_bytes()).to_string()
}

impl<'a> State<'a> {
    fn raced(&self, fits: fn(&Race) -> bool) -> impl Iterator<Item = &'a Place> {
        let scores = self.scores.values().filter(move |it| it.race.as_ref().is_some_and(fits));
        scores.flat_map(|score| self.plan.places[score.job].iter().copied())
    }

    fn movers(&self) -> impl Iterator<Item = &'a Place> {
        self.raced(Race::has_moved)
    }

    fn timed(&self) -> impl Iterator<Item = &'a Place> {
        self.raced(|race| race.difference.is_some())
    }

    fn log(&self, side: usize) -> String {
        let printed = self.scores.iter().filter(|(_, score)| !score.entrants[side].log.is_empty());
        let each = printed.map(|(&at, score)| {
            format!("== {}\n{}\n", self.plan.places[at][0].name(), score.entrants[side].log.trim_end())
        });
        format!("# recanon ab: what the {} has printed\n{}", SIDES[side], String::from_iter(each))
    }
}
