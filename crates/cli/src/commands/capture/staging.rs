//! The folder that the hook saves into while the program runs. An earlier capture stays until this one has a graph.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use recanon_ir::Diagnostic;

const STARTUP: &str = ".startup";
const STARTUP_FILES: [(&str, &str); 2] = [
    ("sitecustomize.py", include_str!("../../../../../python/recanon/_sitecustomize.py")),
    ("_recanon_hook.py", include_str!("../../../../../python/recanon/_hook.py")),
];

pub(super) struct Staging(PathBuf);

impl Staging {
    pub(super) fn create(out: &Path) -> Result<Staging> {
        let create = || -> std::io::Result<PathBuf> {
            fs::create_dir_all(out)?;
            let folder = tempfile::Builder::new().prefix("unfinished-").tempdir_in(out.canonicalize()?)?;
            let startup = folder.path().join(STARTUP);
            fs::create_dir(&startup)?;
            STARTUP_FILES.iter().try_for_each(|(name, text)| fs::write(startup.join(name), text))?;
            Ok(folder.keep())
        };
        create().map(Staging).with_context(|| format!("could not write in {}", out.display()))
    }

    pub(super) fn at(folder: PathBuf) -> Staging {
        Staging(folder)
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    /// What makes a Python, and each that it starts, save its graphs here.
    pub(super) fn environment(&self) -> Result<[(&'static str, OsString); 2]> {
        let theirs = env::var_os("PYTHONPATH").filter(|paths| !paths.is_empty());
        let paths = [self.0.join(STARTUP)].into_iter().chain(theirs.iter().flat_map(env::split_paths));
        Ok([("PYTHONPATH", env::join_paths(paths)?), ("RECANON_GRAPH_DIR", self.0.clone().into())])
    }

    /// What the hook could not do.
    pub(super) fn errors(&self) -> Vec<Diagnostic> {
        let text = fs::read_to_string(self.0.join(".errors")).unwrap_or_default();
        text.lines().map(|line| Diagnostic::error("the capture hook", line)).collect()
    }

    pub(super) fn has_graphs(&self) -> bool {
        graph_files(&self.0).iter().any(|name| name.ends_with(".py"))
    }

    pub(super) fn why_empty(&self) -> &'static str {
        if self.0.join(".inductor").exists() {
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

    /// The graphs take the place of those in `folder`.
    pub(super) fn move_to(self, folder: &Path) -> Result<()> {
        let replace = || -> std::io::Result<()> {
            fs::create_dir_all(folder)?;
            graph_files(folder).iter().try_for_each(|name| fs::remove_file(folder.join(name)))?;
            graph_files(&self.0).iter().try_for_each(|name| fs::rename(self.0.join(name), folder.join(name)))
        };
        replace().with_context(|| {
            format!("could not move the graphs from {} to {}", self.0.display(), folder.display())
        })?;
        self.discard();
        Ok(())
    }

    pub(super) fn discard(&self) {
        if self.0.join(STARTUP).is_dir() {
            _ = fs::remove_dir_all(&self.0);
            // Only if nothing else is in it.
            _ = self.0.parent().map(fs::remove_dir);
        }
    }
}

fn graph_files(folder: &Path) -> Vec<String> {
    let names = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    let is_graph = |name: &String| {
        let parts = name.strip_prefix("full_graph_").and_then(|rest| rest.split_once('.'));
        parts.is_some_and(|(number, ending)| {
            number.parse::<u32>().is_ok() && ["py", "meta.json"].contains(&ending)
        })
    };
    names.filter(is_graph).collect()
}
