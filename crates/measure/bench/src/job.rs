//! One point, in a form that can be sent to another machine.

use std::path::PathBuf;

use recanon_corpus::{Chosen, Corpus, Standalone, WholeGraph};
use recanon_emit::{Runnable, forward_text};
use recanon_gpu::timing::METHOD;
use recanon_ir::json::from_scalar;
use recanon_ir::{Graph, InputSpec, Inputs, SpecError, TensorSpec, Types};
use recanon_sweep::Failure;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::whole::Whole;
use crate::{Device, Settings};

/// What the copy beside a whole graph moves, to show the speed of the memory.
const GPU_COPY_BYTES: u64 = 512 << 20;
const CPU_COPY_BYTES: u64 = 64 << 20;

/// All that is needed to measure one point.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// What a worker is asked to compile.
    pub(crate) program: Value,
    pub(crate) bytes: Option<u64>,
    pub(crate) least_bytes: Option<u64>,
    inputs: Vec<Value>,
    alias_group_bytes: Vec<u64>,
    #[serde(default)]
    pub(crate) whole: Option<Whole>,
}

impl Job {
    /// `graph` on `inputs`, whose shapes and lifted constants become constants of the program. Errors cite `name`.
    pub fn new(name: &str, graph: &Graph, inputs: &Inputs, settings: &Settings) -> Job {
        let device = recanon_ir::Device::from(settings.device);
        let runnable = Runnable::new(graph, inputs, &device);
        let argument = |(position, spec): (usize, &InputSpec)| match spec {
            InputSpec::Tensor(spec) => {
                let device = if runnable.on_host.contains(&position) { "cpu" } else { device.name() };
                tensor(position, spec, inputs, device)
            }
            InputSpec::Shape(sizes) => json!({"value": sizes}),
            InputSpec::SymInt(value) => json!({"value": value}),
            InputSpec::Scalar(value) => json!({"value": from_scalar(*value)}),
            _ => json!({"value": null}),
        };
        let mut program = json!({
            "name": name,
            "arguments": inputs.specs().iter().enumerate().map(argument).collect::<Value>(),
            "source": runnable.source,
            "passed": runnable.passed,
            "mutated": runnable.mutated,
            "scalable": runnable.scalable,
        });
        if !settings.needs_python() {
            // With its constants still open, a pattern has the kernels that `recanon compile` has cached.
            let lines = String::from_iter(forward_text(graph).lines().map(|line| format!("    {line}\n")));
            program["pattern"] = format!("class Repro:\n{lines}").into();
        }
        let types = Types::infer(graph, inputs);
        Job {
            program,
            bytes: types.bytes_moved(graph),
            least_bytes: types.least_bytes_moved(graph),
            inputs: inputs.specs().iter().map(|spec| spec.without_notes().to_json()).collect(),
            alias_group_bytes: inputs.alias_group_bytes().to_vec(),
            whole: None,
        }
    }

    /// One whose sizes the compiler is to leave open, if it has symbols.
    pub fn of_standalone(name: &str, standalone: &Standalone, settings: &Settings) -> Job {
        let mut job = Job::new(name, &standalone.graph, &standalone.inputs, settings);
        job.program["symbolic"] = standalone.symbolic.clone();
        job
    }

    fn with_context(name: &str, standalone: &Standalone, settings: &Settings) -> Job {
        let mut job = Job::of_standalone(name, standalone, settings);
        let inlined = standalone.inlined.iter().map(|(position, it)| {
            let source = Runnable::of_subgraph(it, &settings.device.into());
            (position.to_string(), json!([source, it.params().len()]))
        });
        job.program["whole"] = standalone.context.clone();
        job.program["whole"]["inlined"] = inlined.collect();
        job.program["whole"]["stand_ins"] = json!(standalone.stand_ins);
        job
    }

    /// A whole graph, whose time is split among the points of `corpus`.
    ///
    /// # Errors
    /// If it could not be read, or an input of it cannot be made.
    pub fn of_graph(graph: &WholeGraph, corpus: &Corpus, settings: &Settings) -> Result<Job, Failure> {
        let content = graph.content.as_ref().map_err(|cause| Failure::new("error", &cause.message))?;
        let standalone = content.standalone().map_err(|cause| Failure::new("error", cause))?;
        let name = graph.place.name();
        let mut job = Job::with_context(&name, &standalone, settings);
        if let Some((forward, saved)) =
            content.forward().and_then(|it| Some((it.content.standalone().ok()?, &it.saved)))
        {
            let program = Job::with_context("forward", &forward, settings).program;
            job.program["whole"]["forward"] = json!({"job": program, "saved": saved});
        }
        job.whole =
            Some(Whole::new(content.graph(), content.members(), graph.links(corpus), standalone.names));
        job.bytes = Some(if settings.device == Device::Cuda { GPU_COPY_BYTES } else { CPU_COPY_BYTES });
        Ok(job)
    }

    /// A point of a corpus, with what must be mended for it to run.
    pub fn of(chosen: &Chosen, settings: &Settings) -> Job {
        let (graph, mut inputs) = (&chosen.pattern.graph, chosen.point().inputs.clone());
        recanon_analysis::mend_to_run(graph, &mut inputs);
        Job::new(&chosen.place.name(), graph, &inputs, settings)
    }

    /// For [`Backend::Oracle`](crate::Backend::Oracle): the file, and the id by which it knows the point.
    #[must_use]
    pub fn with_oracle(mut self, file: PathBuf, point: &str) -> Job {
        self.program["oracle"] = file.to_string_lossy().into();
        self.program["point"] = point.into();
        self
    }

    /// For Inductor and native kernels: its report is to have an [`Anatomy`](crate::Anatomy).
    #[must_use]
    pub fn explained(mut self) -> Job {
        self.program["is_explained"] = true.into();
        self
    }

    /// The same under more of Inductor's options. It is `unsupported` if they leave its code as it is.
    #[must_use]
    pub fn on_rung(mut self, options: &[(&str, &str)]) -> Job {
        self.program["rung"] = options.iter().copied().collect();
        self
    }

    /// The same, compiled with coordinate descent.
    #[must_use]
    pub fn tuned(&self) -> Job {
        let mut job = self.clone();
        job.program["is_tuned"] = true.into();
        job
    }

    pub(crate) fn is_tuned(&self) -> bool {
        self.program["is_tuned"] == true
    }

    /// A guess at the memory of a run that tunes: its inputs, clones of them, outputs, temporaries and the flush.
    pub(crate) fn working_bytes(&self) -> u64 {
        let storages = self.program["arguments"].as_array().into_iter().flatten();
        let inputs = storages.filter_map(|it| it["storage_bytes"].as_u64()).fold(0, u64::saturating_add);
        inputs.max(self.bytes.unwrap_or(0)).min(1 << 50) * 3 + METHOD.flush_bytes as u64
    }

    /// Equal for jobs that run the same code on the same kind of inputs, so that one can stand for both.
    pub fn identity(&self) -> String {
        let passed = self.program["passed"].as_array().into_iter().flatten();
        let inputs: Vec<_> =
            passed.filter_map(|position| self.inputs.get(position.as_u64()? as usize)).collect();
        let Job { program, alias_group_bytes, whole, .. } = self;
        let more = ["oracle", "point", "symbolic", "whole"].map(|key| &program[key]);
        json!([program["source"], inputs, alias_group_bytes, more, whole]).to_string()
    }

    /// The text of the graph that takes all of the inputs. Only a native worker's jobs have it.
    pub(crate) fn pattern(&self) -> &str {
        self.program["pattern"].as_str().unwrap_or_default()
    }

    pub(crate) fn length(&self) -> usize {
        self.program["source"].as_str().map_or(0, str::len)
    }

    pub(crate) fn inputs(&self) -> Result<Inputs, SpecError> {
        Inputs::from_json(&self.inputs, self.alias_group_bytes.clone())
    }
}

fn tensor(position: usize, spec: &TensorSpec, inputs: &Inputs, device: &str) -> Value {
    let (storage, storage_bytes) = match spec.alias_group.filter(|_| spec.element_count() > 0) {
        Some(group) => (inputs.specs().len() + group, inputs.alias_group_bytes()[group]),
        None => (position, spec.storage_len() * spec.dtype().size()),
    };
    json!({
        "dtype": spec.dtype().torch_name(),
        "shape": spec.shape(),
        "strides": spec.strides(),
        "offset": spec.offset(),
        "device": device,
        "storage": storage,
        "storage_bytes": storage_bytes,
    })
}
