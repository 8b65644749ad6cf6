//! Saved whole graphs: `full_graph_NNN.py` with its sidecar, and `fx_graph_runnable` files.

use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;
use serde_json::Value;

use crate::files;
pub use crate::shapes::expression::{SizeError, evaluate_size};

/// The folder with the hook, which marks the graphs beside it as those of a run that is not in any capture.
pub const HOOK_FOLDER: &str = ".startup";
/// Folders that tools fill with copies of the user's files.
pub(crate) const TOOL_FOLDERS: [&str; 4] = [".git", ".ipynb_checkpoints", "__MACOSX", "__pycache__"];

/// tlparse numbers these files and saves them as text.
pub(crate) fn is_runnable(name: &str) -> bool {
    name.contains("fx_graph_runnable")
        && !name.starts_with('.')
        && (name.ends_with(".py") || name.ends_with(".txt"))
}

/// One file that holds a whole graph.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SavedGraph {
    /// Its folder's path below the one that was searched, or else that folder's name.
    pub model: String,
    /// The file.
    pub path: PathBuf,
}

impl SavedGraph {
    /// The one in this file, as a model without a name.
    pub fn at(path: PathBuf) -> SavedGraph {
        SavedGraph { model: String::new(), path }
    }

    /// Each `full_graph_NNN.py` in `folder` itself, in order.
    pub fn all_in(folder: &Path) -> Vec<SavedGraph> {
        let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let is_graph = |name: String| name.ends_with(".py") && recanon_ir::folder::is_graph_file(&name);
        let mut paths = Vec::from_iter(paths.filter(|path| is_graph(files::name(path)) && path.is_file()));
        paths.sort();
        paths.into_iter().map(SavedGraph::at).collect()
    }

    /// That of its file.
    pub fn name(&self) -> String {
        files::name(&self.path)
    }

    /// Whether it is a script that also declares its inputs.
    pub fn is_runnable(&self) -> bool {
        is_runnable(&files::name(&self.path))
    }

    /// Its text.
    pub fn read(&self) -> Result<Vec<u8>, Diagnostic> {
        files::bytes(&self.path)
    }

    /// Where its sidecar would be.
    pub fn sidecar_path(&self) -> PathBuf {
        self.path.with_extension("meta.json")
    }

    /// Its sidecar; null if there is none.
    pub fn read_sidecar(&self) -> Result<Value, Diagnostic> {
        let path = self.sidecar_path();
        if path.exists() { files::json(&path) } else { Ok(Value::Null) }
    }
}

/// The minifier saves the graph in its launcher, ever smaller ones as `checkpoints/<nodes>.py`, and the last of those
/// again as `repro.py`. All would count the same kernels, so this is true of the first that is there.
fn is_minifiers_fullest(path: &Path) -> bool {
    const LAUNCHER: &str = "minifier_launcher.py";
    let nodes = |path: &Path| {
        let name = files::name(path);
        name.strip_suffix(".py")?
            .trim_start_matches("minified_")
            .trim_end_matches("_nodes")
            .parse::<u32>()
            .ok()
    };
    // A pattern of a corpus has a `repro.py` too.
    let is_script = |path: &Path| {
        files::bytes(path).is_ok_and(|text| String::from_utf8_lossy(&text).contains("def load_args("))
    };
    let folder = path.parent().unwrap_or(Path::new(""));
    match files::name(path).as_str() {
        LAUNCHER => true,
        "repro.py" => !folder.join(LAUNCHER).exists() && is_script(path),
        _ if let Some(own) = nodes(path) => {
            let has_other =
                |folder: &Path| folder.join(LAUNCHER).exists() || is_script(&folder.join("repro.py"));
            let mut siblings = folder.read_dir().into_iter().flatten().flatten();
            !has_other(folder)
                && !has_other(&folder.join(".."))
                && siblings.all(|other| nodes(&other.path()) <= Some(own))
                && is_script(path)
        }
        _ => false,
    }
}

/// The file `root`, or the whole graphs below the folder `root`, sorted, and what could not be searched. Of
/// the minifier's versions of one graph, only one is taken.
pub fn find_graphs(root: &Path) -> Vec<Result<SavedGraph, Diagnostic>> {
    let own_name =
        |folder: &Path| files::name(&Path::new(".").join(folder).canonicalize().unwrap_or_default());
    let mut unfinished = Vec::new();
    let walk = files::walk(root, |entry| {
        let is_unfinished =
            files::name(entry.path()).starts_with("unfinished-") && entry.path().join(HOOK_FOLDER).is_dir();
        if is_unfinished && entry.depth() > 0 {
            let why = "the graphs of an unfinished capture are read only if their folder is named by itself";
            unfinished.push(Err(Diagnostic::warning(entry.path(), why)));
        }
        entry.depth() == 0 || !(is_unfinished || TOOL_FOLDERS.iter().any(|tool| entry.file_name() == *tool))
    });
    let graph = |entry: walkdir::DirEntry| {
        let (name, folder) = (files::name(entry.path()), entry.path().parent()?);
        let is_graph = is_runnable(&name)
            || (name.starts_with("full_graph_") && name.ends_with(".py"))
            || is_minifiers_fullest(entry.path());
        let model = if entry.depth() <= 1 { own_name(folder) } else { files::relative_name(folder, root) };
        ((is_graph || entry.depth() == 0) && !entry.file_type().is_dir())
            .then(|| SavedGraph { model, path: entry.into_path() })
    };
    let unreadable = |error: walkdir::Error| match error.io_error() {
        Some(cause) => Diagnostic::error(error.path().unwrap_or(root), cause),
        None => {
            Diagnostic::warning(error.path().unwrap_or(root), "a link to a folder above it was not followed")
        }
    };
    let found = Vec::from_iter(walk.filter_map(|entry| entry.map(graph).map_err(unreadable).transpose()));
    found.into_iter().chain(unfinished).collect()
}
