//! The second pass: all events of one kernel, compressed.

use std::io;

use jiter::JsonValue;
use serde_json::{Map, Value, json};

use super::gzip::{Deflated, Deflater};
use super::index::{Autotuning, Compilation, Kernel, Launch, sha256};
use super::spool::Spool;
use crate::analysis::launch_diff::LaunchDiff;
use crate::analysis::roofline::Roofline;
use crate::analysis::{buffer_ops, loops};
use crate::json::{Json, Style, built, comma, integer, key, string};
use crate::mapping::Mapping;
use crate::stage::{self, STAGES};

/// The text that `launch_group_hash` is the hash of.
const GROUPED: Style =
    Style { sorted: true, ascii: true, without: &["timestamp", "pid", "function"], ..Style::PLAIN };
const ADDED_TO_LAUNCHES: [&str; 3] = ["launch_group_hash", "occurrence_id", "autotune_launch_type"];
const STAND_IN_OPTIONS: [&str; 5] = ["num_warps", "num_stages", "num_ctas", "maxnreg", "cluster_dims"];

pub(super) struct Written {
    pub(super) parts: Vec<Deflated>,
    pub(super) lacks_cross_maps: bool,
}

/// What the stages say about a kernel.
#[derive(Default)]
struct Findings {
    analysis: Map<String, Value>,
    roofline: Option<Roofline>,
    lacks_cross_maps: bool,
}

struct Writer<'a> {
    kernel: &'a Kernel,
    spool: &'a Spool,
    deflater: Deflater<'a>,
    out: Vec<u8>,
    /// The id of the next event that is made.
    occurrence: usize,
}

pub(super) fn write(kernel: &Kernel, spool: &Spool) -> io::Result<Written> {
    let mut writer = Writer::new(kernel, spool);
    let findings = match (kernel.compilation, kernel.launches.first()) {
        (Some(compilation), _) => writer.compilation(compilation)?,
        (None, Some(launch)) => writer.stand_in(launch).map(|()| Findings::default())?,
        (None, None) => Findings::default(),
    };

    // The roofline follows the launches and grows with them, so it is compressed apart, at the same time.
    let (mut diff, mut roofline) = (LaunchDiff::default(), None);
    if let Some(estimate) = findings.roofline.filter(|_| !kernel.launches.is_empty()) {
        let mut part = Writer::new(kernel, spool);
        let out = part.begin("roofline");
        key(out, "roofline").push(b'{');
        estimate.write_kernel(out);
        key(out, "per_launch").push(b'[');
        roofline = Some((estimate, part));
    }
    for launch in &kernel.launches {
        let bytes = spool.get(launch.record)?;
        let event = writer.launch(parsed(&bytes)?, launch)?;
        diff.add(&event, launch.ordinal);
        if let Some((estimate, part)) = &mut roofline {
            comma(&mut part.out);
            estimate.write_launch(&mut part.out, &event, launch.ordinal, launch.occurrence);
            part.deflater.drain(&mut part.out)?;
        }
    }
    if !findings.analysis.is_empty() {
        let event =
            json!({"event_type": "ir_analysis", "hash": kernel.hash, "ir_analysis": findings.analysis});
        built(&mut writer.out, &event);
        writer.out.push(b'\n');
    }

    let mut parts = Vec::new();
    if let Some((_, mut part)) = roofline {
        part.out.extend(b"]}}\n");
        parts.push(std::mem::replace(&mut writer, part).finish()?);
    }
    if !kernel.launches.is_empty() {
        diff.write(writer.begin("launch_diff"));
        writer.out.extend(b"}\n");
    }
    parts.push(writer.finish()?);
    Ok(Written { parts, lacks_cross_maps: findings.lacks_cross_maps })
}

impl<'a> Writer<'a> {
    fn new(kernel: &'a Kernel, spool: &'a Spool) -> Writer<'a> {
        Writer {
            kernel,
            spool,
            deflater: Deflater::new(spool),
            out: Vec::new(),
            occurrence: kernel.occurrence,
        }
    }

    fn finish(self) -> io::Result<Deflated> {
        self.deflater.finish(&self.out)
    }

    /// Opens an event about the kernel.
    fn begin(&mut self, event_type: &str) -> &mut Vec<u8> {
        let out = &mut self.out;
        out.push(b'{');
        for (name, text) in
            [("event_type", event_type), ("hash", &self.kernel.hash), ("name", &self.kernel.name)]
        {
            string(key(out, name), text);
        }
        integer(key(out, "occurrence_id"), self.occurrence);
        self.occurrence += 1;
        out
    }

    fn compilation(&mut self, compilation: Compilation) -> io::Result<Findings> {
        let bytes = self.spool.get(compilation.record)?;
        let mut event = parsed(&bytes)?;
        *event.slot("occurrence_id") = JsonValue::Int(compilation.occurrence as i64);
        let mut payload = event.take("payload");
        payload.take("source_mappings");
        payload.take("ir_stages");
        let base = stage::text(&payload, "ttgir").and_then(|ttgir| warps(&ttgir));
        let metadata = payload.slot("metadata");
        if let (Some(base), Some(recorded)) = (base, metadata.get("num_warps").int())
            && base != recorded
            && *metadata.get("num_warps_base") == JsonValue::Null
        {
            *metadata.slot("num_warps_base") = JsonValue::Int(base);
        }

        let out = &mut self.out;
        out.push(b'{');
        Style::PLAIN.write_members(out, event.members());
        key(out, "payload").push(b'{');
        Style::PLAIN.write_members(out, payload.members());
        if let Some(stages) = payload.get("metadata").get("backend_name").text().and_then(stage::describe) {
            built(key(out, "ir_stages"), &stages);
        }

        let mapped = STAGES.iter().filter(|stage| stage.syntax.is_some());
        let texts: Vec<_> =
            mapped.filter_map(|stage| Some((stage.name, stage::text(&payload, stage.name)?))).collect();
        let texts: Vec<_> = texts.iter().map(|(name, text)| (*name, &**text)).collect();
        let (mapping, source) = (Mapping::new(&texts), payload.get("python_source"));
        if !texts.is_empty() {
            let path =
                (*source != JsonValue::Null).then(|| source.get("file_path").text().unwrap_or_default());
            mapping.write(key(out, "source_mappings"), path, |out| self.deflater.drain(out))?;
        }
        out.extend(b"}}\n");

        let text = |stage| texts.iter().find(|(name, _)| *name == stage).map(|(_, text)| *text);
        let mut analysis = Map::new();
        if let (Some(ttgir), Some(amdgcn)) = (text("ttgir"), text("amdgcn")) {
            buffer_ops::add(&mut analysis, ttgir, amdgcn);
        }
        if let (Some(ttir), Some(ttgir)) = (text("ttir"), text("ttgir"))
            && let Some(schedule) = loops::schedule(ttir, ttgir, &mapping, source)
        {
            analysis.insert("loop_schedules".into(), json!([schedule]));
        }
        Ok(Findings {
            analysis,
            roofline: text("ttir").map(Roofline::new),
            lacks_cross_maps: mapping.is_too_large,
        })
    }

    fn stand_in(&mut self, first: &Launch) -> io::Result<()> {
        let bytes = self.spool.get(first.record)?;
        let launch = parsed(&bytes)?;
        let reason = if self.kernel.has_made_up_hash {
            "These launches have no hash, and their name fits no compilation or several."
        } else {
            "The trace has launches of this kernel, but not its compilation."
        };
        let out = &mut self.out;
        out.extend(br#"{"event_type":"compilation","is_fake":true"#);
        string(key(out, "fake_reason"), reason);
        for name in ["pid", "timestamp"] {
            Style::PLAIN.write(key(out, name), launch.get(name));
        }
        Style::PLAIN.write(key(out, "stack"), &JsonValue::Array(launch.get("stack").items().to_vec().into()));
        integer(key(out, "occurrence_id"), self.occurrence);
        self.occurrence += 1;
        key(out, "payload").extend(br#"{"file_content":{},"file_path":{},"metadata":{"#);
        string(key(out, "hash"), &self.kernel.hash);
        string(key(out, "name"), &self.kernel.name);
        for name in STAND_IN_OPTIONS {
            Style::PLAIN.write(key(out, name), launch.get("compilation_metadata").get(name));
        }
        out.extend(b"}}}\n");
        Ok(())
    }

    /// Writes a launch, and gives it back without the fields that only number and label it.
    fn launch<'e>(&mut self, mut event: JsonValue<'e>, launch: &Launch) -> io::Result<JsonValue<'e>> {
        for name in ADDED_TO_LAUNCHES {
            event.take(name);
        }
        let group = group_hash(&event);

        let has_hash =
            event.get("compilation_metadata").get("hash").text().is_some_and(|hash| !hash.is_empty());
        if !has_hash && !self.kernel.has_made_up_hash {
            // The viewer and the peer's tools join by this hash alone.
            let metadata = event.slot("compilation_metadata");
            *metadata.slot("hash") = JsonValue::Str(self.kernel.hash.clone().into());
            *metadata.slot("name") = JsonValue::Str(self.kernel.name.clone().into());
            *event.slot("joined_by") = JsonValue::Str("name".into());
        }

        let out = &mut self.out;
        out.push(b'{');
        Style::LAUNCH.write_members(out, event.members());
        string(key(out, "launch_group_hash"), &group);
        integer(key(out, "occurrence_id"), launch.occurrence);
        if let Some(autotuning) = launch.autotuning {
            let label = match autotuning {
                Autotuning::Benchmark => "benchmark",
                Autotuning::Winner => "winner",
                Autotuning::CachedWinner => "cached_winner",
            };
            string(key(out, "autotune_launch_type"), label);
        }
        out.extend(b"}\n");
        self.deflater.drain(out).map(|()| event)
    }
}

pub(super) fn group_hash(launch: &JsonValue) -> String {
    let mut text = Vec::new();
    GROUPED.write(&mut text, launch);
    sha256(&text)[..16].into()
}

/// The first pass has read these bytes, so this fails only if the spool does.
pub(super) fn parsed(bytes: &[u8]) -> io::Result<JsonValue<'_>> {
    JsonValue::parse(bytes, false).map_err(|error| io::Error::other(error.to_string()))
}

/// The warps that the kernel was written for. Warp specialization adds to those in the metadata.
fn warps(ttgir: &str) -> Option<i64> {
    let rest = ttgir.split_once("\"ttg.num-warps\"")?.1.trim_start().strip_prefix('=')?.trim_start();
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
