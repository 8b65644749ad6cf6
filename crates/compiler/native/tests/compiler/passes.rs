//! What each pass prints. `INSTA_UPDATE=always cargo test -p recanon-native` writes the snapshots again.

use insta::assert_snapshot;
use recanon_codegen::{Kernel, generate};
use recanon_ir::{Graph, Types};
use recanon_loops::{Inferred, Loops, lower, rewrite};
use recanon_schedule::{Options, Schedule, Target, Tuning};

use crate::graphs::{ADD, LAYER_NORM, parsed};

/// The lines of a graph, and its inputs.
type Case = (&'static str, &'static str);

const NORM: Case = (LAYER_NORM, "T([4096, 768], f32)");
const PADDED_LOOKUP: Case = (
    "rows = aten.embedding.default(x, y)
     wide = aten.constant_pad_nd.default(rows, [1, 2], 0.5)
     return (wide,)",
    "T([100, 8], bf16), T([6], i64)",
);
const UPDATE: Case = (
    "turned = aten.permute.default(y, [1, 0])
     z = aten.add.Tensor(x, turned)
     done = aten.copy_.default(x, z)
     return (done,)",
    "T([2048, 1024], f32), T([1024, 2048], f32)",
);
const COUNTS: Case = ("z = aten.scatter_add.default(x, 0, y, x)\nreturn (z,)", "T([64], f32), T([64], i64)");
const LONG_ARGMAX: Case = ("z = aten.argmax.default(x, 1)\nreturn (z,)", "T([2, 2000001], f32)");
const LONG_VARIANCE: Case = ("z = aten.var.correction(x, [0])\nreturn (z,)", "T([100000, 64], f32)");
const SHORT_SUM: Case = ("z = aten.sum.dim_IntList(x, [1])\nreturn (z,)", "T([50, 3], f32)");
const RUNNING_SUM: Case = ("z = aten.cumsum.default(x, 1)\nreturn (z,)", "T([5, 12], i64)");
const ROW_SUM: Case = ("z = aten.sum.dim_IntList(x, [1])\nreturn (z,)", "T([1000, 1024], bf16)");

fn calls(graph: &Graph) -> String {
    let python = |arg: &recanon_ir::Arg| arg.python(&|value| graph.name_of(value)).to_string();
    let call = |node: &recanon_ir::Node| {
        format!(
            "{} = {}({})\n",
            node.name,
            node.op.name(),
            Vec::from_iter(node.all_args().map(python)).join(", ")
        )
    };
    graph.nodes().iter().map(call).collect::<String>() + "return " + &python(graph.output())
}

fn loops((body, inputs): Case, target: Target) -> Loops {
    let (graph, inputs) = parsed(body, inputs);
    let graph = rewrite(&graph).unwrap();
    lower(&graph, &Inferred::new(&graph, &inputs).unwrap(), target.into()).unwrap()
}

fn schedule(case: Case, target: Target) -> Schedule {
    Schedule::new(&loops(case, target), Options::new(target), Tuning::default()).unwrap()
}

fn last_kernel(case: Case, target: Target) -> Kernel {
    generate(&schedule(case, target)).unwrap().1.pop().unwrap()
}

/// Without the prelude.
fn source(case: Case, target: Target) -> String {
    last_kernel(case, target).source(target).split_once("signed_idx;\n\n").unwrap().1.into()
}

#[test]
fn rewriting() {
    let body = "
        a = aten.relu.default(x)
        b = aten.sgn.default(a)
        unused = aten.isnan.default(y)
        spread = aten.var.correction(b, [0], keepdim = True)
        return (spread,)";
    let (graph, _) = parsed(body, "T([8], f32), T([8], f16)");
    assert_snapshot!("rewritten", calls(&rewrite(&graph).unwrap()));
}

#[test]
fn rewriting_keeps_every_dtype_and_stride() {
    let calls = [
        "relu.default(x)",
        "isnan.default(x)",
        "sgn.default(x)",
        "true_divide.Tensor(x, x)",
        "var.correction(x, [0])",
    ];
    for call in calls {
        for dtype in ["u8", "i32", "i64", "f16", "bf16", "f32", "f64"] {
            for strides in ["(3, 3, 1)", "(24, 2, 12)", "(1, 7, 3)", "(0, 5, 2)", "(1, 1, 0)"] {
                let input = format!("T([3, 1, 3], {dtype}, stride={strides})");
                let (graph, inputs) = parsed(&format!("z = aten.{call}\nreturn (z,)"), &input);
                let result =
                    |graph: &Graph| Types::infer(graph, &inputs).tensor(&graph.outputs()[0]).cloned();
                assert_eq!(result(&rewrite(&graph).unwrap()), result(&graph), "{call} of {input}");
            }
        }
    }
}

#[test]
fn lowering() {
    assert_snapshot!("loops_of_a_norm", loops(NORM, Target::Cuda));
    assert_snapshot!("loops_of_a_padded_lookup", loops(PADDED_LOOKUP, Target::Cuda));
    assert_snapshot!("loops_of_an_update", loops(UPDATE, Target::Cuda));
    assert_snapshot!("loops_of_a_scatter", loops(COUNTS, Target::Cuda));
    assert_snapshot!("loops_of_a_scan", loops(RUNNING_SUM, Target::Cuda));
}

#[test]
fn splitting() {
    assert_snapshot!("split_argmax", schedule(LONG_ARGMAX, Target::Cuda).loops);
    assert_snapshot!("split_variance", schedule(LONG_VARIANCE, Target::Cuda).loops);
    assert_snapshot!("unrolled_sum", schedule(SHORT_SUM, Target::Cuda).loops);
    assert_snapshot!("scan_in_segments", schedule((RUNNING_SUM.0, "T([2, 20001], i64)"), Target::Cuda).loops);
}

#[test]
fn cutting_fusing_and_grouping() {
    assert_snapshot!("schedule_of_a_norm", schedule(NORM, Target::Cuda));
    assert_snapshot!("schedule_of_a_norm_on_the_cpu", schedule(NORM, Target::Cpu));
    assert_snapshot!("schedule_of_an_update", schedule(UPDATE, Target::Cuda));
    assert_snapshot!("schedule_of_a_scatter", schedule(COUNTS, Target::Cuda));
    assert_snapshot!("schedule_of_a_variance", schedule(LONG_VARIANCE, Target::Cuda));
}

#[test]
fn building_kernels() {
    assert_snapshot!(
        "kernel_with_vectors",
        last_kernel((ADD, "T([1048576], f32), T([], f32)"), Target::Cuda)
    );
    assert_snapshot!(
        "kernel_with_a_shared_tuple",
        last_kernel((LONG_ARGMAX.0, "T([2, 257], f32)"), Target::Cuda)
    );
    assert_snapshot!("kernel_with_checks", last_kernel(COUNTS, Target::Cuda));
}

#[test]
fn printing() {
    assert_snapshot!("cuda_of_a_sum", source(ROW_SUM, Target::Cuda));
    assert_snapshot!("cuda_of_a_scatter", source(COUNTS, Target::Cuda));
    assert_snapshot!("c_of_a_sum", source(ROW_SUM, Target::Cpu));
    assert_snapshot!("c_of_a_scatter", source(COUNTS, Target::Cpu));
}
