//! One model's `index.json`: a bare list (v1), or an object with `captured` and `dropped` (v3).

use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;
use recanon_ir::stage::{InputSource, Message, Notice, Source};
use serde_json::Value;

use crate::shapes::inputs_of;
use crate::{Bindings, entry, files};

pub(crate) struct Index {
    path: PathBuf,
    captured: Vec<Value>,
    dropped: Vec<Value>,
    /// What the model was captured from.
    pub(crate) source: Option<String>,
    /// The nodes of each region, in each whole graph.
    pub(crate) regions: Value,
}

impl Index {
    pub(crate) fn read(path: PathBuf) -> Result<Index, Diagnostic> {
        let list = |value: Option<Value>| match value {
            Some(Value::Array(items)) => Some(items),
            _ => None,
        };
        let mut index = files::json(&path)?;
        let regions = index.get_mut("regions").map(Value::take).unwrap_or_default();
        let source = index["source"].as_str().map(String::from);
        let (captured, dropped) = match index {
            Value::Object(mut keys) => (list(keys.remove("captured")), list(keys.remove("dropped"))),
            other => (list(Some(other)), None),
        };
        match captured {
            Some(captured) => {
                Ok(Index { path, captured, dropped: dropped.unwrap_or_default(), source, regions })
            }
            None => {
                Err(Diagnostic::error(path, "not a list of regions, nor an object with a `captured` list"))
            }
        }
    }

    /// The names of the files that the index accounts for.
    pub(crate) fn file_names(&self) -> impl Iterator<Item = &str> {
        let captured = self.captured.iter().map(|entry| &entry["file"]);
        captured
            .chain(self.dropped.iter().map(|entry| &entry["filename"]))
            .filter_map(Value::as_str)
            .map(last_part)
    }

    /// The regions that the capture itself lost.
    pub(crate) fn drops(&self) -> impl Iterator<Item = Diagnostic> {
        self.dropped.iter().map(|entry| {
            let what = entry["filename"].as_str().unwrap_or("a region");
            let reason = entry["reason"].as_str().or(entry.as_str()).unwrap_or("no reason recorded");
            Diagnostic::error(&self.path, format!("the capture dropped {what}: {reason}"))
        })
    }

    pub(crate) fn messages(&self, model: &str, bindings: &Bindings) -> Vec<Message<Source>> {
        let mut messages = Vec::new();
        for (position, entry) in self.captured.iter().enumerate() {
            match self.source(model, position, entry, bindings) {
                Ok(source) => messages.push(Message::Item(source)),
                Err(unread) => {
                    messages.push(unread.into());
                    let file = entry["file"].as_str().map(last_part);
                    messages.extend(file.map(|file| Message::Notice(Notice::UnreadEntry(file.into()))));
                }
            }
        }
        messages
    }

    fn source(
        &self,
        model: &str,
        position: usize,
        entry: &Value,
        bindings: &Bindings,
    ) -> Result<Source, Diagnostic> {
        let invalid = |cause: String| Diagnostic::error(&self.path, format!("entry {position}: {cause}"));
        let recorded = entry["file"].as_str().ok_or_else(|| invalid("it has no `file`".into()))?;
        let origin = entry::origin(model, position, last_part(recorded));
        let record = entry::record(entry, origin, "node_name").map_err(invalid)?;
        let inputs = inputs_of(entry, entry, bindings).map_err(invalid)?;
        let mut source = Source::default();
        (source.path, source.bytes) = self.region(recorded)?;
        source.description = entry::description(entry).map_err(invalid)?;
        source.calls = vec![(record, inputs.unwrap_or(InputSource::Code))];
        Ok(source)
    }

    /// The recorded path is the writer's, so only its end is trusted, and only below the index's folder.
    fn region(&self, recorded: &str) -> Result<(PathBuf, Vec<u8>), Diagnostic> {
        let beside = self.path.with_file_name(last_part(recorded));
        files::bytes(&beside).map(|bytes| (beside, bytes)).or_else(|missing| {
            let parts: Vec<_> =
                recorded.rsplit(['/', '\\']).take_while(|part| !["", ".."].contains(part)).take(8).collect();
            let folder = self.path.parent().unwrap_or(Path::new(""));
            let mut deeper =
                (2..=parts.len()).map(|count| folder.join(parts[..count].iter().rev().collect::<PathBuf>()));
            let path = deeper.find(|path| path.is_file()).ok_or(missing)?;
            files::bytes(&path).map(|bytes| (path, bytes))
        })
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
