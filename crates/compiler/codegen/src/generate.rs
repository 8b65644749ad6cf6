//! Puts a program together: its launches, and the buffers that they and its outputs use.

use recanon_loops::{Recipe, Refusal, Returned, Tensor, TensorId};
use recanon_schedule::Schedule;
use recanon_tape::Size;

use crate::build::{self, Buffers};
use crate::draft::{Blanks, Draft, Place};
use crate::kernel::Kernel;
use crate::program::{Argument, Buffer, Launch, Output, Program, Traffic};

/// The program that runs `schedule`, and the kernel that each of its launches has as source.
///
/// # Errors
/// If a kernel is beyond a limit of CUDA.
pub fn generate(schedule: &Schedule) -> Result<(Draft, Vec<Kernel>), Refusal> {
    let (loops, mut buffers, mut blanks) = (&schedule.loops, Buffers::default(), Blanks::default());
    let launches =
        (0..schedule.groups.len()).map(|place| build::launch(schedule, place, &mut buffers, &mut blanks));
    let (kernels, mut launches): (_, Vec<Launch>) = launches.collect::<Result<_, _>>()?;
    // So that their numbers do not depend on the launch shapes.
    let as_met = buffers.clone();
    buffers.sort_unstable();
    for argument in launches.iter_mut().flat_map(|launch| &mut launch.arguments) {
        if let Argument::Buffer(place) = argument {
            *place = buffers.insert_full(as_met[*place]).0;
        }
    }
    for (launch, group) in schedule.groups.iter().enumerate() {
        let traffic = &mut launches[launch].traffic;
        for &(id, is_write, count) in group.parts.iter().flat_map(|part| &part.touched) {
            let Some(buffer) = buffers.get_index_of(&Some(schedule.owner(id))) else { continue };
            let (tensor, at) = (&loops.tensors[id], traffic.len());
            blanks.leave(Place::BytesTouched { launch, at }, bytes(tensor, count));
            blanks.leave(Place::BytesOfTouched { launch, at }, bytes(tensor, tensor.layout.count()));
            let is_returned =
                loops.outputs.iter().any(|it| matches!(it, Returned::Tensor(own, _) if *own == id));
            traffic.push(Traffic { buffer, tensor: id, is_returned, is_write, bytes: 0, size: 0 });
        }
    }
    let output = |output: &Returned| match output {
        Returned::Tensor(id, layout) => Output::Tensor {
            buffer: buffers.insert_full(Some(schedule.owner(*id))).0,
            layout: layout.clone(),
        },
        Returned::Constant(constant) => Output::Constant(constant.clone()),
    };
    let outputs = loops.outputs.iter().map(output).collect();
    let buffer = |(at, id): (usize, Option<TensorId>)| match id.map(|id| &loops.tensors[id]) {
        None => Buffer::Fault,
        Some(&Tensor { recipe: Recipe::Input(position), .. }) => Buffer::Input(position),
        Some(tensor) => {
            blanks.leave(Place::Buffer(at), bytes(tensor, tensor.layout.storage_len()));
            Buffer::Fresh(0)
        }
    };
    let buffers = buffers.into_iter().enumerate().map(buffer).collect();
    let mutated = loops.write_backs.iter().map(|write_back| write_back.position).collect();
    Ok((Draft { program: Program { buffers, launches, outputs, mutated, family: 0 }, blanks }, kernels))
}

fn bytes(tensor: &Tensor, count: Size) -> Size {
    count * tensor.dtype.size() as i64
}
