//! Why one graph has no kernels.

use std::panic::{self, AssertUnwindSafe};

use recanon_text::with_causes;

/// Why one graph has no kernels.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It was refused, or could not be compiled.
    #[error(transparent)]
    Jit(#[from] recanon_jit::Error),
    /// The compiler panicked with this message.
    #[error("internal error: {0}")]
    Panicked(String),
}

impl From<recanon_native::Refusal> for Error {
    fn from(refusal: recanon_native::Refusal) -> Error {
        Error::Jit(refusal.into())
    }
}

impl Error {
    /// The error, and below it what the compiler printed.
    pub fn with_log(&self) -> String {
        match self {
            Error::Jit(error) if let Some(log) = error.log() => {
                format!("{}\n{}", with_causes(self), log.trim_end())
            }
            _ => with_causes(self),
        }
    }
}

/// Makes a panic in `work` an error.
pub fn contained<T, E: Into<Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, Error> {
    let result = panic::catch_unwind(AssertUnwindSafe(work)).map_err(|cause| {
        let text =
            cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        Error::Panicked(text.unwrap_or("the compiler panicked").into())
    });
    result?.map_err(Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_an_error_with_its_message() {
        let error = contained::<(), Error>(|| panic!("no axis {}", 3)).unwrap_err();
        assert_eq!(error.with_log(), "internal error: no axis 3");
    }
}
