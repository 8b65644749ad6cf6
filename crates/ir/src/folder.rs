//! What readers and writers of the folders of a corpus must agree on.

use std::path::{Path, PathBuf};

/// The files that make a folder a pattern.
pub const DEFINING_FILES: [&str; 3] = ["repro.py", "meta.json", "shapes.json"];

/// What recanon or Python puts in a pattern folder. Anything else is someone's own.
pub const GENERATED_FILES: [&str; 5] = ["repro.py", "meta.json", "shapes.json", "shapes.txt", "__pycache__"];

/// Whether this is one of the [`GENERATED_FILES`].
pub fn is_generated(file_name: &str) -> bool {
    GENERATED_FILES.contains(&file_name)
}

/// In a model's folder, beside its whole graphs: the nodes of their regions, and what was written there.
pub const REGIONS: &str = "regions.json";

/// Where a corpus keeps the whole graphs of `model`. None if its name cannot be a path.
pub fn of_model(model: &str) -> Option<PathBuf> {
    let is_plain = |part: &str| !["", ".", ".."].contains(&part) && !part.contains('\0');
    match model {
        "." => Some("models".into()),
        _ => model.split('/').all(is_plain).then(|| Path::new("models").join(model)),
    }
}

/// Whether this is the name of a whole graph or of its sidecar.
pub fn is_graph_file(file_name: &str) -> bool {
    let parts = file_name.strip_prefix("full_graph_").and_then(|rest| rest.split_once('.'));
    parts.is_some_and(|(number, ending)| {
        number.parse::<u32>().is_ok() && ["py", "meta.json"].contains(&ending)
    })
}

/// The same, or the list of their regions.
pub fn is_of_graphs(file_name: &str) -> bool {
    file_name == REGIONS || is_graph_file(file_name)
}

/// The last part of a folder's name, by which the public layout's manifests know it.
pub fn id(folder_name: &str) -> &str {
    folder_name.rsplit('_').next().unwrap_or(folder_name)
}

/// Whether a file of this name is someone's kernel for the folder's program.
pub fn is_oracle(file_name: &str) -> bool {
    file_name == "oracle.py" || (file_name.starts_with("oracle_") && file_name.ends_with(".py"))
}

/// The folder that a manifest's `dir` means, also if a shell has completed it to `canonical/name/`.
pub fn name_in(dir: &str) -> &str {
    dir.split('/').rfind(|part| !["", "."].contains(part)).unwrap_or(dir)
}

/// Recorded text goes into a path only as a short plain word.
pub fn plain(text: &str) -> String {
    text.chars().take(80).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}
