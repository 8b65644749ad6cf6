use std::cmp::Ordering;
use std::sync::Arc;

use recanon_ir::stage::{Record, SourceFolder};

use crate::form::{Call, Structure};
use crate::sources::Sources;
use crate::template::Template;

/// One call of a program.
pub(crate) struct Member {
    pub(crate) record: Record,
    pub(crate) structure: Structure,
    pub(crate) call: Call,
    /// The call with symmetric branches lined up by position, if there are frozen folders to try it on.
    pub(crate) positional_call: Option<Box<(Template, Call)>>,
    /// Dropped once another member is sure to be preferred.
    pub(crate) template: Option<Arc<Template>>,
    /// Whether the template's annotations describe this call.
    pub(crate) annotated: bool,
    pub(crate) swaps: Vec<bool>,
    pub(crate) sources: Sources,
    /// The stored folder that it was read from.
    pub(crate) folder: Option<String>,
    /// Whether someone's own file names its stored point.
    pub(crate) pinned: bool,
    /// Whether its inputs are known to be those of a capture, and not someone's edit.
    pub(crate) as_captured: bool,
    /// The model that used it until this run.
    pub(crate) former_model: Option<String>,
}

impl Member {
    /// The folder that it arrives from, if that has an oracle.
    pub(crate) fn oracle_folder(&self) -> Option<&Arc<SourceFolder>> {
        self.record.source_folder.as_ref().filter(|folder| folder.has_oracle)
    }

    /// By model and position; points that no model uses come last, in an order of their content.
    pub(crate) fn order(&self, other: &Member) -> Ordering {
        let by_content = || self.call.digest().as_bytes().cmp(other.call.digest().as_bytes());
        match (&self.record.origin, &other.record.origin) {
            (Some(own), Some(other)) => own.cmp(other).then_with(by_content),
            (None, None) => by_content(),
            (own, other) => own.is_none().cmp(&other.is_none()),
        }
    }
}
