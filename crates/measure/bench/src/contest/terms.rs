//! What a contest is given and what it gives back, in forms that can be sent to another machine. Pairs have the base first.

use std::collections::{BTreeMap, BTreeSet};

use recanon_sweep::{Difference, Failure, Numerics, Outcome};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Job, Settings, Side};

/// Their names.
pub const SIDES: [&str; 2] = ["base", "head"];

/// Digests of what acts on code after it is written, by the kind of code and then by name.
pub type Facts = BTreeMap<String, BTreeMap<String, String>>;
/// The size of each file, and the nanoseconds at which its content and its inode last changed. None if it is not there.
pub type Stamps = BTreeMap<String, Option<[i64; 3]>>;

/// What is the same for every point.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contest {
    /// They differ in nothing but Inductor's options.
    pub settings: [Settings; 2],
    /// The rest that tells the sides apart.
    pub sides: [Side; 2],
    /// Those that are known already.
    pub surveys: [Option<Survey>; 2],
}

/// What holds for all the points of a side.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    /// What acts on their code.
    pub facts: Facts,
    /// The hardware and the versions.
    pub machine: Map<String, Value>,
}

/// The code of a point.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Written {
    /// Its kernels, their launches and the wrapper, without comments and with names of its own.
    pub text: String,
    /// The kinds of [`Facts`] that bear on it.
    pub uses: BTreeSet<String>,
    /// How many kernels it has.
    pub kernels: u64,
}

/// One point.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bout {
    /// Its program and inputs.
    pub job: Job,
    /// What is to be done.
    pub task: Task,
    /// Its code, where that is known already.
    pub known: [Option<Written>; 2],
    /// The [`Score::id`] under which it has been timed already.
    pub timed_as: Option<String>,
}

/// How far a point is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Task {
    /// To its code.
    Code,
    /// And to a race, if that has changed.
    RaceIfChanged,
    /// And to a race in any case.
    Race,
    /// To the time of the base alone.
    Weigh,
}

/// The end of one bout.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Score {
    /// Its position among the bouts.
    pub job: usize,
    /// What each side has done.
    pub entrants: [Entrant; 2],
    /// The facts that differ, and bear on this point.
    pub causes: Vec<String>,
    /// A digest of the point and of all that the sides run for it.
    pub id: String,
    /// If anything was run.
    pub race: Option<Race>,
}

/// One side at one point.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entrant {
    /// Its code, unless it failed.
    pub written: Option<Written>,
    /// Why there is none.
    pub failure: Option<Failure>,
    /// What its worker has printed.
    pub log: String,
    /// The files that its worker has read, and has not told of before.
    pub files: Stamps,
    /// In the first score of each worker.
    pub survey: Option<Survey>,
}

/// What running a point has shown.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Race {
    /// None for a side that was not run.
    pub outcomes: [Option<Outcome>; 2],
    /// Of the head.
    pub numerics: Option<Numerics>,
    /// What the judge has found, unless the head is right.
    pub fault: Option<String>,
    /// If both sides were timed.
    pub difference: Option<Difference>,
    /// The same with coordinate descent.
    pub tuned_difference: Option<Difference>,
}

impl Contest {
    /// Whether the sides may load different libraries, whose content must then be read.
    pub fn compares_builds(&self) -> bool {
        let [base, head] = self.sides.each_ref().map(|side| (&side.python, side.env.get("PYTHONPATH")));
        base != head
    }
}

impl Score {
    pub(crate) fn lost(job: usize, failure: Failure) -> Score {
        let entrant = Entrant { failure: Some(failure), ..Entrant::default() };
        Score { job, entrants: [entrant.clone(), entrant], ..Score::default() }
    }

    /// Whether both sides are shown to run the same.
    pub fn is_same(&self) -> bool {
        let [base, head] = self.entrants.each_ref().map(|it| it.written.as_ref().map(|it| &it.text));
        base.is_some() && base == head && self.causes.is_empty()
    }

    pub(super) fn compare(&mut self, job: &Job, settings: &Settings, surveys: [&Survey; 2]) {
        let written = self.entrants.each_ref().map(|it| it.written.as_ref());
        let uses: BTreeSet<_> = written.iter().flatten().flat_map(|it| &it.uses).collect();
        let [base, head] = surveys.map(|survey| {
            let groups = survey.facts.iter().filter(|(kind, _)| uses.contains(kind));
            BTreeSet::from_iter(groups.flat_map(|(_, facts)| facts))
        });
        let causes = BTreeSet::from_iter(base.symmetric_difference(&head).map(|(name, _)| (*name).clone()));
        let conditions = json!([settings.seed, settings.warm_l2, surveys[0].machine.get("name")]);
        let all = json!([job.identity(), written, base, head, conditions]).to_string();
        (self.causes, self.id) = (Vec::from_iter(causes), blake3::hash(all.as_bytes()).to_string());
    }
}

impl Race {
    /// Whether either of its differences is slower or faster.
    pub fn has_moved(&self) -> bool {
        [self.difference, self.tuned_difference].iter().flatten().any(|it| it.shift.has_moved())
    }
}
