//! The Inductor frame that a kernel belongs to, spelt as its file is named: `f0_fc0_a0_cai-`.

use std::io;
use std::path::Path;

use jiter::JsonValue;
use recanon_ir::Diagnostic;
use rustc_hash::FxHashMap;

use super::options::ParseOptions;
use super::sources;
use crate::json::Json;
use crate::log::{Content, Lines, MAX_LINE_BYTES, OVER_LIMIT};

/// A longer line is a payload, which says nothing of frames.
const MAX_HEADER_BYTES: usize = 1 << 20;

/// The frame of each kernel file that PyTorch's logs name. Compile workers do not know theirs.
#[derive(Default)]
pub(super) struct Frames(FxHashMap<String, String>);

impl Frames {
    pub(super) fn read(
        source: &Path,
        options: &ParseOptions,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Frames, Diagnostic> {
        let beside = if source.is_dir() { source.into() } else { source.with_file_name(".") };
        let mut paths = sources::entries(&beside).unwrap_or_default();
        if let Some(folder) = &options.torch_trace_dir {
            paths.extend(sources::entries(folder).map_err(|error| Diagnostic::error(folder, error))?);
        }
        let mut frames = Frames::default();
        for path in paths {
            let name = sources::name(&path);
            if name.contains("dedicated_log_torch_trace_")
                && name.ends_with(".log")
                && path.is_file()
                && let Err(error) = frames.add(&path)
            {
                diagnostics.push(Diagnostic::warning(&path, error));
            }
        }
        Ok(frames)
    }

    /// A record is `prefix] {json}`, and the lines of its payload follow, each behind a tab.
    fn add(&mut self, log: &Path) -> io::Result<()> {
        let (mut frame, mut lines) = (None, Lines::open(log, MAX_LINE_BYTES)?);
        while let Some(line) = lines.read(MAX_HEADER_BYTES) {
            let line = match &line.content {
                Content::Held(bytes) => String::from_utf8_lossy(bytes),
                Content::Long => continue,
                Content::OverLimit => {
                    return Err(io::Error::other(format!("line {} {OVER_LIMIT}", lines.count)));
                }
            };
            if !line.starts_with('\t') {
                let record =
                    line.split_once("] ").filter(|(_, json)| json.contains("\"inductor_output_code\""));
                frame = record.and_then(|(_, json)| spelt(&JsonValue::parse(json.as_bytes(), true).ok()?));
            } else if let (Some(frame), Some(path)) = (&frame, line.strip_prefix("\t# kernel path: ")) {
                self.0.insert(path.trim().into(), frame.clone());
            }
        }
        Ok(())
    }

    /// The frame of a compilation, or of the stand-in for a launch.
    pub(super) fn of(&self, event: &JsonValue) -> Option<String> {
        let payload = event.get("payload");
        spelt(payload.get("pt_info")).or_else(|| {
            let callers =
                event.get("stack").items().iter().filter_map(|caller| caller.get("filename").text());
            let own = payload.get("python_source").get("file_path").text();
            own.into_iter().chain(callers).find_map(|path| self.0.get(path)).cloned()
        })
    }
}

/// Only integers count, so nothing else from a log gets into a path.
fn spelt(ids: &JsonValue) -> Option<String> {
    let id = |key, absent: &str| ids.get(key).int().map_or(absent.into(), |id| id.to_string());
    ids.get("frame_id").int().or(ids.get("frame_compile_id").int())?;
    let (frame, compile) = (id("frame_id", "None"), id("frame_compile_id", "None"));
    Some(format!("f{frame}_fc{compile}_a{}_cai{}", id("attempt", "0"), id("compiled_autograd_id", "-")))
}
