use recanon_ir::SpecError;

/// Why a call has no value.
#[derive(Debug)]
pub(super) enum Failure {
    /// We do not know the function, or this use of it.
    Unsupported,
    /// The call is wrong, for this reason.
    Invalid(String),
}

impl From<SpecError> for Failure {
    fn from(error: SpecError) -> Failure {
        Failure::Invalid(error.to_string())
    }
}
