//! The exit status.

/// How a command that could run has ended.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Status {
    Clean,
    /// Something was skipped or found wrong.
    Findings,
    /// The user's own program failed with this status.
    OfProgram(u8),
}

impl Status {
    pub(crate) fn clean_if(is_clean: bool) -> Status {
        if is_clean { Status::Clean } else { Status::Findings }
    }

    /// The first of the two that is not clean.
    pub(crate) fn and(self, other: Status) -> Status {
        if self == Status::Clean { other } else { self }
    }
}
