//! Claiming a path before the work, and writing it after.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use recanon_os::NewFile;

use crate::stamp::{Stamp, digest};
use crate::{Kind, backup, stream};

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

/// Why a path is not written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OutputError {
    /// It holds something else.
    #[error(
        "{}: this file is not an output of `recanon {command}`, so it is not replaced; remove it or name another",
        path.display()
    )]
    Foreign {
        /// As it was given.
        path: PathBuf,
        /// The command that wanted to write it.
        command: &'static str,
    },
    /// The system refused.
    #[error("could not write {}", .0.display())]
    Io(PathBuf, #[source] io::Error),
}

/// A path that a command may write, any number of times.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    kind: Kind,
    source: String,
}

/// An output that is being written. Dropped, it leaves the old file as it was.
pub struct Draft<'a> {
    output: &'a Output,
    sink: Sink,
}

enum Sink {
    Stream(File),
    File(NewFile),
}

impl Output {
    /// Finds out before long work whether its result can be written. `source` names what it is made from.
    pub fn claim(path: &Path, kind: Kind, source: impl Into<String>) -> Result<Output, OutputError> {
        let output = Output { path: path.into(), kind, source: source.into() };
        if !stream::is_stream(path) {
            output.earlier()?;
            output.begin()?;
        }
        Ok(output)
    }

    /// As it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Starts the new content.
    pub fn begin(&self) -> Result<Draft<'_>, OutputError> {
        let sink = if stream::is_stream(&self.path) {
            stream::open(&self.path).map(Sink::Stream)
        } else {
            NewFile::create(&self.target()).map(Sink::File)
        };
        Ok(Draft { output: self, sink: sink.map_err(|error| self.failed(error))? })
    }

    /// Where the links lead, even if nothing is there yet.
    fn target(&self) -> PathBuf {
        let follow = |path: &PathBuf| Some(path.parent()?.join(path.read_link().ok()?));
        std::iter::successors(Some(self.path.clone()), follow).take(MAX_LINKS).last().unwrap_or_default()
    }

    /// The file that is there, unless it is empty.
    fn earlier(&self) -> Result<Option<File>, OutputError> {
        let file = match self.path.metadata() {
            Ok(found) if found.is_dir() => Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder")),
            Ok(found) if found.len() == 0 => return Ok(None),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            _ => File::open(&self.path),
        };
        let (file, command) = (file.map_err(|error| self.failed(error))?, self.kind.command());
        let is_stamped = Stamp::on(&file).is_some_and(|stamp| stamp.is_by(command));
        if is_stamped || self.kind.resembles(&file).map_err(|error| self.failed(error))? {
            Ok(Some(file))
        } else {
            Err(OutputError::Foreign { path: self.path.clone(), command })
        }
    }

    fn replace(&self, earlier: Option<File>, mut new: NewFile) -> io::Result<Option<PathBuf>> {
        let stamp = |content| Stamp::new(self.kind.command(), &self.source, &content);
        let (content, mut kept) = (digest(new.as_file())?, None);
        if let Some(earlier) = earlier {
            let old_content = digest(&earlier)?;
            if old_content != content && Stamp::on(&earlier) != Some(stamp(old_content)) {
                kept = Some(backup::keep(&self.target(), &old_content)?);
            }
        }
        stamp(content).put_on(new.as_file());
        new.commit().map(|()| kept)
    }

    fn failed(&self, error: io::Error) -> OutputError {
        OutputError::Io(self.path.clone(), error)
    }
}

impl Draft<'_> {
    /// The file to write to.
    pub fn as_file(&mut self) -> &mut File {
        match &mut self.sink {
            Sink::Stream(file) => file,
            Sink::File(file) => file.as_file(),
        }
    }

    /// Puts the new content in place, and gives the name under which the old is kept, if it had to be.
    pub fn commit(self) -> Result<Option<PathBuf>, OutputError> {
        let (output, Sink::File(new)) = (self.output, self.sink) else { return Ok(None) };
        // Much may have happened since the claim.
        output.replace(output.earlier()?, new).map_err(|error| output.failed(error))
    }
}
