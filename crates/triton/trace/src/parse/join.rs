//! Finds a home for the launches that have no hash or no compilation.

use std::path::{Path, PathBuf};

use recanon_ir::Diagnostic;
use rustc_hash::FxHashMap;

use super::index::sha256;
use super::index::{Index, Kernel, Key};

/// The kernels of a rank in the order of the output, with the ids of the events that are made for them, and the
/// next id.
pub(super) fn kernels(
    index: Index,
    logs: &[PathBuf],
    diagnostics: &mut Vec<Diagnostic>,
) -> (Vec<Kernel>, usize) {
    let (mut kernels, mut hashless) = (Vec::new(), Vec::new());
    for (key, kernel) in index.kernels {
        match key {
            Key::Hash(hash) => kernels.push(Kernel { hash, ..kernel }),
            Key::Name(_) => hashless.push(kernel),
        }
    }
    kernels.sort_by_key(|kernel| kernel.compilation.is_some());
    let orphans = kernels.iter().filter(|kernel| kernel.compilation.is_none());
    let orphans = orphans.map(|kernel| kernel.launches.len()).sum();

    let mut by_name = FxHashMap::<String, Vec<usize>>::default();
    for (index, kernel) in kernels.iter().enumerate() {
        by_name.entry(kernel.name.clone()).or_default().push(index);
    }
    let (mut joined, mut unjoined) = (0, 0);
    for mut group in hashless {
        let namesakes =
            by_name.get(&group.name).filter(|_| !group.name.is_empty()).map_or(&[][..], Vec::as_slice);
        if let [only] = *namesakes {
            joined += group.launches.len();
            kernels[only].launches.append(&mut group.launches);
            kernels[only].launches.sort_by_key(|launch| launch.ordinal);
            continue;
        }
        if let [first, rest @ ..] = namesakes
            && rest.iter().all(|&other| kernels[other].frame == kernels[*first].frame)
        {
            group.frame.clone_from(&kernels[*first].frame);
        }
        unjoined += group.launches.len();
        kernels.push(Kernel { hash: sha256(group.name.as_bytes()), has_made_up_hash: true, ..group });
    }

    let place = if let [log] = logs {
        log
    } else {
        logs.iter().find_map(|log| log.parent()).unwrap_or(Path::new(""))
    };
    for (count, fate) in [
        (orphans, "with no recorded compilation, kept under a stand-in"),
        (joined, "with no hash, joined to the only kernel of that name"),
        (unjoined, "with no hash and a name that fits no kernel or several, kept under a stand-in"),
    ] {
        if count > 0 {
            let launches = if count == 1 { "launch" } else { "launches" };
            diagnostics.push(Diagnostic::warning(place, format!("{count} {launches} {fate}")));
        }
    }

    let mut next = index.occurrences;
    for kernel in &mut kernels {
        kernel.occurrence = next;
        // A stand-in or a roofline, and then the launch_diff.
        let has_two = kernel.compilation.is_none_or(|compilation| compilation.has_ttir);
        next += if kernel.launches.is_empty() { 0 } else { 1 + usize::from(has_two) };
    }
    (kernels, next)
}
