//! The cache never changes an answer.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use recanon_corpus::{Cache, Corpus};

use crate::support::{Scratch, adding};

const SHAPES: &str = "repros/canonical/pointwise_aaa/shapes.json";

fn corpus() -> Scratch {
    let scratch = Scratch::new();
    scratch.model("in/m", &[("aaa", adding("1", 100)), ("bbb", adding("2.5", 7))]);
    scratch.run("canonicalize --aten-dir in", 0);
    scratch
}

fn files(scratch: &Scratch) -> Vec<PathBuf> {
    fs::read_dir(scratch.cache().join("corpora")).into_iter().flatten().map(|it| it.unwrap().path()).collect()
}

/// The total bytes, once the answers with and without the cache are known to agree.
#[track_caller]
fn total(scratch: &Scratch, status: i32) -> f64 {
    let plain = scratch.command("top --json").env("RECANON_NO_CACHE", "1").output().unwrap();
    let runs = [(); 2].map(|()| scratch.run("top --json", status));
    for cached in &runs {
        assert_eq!(
            (cached.stdout.as_bytes(), cached.stderr.as_bytes()),
            (&plain.stdout[..], &plain.stderr[..])
        );
    }
    runs[0].json()["total"].as_f64().unwrap()
}

#[test]
fn the_sample_is_read_back_whole() {
    let scratch = Scratch::new();
    let captures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../sample/captures");
    assert!(scratch.command("canonicalize --aten-dir").arg(captures).output().unwrap().status.success());
    let (root, cache) = (scratch.path("repros"), Cache::at(scratch.cache()));
    let parsed = Corpus::read(&root, &Default::default()).unwrap();
    assert!(parsed.patterns.len() > 5);
    let inodes = [(); 2].map(|()| {
        assert_eq!(
            Corpus::read_cached(&root, &Default::default(), &cache).unwrap().patterns,
            parsed.patterns
        );
        files(&scratch)[0].metadata().unwrap().ino()
    });
    assert_eq!(inodes[0], inodes[1], "a folder was parsed and stored again");
}

#[test]
fn every_edit_is_noticed_even_if_size_and_time_stay() {
    let scratch = corpus();
    assert_eq!(total(&scratch, 0), 8.0 * 107.0);
    let modified = scratch.path(SHAPES).metadata().unwrap().modified().unwrap();
    scratch.write(SHAPES, scratch.read(SHAPES).replace("[100]", "[200]"));
    File::open(scratch.path(SHAPES)).unwrap().set_modified(modified).unwrap();
    assert_eq!(total(&scratch, 0), 8.0 * 207.0);

    scratch.edit_json("repros/manifest.json", |it| it["models"]["m"]["repros"][1]["occurrences"] = 3.into());
    assert_eq!(total(&scratch, 0), 8.0 * 221.0);
    scratch.write("repros/canonical/pointwise_aaa/repro.py", "class (");
    assert_eq!(total(&scratch, 1), 8.0 * 21.0);
    fs::remove_dir_all(scratch.path("repros/canonical/pointwise_aaa")).unwrap();
    assert_eq!(total(&scratch, 1), 8.0 * 21.0);
    assert!(scratch.run("top", 1).stderr.contains("pointwise_aaa@00c0ffee is missing"));
}

#[test]
fn a_damaged_cache_is_rebuilt() {
    let scratch = corpus();
    let expected = scratch.run("top --json", 0).stdout;
    let path = &files(&scratch)[0];
    let intact = fs::read(path).unwrap();
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..16 {
        let (mut damaged, at) = (intact.clone(), random.usize(..intact.len()));
        if round % 4 == 0 {
            damaged.truncate(at)
        } else {
            damaged[at] ^= random.u8(1..)
        }
        fs::write(path, damaged).unwrap();
        assert_eq!(scratch.run("top --json", 0).stdout, expected);
        assert_eq!(fs::read(path).unwrap(), intact);
    }
}

#[test]
fn it_can_be_off_unwritable_raced_or_elsewhere() {
    let scratch = corpus();
    let expected = scratch.command("top").env("RECANON_NO_CACHE", "1").output().unwrap();
    assert!(files(&scratch).is_empty());
    let below_a_file = scratch.path("repros/manifest.json/cache");
    assert_eq!(scratch.command("top").env("RECANON_CACHE_DIR", below_a_file).output().unwrap(), expected);

    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert_eq!(scratch.command("top").output().unwrap(), expected));
        }
    });
    assert_eq!(files(&scratch).len(), 1);

    let mut command = scratch.command("top");
    command.env_remove("RECANON_CACHE_DIR").env("XDG_CACHE_HOME", scratch.path("xdg")).output().unwrap();
    assert_eq!(scratch.list("xdg/recanon/corpora").len(), 1);
}

#[test]
fn it_stays_small_and_leaves_other_files_alone() {
    let scratch = corpus();
    scratch.run("top", 0);
    let notes = scratch.cache().join("corpora/notes.txt");
    fs::write(&notes, "mine").unwrap();
    let cache = Cache::at(scratch.cache());
    for value in 0..40 {
        Corpus::read_cached(&scratch.path("repros"), &[("s0".into(), value)].into(), &cache).unwrap();
    }
    assert_eq!(files(&scratch).len(), 32 + 1);
    assert!(notes.exists());
}
