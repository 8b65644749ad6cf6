//! Compiling for `@recanon.native`. Each line of JSON in gets one line out.

use std::collections::hash_map::{Entry, HashMap};
use std::io::{self, BufRead, Write};
use std::num::NonZeroU32;

use recanon_ir::{Inputs, json};
use recanon_jit::{Build, Compiler};
use recanon_native::{Launch, Options, Target};
use recanon_text::with_causes;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Error, contained, reply};

/// The GPU that is compiled for when none is named.
pub const DEFAULT_ARCHITECTURE: &str = "sm_90";

#[derive(Deserialize)]
struct Request {
    source: String,
    inputs: Vec<Value>,
    alias_group_bytes: Option<Vec<u64>>,
    target: Device,
    arch: Option<String>,
    processors: Option<NonZeroU32>,
    specialize: Option<bool>,
    candidates: Option<bool>,
    compile: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Device {
    Cuda,
    Cpu,
}

impl From<Device> for Target {
    fn from(device: Device) -> Target {
        match device {
            Device::Cuda => Target::Cuda,
            Device::Cpu => Target::Cpu,
        }
    }
}

/// Answers requests for programs, and keeps the compilers that they have needed.
pub struct Server<Open> {
    open: Open,
    /// By target and architecture.
    compilers: HashMap<(Device, String), Compiler>,
}

impl<Open: FnMut(Target, &str) -> Result<Compiler, recanon_jit::Error>> Server<Open> {
    /// `open` gives the compiler for a target and an architecture, when that is first asked for.
    pub fn new(open: Open) -> Self {
        Server { open, compilers: HashMap::new() }
    }

    /// Answers until either stream ends. A request that fails gets `refused` or `error`, and the next is read.
    ///
    /// # Errors
    /// If `requests` cannot be read.
    pub fn serve(&mut self, requests: impl BufRead, mut replies: impl Write) -> io::Result<()> {
        for line in requests.split(b'\n') {
            let line = line?;
            let reply = contained(|| self.answer(&line)).unwrap_or_else(|error| match error {
                Error::Jit(recanon_jit::Error::Refused(refusal)) => json!({"refused": refusal.to_string()}),
                other => json!({"error": other.with_log()}),
            });
            if writeln!(replies, "{}", json::to_line(&reply)).and_then(|()| replies.flush()).is_err() {
                break;
            }
        }
        Ok(())
    }

    fn answer(&mut self, line: &[u8]) -> Result<Value, Error> {
        let request: Request = json::from_str(str::from_utf8(line).map_err(unreadable)?)
            .map_err(|cause| Error::Request(format!("not a request: {}", with_causes(&cause))))?;
        let graph = recanon_parse::parse_graph(request.source.as_bytes()).map_err(unreadable)?;
        let inputs = Inputs::from_json(&request.inputs, request.alias_group_bytes.unwrap_or_default())
            .map_err(unreadable)?;
        let mut options = Options::new(request.target.into());
        options.specialize = request.specialize.unwrap_or(false);
        options.processors = request.processors.map_or(options.processors, NonZeroU32::get);
        let wants_all = request.candidates.unwrap_or(false);
        let compiler = self.compiler(request.target, request.arch);

        if request.compile.unwrap_or(true) {
            let build = if wants_all { Build::candidates } else { Build::plan };
            let build = build(compiler?, &graph, &inputs, options)?;
            return Ok(reply::programs(build.programs(), &|launch| {
                let binary = build.binary(launch);
                json!({"id": binary.id, "file": binary.file.to_string_lossy(), "cached": binary.is_cached})
            }));
        }
        let programs = match wants_all {
            true => recanon_native::candidates(&graph, &inputs, &options)?,
            false => vec![recanon_native::plan(&graph, &inputs, &options)?],
        };
        // Sources can be had without a compiler, but an id depends on its version.
        let id = |launch: &Launch| compiler.as_ref().ok().map(|compiler| compiler.id(&launch.source));
        Ok(reply::programs(&programs, &|it| json!({"id": id(it), "cached": false, "source": it.source})))
    }

    fn compiler(&mut self, target: Device, architecture: Option<String>) -> Result<&Compiler, Error> {
        let architecture = architecture.unwrap_or(DEFAULT_ARCHITECTURE.into());
        Ok(match self.compilers.entry((target, architecture)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let compiler = (self.open)(target.into(), &place.key().1)?;
                place.insert(compiler)
            }
        })
    }
}

fn unreadable(cause: impl std::error::Error) -> Error {
    Error::Request(with_causes(&cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_request_costs_itself_and_sources_need_no_compiler() {
        let request = |call: &str, compile: bool| {
            let source = format!("class Repro:\n def forward(self, x):\n  return torch.ops.{call}(x)");
            json!({"source": source, "inputs": [[[8], "f32"]], "target": "cuda", "compile": compile})
        };
        let [unknown, sources, binaries] =
            [("my.own.default", false), ("aten.exp.default", false), ("aten.exp.default", true)]
                .map(|(call, compile)| request(call, compile));
        let (requests, mut replies) = (format!("{{\n{unknown}\n{sources}\n{binaries}\n"), Vec::new());
        let mut server = Server::new(|_, _: &str| Err(recanon_jit::Error::NoCompiler("no NVRTC".into())));
        server.serve(requests.as_bytes(), &mut replies).unwrap();

        let replies: Vec<Value> =
            replies.lines().map(|line| json::from_str(&line.unwrap()).unwrap()).collect();
        assert!(replies[0]["error"].as_str().unwrap().starts_with("not a request: "));
        assert!(replies[1]["refused"].as_str().unwrap().contains("my.own"));
        let launch = &replies[2]["programs"][0]["launches"][0];
        assert!(launch["id"].is_null() && launch["source"].as_str().unwrap().contains("__global__"));
        assert_eq!(replies[3], json!({"error": "no NVRTC"}));
    }
}
