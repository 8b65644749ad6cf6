//! Native kernels, in the terms in which Inductor's are told of.

use recanon_ir::Graph;
use recanon_jit::{Error, Loaded, Timer};
use recanon_native::{Buffer, Launch, Traffic};

use crate::{Access, Anatomy, KernelFacts, Role};

pub(super) fn of(timer: &Timer, loaded: &mut Loaded, graph: &Graph) -> Result<Anatomy, Error> {
    let (times, program) = (timer.launch_times(loaded)?, loaded.program());
    let access = |&Traffic { buffer, tensor, is_returned, is_write, bytes, size }: &Traffic| {
        let role = match program.buffers[buffer] {
            Buffer::Input(_) if !is_write => Role::Input,
            Buffer::Fresh(_) if !is_returned => Role::Temporary,
            _ => Role::Output,
        };
        Access { buffer: tensor.to_string(), role, is_write, bytes, size }
    };
    let kernel = |(number, (launch, run_us)): (usize, (&&Launch, f64))| {
        let resources = loaded.resources(launch)?;
        Ok(KernelFacts {
            name: format!("launch {number}"),
            run_us,
            nodes: (0..graph.nodes().len())
                .filter(|&at| launch.nodes.contains(graph.nodes()[at].name.as_str()))
                .collect(),
            accesses: launch.traffic.iter().map(access).collect(),
            configuration: launch.shapes.join(" | "),
            blocks: resources.map(|_| launch.blocks.into()),
            threads: resources.map(|_| launch.threads.into()),
            registers: resources.map(|it| it.registers.into()),
            spilled_bytes: resources.map(|it| it.local_bytes.into()),
            shared_bytes: resources.map(|it| it.shared_bytes.into()),
            code: launch.body().into(),
            ..KernelFacts::default()
        })
    };
    let kernels = loaded.launches().iter().zip(times).enumerate().map(kernel);
    Ok(Anatomy { kernels: kernels.collect::<Result<_, Error>>()?, gpu: None })
}
