//! Finds launches by kernel name or by line.

use std::collections::BTreeSet;

use recanon_trace::{Launch, Recording};

use crate::ReproduceError;

/// Which launch of a trace is meant.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Selection<'a> {
    /// The first that has its arguments or, if none has, the first.
    First,
    /// The one that is this record of its file, from 0.
    Line(usize),
    /// A kernel's name, and the place among its launches, from 0.
    Kernel(&'a str, usize),
}

/// The launches of a kernel, of which there may be none. An unknown name is an error that suggests others.
pub fn launches_of<'a>(recording: &'a Recording, kernel: &str) -> Result<Vec<&'a Launch>, ReproduceError> {
    let launched = recording.launches.iter().map(|launch| launch.name.as_str());
    let names: BTreeSet<_> =
        launched.chain(recording.compilations().iter().map(|known| known.name())).collect();
    if names.contains(kernel) {
        return Ok(recording.launches.iter().filter(|launch| launch.name == kernel).collect());
    }
    let wanted = kernel.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        strsim::normalized_damerau_levenshtein(&name, &wanted)
            + if name.contains(&wanted) { 0.5 } else { 0.0 }
    };
    let mut close: Vec<_> =
        names.iter().map(|name| (likeness(name), *name)).filter(|(score, _)| *score >= 0.5).collect();
    close.sort_by(|a, b| b.0.total_cmp(&a.0));
    let hint = match Vec::from_iter(close.iter().take(3).map(|(_, name)| *name)).join("` or `") {
        none if none.is_empty() => "`recanon trace info` lists them".into(),
        some => format!("did you mean `{some}`?"),
    };
    Err(ReproduceError::NotFound(format!("there is no kernel `{kernel}`; {hint}")))
}

impl Selection<'_> {
    /// The launch.
    pub fn find(self, recording: &Recording) -> Result<&Launch, ReproduceError> {
        let launches = &recording.launches;
        let found = match self {
            _ if launches.is_empty() => {
                Err("the trace has no launches; record with TRITON_TRACE_LAUNCH=1".into())
            }
            Selection::First => {
                Ok(launches.iter().find(|launch| launch.has_arguments()).unwrap_or(&launches[0]))
            }
            Selection::Kernel(name, id) => {
                let launches = launches_of(recording, name)?;
                launches.get(id).copied().ok_or_else(|| match launches.len() {
                    0 => format!("`{name}` was compiled, but never launched"),
                    count => format!("`{name}` has no launch {id}: its ids go from 0 to {}", count - 1),
                })
            }
            Selection::Line(_) if recording.files.len() > 1 => {
                Err("a line is ambiguous among several files; name one file, or the kernel".into())
            }
            Selection::Line(line) => {
                match launches.iter().min_by_key(|launch| launch.record.abs_diff(line)) {
                    Some(launch) if launch.record == line => Ok(launch),
                    nearest => Err(format!(
                        "line {line}, counted from 0, is no launch; the nearest is line {}",
                        nearest.map_or(0, |launch| launch.record)
                    )),
                }
            }
        };
        found.map_err(ReproduceError::NotFound)
    }
}
