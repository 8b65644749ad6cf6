//! Compiling for `@recanon.native` and the backend. Each line of JSON in gets one line out.

use std::collections::hash_map::{Entry, HashMap};
use std::io::{self, BufRead, Write};
use std::num::NonZeroU32;

use rayon::prelude::*;
use recanon_ir::{Inputs, Op, Operator, json};
use recanon_jit::{Build, Compiler};
use recanon_native::{Launch, Options, Refusal, Target};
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
            let reply = self.reply(&line);
            if writeln!(replies, "{}", json::to_line(&reply)).and_then(|()| replies.flush()).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// A line is one request, a list of them that are compiled at once, or `"operators"`.
    fn reply(&mut self, line: &[u8]) -> Value {
        let read = str::from_utf8(line)
            .map_err(unreadable)
            .and_then(|line| json::from_str(line).map_err(no_request));
        match read {
            Ok(Value::Array(requests)) => self.replies(requests).into(),
            Ok(word) if word == "operators" => operators().collect(),
            Ok(request) => self.replies(vec![request]).remove(0),
            Err(error) => of_failure(error),
        }
    }

    fn replies(&mut self, requests: Vec<Value>) -> Vec<Value> {
        let opened = |request| {
            let request: Request = serde_json::from_value(request).map_err(no_request)?;
            let key = (request.target, request.arch.clone().unwrap_or(DEFAULT_ARCHITECTURE.into()));
            let failure = contained(|| self.open(key.clone())).err();
            Ok((request, key, failure))
        };
        let requests: Vec<Result<_, Error>> = requests.into_iter().map(opened).collect();
        let compilers = &self.compilers;
        let reply = |opened: Result<(Request, _, Option<Error>), Error>| {
            let (request, key, failure) = opened?;
            contained(|| answer(request, failure.map_or_else(|| Ok(&compilers[&key]), Err)))
        };
        requests.into_par_iter().map(|it| reply(it).unwrap_or_else(of_failure)).collect()
    }

    fn open(&mut self, key: (Device, String)) -> Result<(), Error> {
        if let Entry::Vacant(place) = self.compilers.entry(key) {
            let compiler = (self.open)(place.key().0.into(), &place.key().1)?;
            place.insert(compiler);
        }
        Ok(())
    }
}

fn answer(request: Request, compiler: Result<&Compiler, Error>) -> Result<Value, Error> {
    let graph = recanon_parse::parse_graph(request.source.as_bytes()).map_err(|cause| refused(&cause))?;
    let inputs = Inputs::from_json(&request.inputs, request.alias_group_bytes.unwrap_or_default())
        .map_err(|cause| refused(&cause))?;
    let mut options = Options::new(request.target.into())
        .for_architecture(request.arch.as_deref().unwrap_or(DEFAULT_ARCHITECTURE));
    options.specialize = request.specialize.unwrap_or(false);
    options.processors = request.processors.map_or(options.processors, NonZeroU32::get);
    let wants_all = request.candidates.unwrap_or(false);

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

/// The overloads that are worth fusing. PyTorch's own sorts and scans are quicker, and it alone knows what `empty` is for.
fn operators() -> impl Iterator<Item = &'static str> {
    use Operator::*;
    let is_fused = |it: &&Operator| {
        matches!(
            it,
            Pointwise(_)
                | View(_)
                | Copying(_)
                | Assembly(_)
                | Factory(_)
                | Indexing(_)
                | Pooling(_)
                | Reduction(_)
        ) && !it.definition().is_uninitialised
    };
    let overloads = Operator::ALL.iter().filter(is_fused).flat_map(|it| it.definition().overloads);
    overloads.copied().filter(|name| Op::torch(name).has_shape_rule())
}

fn of_failure(error: Error) -> Value {
    match error {
        Error::Jit(recanon_jit::Error::Refused(refusal)) => json!({"refused": refusal.to_string()}),
        other => json!({"error": other.with_log()}),
    }
}

/// A graph can have what no text of ours holds, such as a complex number.
fn refused(cause: &dyn std::error::Error) -> Error {
    Refusal::Graph(with_causes(cause)).into()
}

fn no_request(cause: impl std::error::Error) -> Error {
    Error::Request(format!("not a request: {}", with_causes(&cause)))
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
