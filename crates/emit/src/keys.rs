//! Which keys of each JSON object are recanon's, or those of the formats that it reads. Any other is someone's own.

use crate::stored::Object;

/// In `meta.json`, by point and by model: the count, or `{"captured", "edited"}`. One that is unknown is left out.
pub(crate) const COUNTS: &str = "occurrences_written";

pub(crate) const DESCRIPTION: [&str; 4] = ["kind", "reduction_types", "n_ops", "origin_ops"];
pub(crate) const META: &[&str] = &[
    "pattern_hash",
    "kind",
    "reduction_types",
    "n_ops",
    "origin_ops",
    "n_models",
    "models",
    "structure_hash",
    "format_version",
    "repro_digest",
    "parameters_digest",
    "description_digest",
    "shapes_txt_digest",
    "point_digests",
    "other_comments",
    COUNTS,
];
pub(crate) const SHAPES: &[&str] = &["format_version", "points", "configs", "symbols", "guards"];
pub(crate) const POINT: &[&str] =
    &["shape_hash", "models", "inputs", "alias_group_nbytes", "added", "signature", "bindings"];
pub(crate) const USAGE: &[&str] = &["occurrences"];
pub(crate) const MANIFEST: &[&str] = &["version", "format_version", "group_by", "harness_digest", "models"];
/// Of a model in either layout.
pub(crate) const LISTING: &[&str] = &[
    "repros",
    "source",
    "captured_from",
    "schema_version",
    "model",
    "mode",
    "patterns",
    "graphs",
    "graph_metadata",
];
pub(crate) const ENTRY: &[&str] =
    &["pattern_hash", "shape_hash", "region_index", "original_file", "dir", "point", "occurrences"];

pub(crate) fn has_others(object: &Object, known: &[&str]) -> bool {
    object.keys().any(|key| !known.contains(&key.as_str()))
}
