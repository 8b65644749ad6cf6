//! The kernels of a trace, with the source line that each line of IR comes from.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;
use recanon_scrub::Scrubber;
use recanon_trace::{Compilation, Recording};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::packed;

/// The stages that are text, in the compiler's order.
const STAGES: [&str; 8] = ["ttir", "ttgir", "ttadapter", "llir", "ptx", "amdgcn", "bcmlir", "sass"];

#[derive(Serialize)]
pub(super) struct Kernel<'a> {
    name: &'a str,
    hash: &'a str,
    launches: usize,
    warps: Option<u64>,
    pipeline_stages: Option<u64>,
    shared_bytes: Option<u64>,
    code: String,
}

#[derive(Serialize)]
struct Code<'a> {
    file: Option<&'a str>,
    first_line: u64,
    source: Option<&'a str>,
    stages: Vec<(&'a str, String)>,
    #[serde(flatten)]
    mappings: Mappings,
}

/// The part of `source_mappings` that leads from a source line, through `<stage>_lines`, to lines of IR.
#[derive(Serialize, Deserialize)]
struct Mappings {
    python: BTreeMap<String, BTreeMap<String, Vec<String>>>,
}

/// Teaches `scrubber` the names in the trace's paths. A generated kernel's own tells less than its stack's.
pub(super) fn learn_names(scrubber: &mut Scrubber, recording: &Recording) {
    recording.files.iter().for_each(|file| scrubber.learn(&file.to_string_lossy()));
    for event in recording.compilations().iter().map(Compilation::event) {
        let source = &event["payload"]["python_source"];
        let frames = event["stack"].as_array().into_iter().flatten().map(|frame| &frame["filename"]);
        let texts = [&source["file_path"], &source["code"]].into_iter().chain(frames);
        texts.filter_map(|text| text.as_str()).for_each(|text| scrubber.learn(text));
    }
}

pub(super) fn of<'a>(recording: &'a Recording, scrubber: &Scrubber) -> serde_json::Result<Vec<Kernel<'a>>> {
    let mut launches = HashMap::<&str, usize>::new();
    let real = recording.launches.iter().filter(|launch| !launch.is_trial);
    for compilation in real.filter_map(|launch| recording.compilation_of(launch)) {
        *launches.entry(compilation.hash()).or_default() += 1;
    }
    let kernels = recording.compilations().par_iter().map(|compilation| {
        let option = |name: &str| compilation.metadata()[name].as_u64();
        Ok(Kernel {
            name: compilation.name(),
            hash: compilation.hash(),
            launches: launches.get(compilation.hash()).copied().unwrap_or(0),
            warps: option("num_warps"),
            pipeline_stages: option("num_stages"),
            shared_bytes: option("shared"),
            code: packed::pack(&code(compilation, scrubber)?, scrubber)?,
        })
    });
    kernels.collect()
}

/// A diff of two traces, with what differs in each pair packed.
pub(super) fn changes(diff: &Value, scrubber: &Scrubber) -> serde_json::Result<Value> {
    let pair = |it: &Value| {
        let differences = it["differences"].as_array().into_iter().flatten();
        let mut parts = Vec::from_iter(differences.map(|it| &it["part"]));
        parts.dedup();
        let packed = packed::pack(&it["differences"], scrubber)?;
        Ok(json!({"names": it["names"], "retuned": it["retuned"], "parts": parts, "packedDiff": packed}))
    };
    let pairs =
        diff["pairs"].as_array().into_iter().flatten().map(pair).collect::<serde_json::Result<Value>>()?;
    Ok(json!({"added": diff["added"], "gone": diff["gone"], "pairs": pairs}))
}

fn code<'a>(compilation: &'a Compilation, scrubber: &Scrubber) -> serde_json::Result<Code<'a>> {
    let source = &compilation.event()["payload"]["python_source"];
    let file = source["file_path"].as_str();
    let stages = Vec::from_iter(STAGES.iter().filter_map(|&name| Some((name, compilation.stage(name)?))));
    let mappings = recanon_trace::source_mappings(&stages, Some(file.unwrap_or_default()));
    let shown = |(name, text)| (name, recanon_scrub::without_hidden_paths(name, text, scrubber));
    Ok(Code {
        file,
        first_line: source["start_line"].as_u64().unwrap_or(1),
        source: source["code"].as_str(),
        stages: stages.into_iter().map(shown).collect(),
        mappings: serde_json::from_slice(&mappings)?,
    })
}
