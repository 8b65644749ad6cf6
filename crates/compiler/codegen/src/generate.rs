//! Puts a program together: its launches, and the buffers that they and its outputs use.

use recanon_loops::{Recipe, Refusal, Returned, Tensor};
use recanon_schedule::Schedule;

use crate::build::{self, Buffers};
use crate::kernel::Kernel;
use crate::program::{Buffer, Output, Program};

/// The program that runs `schedule`, and the kernel that each of its launches has as source.
///
/// # Errors
/// If a kernel is beyond a limit of CUDA.
pub fn generate(schedule: &Schedule) -> Result<(Program, Vec<Kernel>), Refusal> {
    let (loops, mut buffers) = (&schedule.loops, Buffers::default());
    let launches = schedule.groups.iter().map(|group| build::launch(schedule, group, &mut buffers));
    let (kernels, launches) = launches.collect::<Result<_, _>>()?;
    let output = |output: &Returned| match output {
        Returned::Tensor(id, layout) => {
            Output::Tensor { buffer: buffers.insert_full(Some(*id)).0, layout: layout.clone() }
        }
        Returned::Constant(constant) => Output::Constant(constant.clone()),
    };
    let program = Program {
        outputs: loops.outputs.iter().map(output).collect(),
        buffers: buffers
            .into_iter()
            .map(|it| it.map_or(Buffer::Fault, |id| buffer(&loops.tensors[id])))
            .collect(),
        launches,
        mutated: loops.write_backs.iter().map(|write_back| write_back.position).collect(),
    };
    Ok((program, kernels))
}

fn buffer(tensor: &Tensor) -> Buffer {
    match tensor.recipe {
        Recipe::Input(position) => Buffer::Input(position),
        _ => Buffer::Fresh(tensor.layout.storage_len() as u64 * tensor.dtype.size()),
    }
}
