//! The generators that indices get.

use recanon_analysis::{mend_generators, unsafe_indices};
use recanon_ir::{Generator, Types};

/// The generator of the second input, once mended. `body` is lines separated by `;`.
fn mended(body: &str, inputs: &str) -> Option<Generator> {
    let body = body.replace("; ", "\n  ");
    let text =
        format!("class Repro:\n def forward(self, x, i):\n  {body}\ndef make_inputs():\n return [{inputs}]");
    let mut region = recanon_parse::parse_region(text.as_bytes()).unwrap();
    mend_generators(&region.graph, &mut region.inputs);
    let (types, once) = (Types::infer(&region.graph, &region.inputs), region.inputs.clone());
    assert_eq!((types.failures(), unsafe_indices(&region.graph, &once, &types)), (&[][..], vec![]), "{body}");
    mend_generators(&region.graph, &mut region.inputs);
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
        ("aten.sqrt.default(aten.neg.default(i))", &None),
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
        mend_generators(&region.graph, &mut region.inputs);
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
