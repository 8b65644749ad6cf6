//! `compile`, `run` and `bench --backend native`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Scratch, adding, region};

/// `add_a` has two points, and `qr_b` is refused.
fn corpus() -> Scratch {
    let scratch = Scratch::new();
    let point = |id: &str, size: u64| json!({"shape_hash": id, "inputs": [[[size], "f32"]]});
    let factoring = region("x", "y = aten.linalg_qr.default(x); return y", "");
    let folders = [
        ("add_a", adding("1", 1), vec![point("a1", 1 << 16), point("a2", 1 << 17)]),
        ("qr_b", factoring, vec![point("b1", 8)]),
    ];
    for (dir, program, points) in folders {
        scratch.write(&format!("repros/canonical/{dir}/repro.py"), program);
        scratch.write(&format!("repros/canonical/{dir}/shapes.json"), json!({"points": points}).to_string());
    }
    scratch
}

/// The status and standard error of a run with one more variable.
fn with_variable(scratch: &Scratch, arguments: &str, name: &str, value: &str) -> (Option<i32>, String) {
    let output = scratch.command(arguments).env(name, value).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

/// Of a file that has one tensor, by this name.
fn floats(scratch: &Scratch, file: &str, name: &str) -> Vec<f32> {
    let bytes = fs::read(scratch.path(file)).unwrap();
    let (length, rest) = bytes.split_first_chunk().unwrap();
    let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
    assert_eq!(serde_json::from_slice::<Value>(header).unwrap()[name]["dtype"], "F32");
    data.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}

#[test]
fn compile_lists_what_is_refused_and_shares_kernels_between_points() {
    let scratch = corpus();
    let report = scratch.run("compile --target cpu --all-shapes --emit out --json", 1).json();
    assert_eq!(
        ["patterns", "compiled", "points", "kernels", "cached"].map(|key| &report[key]),
        [2, 1, 3, 1, 0]
    );
    assert_eq!(report["refused"][0]["dir"], "qr_b");
    assert!(report["refused"][0]["reason"].as_str().unwrap().contains("aten.linalg_qr"));
    let emitted = scratch.tree("out");
    assert_eq!(
        Vec::from_iter(emitted.keys()),
        ["add_a/a1_0.c", "add_a/a1_plan.txt", "add_a/a2_0.c", "add_a/a2_plan.txt"]
    );
    assert!(emitted["add_a/a1_plan.txt"].contains("computes t"));

    assert_eq!(scratch.run("compile add_a --target cpu --json", 0).json()["cached"], 1);
    assert_eq!(
        scratch.run("compile add_a --target cpu --all-shapes --specialize --json", 0).json()["kernels"],
        2
    );
}

#[test]
fn several_processes_fill_one_cache() {
    let scratch = corpus();
    let start = || scratch.command("run add_a --device cpu").stdout(Stdio::null()).spawn().unwrap();
    assert!([(); 6].map(|()| start()).iter_mut().all(|child| child.wait().unwrap().success()));
    assert_eq!(scratch.run("run add_a --device cpu --json", 0).json()["cached"], true);
    let mut files = scratch.cache().join("kernels").read_dir().unwrap();
    assert!(files.all(|file| file.unwrap().path().extension().unwrap() == "so"));
}

#[test]
fn a_cache_that_others_can_write_to_is_left_alone() {
    let scratch = corpus();
    let folder = scratch.cache().join("kernels");
    fs::create_dir(&folder).unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
    assert!(scratch.run("run add_a --device cpu", 0).stderr.contains("warning: kernels are not cached"));
    assert_eq!(folder.read_dir().unwrap().count(), 0);
}

#[test]
fn a_missing_compiler_is_named_with_what_to_install() {
    let scratch = corpus();
    for arguments in ["compile --target cpu", "run add_a --device cpu", "bench --backend native --device cpu"]
    {
        let (status, stderr) = with_variable(&scratch, arguments, "CC", "./no-cc");
        assert!(status == Some(2) && stderr.contains("no-cc") && stderr.contains("install gcc"), "{stderr}");
    }
    let (status, stderr) = with_variable(&scratch, "compile", "RECANON_NVRTC", "./no-nvrtc.so");
    assert!(status == Some(2) && stderr.contains("no-nvrtc") && stderr.contains("pip install"), "{stderr}");
    assert!(scratch.run("compile --arch hopper", 2).stderr.contains("such as sm_90"));
}

/// An NVRTC of release `MAJOR` that knows only `sm_999`, and a driver of that release.
const CUDA_STAND_IN: &str = "
    int cuDriverGetVersion(int *version) { *version = 1000 * MAJOR + 40; return 0; }
    int nvrtcVersion(int *major, int *minor) { *major = MAJOR; *minor = 8; return 0; }
    int nvrtcGetNumSupportedArchs(int *count) { *count = 1; return 0; }
    int nvrtcGetSupportedArchs(int *all) { *all = 999; return 0; }
    int nvrtcGetCUBINSize(void *program, unsigned long *size) { *size = 1; return 0; }
    #define NOTHING(name) int nvrtc##name(void) { return 0; }
    NOTHING(CreateProgram) NOTHING(CompileProgram) NOTHING(GetCUBIN) NOTHING(DestroyProgram)
    NOTHING(GetProgramLogSize) NOTHING(GetProgramLog)
";

#[test]
fn nvrtc_is_one_whose_kernels_the_driver_loads() {
    let scratch = corpus();
    scratch.write("cuda.c", CUDA_STAND_IN);
    let wheels = "env/lib/python3.12/site-packages/nvidia";
    let older = format!("{wheels}/cuda_nvrtc/lib/libnvrtc.so.12");
    for (major, nvrtc) in [(13, &format!("{wheels}/cu13/lib/libnvrtc.so.13")), (12, &older)] {
        let driver = format!("driver{major}/libcuda.so.1");
        [nvrtc, &driver].into_iter().for_each(|file| scratch.write(file, ""));
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", &format!("-DMAJOR={major}"), "cuda.c", "-o", nvrtc]);
        assert!(cc.current_dir(scratch.path(".")).status().unwrap().success());
        fs::copy(scratch.path(nvrtc), scratch.path(&driver)).unwrap();
    }
    let said = |driver: &str, arguments: &str| {
        let mut command = scratch.command(arguments);
        command
            .env("LD_LIBRARY_PATH", scratch.path(driver))
            .env("RECANON_PYTHON", scratch.path("env/bin/python"));
        command.env_remove("RECANON_NVRTC");
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let compile = "compile add_a --arch sm_999 --json";
    assert!(said("driver13", compile).contains("NVRTC 13.8"));
    let text = said("driver12", compile);
    assert!(text.contains("NVRTC 12.8") && !text.contains("warning"), "{text}");

    fs::remove_file(scratch.path(&older)).unwrap();
    let text = said("driver12", compile);
    assert!(
        text.contains("warning: these kernels will not run here") && text.contains("nvidia-cuda-nvrtc-cu12"),
        "{text}"
    );
}

#[test]
fn without_openmp_kernels_still_run() {
    let scratch = corpus();
    scratch.write("cc.sh", "case \"$*\" in *-fopenmp*) exit 1 ;; esac\nexec cc \"$@\"\n");
    let (status, stderr) = with_variable(&scratch, "run add_a --device cpu", "CC", "sh cc.sh");
    assert!(status == Some(0) && stderr.contains("has no OpenMP"), "{stderr}");
}

fn check_run(device: &str) {
    let scratch = corpus();
    scratch.run(&format!("inputs repros --point add_a@a1 --device {device} --seed 7 --out in"), 0);
    scratch.run(&format!("run add_a@a1 --device {device} --seed 7 --out out"), 0);
    let expected = Vec::from_iter(floats(&scratch, "in", "arg0").iter().map(|value| value + 1.0));
    assert_eq!(floats(&scratch, "out", "out0"), expected);
    assert!(scratch.run(&format!("run qr_b --device {device}"), 2).stderr.contains("aten.linalg_qr"));
}

fn check_bench(device: &str) {
    let scratch = corpus();
    let bench = format!("bench --backend native --device {device} --python ./no-python");
    scratch.run(&bench, 1);
    let sweep = scratch.json("sweep.json");
    let point = &sweep["repros/canonical/add_a/repro.py"]["a1"];
    assert!(
        ["compiled_us", "memcopy_sol_us", "compile_s"].iter().all(|key| point[key].as_f64().unwrap() > 0.0)
    );
    assert_eq!((&point["n_kernels"], &point["compile_cached"]), (&json!(1), &json!(false)));
    assert_eq!(point["cuda_graph"], device == "cuda");
    assert_eq!(sweep["__failures__"]["repros/canonical/qr_b/repro.py::SHAPE::b1"]["category"], "unsupported");
    assert!(sweep["_metadata"]["machines"][0]["compiler"].is_string());

    assert!(scratch.run(&format!("{bench} --resume --specialize"), 2).stderr.contains("specialize"));
    scratch.run(&format!("{bench} add_a"), 0);
    assert_eq!(scratch.json("sweep.json")["repros/canonical/add_a/repro.py"]["a1"]["compile_cached"], true);
}

#[test]
fn run_takes_the_inputs_of_its_seed() {
    check_run("cpu");
}

#[test]
fn bench_needs_no_python() {
    check_bench("cpu");
}

#[test]
#[ignore = "needs a GPU and NVRTC"]
fn run_and_bench_work_on_a_gpu() {
    check_run("cuda");
    check_bench("cuda");
}
