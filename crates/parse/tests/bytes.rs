//! The bytes that a graph moves, and the least that any kernel must. The figures are counted from the graphs.

use recanon_ir::Types;

/// `x` is 320 bytes, `v` is 96, `i` is 24 and `m` is 80.
const INPUTS: &str =
    "torch.randn(10, 8), torch.randn(3, 8), torch.randint(0, 8, [3]), torch.ones(10, 8).bool()";

fn moved(inputs: &str, body: &str) -> (Option<u64>, Option<u64>) {
    let body = body.replace("; ", "\n  ");
    let text = format!(
        "class Repro:\n def forward(self, x, v, i, m):\n  {body}\ndef make_inputs():\n return [{inputs}]"
    );
    let region = recanon_parse::parse_region(text.as_bytes()).unwrap();
    let types = Types::infer(&region.graph, &region.inputs);
    (types.bytes_moved(&region.graph), types.least_bytes_moved(&region.graph))
}

#[track_caller]
fn assert_all(cases: &[(&str, u64, u64)]) {
    for &(body, bytes, least) in cases {
        assert_eq!(moved(INPUTS, body), (Some(bytes), Some(least)), "{body}");
    }
}

#[test]
fn views_and_what_nothing_needs_are_free() {
    assert_all(&[
        ("return (x, aten.t.default(v))", 0, 0),
        ("r = aten.unbind.int(x); return (r[0], r[1])", 0, 0),
        ("return aten.split.Tensor(x, 2)", 0, 0),
        ("return aten.empty.memory_format([9, 9])", 0, 0),
        ("return aten.full_like.default(x, 1)", 320, 320),
        ("y = aten.exp.default(x); return aten.neg.default(v)", 192, 192),
        ("y = aten.neg.default(v); return (y, aten.t.default(y), aten.select.int(y, 0, 1), y, x)", 192, 192),
        ("y = aten.neg.default(v); return aten.expand.default(y, [50, 3, 8])", 192, 192),
        ("return aten.neg.default(aten.expand.default(v, [5, 3, 8]))", 96 + 480, 96 + 480),
        ("return aten.reshape.default(aten.t.default(v), [24])", 192, 192),
    ]);
}

#[test]
fn only_the_parts_that_are_used_are_read() {
    assert_all(&[
        ("return aten.sum.default(aten.exp.default(x))", 324, 324),
        ("r = aten.var_mean.correction(x, [1]); return (r[0], r[1], r[0])", 400, 400),
        ("return aten.add.Tensor(aten.select.int(x, 0, 1), v)", 32 + 192, 32 + 192),
        ("return aten.neg.default(aten.select.int(aten.exp.default(x), 0, 1))", 64, 64),
        ("r = aten.split.Tensor(x, 2); return aten.neg.default(r[1])", 128, 128),
        ("r = aten.split.Tensor(x, 5); return aten.mul.Tensor(r[0], r[1])", 320 + 160, 160 + 160),
        ("return aten.mul.Tensor(aten.select.int(x, 0, 1), aten.slice.Tensor(x, 0, 1, 2))", 64, 64),
        (
            "y = aten.slice.Tensor(x, 0, 0, 1); return aten.sum.default(aten.unfold.default(y, 1, 4, 1))",
            36,
            36,
        ),
        ("return aten.constant_pad_nd.default(x, [0, -6])", 160, 80),
        ("return aten.slice_scatter.default(x, v, 0, 0, 3)", 224 + 96 + 320, 96 + 320),
    ]);
}

#[test]
fn a_part_of_a_cat_comes_from_the_operands_that_lie_there() {
    let cut = |operands: &str, slice: &str| {
        let cat = format!("y = aten.cat.default({operands})");
        moved(INPUTS, &format!("{cat}; return aten.exp.default(aten.slice.Tensor(y, {slice}))")).0
    };
    assert_eq!(cut("[x, v]", "0, 0, 10"), Some(320 + 320));
    assert_eq!(cut("[x, v]", "0, 9, 11"), Some(64 + 64));
    assert_eq!(cut("[x, v]", "1, 0, 4"), Some(208 + 208));
    assert_eq!(cut("[x, m], 1", "1, 8, 16"), Some(80 + 320));
    assert_eq!(cut("[x, x], 1", "1, 4, 12"), Some(320 + 320));
}

#[test]
fn a_pool_reads_only_its_windows() {
    let pool = |call: &str| moved(INPUTS, &format!("y = aten.view.default(x, [1, 10, 8]); return {call}")).0;
    assert_eq!(pool("aten.avg_pool2d.default(y, [1, 1], [2, 2])"), Some(80 + 80));
    assert_eq!(pool("aten.avg_pool2d.default(y, [3, 1], [1, 2])"), Some(160 + 128));
    assert_eq!(pool("aten.avg_pool2d.default(y, [3, 3], [1, 1])"), Some(320 + 192));
}

#[test]
fn a_true_division_and_a_list_times_a_number_have_sizes() {
    assert_eq!(moved(INPUTS, "return aten.true_divide.Tensor(i, i)").0, Some(24 + 12));
    let each = "r = aten._foreach_mul.Scalar([v, i], 0.5); return (r[0], r[1])";
    assert_eq!(moved(INPUTS, each).0, Some(192 + 24 + 12));
}

#[test]
fn what_indices_and_masks_choose_is_no_part_of_the_least() {
    assert_all(&[
        ("return aten.embedding.default(x, i)", 96 + 24 + 96, 96),
        ("return aten.embedding.default(aten.exp.default(x), i)", 96 + 24 + 96, 96),
        ("return aten.embedding.default(x, aten.expand.default(i, [5, 3]))", 96 + 24 + 480, 480),
        ("return (aten.index.Tensor(x, [i]), aten.index_select.default(x, 1, i))", 216 + 24 + 216, 216),
        ("return aten.where.self(m, x, aten.neg.default(x))", 80 + 640, 80 + 320),
        ("return aten.index_put.default(x, [i], v)", 320 + 24 + 96 + 320, 320),
    ]);
}

#[test]
fn a_changed_input_is_written_only_where_it_changes() {
    assert_all(&[
        ("y = aten.copy_.default(aten.slice.Tensor(x, 0, 0, 3), v); return ()", 192, 192),
        ("return aten.copy_.default(v, aten.neg.default(v))", 192, 192),
        ("y = aten.copy_.default(x, aten.full.default([], 1.0)); return aten.sum.default(y)", 324, 324),
        ("return aten.index_put_.default(x, [i], v)", 24 + 192, 0),
        ("return aten.index_put_.default(x, [i], v, True)", 96 + 24 + 192, 0),
        ("return aten.copy_.default(x, aten.index_put.default(x, [i], v))", 24 + 192, 0),
        ("return aten.copy_.default(x, aten.slice_scatter.default(x, v, 0, 0, 3))", 192, 0),
    ]);
}

#[test]
fn an_input_that_repeats_its_elements_holds_each_once() {
    let inputs = INPUTS.replace("torch.randn(10, 8)", "torch.randn(8).expand(10, 8)");
    assert_eq!(moved(&inputs, "return aten.neg.default(x)"), (Some(32 + 320), Some(32 + 320)));
}

#[test]
fn an_output_of_unknown_size_leaves_the_count_unknown() {
    assert_eq!(moved(INPUTS, "return aten.nonzero.default(x)"), (None, None));
}
