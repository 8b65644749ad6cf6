//! A plan gives for other sizes and scalars what planning anew would.

use std::collections::HashSet;

use recanon_ir::{Graph, InputSpec, Inputs, Scalar};
use recanon_native::{Options, Planner, Program, Refusal, Target, plan};

use crate::graphs::{ADD, LAYER_NORM, parsed};

/// The lines of a graph, and its inputs. `A` and `B` are sizes, `a` is the first as a number, and `r` a float.
const CASES: &[(&str, &str)] = &[
    (ADD, "T([A, 96], bf16), T([96], f32)"),
    (LAYER_NORM, "T([A, 768], f32)"),
    (LAYER_NORM, "T([6, B], f32)"),
    ("z = aten._softmax.default(x, -1, False)\nreturn (z,)", "T([3, A, A], bf16)"),
    ("z = aten.mean.dim(x, [0])\nreturn (z,)", "T([B, 96], f32)"),
    ("z = aten.argmax.default(x)\nreturn (z,)", "T([A, B], f16)"),
    ("z = aten.cumsum.default(x, 1)\nreturn (z,)", "T([5, B], f32)"),
    ("z = aten.sort.default(x)\nreturn (z[0], z[1])", "T([A, 24], f32)"),
    (
        "t = aten.permute.default(y, [1, 0])\nz = aten.add.Tensor(x, t)\nreturn (z,)",
        "T([A, B], f32), T([B, A], f32)",
    ),
    ("z = aten.cat.default([x, y], 1)\nreturn (z,)", "T([7, A, 64], bf16), T([7, 1, 64], bf16)"),
    ("z = aten.embedding.default(x, y)\nreturn (z,)", "T([B, 40], f32), T([A], i64)"),
    ("z = aten.scatter_add.default(x, 0, y, w)\nreturn (z,)", "T([A], f32), T([B], i64), T([B], f32)"),
    ("z = aten.avg_pool2d.default(x, [3, 3], [2, 2], [1, 1])\nreturn (z,)", "T([3, 5, A, 37], f32)"),
    (
        "z = aten.slice_scatter.default(x, y, 0, w, w + 3)\nreturn (z,)",
        "T([2999, 40], f32), T([3, 40], f32), a",
    ),
    (
        "v = aten.slice.Tensor(x, 0, y)\nz = aten.tril.default(v, y)\nreturn (z, v, y + 2)",
        "T([2999, 3001], f32), a",
    ),
    ("z = aten.constant_pad_nd.default(x, [y, 2], w)\nreturn (z,)", "T([7, B], f32), a, r"),
    ("z = aten.arange.start_step(x, 2 * x, 1)\nreturn (z,)", "a"),
    (
        "q = aten.div.Tensor(x, y)\ns = aten.add.Tensor(x, q, alpha = w)\nz = aten.copy_.default(x, s)\nreturn (z,)",
        "T([B], bf16), r, r",
    ),
    ("z = aten.pow.Tensor_Scalar(x, y)\nreturn (z,)", "T([B], f32), r"),
];

/// Its inputs are those of a signature, and then numbers.
fn point(body: &str, inputs: &str, [a, b]: [u64; 2], mut real: impl FnMut() -> f64) -> (Graph, Inputs) {
    let text = inputs.replace('A', &a.to_string()).replace('B', &b.to_string());
    let names = Vec::from_iter(text.split(", ").filter(|it| matches!(*it, "a" | "r")));
    let stand_ins = text.split(", ").map(|it| if names.contains(&it) { "T([], f32)" } else { it });
    let (graph, inputs) = parsed(body, &Vec::from_iter(stand_ins).join(", "));
    let number = |name: &&str| if *name == "a" { Scalar::Int(a as i64) } else { Scalar::Float(real()) };
    let tensors = inputs.specs()[..inputs.specs().len() - names.len()].iter().cloned();
    let specs = tensors.chain(names.iter().map(number).map(InputSpec::Scalar));
    (graph, Inputs::new(specs.collect(), Vec::new()).unwrap())
}

fn anew(graph: &Graph, inputs: &Inputs, options: Options) -> Result<Program, Refusal> {
    let mut program = plan(graph, inputs, &options)?;
    program.launches.iter_mut().for_each(|it| it.shapes.clear());
    Ok(program)
}

/// Whether they differ only in arguments that are equal by chance, which `expected` passes once.
fn has_a_number_twice(mut own: Program, expected: Program) -> bool {
    for (own, expected) in own.launches.iter_mut().zip(&expected.launches) {
        let [ours, theirs] = [&*own, expected].map(|it| HashSet::<_>::from_iter(it.arguments.clone()));
        if own.arguments.len() > ours.len() && ours == theirs {
            (own.source, own.arguments) = (expected.source.clone(), expected.arguments.clone());
        }
    }
    own == expected
}

fn dynamic(graph: &Graph, target: Target) -> Planner {
    Planner::new(graph, Options::new(target), Vec::new(), true).unwrap()
}

#[test]
fn a_replay_gives_what_planning_anew_does() {
    const TRIES: usize = 16;
    let (mut random, mut plans, mut by_chance) = (fastrand::Rng::with_seed(20), 0, 0);
    for (body, inputs) in CASES {
        for target in [Target::Cuda, Target::Cpu] {
            let planner = dynamic(&point(body, inputs, [1, 1], || 0.0).0, target);
            for _ in 0..TRIES {
                let sizes = [random.u64(2100..2140), random.u64(9000..9040)];
                let real = || random.choice([0.5, -1.0, 2.0, 0.3, 0.7, 1.7, -2.9, 11.3]).unwrap();
                let (graph, inputs) = point(body, inputs, sizes, real);
                let expected = anew(&graph, &inputs, Options::new(target)).unwrap();
                let own = planner.program(&inputs).unwrap();
                by_chance += usize::from(own != expected);
                assert!(own == expected || has_a_number_twice(own, expected), "{body} at {inputs:?}");
            }
            plans += planner.plan_count();
        }
    }
    assert!(3 * plans < 2 * TRIES * CASES.len(), "{plans} plans leave too few replays");
    assert!(by_chance < TRIES, "{by_chance} differ");
}

#[test]
fn a_dynamic_graph_is_planned_once_and_any_other_again_when_a_size_first_changes() {
    let at = |rows| point(LAYER_NORM, "T([A, 768], f32)", [rows, 0], || 0.0);
    for (is_dynamic, plans) in [(true, 1), (false, 2)] {
        let planner = Planner::new(&at(1).0, Options::new(Target::Cpu), Vec::new(), is_dynamic).unwrap();
        (1000..1100).for_each(|rows| _ = planner.program(&at(rows).1).unwrap());
        assert_eq!(planner.plan_count(), plans);
    }
}

#[test]
fn what_a_plan_was_not_made_for_is_planned_or_refused_anew() {
    let planner = dynamic(&parsed(ADD, "T([], f32), T([], f32)").0, Target::Cuda);
    let seconds = [
        "T([30, 50], f32)",
        "T([30, 51], f32)",
        "T([1, 50], f32)",
        "T([50], f32)",
        "T([30, 50], f16)",
        "T([30, 50], f32, stride=(1, 30))",
        "T([30, 50], f32, stride=(4000000000, 1))",
    ];
    for second in seconds {
        let (graph, inputs) = parsed(ADD, &format!("T([30, 50], f32), {second}"));
        assert_eq!(planner.program(&inputs), anew(&graph, &inputs, Options::new(Target::Cuda)), "{second}");
    }
}

#[test]
fn a_dimension_that_is_an_input_is_a_guard() {
    let at = |dim| {
        point("z = aten.cumsum.default(x, y)\nreturn (z,)", "T([9, 9, 9, 9], f32), a", [dim, 0], || 0.0)
    };
    let planner = dynamic(&at(2).0, Target::Cuda);
    for (graph, inputs) in [2, 3].map(at) {
        assert_eq!(planner.program(&inputs), anew(&graph, &inputs, Options::new(Target::Cuda)));
    }
}
