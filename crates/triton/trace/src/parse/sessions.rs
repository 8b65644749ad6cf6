//! The records that tritonparse's viewer has for each call site of Triton's autotuner.

use std::collections::BTreeMap;
use std::io;

use indexmap::{IndexMap, IndexSet};
use jiter::JsonValue;
use serde_json::{Map, Value, json};

use super::index::{Autotuning, Kernel, Session};
use super::kernel::{group_hash, parsed};
use super::spool::{Span, Spool};
use crate::analysis::launch_diff::LaunchDiff;
use crate::autotuning::call_site;
use crate::event::owned;
use crate::json::Json;

const OPTIONS: [&str; 4] = ["num_warps", "num_stages", "num_ctas", "maxnreg"];
const OPTIONS_KEY: &str = "compilation_config_params";

fn read<T>(spool: &Spool, record: Span, look: impl FnOnce(&JsonValue) -> T) -> io::Result<T> {
    Ok(look(&parsed(&spool.get(record)?)?))
}

/// By the frame of their kernel: the analyses, numbered from `occurrence`, and then the summary.
pub(super) fn records<'k>(
    sessions: &IndexMap<String, Session>,
    kernels: &'k [Kernel],
    spool: &Spool,
    mut occurrence: usize,
) -> io::Result<IndexMap<Option<&'k str>, Vec<Value>>> {
    let kernels: BTreeMap<&str, &Kernel> = kernels.iter().map(|it| (it.hash.as_str(), it)).collect();
    let (mut by_frame, mut wins) = (IndexMap::<_, Vec<Value>>::new(), IndexMap::<String, usize>::new());
    for (id, session) in sessions {
        let launches = Launches::of(session, spool)?;
        if let Some(winner) = launches.winner_hash() {
            *wins.entry(winner.into()).or_default() += 1;
        }
        let first = session.compilations.keys().map(String::as_str).chain(launches.hashes()).next();
        let has_tuned = session.ids(true).len() > 1 || session.compilations.len() > 1;
        if let Some(kernel) = first.and_then(|hash| kernels.get(hash)).filter(|_| has_tuned) {
            let mut record =
                json!({"event_type": "autotune_analysis", "session_id": id, "name": kernel.name});
            session.analyse(&mut record, &launches, sessions, spool)?;
            by_frame.entry(kernel.frame.as_deref()).or_default().push(record);
        }
    }
    for records in by_frame.values_mut() {
        let wins = Map::from_iter(wins.iter().map(|(hash, &count)| (hash.clone(), count.into())));
        records.extend(
            (!wins.is_empty()).then(|| json!({"event_type": "autotune_summary", "winner_run_counts": wins})),
        );
        for record in records {
            (record["occurrence_id"], occurrence) = (occurrence.into(), occurrence + 1);
        }
    }
    Ok(by_frame)
}

/// The distinct launches of a session.
struct Launches {
    /// The last of each, by its `launch_group_hash`.
    groups: IndexMap<String, Value>,
    /// The group of the last that was no trial.
    selected: Option<String>,
    /// Its `sames` and `diffs`.
    diff: Value,
}

impl Launches {
    fn of(session: &Session, spool: &Spool) -> io::Result<Launches> {
        let (mut latest, mut selected) = (IndexMap::new(), None);
        for &(record, _, kind) in &session.launches {
            let group = read(spool, record, group_hash)?;
            selected = if kind == Autotuning::Benchmark { selected } else { Some(group.clone()) };
            latest.insert(group, record);
        }
        let (mut groups, mut diff) = (IndexMap::new(), LaunchDiff::default());
        for (group, record) in latest {
            read(spool, record, |event| {
                diff.add(event, groups.len());
                groups.insert(group, owned(event));
            })?;
        }
        let mut text = b"{".to_vec();
        diff.write(&mut text);
        text.push(b'}');
        let diff = owned(&parsed(&text)?);
        Ok(Launches { groups, selected, diff: json!({"sames": diff["sames"], "diffs": diff["diffs"]}) })
    }

    fn hashes(&self) -> impl Iterator<Item = &str> {
        self.groups.values().filter_map(|it| it["compilation_metadata"]["hash"].as_str())
    }

    fn winner_hash(&self) -> Option<&str> {
        self.groups[self.selected.as_ref()?]["compilation_metadata"]["hash"].as_str()
    }

    /// For each compilation, the values that each argument had, and which of them tell the compilations apart.
    fn arguments(&self) -> Value {
        let (mut configs, mut order) =
            (IndexMap::<&str, (Value, IndexMap<&String, Vec<&Value>>)>::new(), IndexSet::new());
        for launch in self.groups.values() {
            let metadata = &launch["compilation_metadata"];
            let Some(hash) = metadata["hash"].as_str() else { continue };
            let (_, values) = configs.entry(hash).or_insert_with(|| (options(metadata), IndexMap::new()));
            for (name, value) in launch["extracted_args"].as_object().into_iter().flatten() {
                order.insert(name);
                values.entry(name).or_default().push(value);
            }
        }
        let mut per_config = Map::new();
        for (hash, (options, values)) in &configs {
            let mut entry: Value =
                values.iter().map(|(&name, values)| (name.clone(), distribution(values))).collect();
            entry[OPTIONS_KEY] = options.clone();
            per_config.insert(hash.to_string(), entry);
        }
        let is_tensor = |name: &String| {
            configs.values().flat_map(|it| it.1.get(name)).flatten().any(|it| it["type"] == "tensor")
        };
        let of_argument = |all: &Value| {
            if all["unique_count"] == 1 { all["values"][0]["value"].clone() } else { all.clone() }
        };
        let column = |value: &dyn Fn(&Value) -> Value| {
            Map::from_iter(per_config.iter().map(|(hash, it)| (hash.clone(), value(it))))
        };
        let columns = (OPTIONS.iter().map(|&key| (key, column(&|it| it[OPTIONS_KEY][key].clone())))).chain(
            order
                .iter()
                .filter(|it| !is_tensor(it))
                .map(|name| (name.as_str(), column(&|it| of_argument(&it[name])))),
        );
        let mut settings = json!({"sames": {}, "varies": {}});
        for (name, column) in columns.filter(|(_, it)| !it.values().all(Value::is_null)) {
            match column
                .values()
                .next()
                .filter(|&first| column.values().all(|it| it == first && it.get("values").is_none()))
            {
                Some(only) => settings["sames"][name] = only.clone(),
                None => settings["varies"][name] = column.into(),
            }
        }
        json!({
            "summary_version": 1,
            "unchanged_args": self.diff["sames"].get("extracted_args").unwrap_or(&json!({})),
            "per_config_args": per_config,
            "arg_order": Vec::from_iter(order),
            "autotune_configs": settings,
        })
    }
}

impl Session {
    fn ids(&self, of_trials: bool) -> Vec<usize> {
        self.launches
            .iter()
            .filter(|it| (it.2 == Autotuning::Benchmark) == of_trials)
            .map(|it| it.1)
            .collect()
    }

    fn analyse(
        &self,
        record: &mut Value,
        launches: &Launches,
        all: &IndexMap<String, Session>,
        spool: &Spool,
    ) -> io::Result<()> {
        let first = self.compilations.values().chain(self.launches.iter().map(|it| &it.0)).next();
        let site = |event: &JsonValue| {
            call_site(event.get("stack").items()).into_iter().flatten().map(owned).collect::<Value>()
        };
        record["session_stack"] = first.map(|&it| read(spool, it, site)).transpose()?.into();
        (record["selected_hash"], record["winner_compilation_hash"]) =
            (launches.selected.clone().into(), launches.winner_hash().into());

        // One that found its choice in a cache has the rivals of those that made it.
        let has_rivals = |it: &&Session| {
            it.compilations.len() > 1
                && launches.winner_hash().is_some_and(|hash| it.compilations.contains_key(hash))
        };
        let sources =
            if self.compilations.is_empty() { all.values().filter(has_rivals).collect() } else { vec![self] };
        let groups =
            IndexSet::<Vec<&String>>::from_iter(sources.iter().map(|it| it.compilations.keys().collect()));
        record["possible_groups"] = json!(Vec::from_iter(groups));
        record["compilation_analysis"] = self.compilation_analysis(spool)?;

        let (trials, runs, has_launches) = (self.ids(true), self.ids(false), !launches.groups.is_empty());
        let analysis = || json!({"launch_group_hashes": Vec::from_iter(launches.groups.keys()), "launch_params_diff": launches.diff});
        (record["launch_analysis"], record["cache_usage"]) =
            (has_launches.then(analysis).into(), trials.is_empty().into());
        record["launch_ranges"] = json!({"benchmark": ranges(&trials), "winner": ranges(&runs)});
        record["launch_occurrence_ids"] = json!({"benchmark": trials, "winner": runs});
        if has_launches {
            record["autotune_args_summary"] = launches.arguments();
        }
        if let Some(it) = self.result.map(|it| read(spool, it, owned)).transpose()? {
            record["autotune_result"] = json!({
                "best_config": it["best_config"],
                "configs_timings": it["configs_timings"],
                "benchmark_duration": it["duration"],
                "cache_hit": it["cache_hit"],
            });
        }
        Ok(())
    }

    fn compilation_analysis(&self, spool: &Spool) -> io::Result<Value> {
        let Some((_, &first)) = self.compilations.first() else { return Ok(Value::Null) };
        let config = |(hash, &record): (&String, &Span)| {
            let metadata = read(spool, record, |it| owned(it.get("payload").get("metadata")))?;
            Ok(json!({OPTIONS_KEY: options(&metadata), "compilation_hash": hash}))
        };
        let common = |it: &JsonValue| json!({"stack": owned(it.get("stack")), "python_source": owned(it.get("payload").get("python_source"))});
        Ok(json!({
            "configs": self.compilations.iter().map(config).collect::<io::Result<Value>>()?,
            "compilation_hashes": Vec::from_iter(self.compilations.keys()),
            "common_info": read(spool, first, common)?,
        }))
    }
}

fn options(metadata: &Value) -> Value {
    let known = OPTIONS.into_iter().filter(|&key| !metadata[key].is_null());
    known.map(|key| (key, metadata[key].clone())).collect()
}

/// The commonest first.
fn distribution(values: &[&Value]) -> Value {
    let mut counts = IndexMap::<&Value, usize>::new();
    values.iter().for_each(|value| *counts.entry(value).or_default() += 1);
    counts.sort_by(|_, a, _, b| b.cmp(a));
    let listed = Vec::from_iter(counts.iter().map(|(value, count)| json!({"value": value, "count": count})));
    json!({"unique_count": listed.len(), "values": listed})
}

/// Such as `1-3, 7`.
fn ranges(ids: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    Vec::from_iter(ids.chunk_by(|a, b| a + 1 == *b).map(range)).join(", ")
}
