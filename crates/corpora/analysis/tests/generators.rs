//! The generators that indices get.

use recanon_analysis::{mend_to_run, unsafe_indices};
use recanon_ir::{Generator, Types};

/// The generator of the second input, once mended. `body` is lines separated by `;`.
fn mended(body: &str, inputs: &str) -> Option<Generator> {
    let body = body.replace("; ", "\n  ");
    let text =
        format!("class Repro:\n def forward(self, x, i):\n  {body}\ndef make_inputs():\n return [{inputs}]");
    let mut region = recanon_parse::parse_region(text.as_bytes()).unwrap();
    mend_to_run(&region.graph, &mut region.inputs);
    let (types, once) = (Types::infer(&region.graph, &region.inputs), region.inputs.clone());
    assert_eq!((types.failures(), unsafe_indices(&region.graph, &once, &types)), (&[][..], vec![]), "{body}");
    mend_to_run(&region.graph, &mut region.inputs);
    assert_eq!(region.inputs, once);
    once.specs()[1].as_tensor().unwrap().generator.clone()
}

fn index(low: i64, high: i64) -> Option<Generator> {
    Some(Generator::Index { low, high })
}

#[test]
fn the_range_is_the_widest_that_trying_every_value_finds() {
    type Step = (&'static str, fn(i64, i64) -> i64);
    let steps: [Step; 7] = [
        ("aten.add.Tensor(i, K)", |i, k| i + k),
        ("aten.sub.Tensor(i, K)", |i, k| i - k),
        ("aten.mul.Tensor(i, K)", |i, k| i * k),
        ("aten.div.Tensor_mode(i, K, rounding_mode='floor')", |i, k| i.div_euclid(k)),
        ("aten.clamp_min.default(i, K)", |i, k| i.max(k)),
        ("prims.convert_element_type.default(aten.mul.Tensor(i, 0.5), torch.int32)", |i, _| i / 2),
        ("aten.view.default(aten.unsqueeze.default(i, 0), [-1])", |i, _| i),
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut below = |count: u64| rng.u64(..count);
    for _ in 0..300 {
        let chain: Vec<_> = (0..below(4)).map(|_| (steps[below(7) as usize], 1 + below(4) as i64)).collect();
        let rows = 20 + below(100) as i64;
        let is_safe =
            |&start: &i64| (0..rows).contains(&chain.iter().fold(start, |i, ((_, step), k)| step(i, *k)));
        let safe: Vec<i64> = (0..100).filter(is_safe).collect();
        let lines: String = chain
            .iter()
            .map(|((code, _), k)| format!("i = {}; ", code.replace('K', &k.to_string())))
            .collect();
        if let (Some(&first), Some(&last)) = (safe.first(), safe.last()) {
            let found = mended(
                &format!("{lines}return aten.embedding.default(x, i)"),
                &format!("torch.randn({rows}, 2), torch.randint(100, [4])"),
            );
            assert_eq!(found, index(first, last + 1), "{lines} into {rows}");
        }
    }
}

#[test]
fn guarded_indices_keep_their_range() {
    for body in [
        "i = aten.clamp.default(i, 0, 9)",
        "i = aten.remainder.Scalar(i, 10)",
        "i = aten.where.self(aten.bitwise_and.Tensor(aten.ge.Scalar(i, 0), aten.lt.Scalar(i, 10)), i, aten.full.default([], 0))",
    ] {
        assert_eq!(
            mended(
                &format!("{body}; return aten.gather.default(x, 0, i)"),
                "torch.randn(10), torch.randint(-50, 50, [4])"
            ),
            index(-50, 50)
        );
    }
    let labels = "i = aten.slice.Tensor(aten.constant_pad_nd.default(i, [0, 1], -100), 0, 1); \
                  return aten.gather.default(x, 0, aten.where.self(aten.ne.Scalar(i, -100), i, aten.full.default([], 0)))";
    assert_eq!(mended(labels, "torch.randn(10), torch.randint(100, [4])"), index(0, 10));
}

#[test]
fn negative_indices_are_kept_only_where_they_count_from_the_end() {
    let inputs = "torch.randn(3, 10), torch.randint(-50, 50, [4])";
    assert_eq!(mended("return aten.index.Tensor(x, [None, i])", inputs), index(-10, 10));
    assert_eq!(mended("return aten.index_select.default(x, -1, i)", inputs), index(0, 10));
}

#[test]
fn window_offsets_avoid_the_padding() {
    let body = "p = prims._low_memory_max_pool_offsets_to_indices.default(i, [3, 3], [3, 3], [1, 1], [1, 1], [1, 1]); \
                return aten.max_pool2d_with_indices_backward.default(x, x, [3, 3], [1, 1], [1, 1], [1, 1], False, p)";
    assert_eq!(
        mended(body, "torch.randn(1, 2, 3, 3), torch.randint(2, [1, 2, 3, 3], dtype=torch.int8)"),
        index(4, 5)
    );
}

#[test]
fn only_a_scatter_that_overwrites_gets_a_permutation() {
    let (inputs, permutation) =
        ("torch.randn(3, 8), torch.randint(100, [3, 8])", Some(Generator::Perm { size: Some(8) }));
    assert_eq!(mended("return aten.scatter.src(x, -1, i, x)", inputs), permutation);
    assert_eq!(mended("return aten.scatter_add.default(x, -1, i, x)", inputs), index(0, 8));
    let inputs = "torch.randn(8), torch.randint(2, [8])";
    assert_eq!(mended("return aten.index_put.default(x, [i], x)", inputs), permutation);
    assert_eq!(mended("return aten.index_put.default(x, [i], x, True)", inputs), index(0, 2));
}

#[test]
fn an_input_becomes_positive_only_where_nothing_else_keeps_it_in_range() {
    let (inputs, positive) =
        ("torch.randn(4, 8), torch.randn(8)", Some(Generator::Uniform { low: 0.5, high: 2.5 }));
    for (operand, expected) in [
        ("aten.rsqrt.default(aten.add.Tensor(aten.unsqueeze.default(i, 0), 1e-05))", &positive),
        ("aten.log.default(aten.sum.default(prims.convert_element_type.default(i, torch.half)))", &positive),
        ("aten.div.Tensor(x, i)", &positive),
        ("aten.pow.Tensor_Scalar(i, -0.5)", &positive),
        ("aten.div.Tensor(i, aten.exp.default(x))", &None),
        ("aten.rsqrt.default(aten.mean.default(aten.mul.Tensor(i, i)))", &None),
        ("aten.sqrt.default(aten.relu.default(i))", &None),
        ("aten.rsqrt.default(aten.var_mean.correction(i, [0])[0])", &None),
        ("aten.sqrt.default(aten.neg.default(i))", &Some(Generator::Uniform { low: -2.5, high: -0.5 })),
    ] {
        assert_eq!(&mended(&format!("return {operand}"), inputs), expected, "{operand}");
    }
    assert_eq!(
        mended("return aten.remainder.Tensor(x, i)", "torch.randint(9, [8]), torch.randint(9, [8])"),
        index(1, 9)
    );
}

#[test]
fn operators_that_were_not_decomposed_get_inputs_that_suit_them() {
    let second = |call: &str, inputs: &str| {
        let text = format!(
            "class Repro:\n def forward(self, x, i):\n  return {call}\ndef make_inputs():\n return [{inputs}]"
        );
        let mut region = recanon_parse::parse_region(text.as_bytes()).unwrap();
        mend_to_run(&region.graph, &mut region.inputs);
        region.inputs.specs()[1].as_tensor().unwrap().generator.clone()
    };
    let indexed = "torch.randn(8, 5), torch.randint(0, 100, [8])";
    assert_eq!(second("aten.nll_loss_forward.default(x, i, None, 1, -100)", indexed), index(0, 5));
    assert_eq!(second("aten.index_fill_.int_Scalar(x, 1, i, 0)", indexed), index(0, 5));
    assert_eq!(second("aten.index_copy.default(x, 0, i, x)", indexed), index(0, 8));
    let norm = "aten._native_batch_norm_legit_no_training.default(x, None, None, i, i, 0.1, 1e-05)";
    let variance = second(norm, "torch.randn(8, 5), torch.randn(5)");
    assert_eq!(variance, Some(Generator::Uniform { low: 0.5, high: 2.5 }));
}

/// The generators of `x`, `y` and `z`, once mended.
fn all_mended(body: &str, inputs: [&str; 3]) -> Vec<Option<Generator>> {
    let (body, inputs) = (body.replace("; ", "\n  "), inputs.join(", "));
    let text = format!(
        "class Repro:\n def forward(self, x, y, z):\n  {body}\ndef make_inputs():\n return [{inputs}]"
    );
    let mut region = recanon_parse::parse_region(text.as_bytes()).unwrap();
    mend_to_run(&region.graph, &mut region.inputs);
    let once = region.inputs.clone();
    mend_to_run(&region.graph, &mut region.inputs);
    assert_eq!(region.inputs, once, "{body}");
    once.tensors().map(|(_, tensor)| tensor.generator.clone()).collect()
}

fn uniform(low: f64, high: f64) -> Option<Generator> {
    Some(Generator::Uniform { low, high })
}

const FLOATS: [&str; 3] = ["torch.randn(8, 8)"; 3];

#[test]
fn lists_are_followed_tensor_by_tensor() {
    for body in [
        "a = aten._foreach_addcmul.Scalar([x, y], [z, z], [z, z], 0.1); return aten._foreach_sqrt.default([a[1]])",
        "a = aten._foreach_mul_.ScalarList([x, y], [2, 3]); return aten.sqrt.default(a[-1])",
        "aten._foreach_copy_.default([x], [y]); aten._foreach_sqrt_.default([x]); return ()",
        "a = aten._foreach_lerp.Scalar([y], [aten.abs.default(x)], 0.1); return aten.log.default(a[0])",
        "g = torch.ops.mine.clip.default(x); return aten.sqrt.default(aten.addcmul.default(y, g, g))",
    ] {
        assert_eq!(all_mended(body, FLOATS), [None, uniform(0.5, 2.5), None], "{body}");
    }
}

#[test]
fn no_operand_is_mended_at_the_cost_of_another() {
    let entropy = "return (aten.log.default(x), aten.log.default(aten.sub.Tensor(1, x)))";
    assert_eq!(all_mended(entropy, FLOATS), [uniform(0.1, 0.9), None, None]);
    let hopeless = "return (aten.sqrt.default(x), aten.sqrt.default(aten.neg.default(x)))";
    assert_eq!(all_mended(hopeless, FLOATS), [uniform(0.5, 2.5), None, None]);
}

#[test]
fn what_only_seems_to_overflow_is_left_alone() {
    for body in [
        "a = aten.mul.Tensor(x, 50); return aten.exp.default(aten.sub.Tensor(a, aten.amax.default(a, [1], True)))",
        "return aten.div.Tensor(y, aten.add.Tensor(aten.exp.default(aten.mul.Tensor(x, 50)), 1))",
        "return aten.exp.default(aten.mul.Tensor(x, 12))",
        "return aten.exp.default(aten.mm.default(x, aten.mul.Tensor(y, 2)))",
        "a = aten.rsqrt.default(aten.add.Tensor(aten.var_mean.correction(x, [0])[0], 1e-05)); \
         return aten.exp.default(aten.mul.Tensor(x, a))",
        "return aten.where.self(aten.lt.Scalar(aten.abs.default(x), 1), aten.acos.default(x), y)",
    ] {
        assert_eq!(all_mended(body, FLOATS), [None, None, None], "{body}");
    }
}

#[test]
fn zeros_stay_unless_they_leave_nothing_else() {
    let inputs = ["torch.randn(8)", "torch.zeros(8)", "torch.zeros(8)"];
    let recorded = all_mended("return x", inputs);
    for body in [
        "return aten.add.Tensor(x, y)",
        "return (aten.mul.Tensor(x, y), aten.neg.default(x))",
        "return aten.mul.Tensor(y, 0)",
    ] {
        assert_eq!(all_mended(body, inputs), recorded, "{body}");
    }
    let normal = Some(Generator::normal(0.0, 1.0));
    assert_eq!(
        all_mended("return aten.mul.Tensor(x, y)", inputs),
        [None, normal.clone(), recorded[2].clone()]
    );
    assert_eq!(all_mended("return aten.mul.Tensor(y, z)", inputs), [None, normal.clone(), normal]);
}

#[test]
fn zeros_that_leave_nothing_else_are_stored_as_they_were_captured() {
    let text = "class Repro:\n def forward(self, x):\n  return aten.neg.default(x)\ndef make_inputs():\n return [torch.zeros(8)]";
    let region = recanon_parse::parse_region(text.as_bytes()).unwrap();
    let (mut stored, mut run) = (region.inputs.clone(), region.inputs.clone());
    recanon_analysis::mend_generators(&region.graph, &mut stored);
    mend_to_run(&region.graph, &mut run);
    assert!(stored == region.inputs && run != region.inputs);
}

#[test]
fn every_tensor_of_a_large_optimizer_is_mended() {
    let list = |item: &dyn Fn(usize) -> String| Vec::from_iter((0..1500).map(item)).join(", ");
    let text = format!(
        "class Repro:\n def forward(self, {0}):\n  return aten._foreach_sqrt.default([{0}])\ndef make_inputs():\n return [{1}]",
        list(&|number| format!("v{number}")),
        list(&|_| "torch.randn(2)".into()),
    );
    let mut region = recanon_parse::parse_region(text.as_bytes()).unwrap();
    mend_to_run(&region.graph, &mut region.inputs);
    assert!(region.inputs.tensors().all(|(_, tensor)| tensor.generator == uniform(0.5, 2.5)));
}
