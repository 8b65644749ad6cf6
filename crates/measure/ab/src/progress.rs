//! The races of the run into one folder, so that the next can go on from them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use recanon_bench::Race;
use serde::{Deserialize, Serialize};

use crate::{Error, lines};

const NAME: &str = ".races.jsonl";

#[derive(Serialize, Deserialize)]
enum Line {
    Begun,
    Raced { job: String, id: String, race: Box<Race> },
    Finished,
}

/// The default one keeps nothing.
#[derive(Default)]
pub(crate) struct Progress {
    path: PathBuf,
    file: Option<File>,
    /// By job, each with the id of its score.
    pub(crate) races: HashMap<String, (String, Race)>,
}

impl Progress {
    /// The races of a finished run are kept only if it `resumes`.
    pub(crate) fn open(folder: &Path, resumes: bool) -> Result<Progress, Error> {
        let path = folder.join(NAME);
        let failed = |error| Error::Io(path.clone(), error);
        let mut earlier: Vec<Line> = lines::read(&path);
        if !resumes && matches!(earlier.last(), Some(Line::Finished)) {
            earlier.clear();
            fs::remove_file(&path).map_err(failed)?;
        }
        let races = earlier.into_iter().filter_map(|line| match line {
            Line::Raced { job, id, race } => Some((job, (id, *race))),
            _ => None,
        });
        let progress =
            Progress { file: Some(lines::open(&path).map_err(failed)?), races: races.collect(), path };
        progress.write(&Line::Begun).map(|()| progress)
    }

    /// A race in which a side has failed is run again.
    pub(crate) fn add(&self, job: &str, id: &str, race: &Race) -> Result<(), Error> {
        let line = || Line::Raced { job: job.into(), id: id.into(), race: race.clone().into() };
        race.difference.map_or(Ok(()), |_| self.write(&line()))
    }

    pub(crate) fn finish(self) -> Result<(), Error> {
        self.write(&Line::Finished)
    }

    fn write(&self, line: &Line) -> Result<(), Error> {
        self.file
            .iter()
            .try_for_each(|file| lines::append(file, line))
            .map_err(|error| Error::Io(self.path.clone(), error))
    }
}
