//! The file of results: the public runner's format, with more keys.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value, json};

use crate::{Backend, Error, Outcome, Settings, machine};

const FORMAT_VERSION: u64 = 1;
const TOOL: &str = "recanon bench";
const LABEL_MARK: &str = "::SHAPE::";
const CONDITIONS: [&str; 7] = ["backend", "device", "l2", "seed", "verify", "inductor_config", "specialize"];

/// Which point a result belongs to.
#[derive(Clone, Debug)]
pub struct Place {
    /// The path of its `repro.py`.
    pub file: String,
    /// Its label there.
    pub label: String,
    /// Its id.
    pub point: String,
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
        let metadata = [own, settings.conditions()].iter().flat_map(members).collect();
        Sweep {
            metadata,
            machines: Vec::new(),
            entries: BTreeMap::new(),
            others: Map::new(),
            earlier_seconds: 0.0,
        }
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
        let machines = metadata["machines"].as_array().into_iter().flatten();
        let mut sweep = Sweep {
            metadata: members(metadata).collect(),
            machines: machines.map(|machine| members(machine).collect()).collect(),
            entries: BTreeMap::new(),
            others: Map::new(),
            earlier_seconds: file["__summary__"]["elapsed_s"].as_f64().unwrap_or(0.0),
        };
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
        Ok(sweep)
    }

    fn restore(&mut self, file: &str, label: &str, fields: Value, is_failure: bool) -> Result<(), Error> {
        let has_time = fields["compiled_us"].as_f64().is_some_and(|time| time >= 0.0);
        let point = fields["point"].as_str().filter(|_| is_failure || has_time);
        let point =
            point.ok_or_else(|| Error::Sweep(format!("{file:.200}, {label:.80}: no point or no time")))?;
        let place = Place { file: file.into(), label: label.into(), point: point.into() };
        self.insert(Entry { place, fields, is_failure });
        Ok(())
    }

    /// A failure never replaces a time.
    fn insert(&mut self, entry: Entry) {
        if !(entry.is_failure && self.has_time(&entry.place)) {
            self.entries.insert(entry.place.key(), entry);
        }
    }

    /// Whether the point has been measured.
    pub fn has_time(&self, place: &Place) -> bool {
        self.entries.get(&place.key()).is_some_and(|entry| !entry.is_failure)
    }

    /// Whether the run that wrote it came to its end.
    pub fn is_complete(&self) -> bool {
        self.metadata.get("complete") == Some(&Value::Bool(true))
    }

    /// Marks the run as ended, or as under way.
    pub fn set_complete(&mut self, is_complete: bool) {
        self.metadata.insert("complete".into(), is_complete.into());
    }

    /// Notes that the sweep, with all its shards, is to have at least so many points.
    pub fn expect_points(&mut self, count: u64) {
        self.metadata.insert("selected".into(), count.max(self.selected()).into());
    }

    fn selected(&self) -> u64 {
        self.metadata.get("selected").and_then(Value::as_f64).unwrap_or(0.0) as u64
    }

    /// Whether it has as many points as were expected.
    pub fn has_all_points(&self) -> bool {
        self.entries.len() as u64 >= self.selected()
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
        if let Some(other) = same_as {
            fields["same_as"] = other.name().into();
        }
        self.insert(Entry { place: place.clone(), fields, is_failure });
    }

    /// Notes a machine that has measured something.
    pub fn add_machine(&mut self, machine: &Map<String, Value>) {
        let is_known = |known: &Map<String, Value>| {
            let mut lasting = machine.iter().filter(|(key, _)| !machine::MOMENTARY.contains(&&***key));
            lasting.all(|(key, value)| known.get(key).is_some_and(|it| is_same(it, value)))
        };
        if !machine.is_empty() && !self.machines.iter().any(is_known) {
            self.machines.push(machine.clone());
        }
    }

    /// The number of machines that differ in hardware or versions.
    pub fn kinds_of_machine(&self) -> usize {
        self.machines.len()
    }

    /// Takes on the results of `other`, whose times replace ours.
    ///
    /// # Errors
    /// If it was measured under other conditions. Nothing is changed then.
    pub fn merge(&mut self, other: Sweep) -> Result<(), Error> {
        for key in CONDITIONS {
            let [ours, theirs] =
                [&*self, &other].map(|sweep| sweep.metadata.get(key).unwrap_or(&Value::Null));
            if !is_same(ours, theirs) {
                return Err(Error::Sweep(format!("was measured with {key} {theirs}, not {ours}")));
            }
        }
        self.set_complete(self.is_complete() && other.is_complete());
        self.expect_points(other.selected());
        self.earlier_seconds += other.earlier_seconds;
        other.metadata.into_iter().for_each(|(key, value)| _ = self.metadata.entry(key).or_insert(value));
        other.machines.iter().for_each(|machine| self.add_machine(machine));
        other.entries.into_values().for_each(|entry| self.insert(entry));
        self.others.extend(other.others);
        Ok(())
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

/// Tools that rewrite JSON turn `2` into `2.0`.
fn is_same(a: &Value, b: &Value) -> bool {
    a == b || (a.is_f64() != b.is_f64() && a.as_f64() == b.as_f64())
}

fn members(object: &Value) -> impl Iterator<Item = (String, Value)> {
    object.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value.clone()))
}
