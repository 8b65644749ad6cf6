//! Raw logs in, the folder that tritonparse's viewer and tools read out.
//!
//! A first pass copies each rank's records to a temporary file and notes where each kernel's are. A second
//! maps and compresses the kernels in parallel, and their blocks are then strung together into files.

mod destination;
mod frames;
mod gzip;
mod index;
mod join;
mod kernel;
mod options;
mod report;
mod sessions;
mod sources;
mod spool;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use recanon_ir::Diagnostic;
use serde_json::{Value, json};

pub use self::options::{ParseOptions, Ranks};
pub use self::report::{ParseReport, ParsedFile};
pub(crate) use self::sources::is_raw_log;
use crate::TraceError;
use destination::{Destination, FILE_LIST};
use frames::Frames;
use gzip::Deflater;
use index::Index;
use spool::Spool;

/// Parses a log, or those at the top of a folder, into the folder `out`, which appears whole or not at all.
pub fn parse(source: &Path, out: &Path, options: &ParseOptions) -> Result<ParseReport, TraceError> {
    let mut report = ParseReport::default();
    let ranks = sources::by_rank(source, options, &mut report.diagnostics)?;
    let frames = Frames::read(source, options, &mut report.diagnostics)?;
    let destination = Destination::prepare(out, source, options.overwrite)?;
    let unwritable = |error| Diagnostic::error(out, error);

    let mut list = json!({"tritonparse_url_prefix": ""});
    for (rank, logs) in ranks {
        let name = rank.map_or("rank_none".into(), |rank| format!("rank_{rank}"));
        let folder = Path::new(if rank.is_some() { name.as_str() } else { "" });
        let job = Rank { logs: &logs, folder, destination: &destination, frames: &frames, options };
        if let Some(files) = job.parse(&mut report).map_err(unwritable)? {
            list[&name] = files;
        }
        report.logs.extend(logs);
    }
    if report.files.is_empty() {
        if !options.kernels.is_empty() {
            return Err(Diagnostic::error(source, "no kernel there fits the allowlist").into());
        }
        // A mistaken source must not cost the earlier output.
        if destination.replaces() {
            return Err(TraceError::no_trace(source, &report.diagnostics));
        }
        report.diagnostics.push(Diagnostic::warning(source, "there are no events in this trace"));
    }
    std::fs::write(destination.staged().join(FILE_LIST), format!("{list:#}")).map_err(unwritable)?;
    destination.commit().map_err(unwritable)?;
    Ok(report)
}

struct Rank<'a> {
    /// At least one.
    logs: &'a [PathBuf],
    folder: &'a Path,
    destination: &'a Destination,
    frames: &'a Frames,
    options: &'a ParseOptions,
}

impl Rank<'_> {
    /// Writes the rank's files, and gives its entry in the file list if there are any.
    fn parse(&self, report: &mut ParseReport) -> io::Result<Option<Value>> {
        let spool = Spool::new(&self.destination.staged())?;
        let mut index = Index::default();
        for log in self.logs {
            index.read(log, &spool, self.frames, self.options, report)?;
        }
        let (others, sessions) = (std::mem::take(&mut index.others), std::mem::take(&mut index.sessions));
        let (kernels, occurrence) = join::kernels(index, self.logs, &mut report.diagnostics);
        let written = kernels.par_iter().with_max_len(1).map(|kernel| kernel::write(kernel, &spool));
        let written: Vec<_> = written.collect::<io::Result<_>>()?;

        // The file without a frame has the key `None`.
        let mut files = BTreeMap::<Option<&str>, (ParsedFile, Vec<_>)>::new();
        for (kernel, written) in kernels.iter().zip(written) {
            let (file, parts) =
                files.entry(kernel.frame.as_deref().filter(|_| !self.options.no_split)).or_default();
            *if kernel.compilation.is_some() { &mut file.compilations } else { &mut file.stand_ins } += 1;
            file.launches += kernel.launches.len();
            parts.extend(written.parts);
            if written.lacks_cross_maps {
                let message = format!(
                    "the maps between the stages of {} are too large, and were left out",
                    kernel.name
                );
                report.diagnostics.push(Diagnostic::warning(&self.logs[0], message));
                report.damaged += 1;
            }
        }
        if !others.is_empty() && (self.options.kernels.is_empty() || !kernels.is_empty()) {
            let (mut deflater, mut text) = (Deflater::new(&spool), Vec::new());
            for &event in &others {
                text.extend(spool.get(event)?.trim_ascii().iter().chain(b"\n"));
                deflater.drain(&mut text)?;
            }
            let (file, parts) = files.entry(None).or_default();
            file.other_events = others.len();
            parts.push(deflater.finish(&text)?);
        }
        for (frame, records) in sessions::records(&sessions, &kernels, &spool, occurrence)? {
            let text = String::from_iter(records.iter().map(|record| format!("{record}\n")));
            let (_, parts) = files.entry(frame.filter(|_| !self.options.no_split)).or_default();
            parts.push(Deflater::new(&spool).finish(text.as_bytes())?);
        }
        if files.is_empty() {
            return Ok(None);
        }

        std::fs::create_dir_all(self.destination.staged().join(self.folder))?;
        let name_of = |frame: Option<&str>| match frame {
            Some(frame) => format!("{frame}.ndjson.gz"),
            None => format!("{}_mapped.ndjson.gz", sources::stem(&self.logs[0])),
        };
        let regular: Value = files.keys().copied().filter(Option::is_some).map(name_of).collect();
        let mut entry = json!({"regular_files": regular});
        if files.contains_key(&None) {
            entry["mapped_file"] = name_of(None).into();
        }
        entry["rank_suffix"] = match self.options.ranks {
            Ranks::All => "".into(),
            Ranks::One(rank) => format!("rank_{rank}/").into(),
            Ranks::Rankless => "rank_none/".into(),
        };
        for (frame, (mut file, parts)) in files {
            file.path = self.folder.join(name_of(frame));
            gzip::write_file(&self.destination.staged().join(&file.path), &parts, &spool)?;
            report.files.push(file);
        }
        Ok(Some(entry))
    }
}
