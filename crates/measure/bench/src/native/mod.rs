//! The worker for native kernels. It takes the steps of `python/recanon/_bench/worker.py`, without Python.

mod anatomy;
mod conversation;

use std::io::{BufRead, Write};
use std::time::Instant;

use recanon_gpu::timing::METHOD;
use recanon_gpu::{L2, Launching};
use recanon_ir::{
    Arg, DType, Generator, Graph, InputSpec, Inputs, Node, Op, Param, Scalar, TensorSpec, Value,
};
use recanon_jit::{Build, Cache, Compiler, Device, Error, Timer};
use recanon_native::Options;
use rustix::process::{Signal, set_parent_process_death_signal};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use self::conversation::{Conversation, Stop};
use crate::Job;

/// The part of a sweep's conditions that matters here.
#[derive(Deserialize)]
struct Conditions {
    device: crate::Device,
    l2: String,
    seed: u64,
    specialize: bool,
}

struct Worker {
    timer: Timer,
    device: Device,
    compiler: Compiler,
    options: Options,
    seed: u64,
}

/// Answers the scheduler until `requests` end, or the device is lost. This is the body of `recanon bench-worker`,
/// which [`Local`](crate::Local) starts; the process is killed if its parent ends.
pub fn serve_native(requests: impl BufRead, replies: impl Write, cache: Cache) {
    // A kernel that hangs would otherwise outlive a scheduler that is killed.
    _ = set_parent_process_death_signal(Some(Signal::KILL));
    let mut conversation = Conversation { requests, replies };
    let mut worker = match conversation.expect("start").and_then(|it| Ok(Worker::new(&it, cache)?)) {
        Ok(worker) => worker,
        Err(Stop::End) => return,
        Err(Stop::Failed { failure, .. }) => return conversation.failed(&failure, false),
    };
    let threads = (!worker.is_on_gpu()).then_some(worker.options.processors);
    conversation.done(json!({"compiler": worker.compiler.version(), "threads": threads}));
    loop {
        let measured = worker.measure(&mut conversation);
        // Before the reply, which gives the device to another worker.
        worker.device.release();
        match measured {
            Ok(times) => conversation.done(times),
            Err(Stop::End) => return,
            Err(Stop::Failed { failure, is_usable: true }) => conversation.failed(&failure, true),
            Err(Stop::Failed { failure, .. }) => return conversation.failed(&failure, false),
        }
    }
}

impl Worker {
    fn new(conditions: &Conditions, cache: Cache) -> Result<Worker, Error> {
        let device = match conditions.device {
            crate::Device::Cuda => Device::cuda(0)?,
            crate::Device::Cpu => Device::cpu(),
        };
        let compiler = match device.architecture() {
            Some(architecture) => Compiler::cuda(&architecture, cache)?,
            None => Compiler::cpu(cache)?,
        };
        compiler.warm_up();
        let timer = Timer::new(&device, if conditions.l2 == "cold" { L2::Cold } else { L2::Warm })?;
        let mut options = device.options();
        options.specialize = conditions.specialize;
        Ok(Worker { timer, device, compiler, options, seed: conditions.seed })
    }

    fn is_on_gpu(&self) -> bool {
        self.device.architecture().is_some()
    }

    /// Answers `compile` and `run` for one point, and gives the answer to `time`.
    fn measure(
        &mut self,
        conversation: &mut Conversation<impl BufRead, impl Write>,
    ) -> Result<serde_json::Value, Stop> {
        let job: Job = conversation.expect("compile")?;
        let started = Instant::now();
        let graph = recanon_parse::parse_graph(job.pattern().as_bytes()).map_err(Stop::of_job)?;
        let inputs = job.inputs().map_err(Stop::of_job)?;
        let build = Build::candidates(&self.compiler, &graph, &inputs, self.options)?;
        let seconds = started.elapsed().as_secs_f64();
        // Now, while no other worker has to wait for it.
        let copy = job
            .bytes
            .and_then(copy_of)
            .map(|(graph, inputs)| Build::plan(&self.compiler, &graph, &inputs, self.device.options()));
        let copy = copy.transpose()?;
        conversation.done(json!({"seconds": seconds, "is_cached": build.is_cached()}));

        conversation.expect::<IgnoredAny>("run")?;
        let is_on_gpu = self.is_on_gpu();
        let mut loaded = self.device.load(&build, self.seed)?;
        self.timer.wake(&loaded)?;
        let started = Instant::now();
        self.timer.search(&mut loaded)?;
        let seconds = (loaded.loading_time() + started.elapsed()).as_secs_f64();
        let kernels = loaded.program().launches.len();
        conversation.done(json!({"seconds": seconds, "kernels": kernels}));

        conversation.expect::<IgnoredAny>("time")?;
        let rounds = self.timer.rounds(&mut loaded, Launching::Graph, METHOD.rounds)?;
        let is_explained = job.program["is_explained"] == true;
        let anatomy = is_explained.then(|| anatomy::of(&self.timer, &mut loaded, &graph)).transpose()?;
        drop(loaded);
        let copy_rounds = copy.map_or(Ok(Vec::new()), |copy| self.time_copy(&copy))?;
        Ok(json!({"rounds": rounds, "copy_rounds": copy_rounds, "cuda_graph": is_on_gpu, "anatomy": anatomy}))
    }

    /// Without memory for the copy, the point still has its time.
    fn time_copy(&mut self, copy: &Build) -> Result<Vec<Vec<f64>>, Stop> {
        self.device.release();
        match self.device.load(copy, self.seed).map_err(Stop::from) {
            Ok(mut loaded) => Ok(self.timer.rounds(&mut loaded, Launching::Direct, METHOD.copy_rounds)?),
            Err(Stop::Failed { failure, .. }) if failure.category == "out_of_memory" => Ok(Vec::new()),
            Err(other) => Err(other),
        }
    }
}

/// `x + 1`, which reads half of `bytes` and writes the other half.
fn copy_of(bytes: u64) -> Option<(Graph, Inputs)> {
    let operands = vec![Arg::Value(Value::Param(0)), Arg::Scalar(Scalar::Int(1))];
    let sum = Node::new("sum", Op::torch("aten.add.Tensor"), operands);
    let graph = Graph::new(vec![Param::new("x")], vec![sum], Arg::Value(Value::Node(0))).ok()?;
    let count = (bytes / 8).max(1).next_multiple_of(METHOD.copy_multiple);
    let x = TensorSpec::contiguous(DType::F32, vec![count]).ok()?;
    let zeros = InputSpec::Tensor(x.with_generator(Generator::Const(Scalar::Float(0.0))));
    Some((graph, Inputs::new(vec![zeros], Vec::new()).ok()?))
}
