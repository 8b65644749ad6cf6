//! `compare_with_eager()`, with only the lines that this graph needs.

use std::collections::{BTreeSet, HashSet};

use recanon_ir::{Arg, DType, DTypeKind, Graph, Node, OpClass, Types, Value};

/// Operators whose results a compiled run need not repeat, by the start of their names.
#[rustfmt::skip]
const UNREPEATABLE: [&str; 17] = [
    "inductor_rand", "inductor_seed", "rand", "bernoulli", "native_dropout", "dropout", "normal", "uniform",
    "multinomial", "exponential", "poisson", "geometric", "cauchy", "log_normal", "rrelu", "empty", "new_empty",
];

pub(super) fn function(graph: &Graph, types: &Types) -> String {
    let mutated = mutated_params(graph);
    let mutated =
        mutated.iter().map(|&index| (format!(", inputs[{index}]"), Arg::Value(Value::Param(index))));
    let (more, mutated): (String, Vec<Arg>) = mutated.unzip();
    let compared = || graph.outputs().iter().chain(&mutated);
    let name = |arg: &Arg| format!("\"{}\"", arg.as_value().map_or("output", |value| graph.name_of(value)));
    let names = compared().map(name).collect::<Vec<_>>().join(", ");
    let star = if matches!(graph.output(), Arg::List(_)) { "*" } else { "" };

    let unrepeatable = unrepeatable(graph);
    let skipped = compared().filter(|arg| arg.as_value().is_some_and(|value| unrepeatable.contains(&value)));
    let skipped = skipped.map(name).collect::<Vec<_>>().join(", ");
    let skip = match skipped.as_str() {
        "" => String::new(),
        _ => format!(
            r#"        if name in [{skipped}]:
            print(f"{{name}} depends on random or uninitialised values: comparing its shape and dtype only.")
            eager, compiled = torch.zeros_like(eager), torch.zeros_like(compiled)
"#
        ),
    };

    let dtypes = dtypes(graph, types);
    let widen = match compared().any(|arg| types.tensor(arg).is_some_and(|tensor| is_float8(tensor.dtype())))
    {
        true => "            eager, compiled = eager.double(), compiled.double()\n",
        false => "",
    };
    let is_raw = |arg: &&Arg| types.tensor(arg).is_some_and(|tensor| tensor.dtype().kind() == DTypeKind::Raw);
    let as_bytes = match compared().filter(is_raw).map(name).collect::<Vec<_>>().join(", ").as_str() {
        "" => String::new(),
        raw => format!(
            "        if name in [{raw}]:\n            \
             eager, compiled = (it.unsqueeze(-1).view(torch.uint8) for it in (eager, compiled))\n"
        ),
    };
    let is_plain = compared().all(|arg| types.tensor(arg).is_some_and(|tensor| tensor.element_count() > 0));
    let guard = if is_plain { "" } else { "torch.is_tensor(eager) and eager.numel() and " };
    format!(
        r#"def compare_with_eager():
    results = []
    for run in (Repro(), torch.compile(Repro(), dynamic=False)):
        inputs = make_inputs()
        results.append([{star}run(*inputs){more}])
    for name, eager, compiled in zip([{names}], *results):
{as_bytes}{skip}        tolerance = 0
        if {guard}{inexact}:
{widen}            # Compiled code rounds elsewhere, so allow for a share of the largest value.
            tolerance = {share:e} * eager.nan_to_num(0, 0, 0).abs().max().item()
        torch.testing.assert_close(
            compiled, eager, rtol=0, atol=tolerance, equal_nan=True, msg=lambda text: f"{{text}}\nIn {{name}}."
        )
    print("torch.compile agrees with eager.")
"#,
        share = loosest_tolerance(&dtypes),
        inexact = match dtypes.iter().any(|dtype| dtype.kind() == DTypeKind::Complex) {
            true => "(eager.is_floating_point() or eager.is_complex())",
            false => "eager.is_floating_point()",
        },
    )
}

pub(super) fn mutated_params(graph: &Graph) -> BTreeSet<usize> {
    let written = graph.nodes().iter().flat_map(|node| written(graph, node));
    written.filter_map(|value| if let Value::Param(index) = value { Some(index) } else { None }).collect()
}

pub(super) fn dtypes(graph: &Graph, types: &Types) -> BTreeSet<DType> {
    let values = (0..graph.params().len()).map(Value::Param).chain((0..graph.nodes().len()).map(Value::Node));
    values.filter_map(|value| Some(types.of(value).as_tensor()?.dtype())).collect()
}

pub(super) fn loosest_tolerance(dtypes: &BTreeSet<DType>) -> f64 {
    dtypes.iter().copied().map(tolerance).fold(tolerance(DType::F64), f64::max)
}

fn is_float8(dtype: DType) -> bool {
    dtype.is_float() && dtype.size() == 1
}

/// The error, as a share of the largest value, that computing in `dtype` can explain.
fn tolerance(dtype: DType) -> f64 {
    match dtype.real_part() {
        _ if is_float8(dtype) => 0.25,
        DType::BF16 => 3e-2,
        DType::F16 => 4e-3,
        DType::F32 => 1e-4,
        _ => 1e-9,
    }
}

/// The values whose memory `node` writes to: its arguments, and what those are views of.
fn written(graph: &Graph, node: &Node) -> Vec<Value> {
    let mut values = Vec::new();
    let slots = node.op.slots().unwrap_or_default().iter().enumerate().filter(|(_, slot)| slot.is_written());
    for arg in slots.filter_map(|(index, _)| node.slot(index)) {
        arg.for_each_value(&mut |value| {
            values.extend(std::iter::successors(Some(value), |&value| {
                let Value::Node(index) = value else { return None };
                let view = &graph.nodes()[index];
                view.slot(0)?
                    .as_value()
                    .filter(|_| matches!(view.op.class(), OpClass::View | OpClass::GetItem))
            }))
        });
    }
    values
}

/// The values that random or uninitialised numbers reach.
pub(super) fn unrepeatable(graph: &Graph) -> HashSet<Value> {
    let mut reached = HashSet::new();
    // A second pass finds the views that were taken before their base was written to.
    for (index, node) in graph.nodes().iter().enumerate().cycle().take(2 * graph.nodes().len()) {
        let name = node.op.short_name();
        let mut is_reached =
            !name.ends_with("backward") && UNREPEATABLE.iter().any(|start| name.starts_with(start));
        // A copy keeps nothing of its first argument but the layout.
        for arg in node.all_args().skip(usize::from(matches!(name, "copy" | "copy_"))) {
            arg.for_each_value(&mut |value| is_reached |= reached.contains(&value));
        }
        if is_reached {
            reached.insert(Value::Node(index));
            reached.extend(written(graph, node));
        }
    }
    reached
}
