//! `recanon native-plan`: compiles for `@recanon.native`. Each line of JSON in gets one line out.

mod reply;

use std::collections::hash_map::{Entry, HashMap};
use std::io::{BufRead, Write, stdin, stdout};
use std::num::NonZeroU32;

use anyhow::{Context, Result};
use recanon_ir::{Inputs, json};
use recanon_jit::{Build, Cache, Compiler};
use recanon_native::{Launch, Options, Refusal};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::flags::Device;
use crate::{Status, compilers};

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

struct Server {
    cache: Cache,
    /// By target and architecture.
    compilers: HashMap<(Device, String), Compiler>,
}

pub(crate) fn run() -> Result<Status> {
    let mut server = Server { cache: compilers::cache()?, compilers: HashMap::new() };
    for line in stdin().lock().split(b'\n') {
        let line = line?;
        let reply = compilers::contained(|| server.answer(str::from_utf8(&line)?)).unwrap_or_else(|error| {
            match (error.downcast_ref::<Refusal>(), error.downcast_ref()) {
                (Some(refusal), _) | (_, Some(recanon_jit::Error::Refused(refusal))) => {
                    json!({"refused": refusal.to_string()})
                }
                _ => json!({"error": compilers::with_log(&error)}),
            }
        });
        if writeln!(stdout(), "{}", json::to_line(&reply)).is_err() {
            break;
        }
    }
    Ok(Status::Clean)
}

impl Server {
    fn answer(&mut self, line: &str) -> Result<Value> {
        let request: Request = json::from_str(line).context("not a request")?;
        let graph = recanon_parse::parse_graph(request.source.as_bytes())?;
        let inputs = Inputs::from_json(&request.inputs, request.alias_group_bytes.unwrap_or_default())?;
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

    fn compiler(&mut self, target: Device, architecture: Option<String>) -> Result<&Compiler> {
        let architecture = architecture.unwrap_or(compilers::DEFAULT_ARCHITECTURE.into());
        Ok(match self.compilers.entry((target, architecture)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let compiler = compilers::open(target, &place.key().1, self.cache.clone())?;
                place.insert(compiler)
            }
        })
    }
}
