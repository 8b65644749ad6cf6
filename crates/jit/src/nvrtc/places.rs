//! Where NVRTC may be, found by looking at folders: starting Python would take longer than compiling.

use std::env;
use std::path::{Path, PathBuf};

const LIBRARY: &str = "libnvrtc.so";

/// Libraries to try, best first. The last ones are bare names, for the loader's path.
pub(super) fn libraries() -> Vec<PathBuf> {
    let folders = environments().into_iter().flat_map(|prefix| in_environment(&prefix)).chain(in_toolkits());
    let files = folders.flat_map(|folder| entries(&folder, LIBRARY)).filter(|file| is_versioned(file));
    let bare = [".13", ".12", ""].map(|version| PathBuf::from(format!("{LIBRARY}{version}")));
    files.chain(bare).collect()
}

pub(super) fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The prefixes of Python environments.
fn environments() -> Vec<PathBuf> {
    let named = variable("RECANON_PYTHON").and_then(|python| on_path(&python));
    let mut prefixes = Vec::from_iter(named.into_iter().chain(env::current_exe().ok()).flat_map(prefixes_of));
    prefixes.extend(["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable));
    prefixes.extend(on_path(Path::new("python3")).into_iter().flat_map(prefixes_of));
    prefixes.extend(env::home_dir().map(|home| home.join(".local")));
    prefixes
}

fn on_path(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return std::path::absolute(program).ok();
    }
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|file| file.is_file())
}

/// A virtual environment's interpreter is a link to that of its base, whose packages it may use too.
fn prefixes_of(program: PathBuf) -> impl Iterator<Item = PathBuf> {
    let target = program.canonicalize().ok();
    [Some(program), target].into_iter().filter_map(|program| Some(program?.parent()?.parent()?.into()))
}

/// pip's `nvidia/cu13/lib` and `nvidia/cuda_nvrtc/lib`, then conda's `lib`.
fn in_environment(prefix: &Path) -> Vec<PathBuf> {
    let pythons =
        ["lib", "lib64", "local/lib"].into_iter().flat_map(|lib| entries(&prefix.join(lib), "python3"));
    let sites = pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|site| python.join(site)));
    let packages =
        sites.flat_map(|site| ["cu1", "cuda_nvrtc"].map(|name| entries(&site.join("nvidia"), name)));
    packages.flatten().chain([prefix.into()]).map(|package| package.join("lib")).collect()
}

fn in_toolkits() -> impl Iterator<Item = PathBuf> {
    let toolkits =
        ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(variable).chain(["/usr/local/cuda".into()]);
    toolkits.flat_map(|toolkit| ["lib64", "lib"].map(|lib| toolkit.join(lib)))
}

/// Those whose names start so, the last in order first.
fn entries(folder: &Path, start: &str) -> Vec<PathBuf> {
    let all = folder.read_dir().into_iter().flatten().flatten();
    let fitting = all.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
    let mut paths: Vec<_> = fitting.map(|entry| entry.path()).collect();
    paths.sort_by(|a, b| b.cmp(a));
    paths
}

fn is_versioned(file: &Path) -> bool {
    file.extension().and_then(|last| last.to_str()).is_some_and(|last| last.parse::<u32>().is_ok())
}
