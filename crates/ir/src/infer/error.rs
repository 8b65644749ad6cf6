use crate::SpecError;

/// Why a node has no type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InferError {
    /// There is no rule for the operator, or its result depends on the values in a tensor.
    #[error("recanon has no shape rule for it")]
    NoRule,
    /// PyTorch would refuse these arguments.
    #[error("{0}")]
    Misfit(String),
}

impl From<SpecError> for InferError {
    fn from(error: SpecError) -> InferError {
        InferError::Misfit(error.to_string())
    }
}

pub(super) type Result<T> = std::result::Result<T, InferError>;

pub(super) fn misfit<T>(reason: impl Into<String>) -> Result<T> {
    Err(InferError::Misfit(reason.into()))
}
