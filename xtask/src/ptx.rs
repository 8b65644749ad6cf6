//! Compiles the GPU kernels to the PTX that ships inside the binary.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr;

use anyhow::{Context, Result, ensure};
use libloading::Library;
use xshell::{Shell, cmd};

const KERNELS: &str = "crates/gpu/kernels";

/// A driver refuses PTX from a compiler newer than itself, so only 12.0 serves every CUDA 12 driver.
const NVRTC_VERSION: &str = "12.0.140";

/// Rebuilds the PTX or, with `check`, fails if it is not what the sources compile to.
pub fn run(sh: &Shell, check: bool) -> Result<()> {
    let kernels = sh.current_dir().join(KERNELS);
    let source = sh.read_file(kernels.join("fill.cu"))?;
    let include = format!("--include-path={}", kernels.display());
    // Fusing only where the source says `fma` lets the CPU repeat the arithmetic bit for bit.
    let options =
        ["--gpu-architecture=compute_75", "--std=c++17", "--fmad=false", "-default-device", &include];
    let ptx = compile(&install_nvrtc(sh)?, &source, &options)?;

    let target = kernels.join("fill.ptx");
    if check {
        let fresh = sh.read_file(&target).is_ok_and(|committed| committed == ptx);
        ensure!(fresh, "{KERNELS}/fill.ptx is stale: run `cargo xtask ptx`");
        return Ok(());
    }
    Ok(sh.write_file(target, ptx)?)
}

/// Returns the folder that holds NVRTC's libraries.
fn install_nvrtc(sh: &Shell) -> Result<PathBuf> {
    let root = sh.current_dir().join(format!("target/nvrtc-{NVRTC_VERSION}"));
    let libraries = root.join("nvidia/cuda_nvrtc/lib");
    if !libraries.exists() {
        let package = format!("nvidia-cuda-nvrtc-cu12=={NVRTC_VERSION}");
        cmd!(sh, "python3 -m pip install --quiet --no-deps --upgrade --target {root} {package}")
            .run()
            .context("could not install NVRTC, which needs pip on x86-64 Linux")?;
    }
    Ok(libraries)
}

type Program = *mut c_void;
type Strings = *const *const c_char;
type Create =
    unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, Strings) -> c_int;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type GetText = unsafe extern "C" fn(Program, *mut u8) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;

#[allow(unsafe_code)]
fn compile(libraries: &Path, source: &str, options: &[&str]) -> Result<String> {
    let source = CString::new(source)?;
    let options = options.iter().copied().map(CString::new).collect::<Result<Vec<_>, _>>()?;
    let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();

    // SAFETY: these are NVIDIA's libraries at a pinned version, and the function types are those of its
    // nvrtc.h. Every string outlives the program, and each output buffer has the size that NVRTC asks for.
    unsafe {
        // NVRTC opens this one by name, which succeeds outside the search path only if it is already loaded.
        let _builtins = Library::new(libraries.join("libnvrtc-builtins.so.12.0"))?;
        let nvrtc = Library::new(libraries.join("libnvrtc.so.12"))?;

        let mut program = ptr::null_mut();
        let create = nvrtc.get::<Create>("nvrtcCreateProgram")?;
        let status = create(&mut program, source.as_ptr(), c"fill.cu".as_ptr(), 0, ptr::null(), ptr::null());
        ensure!(status == 0, "nvrtcCreateProgram failed with status {status}");

        let compile = nvrtc.get::<Compile>("nvrtcCompileProgram")?;
        let compiled = compile(program, options.len().try_into()?, options.as_ptr()) == 0;

        let getter = if compiled { "nvrtcGetPTX" } else { "nvrtcGetProgramLog" };
        let mut size = 0;
        let status = nvrtc.get::<GetSize>(&format!("{getter}Size"))?(program, &mut size);
        let mut text = vec![0; size];
        ensure!(
            status == 0 && nvrtc.get::<GetText>(getter)?(program, text.as_mut_ptr()) == 0,
            "{getter} failed"
        );
        nvrtc.get::<Destroy>("nvrtcDestroyProgram")?(&mut program);

        let text = CStr::from_bytes_until_nul(&text)?.to_str()?;
        ensure!(compiled, "the kernels do not compile:\n{text}");
        Ok(text.to_owned())
    }
}
