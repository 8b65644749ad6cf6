//! The file of results: the public runner's format, with more keys.

mod conditions;
mod file;
mod lock;
mod privacy;
mod selections;

use std::collections::BTreeMap;
use std::path::Path;

use recanon_scrub::Scrubber;
use serde_json::{Map, Value, json};

use self::conditions::is_same;
pub use self::file::{Saved, SweepFile};
use self::selections::{Names, Selections};
use crate::{Backend, Error, Outcome, Settings, machine};

const FORMAT_VERSION: u64 = 1;
const TOOL: &str = "recanon bench";
const LABEL_MARK: &str = "::SHAPE::";

/// Which point a result belongs to.
#[derive(Clone, Debug)]
pub struct Place {
    /// The path of its `repro.py`.
    pub file: String,
    /// Its label there.
    pub label: String,
    /// Its id.
    pub point: String,
    /// A digest of its program, inputs and constants, which an edit changes while the id stays. Earlier sweeps have none.
    pub work: Option<String>,
    /// Those of its sizes that are guesses, by symbol.
    pub guessed: BTreeMap<String, i64>,
}

/// Results, as they are gathered. Keys that a file had and recanon does not know are kept.
#[derive(Clone, Debug)]
pub struct Sweep {
    metadata: Map<String, Value>,
    machines: Vec<Map<String, Value>>,
    /// By folder and point, which are the same on every machine.
    entries: BTreeMap<(String, String), Entry>,
    others: Map<String, Value>,
    earlier_seconds: f64,
    selections: Selections,
    /// The points that this run has chosen.
    chosen: Vec<Place>,
    /// Whether a file that it comes from is unfinished without lacking a point, so that no other can finish it.
    is_cut_short: bool,
    scrubber: Scrubber,
}

#[derive(Clone, Debug)]
struct Entry {
    place: Place,
    fields: Value,
    is_failure: bool,
}

impl Place {
    /// `FOLDER@POINT`.
    pub fn name(&self) -> String {
        let (folder, point) = self.key();
        format!("{folder}@{point}")
    }

    fn key(&self) -> (String, String) {
        let folder = Path::new(&self.file).parent().and_then(Path::file_name).unwrap_or_default();
        (folder.to_string_lossy().into(), self.point.clone())
    }
}

impl Sweep {
    /// An empty sweep, begun at `timestamp`.
    pub fn new(settings: &Settings, timestamp: &str) -> Sweep {
        let own = json!({
            "schema_version": 1,
            "format_version": FORMAT_VERSION,
            "tool": TOOL,
            "recanon_version": env!("CARGO_PKG_VERSION"),
            "commit": "",
            "pytorch_commit": null,
            "pytorch_ref": null,
            "timestamp": timestamp,
            "workload_kind": if settings.backend == Backend::Oracle { "oracle" } else { "repro" },
            "complete": false,
        });
        Sweep::empty([own, settings.conditions()].iter().flat_map(members).collect())
    }

    fn empty(mut metadata: Map<String, Value>) -> Sweep {
        let scrubber = Scrubber::of_this_machine();
        if let Some(Value::Object(options)) = metadata.get_mut("inductor_config") {
            privacy::settings(&scrubber, options.values_mut());
        }
        Sweep {
            metadata,
            machines: Vec::new(),
            entries: BTreeMap::new(),
            others: Map::new(),
            earlier_seconds: 0.0,
            selections: Selections::default(),
            chosen: Vec::new(),
            is_cut_short: false,
            scrubber,
        }
    }

    /// The sweep in a file. The error names the file.
    pub fn read(path: &Path) -> Result<Sweep, Error> {
        let json = recanon_scan::read_json(path).map_err(|error| Error::Sweep(error.to_string()))?;
        Sweep::from_json(&json).map_err(|error| file::about(path, error))
    }

    /// A sweep that [`Sweep::to_json`] gave.
    ///
    /// # Errors
    /// If another tool or a later format wrote it, or it is damaged.
    pub fn from_json(file: &Value) -> Result<Sweep, Error> {
        let metadata = &file["_metadata"];
        if metadata["tool"] != TOOL {
            return Err(Error::Sweep(format!("not written by `{TOOL}`")));
        }
        let version = &metadata["format_version"];
        if !is_same(version, &FORMAT_VERSION.into()) {
            let is_newer = version.as_f64().is_some_and(|it| it > FORMAT_VERSION as f64);
            let cause = if is_newer { "needs a newer recanon" } else { "recanon never wrote" };
            return Err(Error::Sweep(format!("has format version {version}, which {cause}")));
        }
        let mut sweep = Sweep::empty(members(metadata).collect());
        sweep.earlier_seconds = file["__summary__"]["elapsed_s"].as_f64().unwrap_or(0.0);
        for machine in metadata["machines"].as_array().into_iter().flatten() {
            sweep.add_machine(&members(machine).collect());
        }
        for (key, value) in members(file).filter(|(key, _)| key != "_metadata" && key != "__summary__") {
            let holds_results = key == "__failures__" || key.ends_with(".py");
            if holds_results && !value.is_object() {
                return Err(Error::Sweep(format!("{key:.200}: not an object")));
            } else if key == "__failures__" {
                for (key, fields) in members(&value) {
                    let (file, label) = key.split_once(LABEL_MARK).unwrap_or((&key, ""));
                    sweep.restore(file, label, fields, true)?;
                }
            } else if holds_results {
                members(&value).try_for_each(|(label, fields)| sweep.restore(&key, &label, fields, false))?;
            } else {
                sweep.others.insert(key, value);
            }
        }
        let ended = sweep.ended();
        sweep.selections = Selections::take(&mut sweep.metadata, &ended)
            .map_err(|error| Error::Sweep(format!("its `selections` or `pending` are damaged: {error}")))?;
        sweep.is_cut_short = !sweep.is_complete() && sweep.selections.has_all(&ended);
        Ok(sweep)
    }

    fn restore(&mut self, file: &str, label: &str, fields: Value, is_failure: bool) -> Result<(), Error> {
        let has_time = fields["compiled_us"].as_f64().is_some_and(|time| time >= 0.0);
        let point = fields["point"].as_str().filter(|_| is_failure || has_time);
        let point =
            point.ok_or_else(|| Error::Sweep(format!("{file:.200}, {label:.80}: no point or no time")))?;
        let (work, guessed) = (fields["work"].as_str().map(String::from), BTreeMap::new());
        let place = Place { file: file.into(), label: label.into(), point: point.into(), work, guessed };
        self.insert(Entry { place, fields, is_failure });
        Ok(())
    }

    fn insert(&mut self, mut entry: Entry) {
        entry.place.file = privacy::key(&self.scrubber, &entry.place.file);
        if entry.is_failure {
            privacy::failure(&self.scrubber, &mut entry.fields);
        }
        self.entries.insert(entry.place.key(), entry);
    }

    /// Whether the point has been measured.
    pub fn has_time(&self, place: &Place) -> bool {
        self.entries.get(&place.key()).is_some_and(|entry| !entry.is_failure)
    }

    /// Whether it has a time under the name of `place`, but of other work.
    fn has_other_time(&self, place: &Place) -> bool {
        let timed = self.entries.get(&place.key()).filter(|entry| !entry.is_failure);
        timed
            .and_then(|entry| entry.place.work.as_ref().zip(place.work.as_ref()))
            .is_some_and(|(a, b)| a != b)
    }

    /// Whether the run that wrote it came to its end.
    pub fn is_complete(&self) -> bool {
        self.metadata.get("complete") == Some(&Value::Bool(true))
    }

    /// Notes the points that were chosen, and those of them that this shard is to measure.
    pub fn select<'a>(&mut self, all: impl Iterator<Item = &'a Place>, own: impl Iterator<Item = &'a Place>) {
        self.chosen = all.cloned().collect();
        self.selections.select(self.chosen.iter().map(Place::name).collect(), own.map(Place::name).collect());
    }

    /// Notes the value that a symbol of the points was given.
    pub fn bind(&mut self, symbol: &str, value: i64) {
        self.note_binding(symbol, value.into());
    }

    fn note_binding(&mut self, symbol: &str, value: Value) {
        if let Value::Object(bound) = self.metadata.entry("bind").or_insert(json!({})) {
            bound.insert(symbol.into(), value);
        }
    }

    /// Ends a run that went through its points. It is complete if it lacks none but those of other shards.
    pub fn end_run(&mut self, is_shard: bool) {
        if !is_shard {
            self.selections.own_all();
        }
        self.metadata.insert("complete".into(), self.selections.has_own(&self.ended()).into());
    }

    /// Ends a merge. It is complete if it has every point that any of its parts was chosen from.
    pub fn end_merge(&mut self) {
        self.selections.own_all();
        let is_complete = !self.is_cut_short && self.selections.has_all(&self.ended());
        self.metadata.insert("complete".into(), is_complete.into());
    }

    /// The points that it is known to lack, as `FOLDER@POINT`.
    pub fn missing(&self) -> Vec<String> {
        self.selections.missing(&self.ended())
    }

    fn ended(&self) -> Names {
        self.entries.values().map(|entry| entry.place.name()).collect()
    }

    /// Whether it has a time for every point that `earlier` has one for, under the same conditions and from the
    /// same hardware and versions.
    fn remakes(&self, earlier: &Sweep) -> bool {
        conditions::check(&self.metadata, &earlier.metadata).is_ok()
            && self.metadata.get("bind") == earlier.metadata.get("bind")
            && earlier.machines.iter().all(|machine| self.knows(machine))
            && earlier.entries.iter().all(|(key, entry)| match entry.is_failure {
                true => self.entries.contains_key(key),
                false => self.entries.get(key).is_some_and(|ours| {
                    // Without a digest, only the bytes tell of the work.
                    let sign = if entry.place.work.is_some() { "work" } else { "total_bytes" };
                    !ours.is_failure && is_same(&ours.fields[sign], &entry.fields[sign])
                }),
            })
    }

    /// Checks that it was measured with the `stated` members of `_metadata`.
    pub fn check_conditions(&self, stated: &Map<String, Value>) -> Result<(), Error> {
        let stated = Sweep::empty(stated.clone()).metadata;
        let recorded = |key| self.metadata.get(key).unwrap_or(&Value::Null);
        stated.iter().try_for_each(|(key, value)| conditions::check_one(key, value, recorded(key)))
    }

    /// The numbers of points that were measured, that failed, and that the backend had nothing for.
    pub fn counts(&self) -> [usize; 3] {
        tally(self.entries.values().map(Entry::status))
    }

    /// Notes what became of a point. `same_as` is the equal point that was measured in its stead.
    pub fn record(&mut self, place: &Place, outcome: &Outcome, same_as: Option<&Place>) {
        let (mut fields, is_failure) = match outcome {
            Outcome::Measured(measurement) => (json!(measurement), false),
            Outcome::Failed(failure) => (json!(failure), true),
        };
        if let Outcome::Failed(failure) = outcome {
            fields["status"] = if failure.is_skip() { "skipped" } else { "failed" }.into();
        } else {
            (fields["coord_descent_us"], fields["gap_cd"]) = (Value::Null, Value::Null);
            if self.metadata.get("verify") == Some(&Value::Bool(true)) {
                fields["verified"] = true.into();
            }
        }
        fields["point"] = place.point.as_str().into();
        if let Some(work) = &place.work {
            fields["work"] = work.as_str().into();
        }
        if !place.guessed.is_empty() {
            fields["guessed"] = json!(place.guessed);
        }
        if let Some(other) = same_as {
            fields["same_as"] = other.name().into();
        }
        self.insert(Entry { place: place.clone(), fields, is_failure });
    }

    /// Notes a machine that has measured something.
    pub fn add_machine(&mut self, machine: &Map<String, Value>) {
        let mut machine = machine.clone();
        privacy::settings(&self.scrubber, machine.values_mut());
        if !machine.is_empty() && !self.knows(&machine) {
            self.machines.push(machine);
        }
    }

    fn knows(&self, machine: &Map<String, Value>) -> bool {
        self.machines.iter().any(|known| {
            let mut lasting = machine.iter().filter(|(key, _)| !machine::MOMENTARY.contains(&&***key));
            lasting.all(|(key, value)| known.get(key).is_some_and(|it| is_same(it, value)))
        })
    }

    /// The number of machines that differ in hardware or versions.
    pub fn kinds_of_machine(&self) -> usize {
        self.machines.len()
    }

    /// Takes on the results of `other`, which replace ours. But a time stays before a failure, and a wrong
    /// result before a time.
    ///
    /// # Errors
    /// If it was measured under other conditions, or before a point was edited. Nothing is changed then.
    pub fn merge(&mut self, mut other: Sweep) -> Result<(), Error> {
        conditions::check(&self.metadata, &other.metadata)?;
        let timed = self.entries.values().filter(|entry| !entry.is_failure).map(|entry| &entry.place);
        if let Some(place) = self.chosen.iter().chain(timed).find(|place| other.has_other_time(place)) {
            let cause = "is of another program or other inputs; measure anew, into another file";
            return Err(Error::Sweep(format!("its time for {} {cause}", place.name())));
        }
        for (symbol, value) in other.metadata.get("bind").into_iter().flat_map(members) {
            self.note_binding(&symbol, value);
        }
        self.is_cut_short |= other.is_cut_short;
        self.selections.merge(std::mem::take(&mut other.selections));
        self.earlier_seconds += other.earlier_seconds;
        other.machines.iter().for_each(|machine| self.add_machine(machine));
        for (key, entry) in std::mem::take(&mut other.entries) {
            if self.entries.get(&key).is_none_or(|ours| entry.weight() >= ours.weight()) {
                self.entries.insert(key, entry);
            }
        }
        self.take_notes(other);
        Ok(())
    }

    /// Takes on the keys that only `other` has.
    fn take_notes(&mut self, other: Sweep) {
        other.metadata.into_iter().for_each(|(key, value)| _ = self.metadata.entry(key).or_insert(value));
        self.others.extend(other.others);
    }

    /// The file, after `seconds` more of measuring.
    pub fn to_json(&self, seconds: f64) -> Value {
        let (mut file, mut failures) = (json!({"_metadata": self.metadata}), Map::new());
        let entries: Vec<_> = self.entries.iter().collect();
        let mut folders = Vec::new();
        for of_folder in entries.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            let path = &of_folder[0].1.place.file;
            for (_, Entry { place, fields, is_failure }) in of_folder {
                if *is_failure {
                    failures.insert(format!("{path}{LABEL_MARK}{}", place.label), fields.clone());
                } else {
                    file[path][&place.label] = fields.clone();
                }
            }
            folders.extend(of_folder.iter().map(|(_, entry)| entry.status()).min());
        }
        let [repros, points] = [tally(folders.into_iter()), self.counts()].map(
            |[ok, failed, skipped]| json!({"total": ok + failed + skipped, "ok": ok, "failed": failed, "skipped": skipped}),
        );
        let metadata = &mut file["_metadata"];
        (metadata["n_repros"], metadata["n_results"]) = (repros["ok"].clone(), repros["ok"].clone());
        metadata["pytorch_commit"] =
            json!(self.machines.first().and_then(|first| first.get("pytorch_commit")));
        metadata["machines"] = json!(self.machines);
        self.selections.write(metadata, &self.ended());
        self.others.iter().for_each(|(key, value)| file[key] = value.clone());
        if !failures.is_empty() {
            file["__failures__"] = failures.into();
        }
        let mut summary = repros.clone();
        summary["elapsed_s"] = (((self.earlier_seconds + seconds) * 10.0).round() / 10.0).into();
        (summary["points"], summary["repros"]) = (points, repros);
        file["__summary__"] = summary;
        file
    }
}

/// In the order in which one decides for a folder.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Measured,
    Failed,
    Skipped,
}

impl Entry {
    /// Of two for one point the heavier counts.
    fn weight(&self) -> u8 {
        if self.is_failure { 2 * u8::from(self.fields["category"] == "verification") } else { 1 }
    }

    fn status(&self) -> Status {
        match self.is_failure {
            false => Status::Measured,
            true if self.fields["status"] == "skipped" => Status::Skipped,
            true => Status::Failed,
        }
    }
}

fn tally(statuses: impl Iterator<Item = Status>) -> [usize; 3] {
    let mut counts = [0; 3];
    statuses.for_each(|status| counts[status as usize] += 1);
    counts
}

fn members(object: &Value) -> impl Iterator<Item = (String, Value)> {
    object.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value.clone()))
}
