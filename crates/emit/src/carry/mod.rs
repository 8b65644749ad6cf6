//! What people have added to a corpus goes with its points into another.

pub(crate) mod files;
pub(crate) mod keys;

use std::collections::BTreeMap;
use std::path::PathBuf;

/// The corpora that points arrive from, each with the old name of each model under its new one.
pub(crate) type Corpora = BTreeMap<PathBuf, BTreeMap<String, String>>;
