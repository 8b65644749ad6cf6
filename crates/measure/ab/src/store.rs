//! What one side has done in earlier runs. It holds for as long as every file that the side has read is as it was.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use recanon_bench::{Entrant, Stamps, Survey, Written};
use recanon_sweep::Measurement;
use serde::{Deserialize, Serialize};

use crate::lines;

const MOST_FILES: usize = 64;
const MOST_BYTES: u64 = 2 << 30;

/// Variables that tell only of the terminal or the shell, by the starts of their names.
const INCIDENTAL: [&str; 12] = [
    "_",
    "COLUMNS",
    "LINES",
    "OLDPWD",
    "SHLVL",
    "SSH_",
    "STY",
    "TERM",
    "TMUX",
    "VSCODE_",
    "WINDOW",
    "XDG_SESSION",
];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Line {
    job: String,
    files: Stamps,
    survey: Option<Survey>,
    code: Option<Code>,
    time: Option<Measurement>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Code {
    pub(crate) written: Written,
    pub(crate) log: String,
}

#[derive(Default)]
pub(crate) struct Store {
    /// None if it cannot be written, which only costs time.
    file: Option<File>,
    files: Stamps,
    /// The first file that two workers have found different.
    unsteady: Option<String>,
    pub(crate) survey: Option<Survey>,
    pub(crate) codes: HashMap<String, Code>,
    pub(crate) times: HashMap<String, Measurement>,
}

/// The file in `folder` for a side that `key` describes, in this environment and working directory.
pub(crate) fn path_of(folder: &Path, key: &serde_json::Value) -> PathBuf {
    let counts = |name: &str| !INCIDENTAL.iter().any(|it| name.starts_with(it));
    let mut variables =
        Vec::from_iter(std::env::vars_os().filter(|(name, _)| counts(&name.to_string_lossy())));
    variables.sort();
    let all = format!("{key} {variables:?} {:?} {}", std::env::current_dir().ok(), env!("CARGO_PKG_VERSION"));
    folder.join(format!("{:.32}.jsonl", &*blake3::hash(all.as_bytes()).to_hex()))
}

fn stamp(path: &str) -> Option<[i64; 3]> {
    let nanoseconds = |seconds: i64, rest: i64| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
    let found = fs::metadata(path).ok()?;
    let (modified, changed) =
        (nanoseconds(found.mtime(), found.mtime_nsec()), nanoseconds(found.ctime(), found.ctime_nsec()));
    Some([found.len() as i64, modified, changed])
}

impl Store {
    pub(crate) fn open(path: &Path) -> Store {
        let mut store = Store::default();
        lines::read(path).into_iter().for_each(|line| store.take(line));
        if store.survey.is_none() || store.files.is_empty() || store.changed_file().is_some() {
            store = Store::default();
            if fs::remove_file(path).is_err() && path.exists() {
                return store;
            }
        }
        store.file = lines::open(path).ok();
        store.file.iter().for_each(|file| _ = file.set_modified(SystemTime::now()));
        _ = recanon_os::evict_beside(path, MOST_FILES, MOST_BYTES);
        store
    }

    /// One that the side has read, and that is no longer as it was then.
    pub(crate) fn changed_file(&self) -> Option<&str> {
        let mut changed = self.files.iter().filter(|(path, then)| stamp(path) != **then);
        self.unsteady.as_deref().or_else(|| changed.next().map(|(path, _)| &**path))
    }

    pub(crate) fn add(&mut self, job: &str, entrant: &Entrant, time: Option<&Measurement>) {
        let fresh = entrant.files.iter().filter(|(path, stamp)| self.files.get(*path) != Some(stamp));
        let written = entrant.written.clone().filter(|_| !self.codes.contains_key(job));
        let line = Line {
            job: job.into(),
            files: fresh.map(|(path, stamp)| (path.clone(), *stamp)).collect(),
            survey: entrant.survey.clone().filter(|_| self.survey.is_none()),
            code: written.map(|written| Code { written, log: entrant.log.clone() }),
            time: time.cloned(),
        };
        if !line.files.is_empty() || line.survey.is_some() || line.code.is_some() || line.time.is_some() {
            // Later lines would rest on the files of this one.
            self.file.take_if(|file| lines::append(file, &line).is_err());
            self.take(line);
        }
    }

    fn take(&mut self, line: Line) {
        for (path, stamp) in line.files {
            if self.files.insert(path.clone(), stamp).is_some_and(|earlier| earlier != stamp) {
                self.unsteady.get_or_insert(path);
            }
        }
        self.survey = self.survey.take().or(line.survey);
        self.codes.extend(line.code.map(|code| (line.job.clone(), code)));
        self.times.extend(line.time.map(|time| (line.job, time)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_kept_past_a_torn_line_and_until_a_file_that_was_read_changes() {
        let folder = tempfile::tempdir().unwrap();
        let [path, source, absent] = ["a.jsonl", "pass.py", "flag"].map(|name| folder.path().join(name));
        let fill = || {
            let files =
                [&source, &absent].map(|it| (it.to_str().unwrap().to_string(), stamp(it.to_str().unwrap())));
            let (written, survey) = (Some(Written::default()), Some(Survey::default()));
            Store::open(&path).add(
                "job",
                &Entrant { written, survey, files: files.into(), ..Entrant::default() },
                None,
            );
        };
        let is_kept = || Store::open(&path).codes.contains_key("job");
        for changed in [&source, &absent] {
            fs::write(&source, "old").unwrap();
            fill();
            std::io::Write::write_all(&mut lines::open(&path).unwrap(), b"\n{\"job\": \"cut sh").unwrap();
            assert!(is_kept());
            fs::write(changed, "newer").unwrap();
            assert!(!is_kept());
        }
    }
}
