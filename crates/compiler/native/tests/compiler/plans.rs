//! What programs look like.

use recanon_native::{Buffer, Options, Program, Refusal, Target, candidates, plan};

use crate::graphs::{ADD, LAYER_NORM, parsed};

fn all_for(body: &str, inputs: &str, options: Options) -> Result<Vec<Program>, Refusal> {
    let (graph, inputs) = parsed(body, inputs);
    let all = candidates(&graph, &inputs, &options);
    assert_eq!(plan(&graph, &inputs, &options), all.clone().map(|all| all[0].clone()));
    all
}

fn cuda(body: &str, inputs: &str) -> Program {
    all_for(body, inputs, Options::new(Target::Cuda)).unwrap().remove(0)
}

fn sources(program: Program) -> Vec<String> {
    program.launches.into_iter().map(|launch| launch.source).collect()
}

fn fresh_bytes(program: &Program) -> u64 {
    program.buffers.iter().map(|buffer| if let Buffer::Fresh(bytes) = buffer { *bytes } else { 0 }).sum()
}

#[test]
fn sizes_are_arguments_but_ones_layouts_and_dtypes_are_not() {
    for target in [Target::Cuda, Target::Cpu] {
        let of = |inputs| sources(all_for(ADD, inputs, Options::new(target)).unwrap().remove(0));
        let usual = of("T([3, 4], f32), T([3, 4], f32)");
        assert_eq!(usual, of("T([5, 9], f32), T([5, 9], f32)"));
        for other in ["T([1, 4], f32)", "T([3, 1], f32)", "T([3, 4], f32, stride=(1, 3))", "T([3, 4], bf16)"]
        {
            assert_ne!(usual, of(&format!("T([3, 4], f32), {other}").leak()[..]), "{other}");
        }
    }
}

#[test]
fn specializing_leaves_only_addresses() {
    let mut options = Options::new(Target::Cuda);
    options.specialize = true;
    let program = all_for(LAYER_NORM, "T([4096, 768], f32)", options).unwrap().remove(0);
    assert_eq!(program.launches[0].arguments.len(), program.buffers.len());
}

#[test]
fn a_norm_is_one_launch_that_stores_only_its_results() {
    for (rows, columns) in [(4096, 768), (50_000, 24), (2048, 20_005), (1024, 100_000)] {
        let program = cuda(LAYER_NORM, &format!("T([{rows}, {columns}], f32)"));
        assert_eq!(
            (program.launches.len(), fresh_bytes(&program)),
            (1, 4 * rows * (columns + 2)),
            "{columns}"
        );
    }
}

#[test]
fn a_reduction_joins_the_loop_that_makes_its_operand() {
    let body = "z = aten.add.Tensor(x, y)\ns = aten.sum.dim_IntList(z, [2])\nreturn (z, s)";
    assert_eq!(cuda(body, "T([8, 512, 768], f32), T([8, 512, 768], f32)").launches.len(), 1);
}

#[test]
fn few_rows_are_split_and_siblings_share_the_pass() {
    let body = "a = aten.sum.dim_IntList(x, [0])\nb = aten.amax.default(x, [0])\nreturn (a, b)";
    let programs = all_for(body, "T([100000, 64], f32)", Options::new(Target::Cuda)).unwrap();
    assert!(programs.len() > 1);
    assert_eq!(programs[0].launches.len(), 2);
    let (clustered, split): (Vec<_>, Vec<_>) =
        programs.iter().partition(|it| it.launches[0].source.contains("__cluster_dims__"));
    assert!(clustered.iter().all(|it| it.launches.len() == 1));
    assert!(split.iter().all(|it| it.launches.len() == 2 && it.launches[0].blocks > 132));
}

#[test]
fn a_small_batch_norm_is_one_launch_where_there_are_clusters() {
    let body = "m = aten.var_mean.correction(x, [0], correction = 0)\nz = aten.sub.Tensor(x, m[1])\nreturn (z, m[0])";
    let launches = |architecture| {
        let options = Options::new(Target::Cuda).for_architecture(architecture);
        all_for(body, "T([3136, 1024], bf16)", options).unwrap()[0].launches.len()
    };
    assert_eq!([launches("sm_90"), launches("sm_80")], [1, 3]);
}

#[test]
fn updates_that_read_each_other_share_a_pass_and_store_nothing() {
    let body = "z = aten.add.Tensor(y, x)\na = aten.copy_.default(x, aten.mul.Tensor(x, 2))\n\
                b = aten.copy_.default(y, z)\nreturn ()";
    let program = cuda(body, "T([4096, 768], f32), T([4096, 768], f32)");
    assert_eq!((program.launches.len(), fresh_bytes(&program)), (1, 0));
}

#[test]
fn a_sum_over_a_label_takes_no_pass() {
    let body = "z = aten.scatter.value(aten.full_like.default(x, 0), 1, y, -1)\n\
                s = aten.sum.dim_IntList(z, [1], True)\nreturn (aten.mul.Tensor(x, s),)";
    let program = cuda(body, "T([512, 4096], f32), T([512, 1], i64)");
    assert!(program.launches.iter().flat_map(|it| &it.shapes).all(|it| it.starts_with("a thread takes")));
    assert!(fresh_bytes(&program) <= 4 * 512 * 4097);
}

#[test]
fn a_scatter_that_is_not_returned_lies_as_its_updates_do() {
    let adds_four = |result| {
        let body = "z = aten.index_put.default(x, [None, w], aten.permute.default(y, [1, 0]), True)\nreturn ";
        let inputs = "T([384, 520], f32), T([4608, 384], f32), T([4608], i64)";
        let body = format!("{body}({result},)");
        cuda(&body, inputs).launches.iter().any(|it| it.body().contains("add_four"))
    };
    assert_eq!([adds_four("aten.neg.default(z)"), adds_four("z")], [true, false]);
}

#[test]
fn columns_are_summed_in_the_pass_that_folds_the_rows() {
    let (columns, rows) = ("a = aten.sum.dim_IntList(x, [0])\n", "b = aten.sum.dim_IntList(x, [1])\n");
    let inputs = "T([16384, 768], f32), T([16384, 768], f32)";
    let first_launch = |body: String| cuda(&format!("{body}return (a, b)"), inputs).launches.remove(0).shapes;
    for body in [format!("{columns}{rows}"), format!("{rows}{columns}")] {
        assert!(matches!(&first_launch(body)[..], [only] if only.contains("walk down the rows")));
    }
    let later = format!("{columns}z = aten.mul.Tensor(y, a)\n{}", rows.replace("(x", "(z"));
    assert!(first_launch(later)[0].contains("read across"));
}

#[test]
fn a_long_row_is_read_once_where_there_are_clusters() {
    let softmax = |architecture| {
        let (body, options) =
            ("z = aten._softmax.default(x, 1, False)\nreturn (z,)", Options::new(Target::Cuda));
        let programs = all_for(body, "T([4096, 50257], bf16)", options.for_architecture(architecture));
        let source = sources(programs.unwrap().remove(0)).remove(0);
        assert!(source.contains("(const Bytes16 *)") && source.contains("*(Bytes16 *)"));
        (source.contains("__cluster_dims__"), source.contains("#pragma unroll 1"))
    };
    assert_eq!([softmax("sm_90a"), softmax("sm_80")], [(true, false), (false, true)]);
}

#[test]
fn a_scan_of_many_rows_is_one_launch_with_what_follows_it() {
    let body = "y = aten.cumsum.default(x, 1)\nz = aten.mul.Tensor(y, x)\nreturn (z,)";
    let program = cuda(body, "T([1024, 100000], f32)");
    assert_eq!((program.launches.len(), fresh_bytes(&program)), (1, 4 * 1024 * 100_000));
}

#[test]
fn the_launches_of_a_family_can_stand_in_for_each_other() {
    let body = "a = aten.sum.dim_IntList(x, [0])\nb = aten.sum.dim_IntList(x, [1])\nreturn (a, b)";
    let programs = all_for(body, "T([16384, 768], f32)", Options::new(Target::Cuda)).unwrap();
    let (kin, others): (Vec<_>, Vec<_>) = programs.iter().partition(|it| it.family == 0);
    assert!(kin.len() > 1 && kin.iter().all(|it| it.buffers == programs[0].buffers));
    assert!(!others.is_empty() && others.iter().all(|it| it.buffers != programs[0].buffers));
}

#[test]
fn views_cost_nothing() {
    let program = cuda("y = aten.permute.default(x, [1, 0])\nreturn (y,)", "T([8, 16], f32)");
    assert_eq!((program.launches.len(), &program.buffers[..]), (0, &[Buffer::Input(0)][..]));
}

#[test]
fn only_aligned_neighbours_are_loaded_together() {
    let wide_loads = |start| {
        let body = format!(
            "y = aten.slice.Tensor(x, 1, {start}, {})\nz = aten.neg.default(y)\nreturn (z,)",
            start + 512
        );
        sources(cuda(&body, "T([8192, 1024], bf16)"))[0].matches("(const Bytes16 *)").count()
    };
    assert!(wide_loads(8) > 0);
    assert_eq!(wide_loads(7), 0);
}

#[test]
fn indices_get_64_bits_when_an_address_needs_them() {
    let is_wide = |x: &str| sources(cuda(ADD, &format!("{x}, T([], f32)")))[0].contains("typedef u64 idx");
    assert!(!is_wide("T([2147483640], u8)"));
    assert!(is_wide("T([2147483656], u8)"));
    assert!(is_wide("T([3, 2], u8, stride=(2147483648, 1))"));
}

#[test]
fn refusals_name_their_cause() {
    let refusal = |call: &str, inputs| {
        all_for(&format!("y = {call}\nreturn (y,)"), inputs, Options::new(Target::Cpu))
            .unwrap_err()
            .to_string()
    };
    assert_eq!(refusal("aten.mm.default(x, x)", "T([4, 4], f32)"), "aten.mm.default is not supported");
    assert_eq!(refusal("aten.neg.default(x)", "T([4], c128)"), "complex128 is not supported");
    let of_complex =
        refusal("aten.sin.default(prims.convert_element_type.default(x, torch.complex64))", "T([4], f32)");
    assert_eq!(of_complex, "aten.sin.default is not supported");
    assert!(refusal("aten.view.default(x, [3])", "T([4], f32)").starts_with("aten.view.default: the shape"));
}

#[test]
fn long_graphs_are_cut_into_kernels_of_bounded_size() {
    let step = |at: usize| format!("v{} = aten.avg_pool2d.default(v{at}, [3, 3], [1, 1], [1, 1])\n", at + 1);
    let chain = |at: usize| format!("v{} = aten.clone.default(v{at})\n", at + 1);
    let shifts = |at: usize| {
        let pad =
            |name, by: i32| format!("{name}{at} = aten.constant_pad_nd.default(v{at}, [{by}, {}])\n", -by);
        format!("{}{}v{} = aten.add.Tensor(a{at}, b{at})\n", pad("a", 1), pad("b", -1), at + 1)
    };
    for (steps, step) in [(30, &step as &dyn Fn(usize) -> String), (1500, &chain), (24, &shifts)] {
        let body: String = (0..steps).map(step).collect();
        let body = format!("v0 = aten.neg.default(x)\n{body}return (v{steps},)");
        let all =
            sources(all_for(&body, "T([1, 2, 9, 9000], f32)", Options::new(Target::Cpu)).unwrap().remove(0));
        assert!(all.iter().all(|source| source.len() < 1 << 20));
    }
}

#[test]
fn a_wide_graph_takes_several_launches() {
    let each = |text: fn(usize) -> String| (0..400).map(text).collect::<String>();
    let (parameters, results) = (each(|at| format!("x{at}, ")), each(|at| format!("y{at}, ")));
    let body = each(|at| format!("        y{at} = torch.ops.aten.neg.default(x{at})\n"));
    let text =
        format!("class Repro:\n    def forward(self, {parameters}):\n{body}        return ({results})\n");
    let inputs = recanon_parse::parse_signature(&format!("({})", "T([64], f32), ".repeat(400))).unwrap();
    let graph = recanon_parse::parse_graph(text.as_bytes()).unwrap();
    let launches = plan(&graph, &inputs, &Options::new(Target::Cuda)).unwrap().launches;
    assert!((2..10).contains(&launches.len()));
}

#[test]
fn only_indices_that_no_result_reads_get_a_check_of_their_own() {
    let fresh_with = |view: &str| {
        let body =
            format!("rows = aten.embedding.default(x, y)\nz = {view}\ns = aten.sum.default(z)\nreturn (s,)");
        fresh_bytes(&cuda(&body, "T([100, 8], f32), T([6], i64)"))
    };
    assert_eq!(fresh_with("aten.permute.default(rows, [1, 0])"), 4);
    assert_eq!(fresh_with("aten.slice.Tensor(rows, 0, 0, 2)"), 4 + 6);
}
