//! Planted faults, and what the search makes of them.

use std::collections::HashSet;
use std::convert::Infallible;

use recanon_analysis::unsafe_indices;
use recanon_ir::{Generator, Graph, Inputs, Types};
use recanon_parse::Region;

const FILLERS: [&str; 7] = [
    "aten.add.Tensor(V, W)",
    "aten.mul.Tensor(V, bias)",
    "aten.tanh.default(V)",
    "aten.sub.Tensor(V, aten.var_mean.correction(W, [2], keepdim=True)[1])",
    "aten.view.default(aten.view.default(aten.clone.default(V), [4096, 768]), [8, 512, 768])",
    "aten.add.Tensor(V, aten.embedding.default(table, ids))",
    "aten.where.self(aten.gt.Scalar(V, 0), V, W)",
];

/// A chain of 40 random steps, with the `planted` ones among them.
fn chain(rng: &mut fastrand::Rng, planted: &[&str]) -> Region {
    let mut calls: Vec<&str> = (0..40).map(|_| rng.choice(FILLERS).unwrap()).collect();
    planted.iter().for_each(|call| calls.insert(rng.usize(..calls.len()), call));
    let lines = calls.iter().enumerate().map(|(index, call)| {
        let call = call.replace('V', &format!("v{index}")).replace('W', &format!("v{}", rng.usize(..=index)));
        format!("  v{} = {call}\n", index + 1)
    });
    let text = format!(
        "class Repro:\n def forward(self, v0, bias, table, ids):\n{}  return (v7, v{})\n\
         def make_inputs():\n return [torch.randn(8, 512, 768), torch.randn(1536)[::2], torch.randn(30522, 768), \
         torch.randint(0, 30522, [8, 512])]",
        lines.collect::<String>(),
        calls.len()
    );
    recanon_parse::parse_region(text.as_bytes()).unwrap()
}

/// Shrinks `region`, checking that each candidate is sound and new. Also gives the number of tries.
fn shrunk(region: &Region, fails: impl Fn(&Graph, &Inputs) -> bool) -> (Graph, Inputs, usize) {
    let mut seen = HashSet::new();
    let Ok((graph, inputs)) = recanon_shrink::shrink(&region.graph, &region.inputs, |graph, inputs| {
        let types = Types::infer(graph, inputs);
        assert_eq!((types.failures(), unsafe_indices(graph, inputs, &types)), (&[][..], vec![]));
        assert!(seen.insert(format!("{graph:?} {inputs:?}")));
        Ok::<_, Infallible>(fails(graph, inputs))
    });
    assert!(fails(&graph, &inputs));
    (graph, inputs, seen.len())
}

fn has(graph: &Graph, name: &str) -> bool {
    graph.nodes().iter().any(|node| node.op.short_name() == name)
}

fn shapes(inputs: &Inputs) -> Vec<&[u64]> {
    inputs.tensors().map(|(_, tensor)| tensor.shape()).collect()
}

#[test]
fn a_fault_on_one_operator_leaves_that_operator_in_few_tries() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let (graph, inputs, tries) =
            shrunk(&chain(&mut rng, &["aten.erf.default(V)"]), |graph, _| has(graph, "erf"));
        assert_eq!((graph.nodes().len(), shapes(&inputs)), (1, vec![&[2, 2, 2][..]]));
        assert!(tries <= 18, "{tries} tries");
    }
}

#[test]
fn a_fault_that_needs_a_path_between_two_operators_loses_the_path() {
    let feeds = |graph: &Graph, _: &Inputs| {
        let mut reached: Vec<bool> = Vec::new();
        for node in graph.nodes() {
            let mut is_fed = false;
            for arg in node.all_args() {
                is_fed |= matches!(arg.as_value(), Some(recanon_ir::Value::Node(index)) if reached[index]);
            }
            let is_planted = node.op.short_name() == "erf";
            if is_fed && is_planted {
                return true;
            }
            reached.push(is_fed || is_planted);
        }
        false
    };
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..5 {
        let (graph, ..) = shrunk(&chain(&mut rng, &["aten.erf.default(V)"; 2]), feeds);
        assert!(graph.nodes().len() <= 4, "{graph:?}");
    }
}

#[test]
fn a_size_that_the_fault_needs_is_kept() {
    let region = chain(&mut fastrand::Rng::with_seed(3), &["aten.erf.default(V)"]);
    let is_long = |inputs: &Inputs| shapes(inputs).iter().any(|shape| shape.len() == 3 && shape[1] > 100);
    let (_, inputs, _) = shrunk(&region, |graph, inputs| has(graph, "erf") && is_long(inputs));
    assert_eq!(shapes(&inputs), [[2, 128, 2]]);
}

#[test]
fn an_inner_value_becomes_an_input_in_its_own_range() {
    let region = chain(&mut fastrand::Rng::with_seed(4), &["aten.log.default(aten.sigmoid.default(V))"]);
    let (_, inputs, _) = shrunk(&region, |graph, _| has(graph, "log"));
    let generator = &inputs.specs()[0].as_tensor().unwrap().generator;
    assert!(matches!(generator, Some(Generator::Uniform { low: 0.0.., high: ..=1.0 })), "{generator:?}");
}

#[test]
fn a_pooled_image_shrinks_though_its_sides_are_not_symbols() {
    let text = "class Repro:\n def forward(self, x):\n  return aten.avg_pool2d.default(x, [3, 3])\n\
                def make_inputs():\n return [torch.randn(32, 64, 112, 112)]";
    let (_, inputs, _) = shrunk(&recanon_parse::parse_region(text.as_bytes()).unwrap(), |_, _| true);
    assert_eq!(shapes(&inputs), [[2, 2, 4, 4]]);
}

#[test]
fn a_slice_far_into_a_tensor_does_not_keep_it_large() {
    let text = "class Repro:\n def forward(self, x):\n  return aten.slice.Tensor(x, 1, 2048, 4096)\n\
                def make_inputs():\n return [torch.randn(32, 6144)]";
    let (_, inputs, _) = shrunk(&recanon_parse::parse_region(text.as_bytes()).unwrap(), |_, _| true);
    assert_eq!(shapes(&inputs), [[2, 2]]);
}
