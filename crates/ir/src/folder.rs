//! What readers and writers of a pattern's folder must agree on.

/// The files that make a folder a pattern.
pub const DEFINING_FILES: [&str; 3] = ["repro.py", "meta.json", "shapes.json"];

/// What recanon or Python puts in a pattern folder. Anything else is someone's own.
pub const GENERATED_FILES: [&str; 5] = ["repro.py", "meta.json", "shapes.json", "shapes.txt", "__pycache__"];

/// Whether this is one of the [`GENERATED_FILES`].
pub fn is_generated(file_name: &str) -> bool {
    GENERATED_FILES.contains(&file_name)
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
