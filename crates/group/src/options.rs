use recanon_ir::stage::{Folder, GroupBy};

/// How to group, and what the corpus holds already.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What decides that two captures may share a folder.
    pub group_by: GroupBy,
    /// Give arriving captures the public v3 hashes, whatever their index says.
    pub recompute_hashes: bool,
    /// The stored folders that take part. One that never arrives as a program is left alone.
    pub folders: Vec<Folder>,
    /// Take every stored point from its models, not only from the models that arrive.
    pub replace_all_models: bool,
    /// Which of the stored points that no model uses are dropped. A personal folder is never left without any.
    pub prune: Prune,
}

/// Which unused points go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Prune {
    /// All stay.
    #[default]
    None,
    /// Those that an arriving model used until now, if nobody has edited them and nothing was skipped.
    Replaced,
    /// All go.
    All,
}

impl Options {
    /// `folders` is sorted by the time that this is called.
    pub(crate) fn folder(&self, name: &str) -> Option<&Folder> {
        self.folders
            .binary_search_by(|folder| folder.name.as_str().cmp(name))
            .ok()
            .map(|index| &self.folders[index])
    }

    pub(crate) fn has_frozen_folders(&self) -> bool {
        self.folders.iter().any(|folder| folder.frozen)
    }
}
