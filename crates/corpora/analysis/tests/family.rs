//! The shape family, on examples and against shape inference.

use recanon_analysis::shape_family;
use recanon_ir::{Generator, Types, Value};
use recanon_parse::Region;

/// `body` is lines separated by `;`.
fn region(params: &str, body: &str, inputs: &str) -> Region {
    let body = body.replace("; ", "\n  ");
    let text = format!(
        "class Repro:\n def forward(self, {params}):\n  {body}\ndef make_inputs():\n return [{inputs}]"
    );
    recanon_parse::parse_region(text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// The dimensions of `x` and `y`, which have `shapes`, and of what `call` makes of them.
fn family(call: &str, shapes: [&str; 2]) -> String {
    let inputs = shapes.map(|shape| format!("torch.randn({shape})")).join(", ");
    let Region { graph, inputs, .. } = region("x, y", &format!("return {call}"), &inputs);
    let family = shape_family(&graph, &inputs);
    let values = [Value::Param(0), Value::Param(1), Value::Node(graph.nodes().len() - 1)];
    values.map(|value| family.dims(value).map_or("?".into(), |dims| dims.join(", "))).join(" | ")
}

#[test]
fn symbols_come_from_operators_and_not_from_equal_sizes() {
    let cases = [
        ("aten.exp.default(x)", ["8, 8", "8"], "s0, s1 | s2 | s0, s1"),
        ("aten.add.Tensor(x, y)", ["8, 8", "8"], "s0, s1 | s1 | s0, s1"),
        ("aten.add.Tensor(x, y)", ["8, 1", "8"], "s0, 1 | s1 | s0, s1"),
        ("aten.add.Tensor(x, aten.t.default(x))", ["8, 8", "8"], "s0, s0 | s1 | s0, s0"),
        ("aten.mul.Tensor(aten.sum.dim_IntList(x, [1]), y)", ["8, 8", "8"], "s0, s1 | s0 | s0"),
        (
            "aten.add.Tensor(aten.view.default(x, [4, 4, 4]), y)",
            ["16, 4", "4"],
            "s0*s1, s2 | s2 | s0, s1, s2",
        ),
        ("aten.view.default(x, [-1])", ["3, 5", "1"], "s0, s1 | 1 | s0*s1"),
        ("aten.mm.default(x, y)", ["4, 4", "4, 4"], "s0, s1 | s1, s2 | s0, s2"),
        ("aten.cat.default([x, y], 1)", ["4, 4", "4, 4"], "s0, s1 | s0, s2 | s0, s1 + s2"),
        ("aten.cat.default([x, x])", ["4", "4"], "s0 | s1 | 2*s0"),
        ("aten.slice.Tensor(x, 0, 1, 9223372036854775807)", ["9", "8"], "s0 | s1 | s0 - 1"),
        ("aten.split.Tensor(x, 4)[2]", ["12", "4"], "3*s0 | s1 | s0"),
        ("aten.avg_pool2d.default(x, [2, 2])", ["4, 4, 8, 8", "4"], "s0, s1, 8, 8 | s2 | s0, s1, 4, 4"),
        ("torch.ops.mine.op.default(x)", ["4, 4", "4"], "4, 4 | s0 | ?"),
    ];
    for (call, shapes, expected) in cases {
        assert_eq!(family(call, shapes), expected, "{call}");
    }
}

#[test]
fn resizing_keeps_strides_in_order_and_indices_in_bounds() {
    let Region { graph, inputs, .. } = region(
        "table, ids",
        "return aten.embedding.default(table, aten.slice.Tensor(ids, 0, 0, 6))",
        "torch.randn(16, 50).t(), torch.randint(0, 50, [9])",
    );
    let family = shape_family(&graph, &inputs);
    assert_eq!(family.sizes(), [50, 16, 9, 6]);
    assert!(family.resize(&graph, &inputs, &[5, 3, 2, 4]).is_none(), "the slice would be cut short");
    let (_, resized) = family.resize(&graph, &inputs, &[5, 3, 4, 2]).unwrap();
    let tensors: Vec<_> = resized.tensors().map(|(_, tensor)| tensor).collect();
    assert_eq!(tensors[0].strides(), [1, 5]);
    assert_eq!(tensors[1].generator, Some(Generator::Index { low: 0, high: 5 }));
}

#[test]
fn a_table_stays_as_long_as_the_positions_that_index_it() {
    let positions =
        "prims.iota.default(8, start=0, step=1, dtype=torch.int64, device='cpu', requires_grad=False)";
    let body = format!("return aten.embedding.default(table, {positions})");
    let Region { graph, inputs, .. } = region("table", &body, "torch.randn(50, 16)");
    let family = shape_family(&graph, &inputs);
    assert!(family.resize(&graph, &inputs, &[4, 2, 4]).is_some());
    assert!(family.resize(&graph, &inputs, &[4, 2, 5]).is_none());
}

/// A call on `V`, of `shape`, that may use the earlier value `W` and a new input `N` of the same shape.
fn random_call(rng: &mut fastrand::Rng, shape: &[u64]) -> String {
    let axis = rng.usize(..shape.len());
    let mut other = shape.to_vec();
    match rng.u8(..14) {
        0 | 1 => "aten.add.Tensor(V, W)".into(),
        2 => "aten.mul.Tensor(V, N)".into(),
        3 => format!("aten.cat.default([V, W, N], {axis})"),
        4 => format!("aten.sum.dim_IntList(V, [{axis}], True)"),
        5 => format!("aten.transpose.int(V, 0, {axis})"),
        6 => format!(
            "aten.slice.Tensor(V, {axis}, {}, {})",
            rng.u8(..2),
            rng.choice([-1, 2, 4, i64::MAX]).unwrap()
        ),
        7 => format!("aten.slice.Tensor(V, {axis}, 1, {}, 2)", i64::MAX),
        8 => format!("aten.constant_pad_nd.default(V, [{}, 1])", rng.i8(-1..3)),
        9 => format!("aten.split.Tensor(V, {}, {axis})[0]", rng.u8(1..5)),
        10 => format!("aten.expand.default(V, {:?})", Vec::from_iter(shape.iter().map(|&size| size.max(3)))),
        11 => {
            rng.shuffle(&mut other);
            format!("aten.reshape.default(V, {other:?})")
        }
        12 => {
            other.splice(axis..=axis, [2, shape[axis] / 2]);
            format!("aten.reshape.default(V, {other:?})")
        }
        _ => format!("aten.reshape.default(V, [-1, {}])", shape[axis]),
    }
}

fn random_region(rng: &mut fastrand::Rng) -> Region {
    let first: Vec<u64> = (0..3).map(|_| rng.choice([1, 4, 4, 6, 12]).unwrap()).collect();
    let (mut params, mut inputs) = ("v0".to_string(), format!("torch.randn({first:?})"));
    let (mut body, mut shapes) = (String::new(), vec![first]);
    let mut latest = region(&params, "return v0", &inputs);
    for _ in 0..14 {
        let (count, shape) = (shapes.len(), &shapes[shapes.len() - 1]);
        let alike = Vec::from_iter((0..count).filter(|&index| shapes[index] == *shape));
        let call = random_call(rng, shape).replace('V', &format!("v{}", count - 1));
        let call = call.replace('W', &format!("v{}", alike[0])).replace('N', &format!("n{count}"));
        let longer = (
            format!("{params}, n{count}"),
            format!("{body}v{count} = {call}; "),
            format!("{inputs}, torch.randn({shape:?})"),
        );
        let trial = region(&longer.0, &format!("{}return v{count}", longer.1), &longer.2);
        let types = Types::infer(&trial.graph, &trial.inputs);
        if let Some(result) = types.tensor(trial.graph.output()).filter(|result| result.element_count() > 0) {
            shapes.push(result.shape().to_vec());
            ((params, body, inputs), latest) = (longer, trial);
        }
    }
    latest
}

#[test]
fn a_resized_graph_infers_to_the_predicted_shapes() {
    let mut rng = fastrand::Rng::with_seed(5);
    let (mut tried, mut resized) = (0, 0);
    for _ in 0..200 {
        let Region { graph, inputs, .. } = random_region(&mut rng);
        let family = shape_family(&graph, &inputs);
        for symbol in 0..family.sizes().len().min(8) {
            let mut sizes = family.sizes().to_vec();
            sizes[symbol] = rng.u64(2..2 * sizes[symbol]);
            tried += 1;
            let Some((new_graph, new_inputs)) = family.resize(&graph, &inputs, &sizes) else {
                // Only a slice or a crop bounds a size.
                let is_bound = |name: &str| ["slice", "constant_pad_nd"].contains(&name);
                assert!(
                    graph.nodes().iter().any(|node| is_bound(node.op.short_name())),
                    "{graph:?} at {sizes:?}"
                );
                continue;
            };
            resized += 1;
            let types = Types::infer(&new_graph, &new_inputs);
            assert_eq!(types.failures(), []);
            for value in (0..graph.nodes().len()).map(Value::Node) {
                let inferred = types.of(value).as_tensor().map(|tensor| tensor.shape().to_vec());
                assert_eq!(family.shape_at(value, &sizes), inferred, "{value:?} of {graph:?} at {sizes:?}");
            }
        }
    }
    assert!(tried > 500 && resized * 10 > tried * 9, "{resized} of {tried}");
}
