//! What each command writes, and how to know it by its content.

use std::fs::File;
use std::io::{self, Read};

use serde_json::{Map, Value};

/// How far into a text its signs are looked for.
const HEAD_BYTES: u64 = 4096;
/// The limit that the safetensors format sets.
const MAX_HEADER_BYTES: u64 = 100_000_000;

/// What a command writes.
#[derive(Clone, Debug)]
pub enum Kind {
    /// A point as a Python file.
    Export,
    /// An export that has been made smaller, or is about to be.
    Shrunk,
    /// An HTML page.
    Report,
    /// Records for PyTorch's dashboard.
    Dashboard,
    /// The diffs of `ab`, or what one of its sides has printed.
    Notes,
    /// A list of points to time.
    BenchmarkSet,
    /// The C or CUDA source of a native kernel, or the plan of a point.
    KernelSource,
    /// The tensors that a point is given.
    Inputs,
    /// The tensors that a point gives.
    Results,
    /// The tensors of a Triton launch, whose arguments have these names.
    Replayed(Vec<String>),
}

impl Kind {
    pub(crate) fn command(&self) -> &'static str {
        match self {
            Kind::Export => "export",
            Kind::Shrunk => "shrink",
            Kind::Report | Kind::Dashboard => "report",
            Kind::Notes => "ab",
            Kind::BenchmarkSet => "top",
            Kind::KernelSource => "compile",
            Kind::Inputs => "inputs",
            Kind::Results => "run",
            Kind::Replayed(_) => "trace replay",
        }
    }

    /// A likeness is enough, since it never lets a file be deleted.
    pub(crate) fn resembles(&self, file: &File) -> io::Result<bool> {
        const EXPORTED: &str = ", exported by recanon.";
        match self {
            Kind::Export => head_holds(file, &[EXPORTED]),
            Kind::Shrunk => head_holds(file, &[EXPORTED, "\"\"\"Shrunk by recanon from "]),
            Kind::Report => head_holds(file, &["<title>recanon report</title>"]),
            Kind::Dashboard => head_holds(file, &["\"inductor-kernel-benchmark\""]),
            Kind::Notes => head_holds(file, &["# recanon ab: "]),
            Kind::KernelSource => head_holds(file, &["#define HELPER static ", "# A plan by recanon"]),
            Kind::BenchmarkSet => {
                let text = head(file)?;
                Ok(["\"format_version\":", "\"by\":", "\"patterns\":"].iter().all(|key| text.contains(key)))
            }
            Kind::Inputs => all_tensors(file, |name| is_numbered(name, "arg")),
            Kind::Results => all_tensors(file, |name| is_numbered(name, "out") || is_numbered(name, "arg")),
            Kind::Replayed(arguments) => all_tensors(file, |name| {
                is_numbered(name, "scratch.") || arguments.iter().any(|it| it == name)
            }),
        }
    }
}

fn head(file: &File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.take(HEAD_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn head_holds(file: &File, any_of: &[&str]) -> io::Result<bool> {
    head(file).map(|text| any_of.iter().any(|sign| text.contains(sign)))
}

fn is_numbered(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|number| number.parse::<usize>().is_ok())
}

/// Whether this is a safetensors file in which every name `fits`.
fn all_tensors(mut file: &File, fits: impl Fn(&str) -> bool) -> io::Result<bool> {
    let (mut length, mut header) = ([0; 8], Vec::new());
    if file.read(&mut length)? < length.len() || u64::from_le_bytes(length) > MAX_HEADER_BYTES {
        return Ok(false);
    }
    file.take(u64::from_le_bytes(length)).read_to_end(&mut header)?;
    let tensors = serde_json::from_slice::<Map<String, Value>>(&header);
    Ok(tensors.is_ok_and(|tensors| tensors.keys().all(|name| fits(name))))
}
