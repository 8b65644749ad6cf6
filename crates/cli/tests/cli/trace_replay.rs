//! `trace replay`, on PTX written by hand.

use serde_json::{Value, json};

use crate::support::Scratch;

/// `x[0] += step`. It faults if `step` is 1, and takes half a minute if it is 2.
const PTX: &str = "
.version 7.0
.target sm_75
.address_size 64
.visible .entry bump(.param .u64 x, .param .u64 twin, .param .u32 step, .param .u64 scratch)
.reqntid 1
{
    .reg .u64 p, q, start, now;
    .reg .u32 s, v;
    .reg .pred c;
    ld.param.u64 p, [x];
    ld.param.u64 q, [twin];
    ld.param.u32 s, [step];
    setp.eq.u32 c, s, 1;
    @c mov.u64 p, 16;
    mov.u64 start, %globaltimer;
WAIT:
    mov.u64 now, %globaltimer;
    sub.u64 now, now, start;
    setp.lt.u64 c, now, 30000000000;
    setp.eq.and.u32 c, s, 2, c;
    @c bra WAIT;
    ld.global.u32 v, [q];
    add.u32 v, v, s;
    st.global.u32 [p], v;
    ret;
}";

fn compilation(hash: &str, edit: impl FnOnce(&mut Value)) -> Value {
    let metadata = json!({"hash": hash, "name": "bump", "num_warps": 1, "src_constants": {"(1,)": 64}});
    let mut payload = json!({"metadata": metadata, "file_content": {"bump.ptx": PTX}});
    edit(&mut payload);
    json!({"event_type": "compilation", "payload": payload})
}

/// `x` and `twin` are one integer, far into a storage at `address`, which holds 5.
fn launch(hash: &str, address: u64, step: Value) -> Value {
    let tensor = json!({
        "type": "tensor", "dtype": "torch.int32", "shape": [1], "stride": [1], "storage_offset": 1_u64 << 36,
        "data_ptr": format!("{:#x}", address + (4 << 36)), "min": 5.0, "max": 5.0, "mean": 5.0, "std": "nan",
    });
    let step = if step.is_object() { step } else { json!({"type": "int", "value": step}) };
    let arguments = json!({"x": tensor, "BLOCK": {"type": "int", "value": 64}, "twin": tensor, "step": step});
    json!({"event_type": "launch", "name": "bump", "grid": [1], "compilation_metadata": {"hash": hash}, "extracted_args": arguments})
}

fn trace(events: &[Value]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("t.ndjson", events.iter().map(|event| format!("{event}\n")).collect::<String>());
    scratch
}

fn column(report: &Value, key: &str) -> Value {
    report["launches"].as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn identical_launches_are_one_wherever_their_memory_was() {
    let launches =
        [(0x1000, 3), (0x9000, 3), (0x1000, 4)].map(|(address, step)| launch("a", address, step.into()));
    let scratch = trace(&[&[compilation("a", |_| {})], &launches[..]].concat());
    let report = scratch.run("trace replay t.ndjson --dry-run --json", 0).json();
    assert_eq!((column(&report, "launch_id"), column(&report, "count")), (json!([0, 2]), json!([2, 1])));
    let one = scratch.run("trace replay t.ndjson --dry-run --json --kernel bump --launch-id 1", 0).json();
    assert_eq!(column(&one, "launch_id"), json!([1]));
    for wrong in ["--kernel nope", "--kernel bump --launch-id 3", "--out x.safetensors"] {
        scratch.run(&format!("trace replay t.ndjson {wrong}"), 2);
    }
}

#[test]
fn what_cannot_be_replayed_is_named_with_its_reason_and_needs_no_gpu() {
    let mut gridless = launch("a", 0x1000, 3.into());
    gridless["grid"] = Value::Null;
    let scratch = trace(&[
        compilation("a", |_| {}),
        compilation("amd", |it| it["metadata"]["target"] = json!({"backend": "hip", "arch": "gfx942"})),
        compilation("large", |it| it["file_content"]["bump.ptx"] = "<file too large: 99 bytes>".into()),
        compilation("few", |it| {
            it["metadata"]["src_constants"] = json!({"(0,)": 1, "(1,)": 1, "(2,)": 1, "(3,)": 1})
        }),
        compilation("writes", |it| it["metadata"]["ptx_options"] = "-O2 --output-file=x".into()),
        json!({"event_type": "launch", "name": "bump"}),
        gridless,
        launch("missing", 0x1000, 3.into()),
        launch("amd", 0x1000, 3.into()),
        launch("large", 0x1000, 3.into()),
        launch("few", 0x1000, 3.into()),
        launch("writes", 0x1000, 3.into()),
        launch("a", 0x1000, json!({"type": "TensorDescriptor"})),
        launch("a", 0x1000, (1_u64 << 40).into()),
    ]);
    let reasons = column(&scratch.run("trace replay t.ndjson --json", 1).json(), "reason");
    let expected = [
        "arguments were not",
        "grid",
        "compilation",
        "gfx942",
        "PTX was not",
        "takes 4",
        "--output-file=x",
        "descriptor",
        "`step` does not fit",
    ];
    assert_eq!(reasons.as_array().unwrap().len(), expected.len());
    for (reason, expected) in reasons.as_array().unwrap().iter().zip(expected) {
        assert!(reason.as_str().unwrap().contains(expected), "{reason} lacks {expected}");
    }
}

#[test]
fn without_a_gpu_it_cannot_run() {
    let scratch = trace(&[compilation("a", |_| {}), launch("a", 0x1000, 3.into())]);
    let output = scratch.command("trace replay t.ndjson").env("CUDA_VISIBLE_DEVICES", "").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("no usable GPU"));
}

#[test]
#[ignore = "needs a GPU"]
fn what_is_saved_is_one_run_on_the_recorded_values() {
    let scratch = trace(&[compilation("a", |_| {}), launch("a", 0x1000, 3.into())]);
    for cache in ["", "--warm-l2"] {
        scratch.run(&format!("trace replay t.ndjson --out x.safetensors {cache}"), 0);
        let file = std::fs::read(scratch.path("x.safetensors")).unwrap();
        assert_eq!(file[file.len() - 8..], [8, 0, 0, 0, 8, 0, 0, 0]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_fault_a_hang_or_bad_code_costs_that_kernel_alone() {
    let broken =
        compilation("broken", |it| it["file_content"]["bump.ptx"] = PTX.replace("ret;", "nonsense;").into());
    let future =
        compilation("future", |it| it["file_content"]["bump.ptx"] = PTX.replace("sm_75", "sm_990").into());
    let launches = [("a", 1), ("a", 3), ("a", 2), ("broken", 3), ("future", 3), ("a", 4)];
    let launches = launches.map(|(hash, step)| launch(hash, 0x1000, step.into()));
    let scratch = trace(&[&[compilation("a", |_| {}), broken, future], &launches[..]].concat());
    let report = scratch.run("trace replay t.ndjson --json --timeout 3", 1).json();
    let expected = json!(["failed", "replayed", "failed", "failed", "skipped", "replayed"]);
    assert_eq!(column(&report, "status"), expected, "{report:#}");
}
