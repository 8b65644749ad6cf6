use std::path::Path;

use recanon_trace::Compilation;
use serde_json::{Value, json};

use super::*;

const PTX: &str = ".version 8.7\n.target sm_90a\n.address_size 64\n.visible .entry k(.param .u64 x) {\n\
    .reg .u64 p; .reg .f32 a, b;\nld.param.u64 p, [x]; ld.global.f32 a, [p];\n\
    mul.f32 b, a, a; add.f32 b, b, a; st.global.f32 [p], b; ret; }\n";

fn assemble(assembler: &Assembler, ptx: &str, mut metadata: Value) -> Result<Code, String> {
    metadata["hash"] = "a".into();
    let compilation = Compilation::from_event(json!({"payload": {"metadata": metadata}})).unwrap();
    let code = Recipe::of(&compilation, ptx).and_then(|recipe| assembler.follow(&recipe, ptx, "sm_90a"));
    code.map_err(|reason| reason.to_string())
}

/// Programs of these releases, whose output is their arguments.
fn with_stand_ins(folder: &Path, driver: Version, releases: &[&str]) -> Assembler {
    let program = |release: &&str| {
        let script = format!(
            "#!/bin/sh\n[ $1 = --version ] && echo 'tools, release {release}, V1' && exit\n\
             grep -q nonsense && echo 'ptxas error : no' >&2 && exit 1\necho \"$@\"\n"
        );
        // Were this process to write it, a child of another test could hold it open, and it could not be run.
        let write = ["-c", "printf %s \"$0\" >$1; chmod +x $1", &script, release];
        assert!(std::process::Command::new("sh").args(write).current_dir(folder).status().unwrap().success());
        Ptxas::at(folder.join(release), false).unwrap()
    };
    Assembler { driver, programs: releases.iter().map(program).collect() }
}

#[test]
fn the_earliest_ptxas_that_suits_the_ptx_and_the_driver_gets_tritons_flags() {
    let folder = tempfile::tempdir().unwrap();
    let assembler = with_stand_ins(folder.path(), (12, 2), &["13.0", "12.9", "12.6", "12.8"]);
    let metadata = json!({
        "enable_fp_fusion": false, "ptx_options": "-dlcm cg -v", "triton_version": "3.10.0",
        "env": {"DISABLE_PTXAS_OPT": "true"},
    });
    let line = "-lineinfo --regAllocOptLevel=2 --fmad=false --opt-level=0 --device-debug --def-load-cache=cg --gpu-name=sm_90a \
        /proc/self/fd/0 -o /proc/self/fd/1\n";
    assert_eq!(assemble(&assembler, PTX, metadata), Ok(Code::Cubin { image: line.into(), release: (12, 8) }));

    let refusal = |ptx: String| assemble(&assembler, &ptx, json!({})).unwrap_err();
    assert!(refusal(PTX.replace("8.7", "9.0")).contains("no ptxas of CUDA 12 or earlier that knows PTX 9.0"));
    assert!(refusal(PTX.replace("ret", "nonsense")).contains("ptxas 12.8 failed: ptxas error : no"));
}

#[test]
fn the_driver_assembles_only_what_it_can_honour() {
    let by =
        |driver, ptx: &str, metadata| assemble(&Assembler { driver, programs: Vec::new() }, ptx, metadata);
    let tuned = Tuning { level: Some(1), max_registers: Some(64) };
    assert_eq!(by((12, 8), PTX, json!({"ptx_options": "-O1 --maxrregcount=64"})), Ok(Code::Ptx(tuned)));
    let unfused = || json!({"enable_fp_fusion": false});
    assert_eq!(by((13, 0), &PTX.replace("mul.", "mul.rn."), unfused()), Ok(Code::Ptx(Tuning::default())));
    for (driver, metadata, reason) in [
        ((12, 6), json!({}), "knows PTX only up to 8.5"),
        ((13, 0), unfused(), "cannot apply --fmad=false"),
        ((13, 0), json!({"ptx_options": "-dlcm=cg"}), "cannot apply --def-load-cache=cg"),
        ((13, 0), json!({"ptx_options": "-o elsewhere"}), "hold \"-o\""),
    ] {
        let said = by(driver, PTX, metadata).unwrap_err();
        assert!(said.contains(reason), "{said}");
    }
}

#[test]
fn plain_ptx_is_assembled_for_the_gpu_at_hand() {
    assert_eq!([architecture("sm_80", (9, 0)), architecture("sm_90a", (9, 0))], ["sm_90", "sm_90a"]);
}

#[test]
#[ignore = "needs the ptxas of Triton 3.4 or later, in the environment of RECANON_PYTHON"]
fn a_real_ptxas_is_found_and_obeys() {
    let assembler = Assembler::find((13, 0));
    let image = |metadata| match assemble(&assembler, PTX, metadata) {
        Ok(Code::Cubin { image, .. }) => image,
        other => panic!("{other:?}"),
    };
    let plain = image(json!({}));
    assert!(plain.starts_with(b"\x7fELF"));
    assert_eq!(plain, image(json!({"ptx_options": "-v"})));
    assert_ne!(plain, image(json!({"enable_fp_fusion": false})));
    assert_ne!(plain, image(json!({"ptx_options": "-O0", "triton_version": "3.9.0"})));
}
