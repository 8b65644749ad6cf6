//! The folder that the hook saves into while the program runs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use recanon_ir::Diagnostic;
use recanon_scan::HOOK_FOLDER;

macro_rules! embedded {
    ($($name:literal from $source:literal,)*) => {
        [$(($name, include_str!(concat!("../../../../python/recanon/", $source)))),*]
    };
}

const STARTUP_FILES: [(&str, &str); 10] = embedded![
    "sitecustomize.py" from "_sitecustomize.py",
    "_recanon_hook/__init__.py" from "_hook/__init__.py",
    "_recanon_hook/calls.py" from "_hook/calls.py",
    "_recanon_hook/compiler.py" from "_hook/compiler.py",
    "_recanon_hook/context.py" from "_hook/context.py",
    "_recanon_hook/folder.py" from "_hook/folder.py",
    "_recanon_hook/graphs.py" from "_hook/graphs.py",
    "_recanon_hook/patching.py" from "_hook/patching.py",
    "_recanon_hook/ranges.py" from "_hook/ranges.py",
    "_recanon_hook/sidecar.py" from "_hook/sidecar.py",
];

/// Why the hook cannot be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StagingError {
    /// The folder above it is not writable.
    #[error("could not write in {}", .0.display())]
    Unwritable(PathBuf, #[source] io::Error),
    /// Its path cannot be a part of `PYTHONPATH`.
    #[error(transparent)]
    Path(#[from] env::JoinPathsError),
}

/// The folder that holds the capture hook, and that it saves into while a program runs.
#[derive(Debug)]
pub struct Staging(PathBuf);

impl Staging {
    /// A new one below `out`.
    pub fn create(out: &Path) -> Result<Staging, StagingError> {
        let create = || -> io::Result<PathBuf> {
            fs::create_dir_all(out)?;
            let folder = tempfile::Builder::new().prefix("unfinished-").tempdir_in(out.canonicalize()?)?;
            let startup = folder.path().join(HOOK_FOLDER);
            fs::create_dir_all(startup.join("_recanon_hook"))?;
            STARTUP_FILES.iter().try_for_each(|(name, text)| fs::write(startup.join(name), text))?;
            Ok(folder.keep())
        };
        create().map(Staging).map_err(|cause| StagingError::Unwritable(out.into(), cause))
    }

    /// One that was created before.
    pub fn at(folder: PathBuf) -> Staging {
        Staging(folder)
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// What makes a Python, and each that it starts, save its graphs here.
    pub fn environment(&self) -> Result<[(&'static str, OsString); 2], StagingError> {
        let theirs = env::var_os("PYTHONPATH").filter(|paths| !paths.is_empty());
        let paths = [self.0.join(HOOK_FOLDER)].into_iter().chain(theirs.iter().flat_map(env::split_paths));
        Ok([("PYTHONPATH", env::join_paths(paths)?), ("RECANON_GRAPH_DIR", self.0.clone().into())])
    }

    /// What the hook could not do. It takes a graph's name by making the sidecar, which shows even on a full disk.
    pub fn errors(&self) -> Vec<Diagnostic> {
        let is_lost = |name: &String| {
            name.strip_suffix(".meta.json").is_some_and(|stem| !self.0.join(format!("{stem}.py")).exists())
        };
        let lost = self.names().filter(is_lost).map(|name| format!("the graph of {name} was not saved"));
        let mut lines: Vec<String> = self.mark("errors").lines().map(String::from).chain(lost).collect();
        // Each rank reports the same.
        lines.sort();
        lines.dedup();
        lines.into_iter().map(|line| Diagnostic::error("the capture hook", line)).collect()
    }

    /// Whether any graph was saved.
    pub fn has_graphs(&self) -> bool {
        self.names().any(|name| name.starts_with("full_graph_") && name.ends_with(".py"))
    }

    fn names(&self) -> impl Iterator<Item = String> {
        self.0
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok())
    }

    fn mark(&self, name: &str) -> String {
        fs::read_to_string(self.0.join(format!(".{name}"))).unwrap_or_default()
    }

    /// How far the hook got without seeing a graph, and what may be the cause.
    pub fn why_empty(&self) -> &'static str {
        if self.mark("modules").lines().any(|module| module == "torch._inductor.compile_fx") {
            "Inductor was loaded but got no graph. The compiled function may never have been called, may have been \
             compiled before (see torch._dynamo.reset), or may use another backend"
        } else if self.0.join(".python").exists() {
            "the program never used Inductor. It must call a function from torch.compile with the default backend, \
             and TORCHDYNAMO_DISABLE and TORCH_COMPILE_DISABLE must not be set"
        } else {
            "no Python 3.10 or later loaded the hook. It comes through PYTHONPATH, which python -I, -E and -S ignore \
             and a container or ssh does not pass on"
        }
    }

    /// Removes the folder, unless it has no hook and so is not ours.
    pub fn discard(&self) {
        if self.0.join(HOOK_FOLDER).is_dir() {
            // Under this name no command reads what a kill leaves of it.
            let doomed = self
                .0
                .with_file_name(format!(".recanon-{}", self.0.file_name().unwrap_or_default().display()));
            _ = fs::rename(&self.0, &doomed).and_then(|()| fs::remove_dir_all(doomed));
            // Only if nothing else is in it.
            _ = self.0.parent().map(fs::remove_dir);
        }
    }
}
