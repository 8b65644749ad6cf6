//! The choices that a writer is opened with.

use recanon_ir::stage::GroupBy;

/// How the arriving patterns relate to what the folder holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Their folders are written anew, so one that was edited or damaged is in the way. Other models stay.
    #[default]
    Rebuild,
    /// The same, but they are the whole corpus: other models go, and so do the folders that only those used.
    Replace,
    /// They update it. Folders and models that they do not mention stay.
    Update,
}

/// Where a corpus lists its models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// In one `manifest.json`.
    Own,
    /// In `models/<key>/manifest.json`, as eellison/better-benchmark does.
    Public,
}

/// How to write.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// How the patterns relate to what is there.
    pub mode: Mode,
    /// How a new corpus is grouped. One that exists keeps its grouping.
    pub group_by: GroupBy,
    /// Give that grouping to a corpus that exists too.
    pub regroup: bool,
    /// Let a model take the place of one of the same name, even if that seems to be another model.
    pub replace: bool,
    /// Overwrite a `repro.py` or the harness even if it was edited by hand or written by another tool.
    pub force: bool,
    /// Remove the whole graphs of the models that no manifest lists.
    pub collects: bool,
    /// Report what would change, and change nothing.
    pub dry_run: bool,
}
