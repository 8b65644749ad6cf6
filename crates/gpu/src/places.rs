//! Where CUDA's tools may be installed, found by looking at folders: starting Python would take longer than compiling.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The interpreter that this code has been loaded into, as it was called: `current_exe` follows its link.
pub static HOST_PYTHON: OnceLock<PathBuf> = OnceLock::new();

/// The path in an environment variable, unless it is empty.
pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The prefixes of the user's Python environments, likeliest first.
pub fn python_environments() -> Vec<PathBuf> {
    let named = variable("RECANON_PYTHON").and_then(|python| on_path(&python));
    let own = HOST_PYTHON.get().cloned().or_else(|| env::current_exe().ok());
    let mut prefixes = Vec::from_iter(named.into_iter().chain(own).flat_map(prefixes_of));
    prefixes.extend(["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable));
    prefixes.extend(on_path(Path::new("python3")).into_iter().flat_map(prefixes_of));
    prefixes.extend(env::home_dir().map(|home| home.join(".local")));
    prefixes
}

/// The folders into which pip may have installed packages below `prefix`.
pub fn package_folders(prefix: &Path) -> impl Iterator<Item = PathBuf> {
    let pythons =
        ["lib", "lib64", "local/lib"].into_iter().flat_map(|lib| entries(&prefix.join(lib), "python3"));
    pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|site| python.join(site)))
}

/// The folders in which a CUDA toolkit may be.
pub fn toolkits() -> impl Iterator<Item = PathBuf> {
    ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(variable).chain(["/usr/local/cuda".into()])
}

/// The file that a shell would run. A relative folder of the `PATH` is passed over: it could be one that came with
/// an input.
pub fn on_path(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return std::path::absolute(program).ok();
    }
    let path = env::var_os("PATH")?;
    let folders = env::split_paths(&path).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(program)).find(|file| file.is_file())
}

/// What `folder` holds under names that begin with `start`, the last in order first.
pub fn entries(folder: &Path, start: &str) -> Vec<PathBuf> {
    let all = folder.read_dir().into_iter().flatten().flatten();
    let fitting = all.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
    let mut paths: Vec<_> = fitting.map(|entry| entry.path()).collect();
    paths.sort_by(|a, b| b.cmp(a));
    paths
}

/// A virtual environment's interpreter is a link to that of its base, whose packages it may use too.
fn prefixes_of(program: PathBuf) -> impl Iterator<Item = PathBuf> {
    let target = program.canonicalize().ok();
    [Some(program), target].into_iter().filter_map(|program| Some(program?.parent()?.parent()?.into()))
}
