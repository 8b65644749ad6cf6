//! Reading `forward()`, however it is spelled.

use recanon_ir::{Arg, DType, Device, InputSpec, Inputs, Scalar, Value, json};
use recanon_parse::{parse_graph, parse_region};

const REGION: &str = r#""""A docstring; with = None and 'quotes'."""
import torch
from torch import device

class Repro(torch.nn.Module):
    def forward(self, x: "bf16[6, 8]", _shape_param_0):
        # File: model.py:7 in forward, code: y = f(x, "(")
        view: "bf16[2, 3, 8]" = torch.ops.aten.view.default(x, _shape_param_0);  x = _shape_param_0 = None
        var_mean = torch.ops.aten.var_mean.correction(view, [-1, 0], correction = 0, keepdim = True);  view = None
        getitem: "bf16[1, 3, 1]" = var_mean[1];  var_mean = None
        full: "f32[]" = torch.ops.aten.full.default([], -inf, dtype = torch.float32, device = device(type='cuda', index=1))
        note = torch.ops.my.op.default('#;  a = None', [None, getitem], 1e-05)
        return (note, full)

def make_inputs():
    return [
    torch.randn([6, 8], dtype=torch.bfloat16, device='cuda'),
    [2, 3, 8],  # _shape_param_0
    ]

if __name__ == "__main__":
    run(Repro())
"#;

fn error_of(text: &str) -> String {
    parse_region(text.as_bytes()).unwrap_err().to_string()
}

#[test]
fn operators_wiring_arguments_and_annotations_are_read() {
    let region = parse_region(REGION.as_bytes()).unwrap();
    let [view, var_mean, getitem, full, note] = region.graph.nodes() else { panic!("five nodes") };
    assert_eq!(
        region.graph.params()[0].annotation.as_ref().unwrap().tensor(),
        Some((DType::BF16, vec![6, 8]))
    );
    assert_eq!(view.args, [Value::Param(0), Value::Param(1)].map(Arg::Value));
    assert_eq!(view.source.as_deref(), Some(r#"File: model.py:7 in forward, code: y = f(x, "(")"#));
    assert_eq!(var_mean.named_slot("dim"), Some(&Arg::ints(&[-1, 0])));
    assert_eq!((getitem.op.name(), getitem.args[1].as_int()), ("getitem", Some(1)));
    assert_eq!(getitem.annotation.as_ref().unwrap().text(), "bf16[1, 3, 1]");
    assert_eq!(full.args[1], Arg::Scalar(Scalar::Float(f64::NEG_INFINITY)));
    assert_eq!(full.named_slot("device"), Some(&Arg::Device(Device::Cuda)));
    assert_eq!(note.args[0], Arg::Str("#;  a = None".into()));
    assert_eq!(note.args[1], Arg::List(vec![Arg::None, Arg::Value(Value::Node(2))]));
    assert_eq!(region.graph.outputs(), [Value::Node(4), Value::Node(3)].map(Arg::Value));
    assert_eq!(region.inputs.specs()[1], InputSpec::Shape(vec![2, 3, 8]));
}

/// Each respelling also takes its line off the path that slimming shortens.
#[test]
fn spelling_does_not_matter() {
    let respellings = [
        (": \"", " : \""),
        ("torch.ops.", "torch . ops."),
        ("[-1, 0]", "(-1,\n 0,)"),
        ("[2, 3, 8],  #", "[0x2, 3 ,8],  #"),
        (";  view = None", "\n        view = None"),
        (";  var_mean = None", "; del var_mean  # freed"),
        ("default(x, ", "default(  # why\n x, "),
        ("return (note, full)", "return \\\n note, full"),
        ("import torch\n", "import torch; import os\n"),
        ("    ", "\t"),
        ("\n", "\r\n"),
    ];
    let expected = parse_region(REGION.as_bytes()).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let chosen = respellings.iter().filter(|_| rng.bool());
        let text = chosen.fold(REGION.to_owned(), |text, (old, new)| text.replace(old, new));
        let region = parse_region(text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert_eq!((&region.graph, &region.inputs), (&expected.graph, &expected.inputs), "{text}");
    }
}

#[test]
fn encodings_are_honoured() {
    let expected = parse_graph(REGION.replace("model.py", "café.py").as_bytes()).unwrap();
    let text = format!("# coding: latin-1\n{REGION}").replace("model.py", "café.py");
    let latin: Vec<u8> = text.chars().map(|c| c as u8).collect();
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(parse_graph(&latin).unwrap(), expected);
    assert_eq!(parse_graph(&utf16).unwrap(), expected);
}

#[test]
fn an_error_points_at_the_source_and_not_at_the_slimmed_text() {
    let error = parse_region(REGION.replace("[None, getitem]", "[None, missing]").as_bytes()).unwrap_err();
    let excerpt = error.excerpt.unwrap();
    assert_eq!((excerpt.line(), &excerpt.text()[excerpt.marked()]), (12, "missing"));
    assert_eq!(error.message, "`missing` is not defined");
    assert_eq!(error_of(&REGION.replace("var_mean[1]", "var_mean[1] 2")), "line 10: syntax error");
}

#[test]
fn a_file_cut_anywhere_is_refused_or_read_whole() {
    let whole = parse_region(REGION.as_bytes()).unwrap();
    for end in 0..REGION.len() {
        if let Ok(region) = parse_region(&REGION.as_bytes()[..end]) {
            assert_eq!((&region.graph, &region.inputs), (&whole.graph, &whole.inputs), "cut at {end}");
        }
    }
}

#[test]
fn a_parameter_that_a_node_overwrote_is_recovered() {
    let region = parse_region(
        br#"class Repro:
    def forward(self, a: "f32[4]", neg: "f16[2, 4]"):
        neg: "f32[4]" = torch.ops.aten.neg.default(a)
        neg_1 = neg
        return torch.ops.aten.sub.Tensor(neg, neg_1)
def make_inputs():
    return [torch.randn([4]), torch.tensor(1)]
"#,
    )
    .unwrap();
    assert_eq!(region.graph.nodes()[1].args, [Value::Node(0), Value::Param(1)].map(Arg::Value));
    assert_ne!(region.graph.nodes()[0].name, region.graph.params()[1].name);
    assert_eq!(region.inputs.specs()[1].as_tensor().unwrap().shape(), [2, 4]);
    assert_eq!(region.warnings.len(), 1);
}

#[test]
fn deep_and_vast_input_is_refused() {
    let with_input = |code: &str| error_of(&REGION.replace("[2, 3, 8],  #", &format!("{code},  #")));
    assert!(with_input(&"[".repeat(100_000)).contains("nested more than 100"));
    assert!(with_input(&format!("{}1", "-".repeat(10_000))).contains("nested more than 100"));
    assert!(with_input(&format!("{}1", "1 + ".repeat(10_000))).contains("nested more than 100"));
    assert!(with_input(&format!("{}1", "1 + ".repeat(1_000_000))).contains("nested more than 100"));
    assert_eq!(error_of(&"this text was never Python\n".repeat(100_000)), "line 1: syntax error");
    assert!(with_input("make_inputs()").contains("nested more than 100"));
    assert!(with_input("[[0] * 99999] * 99999").contains("steps"));
    assert!(with_input("[0] * 56 * 54808").contains("more than 131072 items"));
    assert!(with_input("torch.randn(1 << 40, 2)").contains("larger than the limit"));
    let doubling: String = (0..40).map(|n| format!("\n        l{} = [l{n}, l{n}]", n + 1)).collect();
    let text = REGION
        .replace("\n        return (note", &format!("\n        l0 = [1]{doubling}\n        return (note"));
    assert!(error_of(&text).contains("lists are too long"));
}

#[test]
fn imports_are_kept_only_for_operators_that_may_need_them() {
    let text = REGION
        .replace("import torch\n", "import torch, my.ops as ops\nfrom vendor.kernels import (\n a,\n b)\n");
    assert_eq!(parse_graph(text.as_bytes()).unwrap().imports, ["my.ops", "vendor.kernels"]);
    assert!(parse_graph(text.replace("ops.my.op", "ops.aten.neg").as_bytes()).unwrap().imports.is_empty());
}

#[test]
fn statements_that_change_later_ones_are_followed_or_refused() {
    let cleared = REGION.replace("        note =", "        getitem = None\n        note =");
    assert_eq!(parse_graph(cleared.as_bytes()).unwrap().nodes()[4].args[1], Arg::List(vec![Arg::None; 2]));
    let doubles = REGION.replace("class Repro", "torch.set_default_dtype(torch.float64)\nclass Repro");
    assert!(error_of(&doubles).contains("set_default_dtype"));
}

#[test]
fn contexts_updates_and_defaults_are_followed_and_decorators_refused() {
    let text = "N = 2\nN *= 4\nclass Repro:\n @torch.no_grad()\n def forward(self, x, eps=1e-5):\n  return x\n\
                def make_inputs():\n with torch.device('cuda'):\n  return [torch.randn(N, generator=torch.Generator().manual_seed(0))]";
    let inputs = parse_region(text.as_bytes()).unwrap().inputs;
    let tensor = inputs.specs()[0].as_tensor().unwrap();
    assert_eq!((tensor.shape(), &tensor.device), (&[8][..], &Device::Cuda));
    assert_eq!(inputs.specs()[1], InputSpec::Scalar(Scalar::Float(1e-5)));
    assert!(error_of(&text.replace("no_grad()", "autocast('cuda')")).contains("@torch.autocast"));
}

#[test]
fn the_entries_of_an_exported_file_are_read_and_its_harness_is_not() {
    let entries = r#"[[[4],"f32",{"alias":0,"gen":["const",-Infinity]}], [[2],"i64",{"off":1,"alias":0,"data":[3,4]}],
        [[],"b8",{"dev":"cpu"}], ["S",[2,-1]], ["sc",0.5]]"#;
    let text = format!(
        "class Repro:\n def forward(self, a, b, c, d, e):\n  return a\n\
         def make_inputs(device='cuda'):\n return make_inputs_from_entries({}, [32], device)\n\
         def make_inputs_from_entries(entries, alias_group_nbytes, device):\n return unknown(entries)",
        entries.replace("Infinity", "inf")
    );
    let expected = Inputs::from_json(&json::from_str::<Vec<_>>(entries).unwrap(), vec![32]).unwrap();
    assert_eq!(parse_region(text.as_bytes()).unwrap().inputs, expected);

    let on_host = parse_region(text.replace("'cuda'", "'cpu'").as_bytes()).unwrap().inputs;
    assert!(on_host.tensors().all(|(_, tensor)| tensor.device == Device::Cpu));
    assert!(error_of(&text.replace("i64", "i63")).contains("a known dtype"));
    assert!(error_of(&text.replace("[32]", "[8]")).contains("alias group"));
}
