//! Where `ptxas` may be. Only the user's environment says so, never a trace.

use std::path::{Path, PathBuf};

use recanon_gpu::places::{entries, on_path, package_folders, python_environments, toolkits, variable};

/// By the variables that Triton itself obeys.
pub(super) fn named() -> Vec<PathBuf> {
    ["TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH"].into_iter().filter_map(variable).collect()
}

/// In Triton's wheel, on the path, and in a CUDA toolkit; each once.
pub(super) fn usual() -> Vec<PathBuf> {
    let environments = python_environments();
    let in_triton = (environments.iter().flat_map(|prefix| package_folders(prefix)))
        .flat_map(|site| entries(&site.join("triton/backends/nvidia/bin"), "ptxas").into_iter().rev());
    let in_toolkits = toolkits().map(|toolkit| toolkit.join("bin/ptxas"));
    let mut found = Vec::new();
    for program in in_triton.chain(on_path(Path::new("ptxas"))).chain(in_toolkits) {
        found.extend(program.canonicalize().ok().filter(|program| !found.contains(program)));
    }
    found
}
