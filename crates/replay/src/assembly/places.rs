//! Where `ptxas` may be. Only the user's environment says so, never a trace.

use std::env;
use std::path::{Path, PathBuf};

use glob::Pattern;

const IN_TRITON: &str = "python3*/*-packages/triton/backends/nvidia/bin/ptxas*";

fn variables<const N: usize>(names: [&str; N]) -> impl Iterator<Item = PathBuf> {
    names.into_iter().filter_map(env::var_os).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// By the variables that Triton itself obeys.
pub(super) fn named() -> Vec<PathBuf> {
    variables(["TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH"]).collect()
}

/// In Triton's wheel, on the path, and in a CUDA toolkit; each once.
pub(super) fn usual() -> Vec<PathBuf> {
    let in_triton = environments().into_iter().flat_map(|prefix| {
        let prefix = Pattern::escape(&prefix.to_string_lossy());
        ["lib", "lib64", "local/lib"].map(|lib| glob::glob(&format!("{prefix}/{lib}/{IN_TRITON}")))
    });
    let toolkits = variables(["CUDA_HOME", "CUDA_PATH"]).chain(["/usr/local/cuda".into()]);
    let all = in_triton.flatten().flatten().flatten().chain(on_path(Path::new("ptxas")));
    let mut found = Vec::new();
    for program in all.chain(toolkits.map(|toolkit| toolkit.join("bin/ptxas"))) {
        found.extend(program.canonicalize().ok().filter(|program| !found.contains(program)));
    }
    found
}

/// The prefixes of Python environments.
fn environments() -> Vec<PathBuf> {
    let pythons =
        variables(["RECANON_PYTHON"]).chain(["python3".into()]).filter_map(|python| on_path(&python));
    // A virtual environment's interpreter is a link to that of its base, whose packages it may use too.
    let programs = pythons
        .chain(env::current_exe())
        .flat_map(|program| [Some(program.clone()), program.canonicalize().ok()]);
    let prefixes = programs.filter_map(|program| Some(program?.parent()?.parent()?.into()));
    let own = env::home_dir().map(|home| home.join(".local"));
    prefixes.chain(variables(["VIRTUAL_ENV", "CONDA_PREFIX"])).chain(own).collect()
}

/// A relative folder is passed over: it could be the one that came with the trace.
fn on_path(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return std::path::absolute(program).ok();
    }
    let path = env::var_os("PATH")?;
    let folders = env::split_paths(&path).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(program)).find(|file| file.is_file())
}
