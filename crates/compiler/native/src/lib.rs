//! Compiles a graph to fused kernels, as CUDA or C source. It starts no compiler and needs no GPU.
//!
//! It chains three crates, each a function from data to data: `recanon-loops`, `recanon-schedule` and `recanon-codegen`.
//!
//! ```
//! use recanon_ir::{Arg, DType, Graph, InputSpec, Inputs, Node, Op, Param, TensorSpec, Value};
//! use recanon_native::{Options, Target, plan};
//!
//! let exp = Node::new("exp", Op::torch("aten.exp.default"), vec![Arg::Value(Value::Param(0))]);
//! let sum = Node::new("sum_1", Op::torch("aten.sum.dim_IntList"), vec![Arg::Value(Value::Node(0)), Arg::ints(&[1])]);
//! let graph = Graph::new(vec![Param::new("x")], vec![exp, sum], Arg::Value(Value::Node(1)))?;
//! let source_for = |rows| -> Result<String, Box<dyn std::error::Error>> {
//!     let x = InputSpec::Tensor(TensorSpec::contiguous(DType::BF16, vec![rows, 768])?);
//!     let mut program = plan(&graph, &Inputs::new(vec![x], Vec::new())?, &Options::new(Target::Cuda))?;
//!     assert_eq!(program.launches.len(), 1);
//!     Ok(program.launches.remove(0).source)
//! };
//! // Sizes are arguments, so one kernel serves both.
//! assert_eq!(source_for(8192)?, source_for(10_000)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod planner;

use recanon_codegen::generate;
pub use recanon_codegen::{Argument, Buffer, Fault, Launch, Output, Program, Traffic};
use recanon_ir::{Graph, Inputs};
pub use recanon_loops::Refusal;
use recanon_loops::{Inferred, Loops};
pub use recanon_schedule::{Options, Target};
use recanon_schedule::{Schedule, Tuning};
use recanon_tape::Replay;

pub use crate::planner::Planner;

/// The program for `graph` on `inputs`, with the launch shapes that are usually best.
///
/// # Errors
/// If the graph has an operator or a dtype that is not supported, or does not suit the inputs.
pub fn plan(graph: &Graph, inputs: &Inputs, options: &Options) -> Result<Program, Refusal> {
    program(&Schedule::new(&loops(graph, inputs, options)?, *options, Tuning::default())?)
}

/// What [`plan`] gives, and then the same computation for these sizes alone and with other launch shapes, to be timed
/// against it on a GPU.
///
/// # Errors
/// As [`plan`].
pub fn candidates(graph: &Graph, inputs: &Inputs, options: &Options) -> Result<Vec<Program>, Refusal> {
    let (loops, mut specialized) = (loops(graph, inputs, options)?, *options);
    specialized.specialize = true;
    let usual = Schedule::new(&loops, *options, Tuning::default())?;
    let text_of = |it: &Schedule| (it.options.specialize, it.to_string());
    let (mut programs, mut seen) = (vec![program(&usual)?], vec![(text_of(&usual), usual.outline())]);
    for tuning in Tuning::alternatives().filter(|_| options.target == Target::Cuda) {
        let schedule = Schedule::new(&loops, specialized, tuning)?;
        let (text, outline) = (text_of(&schedule), schedule.outline());
        if seen.iter().any(|it| it.0 == text && it.1 == outline) {
            continue;
        }
        match program(&schedule) {
            Ok(mut program) => {
                program.family = seen.iter().position(|it| it.1 == outline).unwrap_or(seen.len());
                programs.push(program);
                seen.push((text, outline));
            }
            Err(defect @ Refusal::Defect { .. }) => return Err(defect),
            // It is beyond a limit.
            Err(_) => {}
        }
    }
    Ok(programs)
}

/// What [`plan`] decides, for a person: its launches, and the loops that they run. The form may change.
///
/// # Errors
/// As [`plan`].
pub fn describe(graph: &Graph, inputs: &Inputs, options: &Options) -> Result<String, Refusal> {
    let schedule = Schedule::new(&loops(graph, inputs, options)?, *options, Tuning::default())?;
    Ok(format!("# A plan by recanon\n\n## Launches\n\n{schedule}\n## Loops\n\n{}", schedule.loops))
}

fn loops(graph: &Graph, inputs: &Inputs, options: &Options) -> Result<Loops, Refusal> {
    let graph = recanon_loops::rewrite(graph)?;
    recanon_loops::lower(&graph, &Inferred::new(&graph, inputs)?, options.target.into())
}

fn program(schedule: &Schedule) -> Result<Program, Refusal> {
    Ok(generate(schedule)?.0.filled(&Replay::default()))
}
