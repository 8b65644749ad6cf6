//! The stages of each backend's compiler, and their text in a compilation.

use std::borrow::Cow;
use std::path::Path;

use jiter::JsonValue;
use serde_json::{Value, json};

use crate::json::Json;
use crate::locations::Syntax;

/// The most that is read of a stage that the log names but does not hold.
const MAX_FILE_BYTES: u64 = 64 << 20;

pub(crate) struct Stage {
    pub(crate) name: &'static str,
    /// How it gives source locations, if it does.
    pub(crate) syntax: Option<Syntax>,
    order: u32,
    highlighting: &'static str,
    backends: &'static [&'static str],
}

const fn stage(
    name: &'static str,
    syntax: Option<Syntax>,
    order: u32,
    highlighting: &'static str,
    backends: &'static [&'static str],
) -> Stage {
    Stage { name, syntax, order, highlighting, backends }
}

pub(crate) const STAGES: [Stage; 12] = [
    stage("ttir", Some(Syntax::Mlir), 10, "mlir", &["cuda", "hip", "cann"]),
    stage("ttgir", Some(Syntax::Mlir), 20, "mlir", &["cuda", "hip"]),
    stage("ttadapter", Some(Syntax::Mlir), 20, "mlir", &["cann"]),
    stage("llir", Some(Syntax::Llvm), 30, "llvm", &["cuda", "hip"]),
    stage("mlirbc", None, 30, "plaintext", &["cann"]),
    stage("ptx", Some(Syntax::Ptx), 40, "ptx", &["cuda"]),
    stage("amdgcn", Some(Syntax::Amdgcn), 40, "asm", &["hip"]),
    stage("bcmlir", Some(Syntax::Mlir), 40, "mlir", &["cann"]),
    stage("cubin", None, 50, "plaintext", &["cuda"]),
    stage("npubin", None, 50, "plaintext", &["cann"]),
    stage("sass", Some(Syntax::Sass), 60, "asm", &["cuda"]),
    stage("json", None, 100, "json", &["cuda", "hip", "cann"]),
];

/// The `ir_stages` of a backend, if it is known.
pub(crate) fn describe(backend: &str) -> Option<Value> {
    let backend = backend.to_lowercase();
    let described = STAGES.iter().filter(|stage| stage.backends.contains(&backend.as_str())).map(|stage| {
        json!({
            "name": stage.name,
            "extension": format!(".{}", stage.name),
            "display_name": if stage.name == "ttadapter" { "TTAdapter".into() } else { stage.name.to_uppercase() },
            "display_order": stage.order,
            "is_text": stage.highlighting != "plaintext",
            "supports_source_mapping": stage.syntax.is_some(),
            "syntax_id": stage.highlighting,
        })
    });
    Some(described.collect::<Vec<_>>()).filter(|stages| !stages.is_empty()).map(Value::Array)
}

/// The text of a stage: from the payload or, if it is empty there, from Triton's cache.
pub(crate) fn text<'a>(payload: &'a JsonValue, stage: &str) -> Option<Cow<'a, str>> {
    let is_stage = |name: &str| name.rsplit_once('.').is_some_and(|(_, extension)| extension == stage);
    let (name, content) = payload.get("file_content").members().iter().find(|(name, _)| is_stage(name))?;
    if let Some(text) = content.text().filter(|text| !text.is_empty()) {
        return Some(text.into());
    }
    let path = Path::new(payload.get("file_path").get(name).text().filter(|path| is_stage(path))?);
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    std::fs::read_to_string(path).ok().map(Cow::Owned)
}
