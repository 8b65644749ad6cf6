//! Compiles a graph to fused kernels, as CUDA or C source. It starts no compiler and needs no GPU.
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
//! assert_eq!(source_for(4096)?, source_for(10_000)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod builder;
mod domain;
mod geometry;
mod index;
mod layout;
mod lower;
mod options;
mod program;
mod refusal;
mod render;
mod scalar;
mod schedule;
mod survey;
mod tensor;

use recanon_ir::{Graph, Inputs, Types};

use crate::geometry::{Machine, Tuning};
use crate::lower::Returned;
pub use crate::options::{Options, Target};
pub use crate::program::{Argument, Buffer, Fault, Launch, Output, Program};
pub use crate::refusal::Refusal;
use crate::render::{Buffers, Renderer};

/// The program for `graph` on `inputs`, with the launch shapes that are usually best.
///
/// # Errors
/// If the graph has an operator or a dtype that is not supported, or does not suit the inputs.
pub fn plan(graph: &Graph, inputs: &Inputs, options: &Options) -> Result<Program, Refusal> {
    tuned(
        graph,
        inputs,
        &Types::infer(graph, inputs),
        Machine { options: *options, tuning: Tuning::default() },
    )
}

/// What [`plan`] gives, and then the same computation with other launch shapes, to be timed against it on a GPU.
///
/// # Errors
/// As [`plan`].
pub fn candidates(graph: &Graph, inputs: &Inputs, options: &Options) -> Result<Vec<Program>, Refusal> {
    let types = Types::infer(graph, inputs);
    let with = |tuning| tuned(graph, inputs, &types, Machine { options: *options, tuning });
    let mut programs = vec![with(Tuning::default())?];
    if options.target == Target::Cuda {
        for program in Tuning::ALTERNATIVES.into_iter().flat_map(with) {
            if !programs.contains(&program) {
                programs.push(program);
            }
        }
    }
    Ok(programs)
}

fn tuned(graph: &Graph, inputs: &Inputs, types: &Types, machine: Machine) -> Result<Program, Refusal> {
    let lowered = lower::lower(graph, inputs, types, machine)?;
    let (tensors, mut buffers) = (&lowered.tensors, Buffers::default());
    let launches =
        Renderer { tensors, schedule: &schedule::schedule(&lowered), machine }.launches(&mut buffers)?;
    let output = |output: &Returned| match output {
        Returned::Tensor(id, layout) => {
            Output::Tensor { buffer: buffers.insert_full(Some(*id)).0, layout: layout.clone() }
        }
        Returned::Constant(constant) => Output::Constant(constant.clone()),
    };
    Ok(Program {
        outputs: lowered.outputs.iter().map(output).collect(),
        buffers: buffers.into_iter().map(|tensor| render::buffer(tensors, tensor)).collect(),
        launches,
        mutated: lowered.write_backs.iter().map(|write_back| write_back.position).collect(),
    })
}
