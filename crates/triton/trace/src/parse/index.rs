//! The first pass: which records belong to which kernel.

use std::io;
use std::path::Path;

use indexmap::IndexMap;
use jiter::JsonValue;
use rayon::prelude::*;
use recanon_ir::Diagnostic;
use sha2::{Digest, Sha256};

use super::frames::Frames;
use super::options::ParseOptions;
use super::report::ParseReport;
use super::spool::{Span, Spool};
use crate::autotuning::{call_site, is_tritons_trial};
use crate::json::Json;
use crate::log::{Log, Record};

const BATCH_BYTES: usize = 2 << 20;
const BATCH_RECORDS: usize = 4096;
/// All that happened under one call site.
#[derive(Default)]
pub(super) struct Session {
    /// By hash.
    pub(super) compilations: IndexMap<String, Span>,
    /// With their occurrence ids.
    pub(super) launches: Vec<(Span, usize, Autotuning)>,
    /// The autotuner's own account.
    pub(super) result: Option<Span>,
}

/// A file of another kind would otherwise fill the terminal.
const MAX_WARNINGS_PER_LOG: usize = 100;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Hash(String),
    /// For launches that have no hash.
    Name(String),
}

#[derive(Default)]
pub(super) struct Kernel {
    pub(super) hash: String,
    pub(super) name: String,
    pub(super) frame: Option<String>,
    pub(super) compilation: Option<Compilation>,
    pub(super) launches: Vec<Launch>,
    /// Whether it stands in for launches that could not be joined by name.
    pub(super) has_made_up_hash: bool,
    /// The id of the first event that is made for it.
    pub(super) occurrence: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Compilation {
    pub(super) record: Span,
    pub(super) occurrence: usize,
    pub(super) has_ttir: bool,
}

pub(super) struct Launch {
    pub(super) record: Span,
    pub(super) occurrence: usize,
    /// Its place among the launches of the rank.
    pub(super) ordinal: usize,
    pub(super) autotuning: Option<Autotuning>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Autotuning {
    Benchmark,
    Winner,
    CachedWinner,
}

#[derive(Default)]
pub(super) struct Index {
    /// In order of first mention.
    pub(super) kernels: IndexMap<Key, Kernel>,
    pub(super) others: Vec<Span>,
    pub(super) occurrences: usize,
    launches: usize,
    pub(super) sessions: IndexMap<String, Session>,
}

/// What the first pass needs of a record.
enum Event {
    Compilation {
        hash: String,
        name: String,
        frame: Option<String>,
        has_ttir: bool,
        session: Option<String>,
    },
    /// `autotuner` is the session that ran it, and whether as a benchmark.
    Launch {
        key: Key,
        name: String,
        frame: Option<String>,
        autotuner: Option<(String, bool)>,
    },
    /// With the session whose result it is.
    Other(Option<String>),
    /// Filtered out, or made by an earlier parse and about to be made again.
    Unwanted,
}

impl Index {
    /// Fails only if the spool does.
    pub(super) fn read(
        &mut self,
        path: &Path,
        spool: &Spool,
        frames: &Frames,
        options: &ParseOptions,
        report: &mut ParseReport,
    ) -> io::Result<()> {
        let mut problems = 0;
        let mut warn = |problem: Diagnostic| {
            problems += 1;
            if problems <= MAX_WARNINGS_PER_LOG {
                report.diagnostics.push(Diagnostic::warning(problem.path, problem.message));
            }
        };
        let examine = |record: Result<Record, Diagnostic>| {
            let Record { line, bytes } = record?;
            let skipped = |cause| Diagnostic::warning(path, format!("line {line} was skipped: {cause}"));
            Ok((classify(&bytes, frames, options).map_err(skipped)?, bytes))
        };
        match Log::open(path) {
            Ok(mut log) => {
                let mut batch = next_batch(&mut log);
                while !batch.is_empty() {
                    let events: Vec<_>;
                    (batch, events) =
                        rayon::join(|| next_batch(&mut log), || batch.into_par_iter().map(examine).collect());
                    for event in events {
                        match event {
                            Ok((event, bytes)) => self.add(event, || spool.put(&bytes))?,
                            Err(problem) => warn(problem),
                        }
                    }
                }
            }
            Err(problem) => warn(problem),
        }
        if let more @ 1.. = problems.saturating_sub(MAX_WARNINGS_PER_LOG) {
            report.diagnostics.push(Diagnostic::warning(path, format!("{more} more lines are damaged")));
        }
        report.damaged += problems;
        Ok(())
    }

    fn add(&mut self, event: Event, keep: impl FnOnce() -> io::Result<Span>) -> io::Result<()> {
        let occurrence = self.occurrences;
        match event {
            Event::Compilation { hash, name, frame, has_ttir, session } => {
                let kernel = self.kernels.entry(Key::Hash(hash.clone())).or_default();
                let record = match kernel.compilation {
                    Some(first) if session.is_none() => first.record,
                    _ => keep()?,
                };
                if kernel.compilation.is_none() {
                    kernel.compilation = Some(Compilation { record, occurrence, has_ttir });
                    (kernel.name, kernel.frame) = (name, frame);
                    self.occurrences += 1;
                }
                if let Some(id) = session {
                    self.sessions.entry(id).or_default().compilations.entry(hash).or_insert(record);
                }
            }
            Event::Launch { key, name, frame, autotuner } => {
                let record = keep()?;
                let autotuning = autotuner.map(|(id, is_benchmark)| {
                    let launches = &mut self.sessions.entry(id).or_default().launches;
                    let kind = match launches.last() {
                        _ if is_benchmark => Autotuning::Benchmark,
                        None | Some((.., Autotuning::CachedWinner)) => Autotuning::CachedWinner,
                        Some(_) => Autotuning::Winner,
                    };
                    launches.push((record, occurrence, kind));
                    kind
                });
                let kernel =
                    self.kernels.entry(key).or_insert_with(|| Kernel { name, frame, ..Kernel::default() });
                kernel.launches.push(Launch { record, occurrence, ordinal: self.launches, autotuning });
                self.launches += 1;
                self.occurrences += 1;
            }
            Event::Other(session) => {
                let record = *self.others.push_mut(keep()?);
                session.into_iter().for_each(|id| self.sessions.entry(id).or_default().result = Some(record));
            }
            Event::Unwanted => {}
        }
        Ok(())
    }
}

fn next_batch(log: &mut Log) -> Vec<Result<Record, Diagnostic>> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while bytes < BATCH_BYTES
        && batch.len() < BATCH_RECORDS
        && let Some(record) = log.next()
    {
        bytes += record.as_ref().map_or(0, |record| record.bytes.len());
        batch.push(record);
    }
    batch
}

fn classify(bytes: &[u8], frames: &Frames, options: &ParseOptions) -> Result<Event, String> {
    let event = JsonValue::parse(bytes, false).map_err(|error| error.to_string())?;
    let word = |value: &JsonValue| value.text().filter(|text| !text.is_empty()).map(String::from);
    let found = match event.get("event_type").text().ok_or("it has no event_type")? {
        "compilation" if *event.get("is_fake") == JsonValue::Bool(true) => Event::Unwanted,
        "ir_analysis" | "roofline" | "launch_diff" | "autotune_analysis" | "autotune_summary" => {
            Event::Unwanted
        }
        "compilation" => {
            let payload = event.get("payload");
            Event::Compilation {
                hash: word(payload.get("metadata").get("hash"))
                    .ok_or("it is a compilation without a hash")?,
                name: word(payload.get("metadata").get("name")).unwrap_or_default(),
                frame: frames.of(&event),
                has_ttir: payload
                    .get("file_content")
                    .members()
                    .iter()
                    .any(|(name, _)| name.ends_with(".ttir")),
                session: session_of(&event),
            }
        }
        "launch" => {
            let metadata = event.get("compilation_metadata");
            let name = word(metadata.get("name")).or_else(|| word(event.get("name"))).unwrap_or_default();
            let key = word(metadata.get("hash")).map_or_else(|| Key::Name(name.clone()), Key::Hash);
            Event::Launch {
                key,
                name,
                frame: frames.of(&event),
                autotuner: session_of(&event).map(|id| (id, is_tritons_trial(event.get("stack").items()))),
            }
        }
        _ if event.get("kernel_name").text().is_some_and(|name| !options.allows(name)) => Event::Unwanted,
        kind => Event::Other(session_of(&event).filter(|_| kind == "autotune")),
    };
    Ok(match &found {
        Event::Compilation { name, .. } | Event::Launch { name, .. } if !options.allows(name) => {
            Event::Unwanted
        }
        _ => found,
    })
}

/// The id of the session that an event belongs to.
fn session_of(event: &JsonValue) -> Option<String> {
    let spell = |frame: &JsonValue| {
        let [file, name] = ["filename", "name"].map(|key| frame.get(key).text().unwrap_or_default());
        format!("{file}:{}:{name}", frame.get("line").int().unwrap_or(0))
    };
    let frames = Vec::from_iter(call_site(event.get("stack").items())?.iter().map(spell));
    Some(sha256(frames.join("|").as_bytes())[..16].into())
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    let digits = Sha256::digest(bytes).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
