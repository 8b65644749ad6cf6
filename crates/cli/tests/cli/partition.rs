//! `partition`, and what `capture` does around the program. `tests/test_capture.py` runs the hook.

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::graphs::whole;

fn regions(scratch: &Scratch, flags: &str, status: i32) -> Vec<Value> {
    scratch.run(&format!("partition graphs -o out {flags}"), status);
    scratch.json("out/m/index.json")["captured"].as_array().unwrap().clone()
}

fn with_graph(text: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("graphs/m/full_graph_000.py", text);
    scratch
}

#[test]
fn equal_regions_are_counted_and_those_with_another_constant_stay_apart() {
    let layer = |at: usize, constant| {
        format!("m{at}: M = aten.mm.default(a{}, w); a{at}: M = aten.add.Tensor(m{at}, {constant}); ", at - 1)
    };
    let scratch = with_graph(&whole(
        "a0: M, w: M",
        &format!("{}{}{}return (a3,)", layer(1, 0.5), layer(2, 0.25), layer(3, 0.5)),
    ));
    let found = regions(&scratch, "", 0);
    assert_eq!(Vec::from_iter(found.iter().map(|region| &region["occurrences"])), [2, 1]);
    assert_eq!(found[0]["hash"], found[1]["hash"]);
    scratch.run("canonicalize --aten-dir out --out-dir repros", 0);
    assert_eq!(scratch.run("check --json", 0).json()["points"], 2);
}

#[test]
fn a_tensor_constant_tells_regions_apart() {
    let scratch = Scratch::new();
    for (number, value) in [1.0, 2.0, 1.0].into_iter().enumerate() {
        let body = "c: \"f32[][]cuda:0\" = self.c0; y: M = aten.mul.Tensor(x, c); return y";
        scratch.write(&format!("graphs/m/full_graph_{number}.py"), whole("x: M", body));
        let sidecar =
            json!({"inputs": [[[4, 4], "f32"]], "tensor_attrs": {"c0": [[], "f32", {"data": [value]}]}});
        scratch.write(&format!("graphs/m/full_graph_{number}.meta.json"), sidecar.to_string());
    }
    assert_eq!(
        Vec::from_iter(regions(&scratch, "", 0).iter().map(|region| region["occurrences"].clone())),
        [2, 1]
    );
}

#[test]
fn what_depends_on_data_lies_between_regions_and_stays_in_its_range() {
    let body = "y: \"f32[u0][1]cuda:0\" = aten.index.Tensor(x, [mask]); n: \"Sym(u0)\" = aten.sym_size.int(y, 0); \
                ok = n <= 16; a = aten._assert_scalar.default(ok, 'no'); e: \"f32[u0][1]cuda:0\" = aten.exp.default(y); return e";
    let scratch = with_graph(&whole("x: M, mask: \"b8[4, 4][4, 1]cuda:0\"", body));
    let sidecar = json!({"inputs": [], "symbols": {"u0": {"hint": null, "range": [0, 16]}}});
    scratch.write("graphs/m/full_graph_000.meta.json", sidecar.to_string());
    assert_eq!(
        Vec::from_iter(regions(&scratch, "", 0).iter().map(|region| region["inputs"].clone())),
        [json!([[[16], "f32", {"guessed": {"u0": 16}}]])]
    );
}

#[test]
fn capture_leaves_an_ignored_signal_ignored() {
    let scratch = Scratch::new();
    let script = "trap '' HUP; exec \"$0\" capture -- sh -c 'kill -HUP $$; exit 3'";
    let mut shell = std::process::Command::new("sh");
    let output =
        shell.args(["-c", script, env!("CARGO_BIN_EXE_recanon")]).current_dir(scratch.path(".")).output();
    assert_eq!(output.unwrap().status.code(), Some(3));
}

#[test]
fn no_region_has_a_path_that_leaves_it_and_comes_back() {
    let body = "a: M = aten.exp.default(x); b: M = aten.neg.default(a); m: M = aten.mm.default(b, b); \
                c: M = aten.add.Tensor(a, m); return (c,)";
    let scratch = with_graph(&whole("x: M", body));
    for rule in ["users", "horizontal"] {
        let found = regions(&scratch, &format!("--rule {rule}"), 0);
        assert_eq!(Vec::from_iter(found.iter().map(|region| &region["n_ops"])), [2, 1], "{rule}");
    }
}

#[test]
fn inputs_keep_their_offsets_aliases_bounds_and_sizes() {
    let params = "n: \"Sym(s7)\", table: \"f32[900, 2*s7][2*s7, 1]cuda:0\", ids: \"i64[s7][1]cuda:0\", other: \"i64[s7][1]cpu\"";
    let body = "low: \"f32[900, s7][2*s7, 1]cuda:0\" = aten.slice.Tensor(table, 1, 0, 3); \
        high: \"f32[900, s7][2*s7, 1]cuda:0\" = aten.slice.Tensor(table, 1, 3, 6); \
        m: \"f32[900, s7][s7, 1]cuda:0\" = torch.ops.higher_order.cond(n > 2, {'a': low, 'b': high}); \
        c: \"f32[][]cpu\" = self._tensor_constant0; \
        s: \"f32[900, s7][s7, 1]cuda:0\" = aten.addcmul.default(m, low, high); \
        e: \"f32[s7, s7][s7, 1]cuda:0\" = aten.embedding.default(s, ids); \
        k: \"f32[s7][1]cpu\" = aten.mul.Tensor(other, c); return (e, k)";
    let scratch = with_graph(&whole(params, body));
    let seen = json!({"dev": "cpu", "x": {"observed": {"min": -2, "max": 7}}});
    let sidecar = json!({
        "schema_version": 2, "inputs": [["sym", 3], [[900, 6], "f32"], [[3], "i64"], [[3], "i64", seen]],
        "tensor_attrs": {"_tensor_constant0": [[], "f32", {"dev": "cpu", "data": [1.5]}]},
    });
    scratch.write("graphs/m/full_graph_000.meta.json", sidecar.to_string());
    let found = regions(&scratch, "", 0);
    let view = |offset: Value| {
        let mut options = json!({"st": [6, 1], "off": offset, "alias": 0});
        options.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        json!([[900, 3], "f32", options])
    };
    let ids = json!([[3], "i64", {"gen": ["index", 0, 900]}]);
    assert_eq!(found[0]["inputs"], json!([[[900, 3], "f32"], view(Value::Null), view(3.into()), ids]));
    assert_eq!(found[0]["alias_group_nbytes"], json!([900 * 6 * 4]));
    let other = json!([[3], "i64", {"dev": "cpu", "gen": ["index", -2, 8]}]);
    assert_eq!(found[1]["inputs"], json!([other, [[], "f32", {"dev": "cpu", "data": [1.5]}]]));
}

#[test]
fn a_reshape_that_no_view_can_do_becomes_a_copy() {
    let body = "t: \"f32[4, 4][1, 4]cuda:0\" = aten.permute.default(x, [1, 0]); \
                r: \"f32[16][1]cuda:0\" = aten.reshape.default(t, [-1]); e: \"f32[16][1]cuda:0\" = aten.exp.default(r); return e";
    let scratch = with_graph(&whole("x: M", body));
    let region = regions(&scratch, "", 0).remove(0);
    assert_eq!(region["inputs"][1], json!(["S", [16]]));
    let text = scratch.read(&format!("out/m/{}", region["file"].as_str().unwrap()));
    assert!(text.contains("_unsafe_view.default(clone, _shape_param_0)"), "{text}");
}

/// The strides are those that PyTorch 2.11 gives on meta tensors.
#[test]
fn a_runnable_script_is_typed_by_inference_through_attention() {
    let body = "a = aten._scaled_dot_product_efficient_attention.default(q, q, q, None, False); \
                o = a[0]; e = aten.exp.default(o); return e";
    let scratch = Scratch::new();
    scratch.write(
        "graphs/m/fx_graph_runnable.py",
        crate::support::region("q", body, "torch.randn(2, 3, 5, 8, device='cuda')"),
    );
    assert_eq!(
        regions(&scratch, "", 0)[0]["inputs"],
        json!([[[2, 3, 5, 8], "f32", {"st": [120, 8, 24, 1]}]])
    );
}

#[test]
fn a_damaged_graph_costs_itself_and_a_second_run_leaves_no_stale_region() {
    let graph = |op: &str| whole("x: M", &format!("y: M = aten.{op}.default(x); return y"));
    let scratch = with_graph(&graph("exp"));
    scratch.write("graphs/m/full_graph_001.py", graph("neg"));
    assert_eq!(regions(&scratch, "", 0).len(), 2);
    scratch.write("out/m/region_notes.py", "mine");
    scratch.write("graphs/m/full_graph_001.py", &graph("neg")[..120]);
    assert_eq!(regions(&scratch, "", 1).len(), 1);
    let regions = scratch.list("out/m").into_iter().filter(|name| name.starts_with("region_"));
    assert_eq!((regions.count(), &scratch.json("out/m/index.json")["n_dropped"]), (2, &json!(1)));
    scratch.write("no_graphs/notes.py", "mine");
    scratch.run("partition no_graphs -o elsewhere", 2);
}

#[test]
fn capture_keeps_the_programs_output_and_status_and_what_it_saved() {
    let scratch = with_graph(&whole("x: M", "y: M = aten.exp.default(x); return y"));
    scratch.write("dies.sh", "cp graphs/m/* \"$RECANON_GRAPH_DIR\"; echo mine; kill -KILL $$");
    assert_eq!(scratch.run("capture --model hf/net -- sh dies.sh", 137).stdout, "mine\n");
    assert!(scratch.json("repros/manifest.json")["models"]["hf/net"].is_object());

    let before = (scratch.tree("captures"), scratch.tree("repros"));
    assert!(scratch.run("capture --model hf/net -- true", 1).stderr.contains("nothing was compiled"));
    for wrong in ["--model ../up -- true", "-- ./missing", "--corpus dies.sh -- true"] {
        scratch.run(&format!("capture {wrong}"), 2);
    }
    assert_eq!((scratch.tree("captures"), scratch.tree("repros")), before);
}
