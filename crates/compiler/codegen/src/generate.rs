//! Puts a program together: its launches, and the buffers that they and its outputs use.

use recanon_loops::{Recipe, Refusal, Returned, Tensor};
use recanon_schedule::Schedule;

use crate::build::{self, Buffers};
use crate::kernel::Kernel;
use crate::program::{Argument, Buffer, Launch, Output, Program, Traffic};

/// The program that runs `schedule`, and the kernel that each of its launches has as source.
///
/// # Errors
/// If a kernel is beyond a limit of CUDA.
pub fn generate(schedule: &Schedule) -> Result<(Program, Vec<Kernel>), Refusal> {
    let (loops, mut buffers) = (&schedule.loops, Buffers::default());
    let launches = (0..schedule.groups.len()).map(|place| build::launch(schedule, place, &mut buffers));
    let (kernels, mut launches): (_, Vec<Launch>) = launches.collect::<Result<_, _>>()?;
    // So that their numbers do not depend on the launch shapes.
    let as_met = buffers.clone();
    buffers.sort_unstable();
    for argument in launches.iter_mut().flat_map(|launch| &mut launch.arguments) {
        if let Argument::Buffer(place) = argument {
            *place = buffers.insert_full(as_met[*place]).0;
        }
    }
    for (launch, group) in launches.iter_mut().zip(&schedule.groups) {
        let traffic = |&(id, is_write, count): &(usize, bool, i64)| {
            let (tensor, buffer) = (&loops.tensors[id], buffers.get_index_of(&Some(schedule.owner(id)))?);
            let [bytes, size] = [count, tensor.layout.count()].map(|it| it as u64 * tensor.dtype.size());
            let is_returned =
                loops.outputs.iter().any(|it| matches!(it, Returned::Tensor(own, _) if *own == id));
            Some(Traffic { buffer, tensor: id, is_returned, is_write, bytes, size })
        };
        launch.traffic = group.parts.iter().flat_map(|part| &part.touched).filter_map(traffic).collect();
    }
    let output = |output: &Returned| match output {
        Returned::Tensor(id, layout) => Output::Tensor {
            buffer: buffers.insert_full(Some(schedule.owner(*id))).0,
            layout: layout.clone(),
        },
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
        family: 0,
    };
    Ok((program, kernels))
}

fn buffer(tensor: &Tensor) -> Buffer {
    match tensor.recipe {
        Recipe::Input(position) => Buffer::Input(position),
        _ => Buffer::Fresh(tensor.layout.storage_len() as u64 * tensor.dtype.size()),
    }
}
