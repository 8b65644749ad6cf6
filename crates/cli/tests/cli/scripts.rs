//! `partition` on the scripts that PyTorch writes for bug reports, and on graphs with one thing that is not understood.

use serde_json::{Value, json};

use crate::support::Scratch;

/// `body` and `inputs` are lines separated by `; `. In `inputs`, `T(..)` is a tensor in a storage of its own.
fn script(head: &str, constructor: &str, params: &str, body: &str, inputs: &str) -> String {
    let body = body.replace("aten.", "torch.ops.aten.").replace("hop.", "torch.ops.higher_order.");
    let inputs = inputs.replace("T(", "reader.tensor(reader.storage(None, 1 << 20), ");
    format!(
        "{head}\nimport torch\nclass Repro(torch.nn.Module):\n    def __init__(self) -> None:\n        super().__init__()\n        \
         {constructor}\n\n    def forward(self{params}):\n        {}\n\ndef load_args(reader):\n    {}\nload_args._version = 0\n",
        body.replace("; ", "\n        "),
        inputs.replace("; ", "\n    "),
    )
}

/// The inputs of each region without their options, and what was printed.
#[track_caller]
fn cut_file(name: &str, text: &str, status: i32) -> (Value, String) {
    let scratch = Scratch::new();
    scratch.write(&format!("m/{name}"), text);
    let stderr = scratch.run("partition m -o out", status).stderr;
    (inputs_of(&scratch, "out/m"), stderr)
}

#[track_caller]
fn cut(text: &str, status: i32) -> (Value, String) {
    cut_file("fx_graph_runnable.py", text, status)
}

fn inputs_of(scratch: &Scratch, folder: &str) -> Value {
    let index = scratch.json(&format!("{folder}/index.json"));
    let plain = |input: &Value| json!([input[0], input[1]]);
    let inputs = |region: &Value| region["inputs"].as_array().unwrap().iter().map(plain).collect::<Value>();
    index["captured"].as_array().unwrap().iter().map(inputs).collect()
}

fn exp_of(head: &str, params: &str, inputs: &str) -> String {
    script(head, "", params, "y = aten.exp.default(x); return (y,)", inputs)
}

#[test]
fn lines_that_are_not_python_cost_nothing() {
    let head = "torch._inductor.config.post_grad_custom_post_pass = <function mine at 0x7f00>\n\
                os.environ['TORCH_LOGS'] = 'it's'\nERROR: Repro will not work as intended, see above";
    let constructor = "self.body = <lambda>()\n        self.0 = Module()\n        \
                       self.block = GraphModule(\n  (inner): <lambda>()\n)";
    let text = script(head, constructor, ", x", "y = aten.exp.default(x); return (y,)", "T((2, 3))");
    for text in [text.replace('\n', "\r\n"), format!("\u{feff}{text}"), format!("```python\n{text}```"), text]
    {
        assert_eq!(cut(&text, 0).0, json!([[[[2, 3], "f32"]]]));
    }
}

#[test]
fn an_exported_graph_unpacks_its_inputs() {
    let unpack = "x, w, = fx_pytree.tree_flatten_spec([], self._in_spec)";
    let rest = "y = aten.mul.Tensor(x, w); return pytree.tree_unflatten((y,), self._out_spec)";
    let expected = json!([[[[2, 3], "f32"], [[3], "f16"]]]);
    let text = script("", "", "", &format!("{unpack}; {rest}"), "T((2, 3)); T((3,), dtype=torch.float16)");
    assert_eq!(cut(&text, 0).0, expected);

    let body = format!(
        "x: \"f32[2, 3]\"; w: \"f16[3]\"; \n        {unpack}\n        {}",
        rest.replace("; ", "\n        ")
    );
    let annotated = format!("class <lambda>(torch.nn.Module):\n    def forward(self):\n        {body}\n");
    assert_eq!(cut_file("full_graph_000.py", &annotated, 0).0, expected);
}

#[test]
fn sizes_come_from_wherever_a_release_states_them() {
    for (head, params, inputs) in [
        ("s1 = 5\n3*s1 = 15", ", x", "T((3*s1, 4))"),
        ("s1 + 2 = 7", ", x", "T((3*s1, 4))"),
        ("((s1*s2)//2) = 15", ", x", "T(((s1*s2) // 2, 4))"),
        ("", ", n, x", "reader.symint(5, expr='s1'); reader.tensor(reader.storage(None, 4*s9), (3*s1, 4))"),
        ("", ", n, m, x", "reader.symint(15); reader.symint(4); T((s7, s2))"),
        ("", ", n, m, k, x", "reader.symint(15); reader.symint(4); reader.symint(6); T((s7, s2), (s9, 1))"),
        ("", ", n, k, x", "reader.symint(15); reader.symint(6); T((s7, 4), stride=(s9, 1))"),
        ("s1 = 21", ", x", "T((RoundToInt(0.7*ToFloat(s1)), BitwiseFn_bitwise_and(s1, 6)))"),
        ("s1 = 21", ", x", "T((round(0.7*torch.sym_float(s1)), math.trunc(torch._sym_sqrt(s1))))"),
        ("", ", x", "T((15, 4)); if hasattr(reader, 'args'):;     reader.args[0].fill_(1)"),
    ] {
        assert_eq!(cut(&exp_of(head, params, inputs), 0).0, json!([[[[15, 4], "f32"]]]), "{head} {inputs}");
    }
}

#[test]
fn the_sizes_before_a_tensor_are_those_of_its_shape_its_strides_and_its_offset() {
    let scratch = Scratch::new();
    let inputs =
        "reader.symint(15); reader.symint(6); reader.symint(2); T((s7, 4), (s9, 1), storage_offset=s3)";
    scratch.write("m/fx_graph_runnable.py", exp_of("", ", n, k, o, x", inputs));
    scratch.run("partition m -o out", 0);
    let input = scratch.json("out/m/index.json")["captured"][0]["inputs"][0].take();
    assert_eq!([&input[0], &input[2]["st"], &input[2]["off"]], [&json!([15, 4]), &json!([6, 1]), &json!(2)]);
}

#[test]
fn a_script_that_cannot_be_merged_whole_is_sent_to_partition() {
    let (scratch, text) = (Scratch::new(), exp_of("", ", state, x", "reader.unsupported('state'); T((4,))"));
    scratch.write("m/fx_graph_runnable.py", &text);
    assert!(scratch.run("merge m", 1).stderr.contains("`recanon partition`"));
    assert_eq!(cut(&text, 0).0, json!([[[[4], "f32"]]]));
}

#[test]
fn a_new_shape_rule_changes_no_hash() {
    let scratch = Scratch::new();
    let (matrix, row) = ("\"f32[2, 4][4, 1]cpu\"", "\"f32[8][1]cpu\"");
    let text = format!(
        "class G(torch.nn.Module):\n  def forward(self, x: {matrix}, z: {matrix}):\n    \
         d: {matrix} = torch.ops.aten.true_divide.Tensor(x, z)\n    \
         r: {row} = torch.ops.aten.reshape.default(d, [8])\n    \
         e = torch.ops.aten._foreach_mul.Scalar([r, x], 2.0)\n    a: {row} = e[0]\n    return (a,)\n"
    );
    scratch.write("m/full_graph_000.py", text);
    scratch.run("partition m -o out", 0);
    assert_eq!(scratch.json("out/m/index.json")["captured"][0]["pattern_hash"], "72482c6d2528");
}

#[test]
fn a_size_that_could_have_several_values_is_not_chosen() {
    for (head, params, inputs) in [
        ("(s1//2) = 3", ", x", "T((s1, 4))"),
        ("", ", n, m, x", "reader.symint(15); reader.symint(4); T((s1, 4))"),
        ("", ", n, x, tangents_1", "reader.symint(15); T((s1, 4)); T(())"),
    ] {
        let (regions, stderr) = cut(&exp_of(head, params, inputs), 1);
        assert!(regions == json!([]) && stderr.contains("`s1` is not defined"), "{stderr}");
    }
}

#[test]
fn an_input_that_is_not_understood_costs_only_its_regions() {
    let both = "a = aten.sin.default(odd); y = aten.exp.default(x); return (a, y)";
    for (odd, cause) in [
        ("# odd was unsupported type for dumping: <class 'list'>", "neither a tensor nor a number"),
        ("reader.generator('cuda', 0)", "neither a tensor nor a number"),
        ("reader.const('odd')", "neither a tensor nor a number"),
        ("reader.symint(None)", "depends on data"),
        ("T((u0,))", "`u0` is not defined"),
        ("T((2,), dtype=torch.float3)", "torch.float3"),
        ("T((2,), dtype=torch.complex64, conj=True)", "conj"),
    ] {
        let inputs = format!("{odd}; T((7,))");
        assert_eq!(cut(&exp_of("", ", odd, x", &inputs), 0).0, json!([[[[7], "f32"]]]), "{odd}");
        let (regions, stderr) = cut(&script("", "", ", odd, x", both, &inputs), 1);
        assert!(regions == json!([[[[7], "f32"]]]) && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn an_annotation_or_argument_that_is_not_understood_is_named() {
    for (annotation, argument, cause) in [
        ("f3[4][1]cpu", "2", "the dtype `f3` is not known"),
        ("f32[Halved(8)][1]cpu", "2", "`Halved` is not known"),
        ("f32[4][1]cpu", "(1+2j)", "left `a` out of its region: `2j`"),
    ] {
        let text = format!(
            "class G(torch.nn.Module):\n    def forward(self, odd: \"{annotation}\", x: \"f32[7][1]cpu\"):\n        \
             a = torch.ops.aten.mul.Tensor(odd, {argument})\n        y = torch.ops.aten.exp.default(x)\n        return (a, y)\n"
        );
        let (regions, stderr) = cut_file("full_graph_000.py", &text, 1);
        assert!(regions == json!([[[[7], "f32"]]]) && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn an_unknown_dtype_in_a_sidecar_costs_only_its_regions() {
    let scratch = Scratch::new();
    scratch.write(
        "m/full_graph_000.py",
        "class G(torch.nn.Module):\n    def forward(self, odd: \"f3[4][1]cpu\", x: \"f32[7][1]cpu\"):\n        \
         a = torch.ops.aten.neg.default(odd)\n        y = torch.ops.aten.exp.default(x)\n        return (a, y)\n",
    );
    scratch.write("m/full_graph_000.meta.json", json!({"inputs": [[[4], "f3"], [[7], "f32"]]}).to_string());
    assert!(scratch.run("partition m -o out", 1).stderr.contains("the dtype `f3` is not known"));
    assert_eq!(inputs_of(&scratch, "out/m"), json!([[[[7], "f32"]]]));
}

#[test]
fn a_size_is_what_the_graph_computes_and_not_what_its_shortened_text_gives() {
    let size = "TruncToInt(0.333333333333333*ToFloat(s0))";
    let text = format!(
        "class G(torch.nn.Module):\n    def forward(self, n: \"Sym(s0)\"):\n        f = torch.sym_float(n)\n        \
         third = 0.3333333333333333 * f\n        k: \"Sym({size})\" = math_trunc(third)\n        \
         x: \"f32[{size}][1]cpu\" = torch.ops.mine.make.default(k)\n        y = torch.ops.aten.exp.default(x)\n        return y\n"
    );
    let scratch = Scratch::new();
    scratch.write("m/full_graph_000.py", text);
    scratch.write("m/full_graph_000.meta.json", json!({"inputs": [["sym", 9]]}).to_string());
    scratch.run("partition m -o out", 0);
    assert_eq!(inputs_of(&scratch, "out/m"), json!([[[[3], "f32"]]]));
}

#[test]
fn what_follows_a_higher_order_operator_is_cut_where_its_type_can_be_told() {
    let branch = "class body_0(torch.nn.Module):\n    def forward(self, a):\n        \
                  b = torch.ops.aten.sum.dim_IntList(a, [0])\n        return (b,)";
    for (call, shape) in [
        ("r = hop.run_and_save_rng_state(aten.sum.default, x); z = r[1]", json!([])),
        ("z = hop.graphsafe_run_with_rng_state(aten.clone.default, x, rng_state = x)", json!([2, 3])),
        ("r = hop.while_loop(self.body, self.body, (x,), ()); z = r[0]", json!([2, 3])),
        ("r = hop.cond(True, self.body, self.body, (x,)); z = r[0]", json!([3])),
        ("r = hop.invoke_subgraph(self.body, 'one', x); z = r[0]", json!([3])),
        (
            "r = hop.triton_kernel_wrapper_functional(grid = [(1, 1, 1)], kwargs = {'n': 6, 'out': x}); z = r['out']",
            json!([2, 3]),
        ),
    ] {
        let body = format!("{call}; y = aten.exp.default(z); return (y,)");
        let scratch = Scratch::new();
        scratch.write(
            "m/fx_graph_runnable.py",
            script(branch, "self.body = body_0()", ", x", &body, "T((2, 3))"),
        );
        let stderr = scratch.run("partition m -o out", 0).stderr;
        assert_eq!(
            scratch.json("out/m/index.json")["captured"][0]["inputs"],
            json!([[shape, "f32", {"dev": "cpu"}]]),
            "{call}"
        );
        assert_eq!(stderr.contains("subgraph"), call.contains("self.body"), "{stderr}");
    }
}

#[test]
fn a_minifiers_folder_counts_its_graph_once() {
    let scratch = Scratch::new();
    let save = |name: &str, size: u32| scratch.write(name, exp_of("", ", x", &format!("T(({size},))")));
    for (step, (name, size)) in
        [("m/checkpoints/10.py", 2), ("m/repro.py", 3), ("m/minifier_launcher.py", 4)].into_iter().enumerate()
    {
        save("m/checkpoints/9.py", 1);
        save(name, size);
        assert_eq!(
            scratch.run(&format!("partition m -o out{step} --json"), 0).json()["models"]
                .as_array()
                .unwrap()
                .len(),
            1
        );
        let folder = if step == 0 { "checkpoints" } else { "m" };
        assert_eq!(inputs_of(&scratch, &format!("out{step}/{folder}")), json!([[[[size], "f32"]]]));
    }
}

#[test]
fn a_graph_from_dynamo_is_refused_with_the_reason() {
    let scratch = Scratch::new();
    scratch.write("m/minifier_launcher.py", script("", "", ", x", "y = x.sin(); return (y,)", "T((2,))"));
    assert!(scratch.run("partition m -o out", 1).stderr.contains("calls no ATen operator"));
}

#[test]
fn a_guessed_size_stays_marked_in_the_corpus() {
    let scratch = Scratch::new();
    scratch.write(
        "m/full_graph_000.py",
        "class G(torch.nn.Module):\n    def forward(self, x: \"f32[u3, 9][9, 1]cpu\", z: \"f32[2][1]cpu\"):\n        \
         y = torch.ops.aten.exp.default(x)\n        w = torch.ops.aten.neg.default(z)\n        return (y, w)\n",
    );
    scratch.run("partition m -o out", 0);
    scratch.run("merge out", 0);
    // The second answer comes from the cache.
    for _ in 0..2 {
        let rows = scratch.run("top --json", 0).json()["points"].take();
        assert_eq!([&rows[0]["guessed"], &rows[1]["guessed"]], [&json!({"u3": 32}), &json!({})]);
        let show = format!("show {}", rows[0]["dir"].as_str().unwrap());
        for command in [&show, "top", "check"] {
            assert_eq!(scratch.run(command, 0).stdout.matches("u3 = 32").count(), 1, "{command}");
        }
    }
}
