//! From a sweep to the public runner's format, with more keys.

use serde_json::{Map, Value, json};

use crate::conditions;
use crate::entry::{Entry, LABEL_MARK};
use crate::setup::{FORMAT_VERSION, SCHEMA_VERSION};
use crate::sweep::{Counts, Sweep};

pub(crate) fn text(sweep: &Sweep) -> String {
    let mut entries = Vec::from_iter(&sweep.entries);
    entries.sort_by_key(|entry| (&entry.folder, &entry.point));
    let folders = Vec::from_iter(entries.chunk_by(|a, b| a.folder == b.folder));
    let repros: Counts =
        folders.iter().filter_map(|it| it.iter().map(|entry| entry.status()).min()).collect();

    let (mut file, mut failures) = (json!({"_metadata": metadata(sweep, repros.measured)}), Map::new());
    for of_folder in folders {
        // Shards may have reached one folder by several paths.
        let path = &of_folder[0].file;
        for Entry { label, result, saved, .. } in of_folder {
            let label = label.as_deref().unwrap_or_default();
            match result {
                Ok(_) => file[path][label] = saved.clone(),
                Err(_) => _ = failures.insert(format!("{path}{LABEL_MARK}{label}"), saved.clone()),
            }
        }
    }
    sweep.notes.iter().for_each(|(key, value)| file[key] = value.clone());
    if !failures.is_empty() {
        file["__failures__"] = failures.into();
    }
    let mut summary = counted(repros);
    summary["elapsed_s"] = sweep.elapsed_s().into();
    (summary["points"], summary["repros"]) = (counted(sweep.counts()), counted(repros));
    file["__summary__"] = summary;
    recanon_ir::json::to_pretty(&file)
}

fn metadata(sweep: &Sweep, repros: usize) -> Value {
    let setup = &sweep.setup;
    let mut metadata = json!({
        "schema_version": SCHEMA_VERSION,
        "format_version": FORMAT_VERSION,
        "tool": setup.tool,
        "recanon_version": env!("CARGO_PKG_VERSION"),
        "commit": sweep.metadata.get("commit").unwrap_or(&"".into()),
        "pytorch_commit": setup.machines.first().and_then(|first| first.pytorch_commit.as_ref()),
        "pytorch_ref": sweep.metadata.get("pytorch_ref"),
        "timestamp": setup.timestamp,
        "workload_kind": match setup.backend.as_deref() {
            Some("oracle") => "oracle",
            _ if !sweep.entries.is_empty() && sweep.entries.iter().all(|it| it.share.is_some()) => "full_graph",
            _ => "repro",
        },
        "complete": sweep.is_complete(),
    });
    let stated = conditions::named(setup).into_iter().filter(|(_, value)| !value.is_null());
    stated.for_each(|(key, value)| metadata[key] = value);
    metadata["inductor_config"] = json!(setup.inductor_config);
    if !setup.bind.is_empty() {
        metadata["bind"] = json!(setup.bind);
    }
    (metadata["n_repros"], metadata["n_results"]) = (repros.into(), repros.into());
    let machines = setup.machines.iter().filter(|machine| !machine.saved.is_empty());
    metadata["machines"] = machines.map(|machine| json!(machine.saved)).collect();
    sweep.selections.write(&mut metadata, &sweep.ended());
    for (key, value) in &sweep.metadata {
        if metadata.get(key).is_none() {
            metadata[key] = value.clone();
        }
    }
    metadata
}

fn counted(Counts { measured, failed, skipped }: Counts) -> Value {
    json!({"total": measured + failed + skipped, "ok": measured, "failed": failed, "skipped": skipped})
}
