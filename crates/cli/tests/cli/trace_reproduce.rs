//! `recanon trace reproduce`: what it writes and refuses. `tests/test_reproduce.py` runs the scripts.

use serde_json::{Value, json};

use crate::support::Scratch;

const KERNEL: &str = "@triton.autotune(configs=CONFIGS, key=[])\n@triton.jit\n\
    def scale(x, BLOCK: tl.constexpr, n, *, bias=None):\n    tl.store(x, twice(n))\n";
const HELPERS: &str =
    "import triton\nTWO = tl.constexpr(2)\nUNUSED = 1\n\n@triton.jit\ndef twice(n):\n    return n * TWO\n\n";
const TTIR: &str =
    "module {\n  tt.func public @scale(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %n: i64) {\n";

/// BLAKE2b-512 of `abc`, from RFC 7693.
const ABC: &str = "ba80a53f981c4d0d6a2797b69f12f6e94c212f14685ac4b74b12bb6fdbffa2d1\
    7d87c5392aab792dc252d5de4533cc9518d38aa8dbf1925ab92386edd4009923";

/// A trace in `logs`, below the kernel's file. `edit` gets the compilation's payload and the launch.
fn traced(edit: impl FnOnce(&mut Value, &mut Value)) -> Scratch {
    let mut payload = json!({
        "metadata": {
            "name": "scale", "hash": "aa", "num_warps": 8, "num_stages": 2, "num_ctas": 1, "maxnreg": 64,
            "enable_fp_fusion": true, "src_constants": {"(1,)": 16},
        },
        "file_content": {"scale.ttir": TTIR},
        "python_source": {"file_path": "/no/such/folder/mine.py", "code": KERNEL},
    });
    let mut launch = json!({
        "event_type": "launch", "name": "scale", "grid": [3], "compilation_metadata": {"hash": "aa"},
        "extracted_args": {
            "BLOCK": {"type": "int", "value": 16},
            "n": {"type": "int", "value": 5},
            "x": {"type": "tensor", "dtype": "torch.float32", "shape": [4]},
        },
    });
    edit(&mut payload, &mut launch);
    let scratch = Scratch::new();
    scratch.write(
        "logs/t.ndjson",
        format!("{}\n{launch}\n", json!({"event_type": "compilation", "payload": payload})),
    );
    scratch.write("mine.py", format!("{HELPERS}{KERNEL}"));
    scratch
}

/// The report and the script.
#[track_caller]
fn reproduce(scratch: &Scratch, flags: &str, status: i32) -> (Value, String) {
    let report = scratch.run(&format!("trace reproduce logs/t.ndjson --json {flags}"), status).json();
    let script = scratch.read(report["script"].as_str().unwrap());
    (report, script)
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[test]
fn embeds_what_the_kernel_needs_and_no_more() {
    let (_, script) = reproduce(&traced(|_, _| {}), "--kernel-import copy", 0);
    assert_holds(
        &script,
        &["TWO = tl.constexpr(2)", "def twice(n)", "(**args_dict, num_warps=8, num_stages=2, maxnreg=64)"],
    );
    for absent in ["UNUSED", "autotune", "import_kernel", "fill_saved", "PLACEHOLDER"] {
        assert!(!script.contains(absent), "{absent}");
    }
    assert!(script.find("\"x\":") < script.find("\"BLOCK\":"));
}

#[test]
fn takes_helpers_from_a_whole_file_source() {
    let scratch = traced(|payload, _| {
        payload["python_source"] = json!({"code": format!("{HELPERS}{KERNEL}"), "function_start_line": 9});
    });
    assert_holds(&reproduce(&scratch, "", 0).1, &["def twice(n)", "imported_kernel_function = scale\n"]);
}

#[test]
fn falls_back_on_ttir_where_the_file_has_changed() {
    let scratch = traced(|_, _| {});
    scratch.write("mine.py", format!("{HELPERS}{}", KERNEL.replace("(n)", "(n + 1)")));
    let (report, script) = reproduce(&scratch, "", 1);
    assert_holds(report["warnings"][0].as_str().unwrap(), &["`twice`", "TTIR"]);
    assert_holds(&script, &["BLOCK: tl.constexpr,", "n: tl.int64,", "ir_override=recorded_ttir("]);
    assert_eq!(scratch.read(report["needs"][0].as_str().unwrap()), TTIR);
}

#[test]
fn does_not_guess_a_global_that_a_branch_may_change() {
    let scratch = traced(|_, _| {});
    scratch.write("mine.py", format!("{HELPERS}if is_hip():\n    TWO = tl.constexpr(3)\n\n{KERNEL}"));
    assert_holds(reproduce(&scratch, "", 1).0["warnings"][0].as_str().unwrap(), &["`TWO`", "TTIR"]);
}

#[test]
fn only_a_script_that_was_asked_to_imports_the_traced_file() {
    let scratch = traced(|_, _| {});
    for (flags, imports) in [("", false), ("--kernel-import default", false), ("--kernel-import file", true)]
    {
        let (_, script) = reproduce(&scratch, flags, 0);
        assert_eq!([script.contains("importlib"), script.contains("/no/such")], [imports; 2], "{flags}");
    }
}

#[test]
fn copies_no_definition_that_would_run_the_users_code() {
    let scratch = traced(|_, _| {});
    let with = |old: &str, new: &str, status| {
        let head = "import os, math, torch\nfrom os import system as int\ndef train():\n    return 2\n";
        scratch.write("mine.py", format!("{head}{}{KERNEL}", HELPERS.replace(old, new)));
        reproduce(&scratch, "", status)
    };
    for value in [
        "train()",
        "os.remove('a')",
        "torch.save(1, 'a')",
        "int('ls')",
        "max([1], key=train)",
        "os.environ['N']",
    ] {
        let (report, script) = with("(2)", &format!("({value})"), 1);
        assert_holds(report["warnings"][0].as_str().unwrap(), &["`TWO`", "--kernel-import file"]);
        assert!(!script.contains("TWO"), "{script}");
    }
    for (old, new) in [
        ("@triton.jit", "@train\n@triton.jit"),
        ("twice(n)", "twice(n, m=train())"),
        ("UNUSED = 1", "def configure():\n    global TWO"),
        ("UNUSED = 1", "TWO.value = 3"),
    ] {
        assert_eq!(with(old, new, 1).0["kernel_from"], "ttir", "{new}");
    }
    assert_holds(&with("(2)", "(max(1, math.log2(4)) * UNUSED)", 0).1, &["math.log2(4)", "UNUSED = 1"]);
}

#[test]
fn does_not_take_a_global_for_the_variable_of_an_enclosing_function() {
    let inner = KERNEL.lines().map(|line| format!("    {line}\n")).collect::<String>();
    let scratch = traced(|payload, _| payload["python_source"]["code"] = inner.clone().into());
    for (parameter, status) in [("other", 0), ("twice", 1)] {
        scratch.write("mine.py", format!("{HELPERS}def make({parameter}):\n{inner}"));
        reproduce(&scratch, "", status);
    }
}

#[test]
fn takes_the_block_that_holds_the_kernel_to_have_run() {
    let indented = |text: &str| text.lines().map(|line| format!("    {line}\n")).collect::<String>();
    let scratch = traced(|payload, _| payload["python_source"]["code"] = indented(KERNEL).into());
    let head = "try:\n    import triton\nexcept ImportError:\n    triton = None\ntriton.knobs.debug = True\n";
    scratch.write("mine.py", format!("{head}if triton:\n{}{}", indented(HELPERS), indented(KERNEL)));
    assert_holds(&reproduce(&scratch, "", 0).1, &["\nTWO = ", "\n@triton.jit\ndef twice(n):\n    return"]);
}

#[test]
fn reads_helpers_from_the_modules_that_the_file_imports() {
    let scratch = traced(|_, _| {});
    scratch.write("mine.py", format!("from ops import double as twice\n{KERNEL}"));
    scratch.write("ops/__init__.py", "from .basic import double\nprint('imported')\n");
    scratch.write(
        "ops/basic.py",
        "from ops.sizes import TWO\n@triton.jit\ndef double(n):\n    return n * TWO\n",
    );
    scratch.write("ops/sizes.py", "TWO = tl.constexpr(2)\n");
    let (_, script) = reproduce(&scratch, "", 0);
    let places =
        ["TWO = ", "def double", "twice = double", "def scale"].map(|part| script.find(part).unwrap());
    assert!(places.is_sorted() && !script.contains("'imported'"), "{script}");

    scratch.write("ops/sizes.py", "scale = 2\nTWO = tl.constexpr(scale)\n");
    assert_holds(reproduce(&scratch, "", 1).0["warnings"][0].as_str().unwrap(), &["`scale`", "TTIR"]);
}

#[test]
fn nothing_that_is_written_names_a_folder_of_the_recording_machine() {
    let scratch = traced(|payload, launch| {
        payload["python_source"]["file_path"] = "/home/ada/mine.py".into();
        payload["file_content"]["scale.ttir"] =
            format!("{TTIR}#loc = loc(\"/home/ada/mine.py\":3:0)\n").into();
        payload["file_content"]["scale.llir"] =
            "!DIFile(filename: \"mine.py\", directory: \"/home/ada\")\n".into();
        launch["stack"] = json!([{"filename": "/home/ada/lib/site-packages/triton/jit.py"}]);
    });
    for flags in ["", "--embed-context", "--kernel-import override-ttir"] {
        reproduce(&scratch, flags, 0);
    }
    let all = String::from_iter(scratch.tree("repro_output").into_values());
    assert!(!all.contains("/ada") && !all.contains("\"ada"), "{all}");
    assert_holds(&all, &["\"triton/jit.py\"", "loc(\"mine.py\":3:0)"]);
}

#[test]
fn keeps_a_ttir_that_was_edited() {
    let scratch = traced(|_, _| {});
    let ttir =
        || reproduce(&scratch, "--kernel-import override-ttir", 0).0["needs"][0].as_str().unwrap().to_owned();
    let first = ttir();
    assert_eq!(ttir(), first);
    scratch.write(&first, "mine");
    let second = ttir();
    assert_eq!([scratch.read(&first), scratch.read(&second)], ["mine", TTIR]);
    let (_, script) = reproduce(&scratch, "--kernel-import override-ttir", 0);
    assert_holds(&script, &[second.trim_start_matches("repro_output/scale/")]);
}

#[test]
fn passes_on_only_known_options_of_ptxas() {
    let with = |options: &str| traced(|payload, _| payload["metadata"]["ptx_options"] = options.into());
    assert_holds(&reproduce(&with("-O1"), "", 0).1, &["ptx_options=\"--opt-level=1\""]);
    assert!(!reproduce(&with("-o mine.py"), "", 1).1.contains("ptx_options"));
}

#[test]
fn whole_numbers_give_one_script_however_they_were_saved() {
    let script = |spell: fn(u32) -> Value| {
        let scratch = traced(|payload, launch| {
            (payload["metadata"]["num_warps"], launch["grid"]) = (spell(8), json!([spell(3)]));
            let arguments = &mut launch["extracted_args"];
            (arguments["n"]["value"], arguments["x"]["storage_offset"]) = (spell(5), spell(1));
            (arguments["x"]["shape"], arguments["x"]["stride"]) = (json!([spell(4)]), json!([spell(2)]));
        });
        reproduce(&scratch, "", 0).1
    };
    assert_eq!(script(|number| f64::from(number).into()), script(Value::from));
    assert_eq!(script(|number| number.to_string().into()), script(Value::from));
}

#[test]
fn reads_a_launch_once_where_its_parsed_copy_and_a_backup_lie_beside_it() {
    let scratch = traced(|_, _| {});
    let log = scratch.read(&format!("logs/{}", scratch.list("logs")[0]));
    for name in [
        "dedicated_log_triton_trace_u_.ndjson",
        "dedicated_log_triton_trace_u_.ndjson.bak",
        "f0_fc0_a0_cai-.ndjson.gz",
    ] {
        scratch.write(&format!("both/{name}"), &log);
    }
    scratch.run("trace reproduce both --kernel scale --launch-id 0", 0);
    scratch.run("trace reproduce both --kernel scale --launch-id 1", 2);
}

#[test]
fn keeps_every_script() {
    let scratch = traced(|_, _| {});
    for _ in 0..3 {
        reproduce(&scratch, "--line 1", 0);
    }
    let (report, script) = reproduce(&scratch, "--kernel scale --embed-context", 0);
    assert!(report["context"].is_null() && script.contains("CONTEXT_JSON = "));
    let names = scratch.list("repro_output/scale");
    assert_eq!(names.len(), 7, "{names:?}");
    assert!(names.iter().all(|name| name.starts_with("repro_line1_")));
}

#[test]
fn verifies_saved_tensors() {
    let scratch = traced(|_, launch| launch["extracted_args"]["x"]["tensor_hash"] = ABC.into());
    assert_holds(reproduce(&scratch, "", 1).0["warnings"][0].as_str().unwrap(), &["\"x\"", "saved_tensors"]);
    let blob = format!("saved_tensors/ba/{ABC}.bin");
    scratch.write(&format!("logs/{blob}"), "abd");
    assert_holds(&scratch.run("trace reproduce logs", 2).stderr, &[&blob, "recorded hash"]);
    scratch.write(&format!("logs/{blob}"), "abc");
    reproduce(&scratch, "", 0);
    assert_eq!(scratch.read(&format!("repro_output/scale/{blob}")), "abc");
}

#[test]
fn names_an_argument_that_it_cannot_rebuild() {
    let scratch =
        traced(|_, launch| launch["extracted_args"]["bias"] = json!({"type": "tuple", "repr": "(f(),\n1)"}));
    let (report, script) = reproduce(&scratch, "", 1);
    assert_holds(report["warnings"][0].as_str().unwrap(), &["\"bias\"", "tuple"]);
    assert_holds(&script, &["\"bias\": None,  # TODO: this was a tuple: (f(),\\n1)\n"]);
}

#[test]
fn a_name_stays_below_the_output_folder() {
    let (report, _) = reproduce(&traced(|_, launch| launch["name"] = "../up".into()), "", 0);
    assert!(report["script"].as_str().unwrap().starts_with("repro_output/___up/"));
}

#[test]
fn fills_a_template() {
    let scratch = traced(|_, _| {});
    scratch
        .write("own.py", "# {{KERNEL_NAME_PLACEHOLDER}}\nif True:\n  # {{LAUNCH_KERNEL_BODY_PLACEHOLDER}}\n");
    let (report, script) = reproduce(&scratch, "--template own.py", 0);
    assert_holds(report["script"].as_str().unwrap(), &["repro_line1_own_"]);
    assert_eq!(script, "# scale\nif True:\n  grid, args_dict = make_args()\n");
    scratch.write("own.py", "# {{TYPO_PLACEHOLDER}}\n");
    assert_holds(&scratch.run("trace reproduce logs --template own.py --out-dir new", 2).stderr, &["TYPO"]);
    assert!(!scratch.path("new").exists());
}

#[test]
fn refuses_with_the_reason() {
    for (pointer, value, reason) in [
        ("/extracted_args", json!({"_note": "graph capture"}), "TRITON_TRACE_LAUNCH=1"),
        ("/extracted_args", json!({}), "`x` was not recorded"),
        ("/extracted_args/x/dtype", json!("torch.a()"), "impossible"),
        ("/extracted_args/x/shape", json!([u64::MAX, 9]), "impossible"),
        ("/compilation_metadata/hash", json!("bb"), "compilation is not in the trace"),
        ("/grid", json!([]), "no grid"),
    ] {
        let scratch = traced(|_, launch| *launch.pointer_mut(pointer).unwrap() = value);
        assert_holds(&scratch.run("trace reproduce logs", 2).stderr, &[reason]);
        assert!(!scratch.path("repro_output").exists());
    }
    let scratch = traced(|_, _| {});
    for (flags, reason) in [
        ("--line 0", "the nearest is line 1"),
        ("--kernel scale --launch-id 1", "from 0 to 0"),
        ("--kernel Scal", "did you mean `scale`?"),
    ] {
        assert_holds(&scratch.run(&format!("trace reproduce logs {flags}"), 2).stderr, &[reason]);
    }
}
