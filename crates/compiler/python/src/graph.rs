//! A graph, and its program for each layout of arguments that it has met.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PySequence, PyTuple};
use rayon::prelude::*;
use recanon_gpu::L2;
use recanon_ir::Inputs;
use recanon_jit::Winner;
use recanon_native::{Options, Planner, Program, Refusal};
use recanon_service::{Error, contained};
use recanon_text::with_causes;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::call::{Call, Hooks};
use crate::error::{failed, is_ours, refused};
use crate::familiar::Familiar;
use crate::layout::{Layouts, Sharing};
use crate::planned::Planned;
use crate::target::{self, Target, on_all_cores, until_the_end};
use crate::torch::Torch;

/// A program that is dropped is made again from its plan, and its kernels stay loaded.
const MOST_PROGRAMS: usize = 512;
const MOST_FAMILIAR: usize = 4;

/// A program, or why there is none.
type Known = Result<Arc<Planned>, String>;

/// `source` defines `Repro`, as a capture does. A call may write over the arguments at the positions `spare`. If its sizes
/// are `dynamic`, even its first plan is for others too.
#[pyclass(frozen, weakref)]
pub(crate) struct Graph {
    /// FX can print what no capture holds, such as a complex number.
    graph: Result<(recanon_ir::Graph, Planner), Refusal>,
    target: Py<Target>,
    options: Options,
    sharing: Sharing,
    spare: Vec<usize>,
    programs: Mutex<FxHashMap<Layouts, Known>>,
    /// The latest first. No lock is held while Python runs.
    familiar: Mutex<Arc<[Arc<Familiar>]>>,
}

#[pymethods]
impl Graph {
    #[new]
    #[pyo3(signature = (source, target, sharing, *, specialize = false, processors = None, spare = Vec::new(), dynamic = false))]
    fn new(
        source: &str,
        target: Py<Target>,
        sharing: Sharing,
        specialize: bool,
        processors: Option<u32>,
        spare: Vec<usize>,
        dynamic: bool,
    ) -> Graph {
        let mut options = target.get().options;
        (options.specialize, options.processors) = (specialize, processors.unwrap_or(options.processors));
        let parsed =
            recanon_parse::parse_graph(source.as_bytes()).map_err(|it| Refusal::Graph(with_causes(&it)));
        let graph = parsed
            .and_then(|it| Planner::new(&it, options, spare.clone(), dynamic).map(|planner| (it, planner)));
        Graph {
            graph,
            target,
            options,
            sharing,
            spare,
            programs: Mutex::default(),
            familiar: Mutex::default(),
        }
    }

    /// The outputs.
    fn __call__<'py>(
        &self,
        py: Python<'py>,
        arguments: &Bound<'py, PySequence>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.bind(py, arguments)?.start(py, None, &Hooks::default())
    }

    /// The call, which has not run yet.
    fn bind(&self, py: Python, arguments: &Bound<PySequence>) -> PyResult<Call> {
        let (given, familiar) = (arguments.to_tuple()?, locked(&self.familiar).clone());
        for it in &*familiar {
            if let Some(addresses) = it.addresses(&given, self.sharing)? {
                let mut call = Call::new(self.target.clone_ref(py), it.planned.clone(), given, addresses);
                call.is_on_target = true;
                return Ok(call);
            }
        }
        let arguments = Vec::from_iter(&given);
        let (layouts, addresses) = Layouts::of(&arguments, self.sharing, Torch::get(py)?)?;
        let known = locked(&self.programs).get(&layouts).cloned();
        let known = match known {
            Some(known) => known,
            None => self.remember(py, py.detach(|| self.program(&layouts)), layouts.clone())?,
        };
        let planned = known.map_err(refused)?;
        let new = Familiar::new(py, &arguments, &layouts, planned.clone())?;
        let call = Call::new(self.target.clone_ref(py), planned, given, addresses);
        // One on meta tensors is only looked at.
        if let Some(new) = new.filter(|_| call.check_places(py).is_ok()) {
            let all = [Arc::new(new)].into_iter().chain(familiar.iter().cloned());
            *locked(&self.familiar) = all.take(MOST_FAMILIAR).collect();
        }
        Ok(call)
    }

    /// How many plans it holds. Each serves all the sizes and scalars that pass its guards.
    #[getter]
    fn plans(&self) -> usize {
        self.graph.as_ref().map_or(0, |(_, planner)| planner.plan_count())
    }

    /// One call for each program that a search would try.
    fn candidates(&self, py: Python, arguments: Vec<Bound<PyAny>>) -> PyResult<Vec<Call>> {
        let (layouts, addresses) = Layouts::of(&arguments, self.sharing, Torch::get(py)?)?;
        let call = |program| {
            let planned = Arc::new(Planned::new(py, program, &self.spare)?);
            Ok(Call::new(
                self.target.clone_ref(py),
                planned,
                PyTuple::new(py, &arguments)?,
                addresses.clone(),
            ))
        };
        self.all_programs(&layouts).map_err(failed)?.into_iter().map(call).collect()
    }

    /// From now on, such arguments get the program that a search has chosen for them, if the cache has one.
    fn use_winner(&self, py: Python, arguments: Vec<Bound<PyAny>>, is_cold: bool) -> PyResult<()> {
        let (layouts, _) = Layouts::of(&arguments, self.sharing, Torch::get(py)?)?;
        let (programs, cache) = (self.all_programs(&layouts).map_err(failed)?, target::cache(py)?);
        let (device, l2) = (self.target.get().resident.name(), if is_cold { L2::Cold } else { L2::Warm });
        let winner = Winner::among(&programs, device, l2, &cache).program();
        *locked(&self.familiar) = Arc::default();
        winner.map_or(Ok(()), |program| self.remember(py, Ok(program), layouts).map(drop))
    }
}

impl Graph {
    fn program(&self, layouts: &Layouts) -> Result<Program, Error> {
        let ((_, planner), inputs) = self.at(layouts)?;
        contained(|| planner.program(&inputs))
    }

    fn all_programs(&self, layouts: &Layouts) -> Result<Vec<Program>, Error> {
        let ((graph, _), inputs) = self.at(layouts)?;
        contained(|| recanon_native::candidates(graph, &inputs, &self.options))
    }

    fn at(&self, layouts: &Layouts) -> Result<(&(recanon_ir::Graph, Planner), Inputs), Refusal> {
        let graph = self.graph.as_ref().map_err(Refusal::clone)?;
        Ok((graph, layouts.inputs().map_err(|cause| Refusal::Graph(with_causes(&cause)))?))
    }

    fn remember(&self, py: Python, planned: Result<Program, Error>, layouts: Layouts) -> PyResult<Known> {
        let known = match planned {
            Ok(program) => Ok(Arc::new(Planned::new(py, program, &self.spare)?)),
            Err(Error::Jit(recanon_jit::Error::Refused(refusal))) => Err(refusal.to_string()),
            Err(other) => return Err(failed(other)),
        };
        let mut programs = locked(&self.programs);
        if programs.len() >= MOST_PROGRAMS {
            programs.clear();
        }
        programs.insert(layouts, known.clone());
        Ok(known)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Plans and compiles each graph for its arguments, which may be meta tensors, on all cores. One that fails does so
/// again when it is called. It stops when the main thread has ended.
#[pyfunction]
pub(crate) fn prepare(py: Python, examples: Vec<(Bound<Graph>, Vec<Bound<PyAny>>)>) -> PyResult<()> {
    let torch = Torch::get(py)?;
    let mut seen = FxHashSet::default();
    let described = Vec::from_iter(examples.iter().filter_map(|(graph, arguments)| {
        let (layouts, _) = Layouts::of(arguments, graph.get().sharing, torch).ok()?;
        seen.insert((graph.as_ptr(), layouts.clone())).then(|| (graph.get(), layouts))
    }));
    let plan_all = |_: &_| {
        let plan = |(graph, layouts): &(&Graph, Layouts)| graph.program(layouts);
        Ok::<Vec<_>, Error>(described.par_iter().with_max_len(1).map(plan).collect())
    };
    let (programs, mut ready) = (on_all_cores(py, until_the_end, plan_all)?.map_err(failed)?, Vec::new());
    for ((graph, layouts), program) in described.into_iter().zip(programs) {
        ready
            .extend(graph.remember(py, program, layouts).into_iter().flatten().map(|it| (&graph.target, it)));
    }
    ready.sort_by_key(|(target, _)| target.as_ptr());
    for alike in ready.chunk_by(|a, b| a.0.is(b.0)) {
        let launches = alike.iter().flat_map(|(_, it)| &it.program.launches).collect();
        let loaded = alike[0].0.get().load(py, launches, until_the_end);
        loaded.err().filter(|error| !is_ours(py, error)).map_or(Ok(()), Err)?;
    }
    Ok(())
}
