//! Making a model of the graphs in a `TORCH_TRACE` log, or in what tlparse made of one.

mod compilation;
mod records;
mod subgraphs;
mod tlparse;

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use recanon_ir::{Diagnostic, json};
use recanon_scan::SavedGraph;

use crate::capture::Capture;
use crate::source::Source;
use crate::{PartitionError, Rule};
use compilation::Compilation;

/// The files of one run of a program, which may have many ranks.
#[derive(Clone, Debug)]
pub struct TorchTrace {
    path: PathBuf,
    /// Empty if `path` is tlparse's output.
    logs: Vec<PathBuf>,
}

impl TorchTrace {
    /// If `path` is a log, a folder of logs and of no capture, or the output of tlparse.
    pub fn at(path: &Path) -> Option<TorchTrace> {
        if tlparse::is_output(path) {
            return Some(TorchTrace { path: path.into(), logs: Vec::new() });
        }
        let mut logs = match path.read_dir() {
            Ok(entries) => Vec::from_iter(entries.flatten().map(|entry| entry.path())),
            Err(_) => vec![path.into()],
        };
        logs.retain(|it| records::is_log(it));
        logs.sort();
        let is_capture =
            |entry: walkdir::DirEntry| ["index.json", "repro.py"].iter().any(|it| entry.file_name() == *it);
        let is_trace = !logs.is_empty() && !walkdir::WalkDir::new(path).into_iter().flatten().any(is_capture);
        is_trace.then(|| TorchTrace { path: path.into(), logs })
    }

    /// Writes a capture with its whole graphs below the empty folder `scratch`, to be merged into `corpus`. Gives the
    /// capture's folder, which is named after the trace, and what could not be read.
    ///
    /// # Errors
    /// If it has no graph that can be read, or `scratch` cannot be written.
    pub fn capture(
        &self,
        scratch: &Path,
        corpus: &Path,
    ) -> Result<(PathBuf, Vec<Diagnostic>), PartitionError> {
        let folder = scratch.join(self.name());
        let write = |name: &str, text: &str| {
            let written = fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(name), text));
            written.map_err(|error| Diagnostic::error(folder.join(name), error))
        };
        let (compilations, mut diagnostics) = self.read();
        let mut origins = Vec::new();
        for (compilation, (graphs, problems)) in
            compilations.iter().zip(Vec::from_par_iter(compilations.par_iter().map(Compilation::graphs)))
        {
            diagnostics.extend(problems);
            let owner = format!("full_graph_{:03}.py", origins.len());
            for (text, mut sidecar) in graphs {
                let stem = format!("full_graph_{:03}", origins.len());
                sidecar["graph"] = format!("{stem}.py").into();
                sidecar.get_mut("owner").into_iter().for_each(|it| it["graph"] = owner.as_str().into());
                write(&format!("{stem}.py"), &text)?;
                write(&format!("{stem}.meta.json"), &json::to_line(&sidecar))?;
                origins.push((folder.join(format!("{stem}.py")), compilation));
            }
        }
        if origins.is_empty() {
            return Err(PartitionError::EmptyTrace(self.path.clone(), diagnostics));
        }
        let mut capture = Capture::of(&SavedGraph::all_in(&folder), Rule::Users);
        for mut problem in std::mem::take(&mut capture.diagnostics) {
            let stem = problem.path.with_extension("").with_extension("py");
            let origin = origins.iter().find(|(path, _)| *path == stem).map(|(_, it)| it);
            problem.excerpt = None;
            diagnostics.push(origin.map_or(problem.clone(), |it| it.locate(problem)));
        }
        let mut files = capture.files(&self.name());
        files.index["source"] = Source::of_path(&self.path).record(corpus).into();
        files.regions.iter().try_for_each(|(name, text)| write(name, text))?;
        write("index.json", &json::to_pretty(&files.index))?;
        Ok((folder, diagnostics))
    }

    fn name(&self) -> String {
        let path = crate::source::real(&self.path);
        let name = |path: &Path| path.file_name().unwrap_or("trace".as_ref()).to_string_lossy().into_owned();
        match path.parent().filter(|_| path.is_file()) {
            Some(folder) => format!("{}.{}", name(folder), name(&path.with_extension(""))),
            None => name(&path),
        }
    }

    fn read(&self) -> (Vec<Compilation>, Vec<Diagnostic>) {
        let parts = match &self.logs[..] {
            [] => tlparse::read(&self.path),
            logs => logs.par_iter().map(|log| records::read(log)).collect(),
        };
        let (mut compilations, mut diagnostics, has_several) = (Vec::new(), Vec::new(), parts.len() > 1);
        for (number, (found, problems)) in parts.into_iter().enumerate() {
            diagnostics.extend(problems);
            // Two logs of one rank are two runs of it, which count as two ranks of one model do.
            let apart = |it: Compilation| if has_several { it.in_part(number) } else { it };
            compilations.extend(found.into_iter().map(apart));
        }
        if compilations.iter().any(Compilation::has_reached_inductor) {
            compilations.retain(Compilation::has_reached_inductor);
        }
        (compilations, diagnostics)
    }
}
