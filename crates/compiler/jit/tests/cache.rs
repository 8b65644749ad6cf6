//! Compiling through the cache.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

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

/// Makes a file as if it had last been used so many hours ago.
fn aged(path: PathBuf, bytes: u64, hours: u64) -> PathBuf {
    let file = File::options().create(true).append(true).open(&path).unwrap();
    file.set_len(bytes).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(3600 * hours)).unwrap();
    path
}

#[test]
fn a_full_cache_loses_the_kernels_that_were_used_longest_ago_and_no_other_file() {
    let root = tempfile::tempdir().unwrap();
    let folder = Cache::at(root.path()).map(|_| root.path().join("kernels")).unwrap();
    let first = compiler(root.path()).compile(SOURCE).unwrap().file;
    aged(first.clone(), first.metadata().unwrap().len(), 9);
    let kernel = |hours: u64| aged(folder.join(format!("{hours:032x}.cubin")), Cache::LIMIT / 4, hours);
    let kernels = [5, 4, 3, 2].map(kernel);
    let others = ["notes.txt", "mine.so"].map(|name| aged(folder.join(name), Cache::LIMIT, 99));
    let partial = aged(folder.join(format!("{}x", recanon_os::PARTIAL_PREFIX)), 1, 8);
    // As an older release, which keeps no count, would have left it.
    File::open(&folder).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();

    assert!(compiler(root.path()).compile(SOURCE).unwrap().is_cached);
    let new = compiler(root.path()).compile(&SOURCE.replace('1', "2")).unwrap().file;
    assert_eq!(kernels.map(|it| it.exists()), [false, false, true, true]);
    assert!(!partial.exists() && others.iter().chain([&first, &new]).all(|it| it.exists()));
}

#[test]
fn writers_that_share_a_cache_keep_it_within_its_limit() {
    let root = tempfile::tempdir().unwrap();
    let limit = 6 * compiler(root.path()).compile(SOURCE).unwrap().file.metadata().unwrap().len();
    std::thread::scope(|scope| {
        for writer in 0..3 {
            let compiler = Compiler::cpu(Cache::at(root.path()).unwrap().with_limit(limit)).unwrap();
            let source = move |at| SOURCE.replace('1', &format!("1{writer}{at}"));
            scope.spawn(move || (0..4).for_each(|at| drop(compiler.compile(&source(at)).unwrap())));
        }
    });
    let files = root.path().join("kernels").read_dir().unwrap();
    let held: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!((limit / 2..=limit).contains(&held), "{held} of {limit}");
}

#[test]
fn links_in_the_cache_are_not_written_through() {
    let root = tempfile::tempdir().unwrap();
    let (compiler, notes) = (compiler(root.path()), root.path().join("notes"));
    fs::write(&notes, "mine").unwrap();
    for path in [compiler.compile(SOURCE).unwrap().file, root.path().join("kernels.size")] {
        fs::remove_file(&path).unwrap();
        std::os::unix::fs::symlink(&notes, path).unwrap();
    }
    assert_eq!([(); 2].map(|()| compiler.compile(SOURCE).unwrap().is_cached), [false, true]);
    assert_eq!(fs::read_to_string(notes).unwrap(), "mine");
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

#[test]
fn a_holder_of_the_lock_that_is_stopped_blocks_nobody() {
    let root = tempfile::tempdir().unwrap();
    let compiler = Compiler::cpu(Cache::at(root.path()).unwrap()).unwrap();
    let holder = std::fs::File::open(root.path().join("kernels")).unwrap();
    holder.lock().unwrap();
    assert_eq!([(); 2].map(|()| compiler.compile("void kernel(void) {}").unwrap().is_cached), [false, true]);
}
