//! The lines of a log: `V0728 16:17:28.468000 60448 file.py:1267] {JSON}`, each perhaps followed by lines of payload
//! that begin with a tab.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use md5::{Digest, Md5};
use recanon_ir::limits::MAX_FILE_BYTES;
use recanon_ir::{Diagnostic, json};
use recanon_scan::Bindings;
use serde_json::Value;

use super::compilation::{Artifact, Compilation, Stage};

/// How far into a file a record is looked for.
const HEAD_BYTES: u64 = 1 << 16;

fn open(path: &Path) -> io::Result<impl BufRead> {
    let mut file = BufReader::new(File::open(path)?);
    let bytes: Box<dyn Read> = match file.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(file)),
        _ => Box::new(file),
    };
    Ok(BufReader::new(encoding_rs_io::DecodeReaderBytes::new(bytes)))
}

fn record_in(line: &str) -> Option<Value> {
    let start = line.find("] {").filter(|&at| line[..at].contains(".py:"))?;
    json::from_str(&line[start + 2..]).ok()
}

pub(super) fn is_log(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let head = || {
        let mut bytes = Vec::new();
        _ = open(path).ok()?.take(HEAD_BYTES).read_to_end(&mut bytes);
        Some(
            String::from_utf8_lossy(&bytes)
                .lines()
                .any(|line| !line.starts_with('\t') && record_in(line).is_some()),
        )
    };
    path.is_file()
        && !(name.starts_with('.') || name.ends_with(".py") || name.ends_with(".json"))
        && (name.starts_with("dedicated_log_torch_trace") || head().unwrap_or(false))
}

#[derive(Default)]
struct Reader {
    compilations: Vec<Compilation>,
    /// By what is being compiled.
    symbols: HashMap<String, Bindings>,
    /// The record whose payload is wanted, with its line.
    open: Option<(Value, Artifact)>,
    expects_payload: bool,
    damaged: Vec<usize>,
}

/// A line that is damaged costs its record, and for a graph there is usually another.
pub(super) fn read(path: &Path) -> (Vec<Compilation>, Vec<Diagnostic>) {
    let (mut reader, mut diagnostics) = (Reader::default(), Vec::new());
    let mut lines = || {
        let (mut file, mut bytes) = (open(path)?, Vec::new());
        for number in 1.. {
            bytes.clear();
            if file.by_ref().take(MAX_FILE_BYTES).read_until(b'\n', &mut bytes)? == 0 {
                break;
            }
            reader.take(path, number, String::from_utf8_lossy(&bytes).trim_end_matches(['\r', '\n']));
        }
        io::Result::Ok(())
    };
    diagnostics.extend(lines().err().map(|error| Diagnostic::error(path, error)));
    reader.close();
    if let [first, others @ ..] = &reader.damaged[..] {
        let more = if others.is_empty() { String::new() } else { format!(", as are {} more", others.len()) };
        diagnostics.push(Diagnostic::warning(path, format!("line {first} is damaged and left out{more}")));
    }
    (reader.compilations, diagnostics)
}

impl Reader {
    fn take(&mut self, path: &Path, number: usize, line: &str) {
        match (line.strip_prefix('\t').or(line.is_empty().then_some("")), &mut self.open) {
            (Some(text), Some((_, artifact))) if (artifact.text.len() as u64) < MAX_FILE_BYTES => {
                artifact.text.extend([text, "\n"]);
            }
            (Some(text), _) => {
                if !text.is_empty() && !std::mem::replace(&mut self.expects_payload, true) {
                    self.damaged.push(number);
                }
            }
            (None, _) => match record_in(line) {
                Some(record) => self.begin(path, number, record),
                // It may be a stray line within a payload, or have been the head of the next.
                None => {
                    self.damaged.push(number);
                    self.expects_payload = true;
                    if self.open.as_ref().is_some_and(|(record, it)| is_intact(record, &it.text)) {
                        self.close();
                    }
                }
            },
        }
    }

    fn begin(&mut self, path: &Path, line: usize, record: Value) {
        self.close();
        self.expects_payload = record.get("has_payload").is_some();
        let created = &record["create_symbol"];
        if let Some((symbol, size)) = created["symbol"].as_str().zip(json::to_integer(&created["val"])) {
            self.symbols.entry(subject(&record)).or_default().insert(symbol.into(), size);
        }
        let keys = record.as_object().into_iter().flat_map(|it| it.keys()).map(String::as_str);
        if let Some(stage) = keys.chain(record["artifact"]["name"].as_str()).find_map(Stage::named) {
            let artifact =
                Artifact { stage, path: path.into(), line: Some(line), text: String::new(), is_intact: true };
            self.open = Some((record, artifact));
        }
    }

    fn close(&mut self) {
        let Some((record, mut artifact)) = self.open.take() else { return };
        artifact.is_intact = is_intact(&record, &artifact.text);
        let (subject, rank) = (subject(&record), record["rank"].as_u64().map(|rank| rank.to_string()));
        let symbols = self.symbols.get(&subject).cloned().unwrap_or_default();
        Compilation::add(&mut self.compilations, subject, rank, symbols, artifact);
    }
}

fn subject(record: &Value) -> String {
    ["rank", "compiled_autograd_id", "frame_id", "frame_compile_id"]
        .map(|key| record[key].to_string())
        .join("/")
}

fn is_intact(record: &Value, lines: &str) -> bool {
    let digest = Md5::digest(lines.strip_suffix('\n').unwrap_or(lines));
    record["has_payload"] == String::from_iter(digest.iter().map(|byte| format!("{byte:02x}")))
}
