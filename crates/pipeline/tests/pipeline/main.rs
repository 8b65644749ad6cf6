//! Building, merging and collecting corpora.

mod building;
mod carrying;
mod keeping;
mod merging;
mod older_forms;
mod rebuilding;
mod soundness;
mod stages;
