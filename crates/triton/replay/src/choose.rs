//! Which launches are meant.

use recanon_trace::{Launch, Recording};

/// Why no launch is chosen.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ChoiceError {
    /// There are only compilations.
    #[error("the trace has no launch; tritonparse records them with TRITON_TRACE_LAUNCH=1")]
    NoLaunch,
    /// No launch has this name.
    #[error("no kernel `{0}` was launched; `recanon trace info` lists those that were")]
    NoKernel(String),
    /// The kernel's last launch has a lower id, which is this one.
    #[error("`{0}` has the launch ids 0 to {1}")]
    NoSuchId(String, usize),
}

/// All launches, or those of `kernel`, or only the one of them with this `id`.
pub fn choose<'a>(
    recording: &'a Recording,
    kernel: Option<&str>,
    id: Option<usize>,
) -> Result<Vec<&'a Launch>, ChoiceError> {
    if recording.launches.is_empty() {
        return Err(ChoiceError::NoLaunch);
    }
    let Some(name) = kernel else { return Ok(recording.launches.iter().collect()) };
    let named: Vec<_> = recording.launches.iter().filter(|launch| launch.name == name).collect();
    match id {
        _ if named.is_empty() => Err(ChoiceError::NoKernel(name.into())),
        Some(id) if id >= named.len() => Err(ChoiceError::NoSuchId(name.into(), named.len() - 1)),
        Some(id) => Ok(vec![named[id]]),
        None => Ok(named),
    }
}
