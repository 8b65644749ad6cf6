//! Programs as JSON.

use recanon_ir::Arg;
use recanon_ir::json::from_scalar;
use recanon_native::{Argument, Buffer, Launch, Output, Program};
use serde_json::{Value, json};

/// `kernel` gives the keys that say what a launch runs.
pub(crate) fn programs(programs: &[Program], kernel: &dyn Fn(&Launch) -> Value) -> Value {
    let launch = |launch: &Launch| {
        let mut keys = kernel(launch);
        (keys["blocks"], keys["threads"]) = (launch.blocks.into(), launch.threads.into());
        keys["arguments"] = launch.arguments.iter().map(argument).collect();
        keys
    };
    let program = |program: &Program| {
        json!({
            "buffers": program.buffers.iter().map(buffer).collect::<Value>(),
            "launches": program.launches.iter().map(launch).collect::<Value>(),
            "outputs": program.outputs.iter().map(output).collect::<Value>(),
            "mutated": program.mutated,
        })
    };
    json!({"programs": programs.iter().map(program).collect::<Value>()})
}

fn buffer(buffer: &Buffer) -> Value {
    match buffer {
        Buffer::Input(position) => json!({"input": position}),
        Buffer::Fresh(bytes) => json!({"bytes": bytes}),
        Buffer::Fault => json!({"fault": true}),
        other => unreachable!("{other:?} has no JSON form"),
    }
}

fn argument(argument: &Argument) -> Value {
    match argument {
        Argument::Buffer(index) => json!({"buffer": index}),
        Argument::Seed => json!({"seed": true}),
        Argument::Bits32(bits) => json!({"bits32": bits}),
        Argument::Bits64(bits) => json!({"bits64": bits}),
        other => unreachable!("{other:?} has no JSON form"),
    }
}

fn output(output: &Output) -> Value {
    match output {
        Output::Tensor { buffer, layout } => json!({
            "buffer": buffer,
            "dtype": layout.dtype().torch_name(),
            "shape": layout.shape(),
            "strides": layout.strides(),
            "offset": layout.offset(),
        }),
        Output::Constant(value) => json!({"constant": constant(value)}),
        other => unreachable!("{other:?} has no JSON form"),
    }
}

fn constant(value: &Arg) -> Value {
    match value {
        Arg::Scalar(scalar) => from_scalar(*scalar),
        Arg::List(items) => items.iter().map(constant).collect(),
        _ => Value::Null,
    }
}
