//! Which logs to read, and which rank each belongs to.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;

use super::options::{ParseOptions, Ranks};
use crate::TraceError;

const PREFIX: &str = "dedicated_log_triton_trace_";

/// What the name of a log says. Logs are read in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Source {
    host: Option<String>,
    pid: Option<u64>,
    path: PathBuf,
    rank: Option<u64>,
}

impl Source {
    /// The user's name comes first and may hold anything, so the parts are taken from the right.
    fn new(path: PathBuf) -> Source {
        let name = name(&path).into_owned();
        let mut rest = name.rsplit_once('_').map_or("", |(rest, _extension)| rest);
        let mut peel = |label| {
            let (before, value) = rest.rsplit_once(label).filter(|(_, value)| !value.contains('_'))?;
            rest = before;
            Some(value)
        };
        let (host, pid, rank) = (peel("_host_"), peel("_pid_"), peel("_rank_"));
        let [pid, rank] = [pid, rank].map(|digits| digits?.parse().ok());
        Source { host: host.map(String::from), pid, path, rank }
    }
}

/// The logs of each chosen rank, in reading order.
pub(super) fn by_rank(
    source: &Path,
    options: &ParseOptions,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<BTreeMap<Option<u64>, Vec<PathBuf>>, TraceError> {
    let unreadable = |error| Diagnostic::error(source, error);
    let paths = if source.metadata().map_err(unreadable)?.is_dir() {
        entries(source).map_err(unreadable)?.into_iter().filter(|path| is_raw_log(path)).collect()
    } else {
        vec![source.into()]
    };
    let mut logs: Vec<_> = paths.into_iter().map(Source::new).collect();
    logs.sort();

    let attributes = !options.no_pre_init_attribution && options.ranks != Ranks::Rankless;
    let mut ranks = BTreeMap::<_, Vec<_>>::new();
    for process in logs.chunk_by(|a, b| a.pid.is_some() && (&a.host, a.pid) == (&b.host, b.pid)) {
        let later_rank = process.iter().find_map(|log| log.rank).filter(|_| attributes);
        for log in process {
            ranks.entry(log.rank.or(later_rank)).or_default().push(log.path.clone());
        }
    }
    if ranks.is_empty() {
        return Err(TraceError::NoTrace(source.into()));
    }
    let mut wanted = match options.ranks {
        Ranks::All => return Ok(ranks),
        Ranks::One(rank) => Some(rank),
        Ranks::Rankless => None,
    };
    if !ranks.contains_key(&wanted) {
        let spelt = |rank: &Option<u64>| rank.map_or("none".into(), |rank| rank.to_string());
        let missing = format!("there is no log of rank {}", spelt(&wanted));
        if !ranks.contains_key(&None) {
            let present: Vec<_> = ranks.keys().map(spelt).collect();
            return Err(
                Diagnostic::error(source, format!("{missing}, only of {}", present.join(", "))).into()
            );
        }
        diagnostics
            .push(Diagnostic::warning(source, format!("{missing}, so those without a rank were read")));
        wanted = None;
    }
    ranks.retain(|rank, _| *rank == wanted);
    Ok(ranks)
}

/// What a folder holds, sorted.
pub(super) fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

pub(super) fn name(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// A dangling link counts, so that it is reported.
pub(crate) fn is_raw_log(path: &Path) -> bool {
    let name = name(path);
    name.starts_with(PREFIX) && !name.ends_with("_mapped.ndjson.gz") && (path.is_file() || !path.exists())
}

/// What the file of kernels without a frame is named after.
pub(super) fn stem(log: &Path) -> String {
    let name = name(log);
    name.strip_suffix(".bin.ndjson").or(name.rsplit_once('.').map(|(stem, _)| stem)).unwrap_or(&name).into()
}
