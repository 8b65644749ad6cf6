//! Compiling through the cache.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use recanon_jit::{Cache, Compiler, Error};

const SOURCE: &str = "void kernel(const unsigned long *arguments) { *(int *)arguments[0] = 1; }";
const CUDA_SOURCE: &str = "extern \"C\" __global__ void kernel(float *x) { *x = expf(*x); }";

fn compiler(root: &Path) -> Compiler {
    Compiler::cpu(Cache::at(root).unwrap()).unwrap()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn an_id_depends_on_the_source_and_not_on_the_folder() {
    let roots = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [first, again, elsewhere] = [0, 0, 1].map(|at| compiler(roots[at].path()).compile(SOURCE).unwrap());
    assert_eq!([first.is_cached, again.is_cached, elsewhere.is_cached], [false, true, false]);
    assert_eq!((&first.id, &first.file), (&elsewhere.id, &again.file));
    assert_ne!(compiler(roots[0].path()).id(&SOURCE.replace('1', "2")), first.id);
}

#[test]
fn the_folder_is_private_and_one_that_others_can_write_to_is_refused() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("kernels");
    let file = compiler(root.path()).compile(SOURCE).unwrap().file;
    assert_eq!((mode(&folder), mode(&file)), (0o700, 0o600));

    let open = |path: &Path, mode| {
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        Cache::at(root.path())
    };
    assert!(matches!(open(&folder, 0o770), Err(Error::NotPrivate(_))));
    assert!(open(&folder, 0o755).is_ok() && mode(&folder) == 0o700);
    assert!(matches!(open(root.path(), 0o777), Err(Error::NotPrivate(_))));
    assert!(open(root.path(), 0o1777).is_ok());
}

#[test]
fn a_damaged_entry_is_compiled_again() {
    let root = tempfile::tempdir().unwrap();
    let compiler = compiler(root.path());
    let file = compiler.compile(SOURCE).unwrap().file;
    let whole = fs::read(&file).unwrap();
    let another = fs::read(compiler.compile(&SOURCE.replace('1', "2")).unwrap().file).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&[], &whole[..whole.len() / 2], &flipped, &another] {
        fs::write(&file, damaged).unwrap();
        assert!(!compiler.compile(SOURCE).unwrap().is_cached);
        assert!(compiler.compile(SOURCE).unwrap().is_cached);
    }
    fs::remove_dir_all(root.path().join("kernels")).unwrap();
    assert!(compiler.compile(SOURCE).unwrap().file.exists());
}

#[test]
fn without_a_cache_files_last_as_long_as_the_compiler() {
    let compiler = Compiler::cpu(Cache::none().unwrap()).unwrap();
    let [_, again] = [(); 2].map(|()| compiler.compile(SOURCE).unwrap());
    assert!(!again.is_cached && again.file.exists());
    drop(compiler);
    assert!(!again.file.exists());
}

#[test]
fn an_error_carries_the_log() {
    let error = Compiler::cpu(Cache::none().unwrap()).unwrap().compile("int a = unheard_of;").unwrap_err();
    assert!(
        error.to_string().contains("unheard_of") && error.log().unwrap().contains("kernel.c:1"),
        "{error}"
    );
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_makes_a_cubin_for_each_architecture() {
    let root = tempfile::tempdir().unwrap();
    let compiler = |architecture| Compiler::cuda(architecture, Cache::at(root.path()).unwrap());
    let [old, new, again] =
        ["sm_80", "sm_90", "sm_90"].map(|it| compiler(it).unwrap().compile(CUDA_SOURCE).unwrap());
    assert!(old.id != new.id && !new.is_cached && again.is_cached);
    assert!(fs::read(new.file).unwrap().starts_with(b"\x7fELF"));

    let error = compiler("sm_90").unwrap().compile("int a = unheard_of;").unwrap_err();
    assert!(error.log().unwrap().contains("unheard_of"));
    assert!(compiler("sm_11").unwrap_err().to_string().contains("does not know sm_11"));
}
