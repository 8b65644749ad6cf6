//! The file that a person starts a kernel from.

use std::path::{Path, PathBuf};
use std::{fs, io};

use recanon_corpus::Chosen;

use crate::{Device, Times};

/// Why a template is not saved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TemplateError {
    /// The file holds more than the same template.
    #[error("{}: this file is there already, so it is not replaced; name another", .0.display())]
    Occupied(PathBuf),
    /// The system refused.
    #[error("could not write {}", .0.display())]
    Io(PathBuf, #[source] io::Error),
}

/// A Python file that computes a point, to be made faster.
#[derive(Clone, Copy, Debug)]
pub struct Template<'a> {
    /// What it computes.
    pub point: &'a Chosen,
    /// Where.
    pub device: Device,
}

impl Template<'_> {
    /// Its text, with the `times` to beat.
    pub fn source(&self, times: &Times) -> String {
        self.with_goal(&times.of_peers())
    }

    /// Fails if saving it as `file` would lose something.
    pub fn ensure_free(&self, file: &Path) -> Result<(), TemplateError> {
        match fs::read_to_string(file) {
            Ok(text) if text.is_empty() || recanon_emit::is_same_template(&text, &self.with_goal("")) => {
                Ok(())
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            _ => Err(TemplateError::Occupied(file.into())),
        }
    }

    /// Writes it, if `file` is still free.
    pub fn save(&self, file: &Path, times: &Times) -> Result<(), TemplateError> {
        self.ensure_free(file)?;
        recanon_os::write_file(file, self.source(times))
            .map_err(|cause| TemplateError::Io(file.into(), cause))
    }

    fn with_goal(&self, goal: &str) -> String {
        let (graph, inputs) = (&self.point.pattern.graph, &self.point.point().inputs);
        recanon_emit::template(graph, inputs, &self.device.into(), &self.point.name(), goal)
    }
}
