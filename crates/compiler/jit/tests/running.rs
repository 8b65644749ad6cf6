//! Running and timing, in the same way on both devices.

use recanon_gpu::{L2, Launching};
use recanon_ir::{Inputs, json};
use recanon_jit::{Build, Cache, Compiler, Device, Error, Loaded, Timer};

/// `body` is lines separated by `;`, and `inputs` a list as in `shapes.json`.
fn build(device: &Device, params: &str, body: &str, inputs: &str) -> Build {
    let body = body.replace("aten.", "torch.ops.aten.").replace("; ", "\n  ");
    let source = format!("class Repro:\n def forward(self, {params}):\n  {body}");
    let graph = recanon_parse::parse_graph(source.as_bytes()).unwrap();
    let inputs = Inputs::from_json(&json::from_str::<Vec<_>>(inputs).unwrap(), Vec::new()).unwrap();
    let compiler = match device.architecture() {
        Some(architecture) => Compiler::cuda(&architecture, Cache::none().unwrap()),
        None => Compiler::cpu(Cache::none().unwrap()),
    };
    Build::candidates(&compiler.unwrap(), &graph, &inputs, device.options()).unwrap()
}

fn floats(loaded: &Loaded, name: &str) -> Vec<f32> {
    let bytes = loaded.read(loaded.results().iter().find(|it| it.name == name).unwrap()).unwrap();
    bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}

fn views_are_read_by_logical_value(device: &mut Device) {
    let body = "y = aten.add.Tensor(x, 10); row = aten.select.int(x, 0, 1); return (y, None, row)";
    let build = build(device, "x", body, r#"[[[2,3],"f32",{"st":[1,2],"off":3,"data":[0,1,2,3,4,5]}]]"#);
    let mut loaded = device.load(&build, 0).unwrap();
    loaded.run().unwrap();
    assert_eq!(floats(&loaded, "out0"), [10.0, 11.0, 12.0, 13.0, 14.0, 15.0]);
    assert_eq!(floats(&loaded, "out2"), [3.0, 4.0, 5.0]);
}

fn a_mutated_input_stays_changed(device: &mut Device) {
    let body = "y = aten.add.Tensor(x, 1); z = aten.copy_.default(x, y); return ()";
    let build = build(device, "x", body, r#"[[[2],"f32",{"data":[1,5]}]]"#);
    let mut loaded = device.load(&build, 0).unwrap();
    (0..2).for_each(|_| loaded.run().unwrap());
    assert_eq!(floats(&loaded, "arg0"), [3.0, 7.0]);
}

fn every_timed_run_starts_from_the_same_inputs(device: &mut Device) {
    // A second run on what the first leaves would index out of range.
    let body = "y = aten.index.Tensor(x, [at]); next = aten.add.Tensor(at, 2); z = aten.copy_.default(at, next); \
        twice = aten.mul.Tensor(x, 2); w = aten.copy_.default(x, twice); return y";
    let inputs = r#"[[[3],"f32",{"st":[2],"off":1,"data":[1,5,7]}], [[2],"i64",{"data":[2,1]}]]"#;
    let build = build(device, "x, at", body, inputs);
    let timer = Timer::new(device, L2::Cold).unwrap();
    let mut loaded = device.load(&build, 0).unwrap();
    timer.search(&mut loaded).unwrap();
    timer.rounds(&mut loaded, Launching::Graph, 2).unwrap();
    loaded.run().unwrap();
    assert_eq!((floats(&loaded, "out0"), floats(&loaded, "arg0")), (vec![7.0, 5.0], vec![2.0, 10.0, 14.0]));
    assert!(matches!(loaded.run(), Err(Error::IndexOutOfRange)));
}

#[test]
fn dividing_an_integer_by_zero_is_an_error_on_the_cpu() {
    let mut device = Device::cpu();
    let build =
        build(&device, "x", "y = aten.remainder.Tensor(x, x); return y", r#"[[[2],"i64",{"data":[1,0]}]]"#);
    assert!(matches!(device.load(&build, 0).unwrap().run(), Err(Error::DivisionByZero)));
}

fn an_index_out_of_range_is_an_error(device: &mut Device) {
    let inputs = r#"[[[4],"f32"], [[2],"i64",{"data":[1,4000000000]}]]"#;
    let build = build(device, "x, at", "y = aten.index.Tensor(x, [at]); return y", inputs);
    assert!(matches!(device.load(&build, 0).unwrap().run(), Err(Error::IndexOutOfRange)));
}

fn the_search_keeps_the_result_and_rounds_have_times(device: &mut Device) {
    let inputs = r#"[[[64,1024],"f32",{"gen":["const",2.0]}]]"#;
    let build = build(device, "x", "y = aten.sum.dim_IntList(x, [1]); return y", inputs);
    let timer = Timer::new(device, L2::Cold).unwrap();
    let mut loaded = device.load(&build, 0).unwrap();
    timer.wake(&loaded).unwrap();
    timer.search(&mut loaded).unwrap();
    for launching in [Launching::Graph, Launching::Direct] {
        let rounds = timer.rounds(&mut loaded, launching, 2).unwrap();
        assert!(rounds.len() == 2 && (3..=24).contains(&rounds[0].len()), "{rounds:?}");
        assert!(rounds.concat().iter().all(|&time| time > 0.0));
        assert_eq!(floats(&loaded, "out0"), [2048.0; 64]);
    }
}

macro_rules! on_both_devices {
    ($($check:ident),*) => {$(
        mod $check {
            #[test]
            fn cpu() {
                super::$check(&mut super::Device::cpu());
            }

            #[test]
            #[ignore = "needs a GPU and NVRTC"]
            fn cuda() {
                super::$check(&mut super::Device::cuda(0).unwrap());
            }
        }
    )*};
}

on_both_devices!(
    views_are_read_by_logical_value,
    a_mutated_input_stays_changed,
    every_timed_run_starts_from_the_same_inputs,
    an_index_out_of_range_is_an_error,
    the_search_keeps_the_result_and_rounds_have_times
);
