//! The compiler's errors as Python's.

use std::sync::OnceLock;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyType;
use recanon_service::Error;

pub(crate) struct Types {
    pub(crate) failed: Py<PyType>,
    pub(crate) refused: Py<PyType>,
}

pub(crate) static TYPES: OnceLock<Types> = OnceLock::new();

fn of_type(choose: fn(&Types) -> &Py<PyType>, text: String) -> PyErr {
    match TYPES.get() {
        Some(types) => Python::attach(|py| PyErr::from_type(choose(types).bind(py).clone(), text)),
        None => PyRuntimeError::new_err(text),
    }
}

pub(crate) fn refused(reason: impl ToString) -> PyErr {
    of_type(|types| &types.refused, reason.to_string())
}

pub(crate) fn failed(error: impl Into<Error>) -> PyErr {
    match error.into() {
        Error::Jit(recanon_jit::Error::Refused(refusal)) => refused(refusal),
        other => of_type(|types| &types.failed, other.with_log()),
    }
}

/// Unlike an interrupt.
pub(crate) fn is_ours(py: Python, error: &PyErr) -> bool {
    TYPES.get().is_some_and(|types| error.is_instance(py, types.failed.bind(py)))
}
