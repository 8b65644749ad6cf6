//! Where NVRTC may be.

use std::path::{Path, PathBuf};

use recanon_gpu::places::{entries, package_folders, python_environments, toolkits};

const LIBRARY: &str = "libnvrtc.so";

/// Libraries to try, best first. The last ones are bare names, for the loader's path.
pub(super) fn libraries() -> Vec<PathBuf> {
    let in_toolkits = toolkits().flat_map(|toolkit| ["lib64", "lib"].map(|lib| toolkit.join(lib)));
    let folders = python_environments().into_iter().flat_map(|it| in_environment(&it)).chain(in_toolkits);
    let files = folders.flat_map(|folder| entries(&folder, LIBRARY)).filter(|file| is_versioned(file));
    let bare = [".13", ".12", ""].map(|version| PathBuf::from(format!("{LIBRARY}{version}")));
    files.chain(bare).collect()
}

/// pip's `nvidia/cu13/lib` and `nvidia/cuda_nvrtc/lib`, then conda's `lib`.
fn in_environment(prefix: &Path) -> Vec<PathBuf> {
    let packages = package_folders(prefix)
        .flat_map(|site| ["cu1", "cuda_nvrtc"].map(|name| entries(&site.join("nvidia"), name)));
    packages.flatten().chain([prefix.into()]).map(|package| package.join("lib")).collect()
}

fn is_versioned(file: &Path) -> bool {
    file.extension().and_then(|last| last.to_str()).is_some_and(|last| last.parse::<u32>().is_ok())
}
