//! Both ways to commit give the same folder, and leave nothing else.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use recanon_os::{Changes, Content, FolderSwap, read_whole, write_file};

/// Every entry: a file's text, a link's target, or `/` for a folder.
fn tree(root: &Path) -> BTreeMap<String, String> {
    let entries = walkdir::WalkDir::new(root).min_depth(1).into_iter().map(|entry| {
        let path = entry.unwrap().into_path();
        let content = match path.read_link() {
            Ok(target) => format!("-> {}", target.display()),
            Err(_) => fs::read_to_string(&path).unwrap_or("/".into()),
        };
        (path.strip_prefix(root).unwrap().display().to_string(), content)
    });
    entries.collect()
}

fn commit(root: &Path, changes: &Changes, in_place: bool) -> Result<(), recanon_os::FolderError> {
    let swap = FolderSwap::begin(root, || {})?;
    if in_place { swap.commit_in_place(changes) } else { swap.commit(changes) }
}

#[test]
fn what_is_named_changes_and_the_rest_stays() {
    for in_place in [false, true] {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("r");
        for path in ["changed", "gone/deep/a", "noted/a", "noted/mine", "../source"] {
            write_file(&root.join(path), "old").unwrap();
        }
        let mut changes = Changes::default();
        changes.write("changed", "new");
        changes.remove("changed");
        changes.put("added/copy", Content::CopyOf(scratch.path().join("source")));
        changes.put("added/link", Content::Link("copy".into()));
        changes.remove_all(&root, Path::new("gone"));
        ["noted", "noted/a", "absent"].into_iter().for_each(|path| changes.remove(path));
        commit(&root, &changes, in_place).unwrap();
        let expected = [
            ("r", "/"),
            ("r/added", "/"),
            ("r/added/copy", "old"),
            ("r/added/link", "-> copy"),
            ("r/changed", "new"),
            ("r/noted", "/"),
            ("r/noted/mine", "old"),
            ("source", "old"),
        ];
        assert_eq!(tree(scratch.path()), expected.map(|(path, text)| (path.into(), text.into())).into());
    }
}

#[test]
fn a_commit_that_fails_changes_nothing() {
    for in_place in [false, true] {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("r");
        write_file(&root.join("a"), "old").unwrap();
        let before = tree(scratch.path());
        for (path, content) in
            [("z/z", Content::CopyOf(scratch.path().join("absent"))), ("../z", Content::Bytes(Vec::new()))]
        {
            let mut changes = Changes::default();
            changes.write("a", "new");
            changes.write("b/c", "new");
            changes.put(path, content);
            assert!(commit(&root, &changes, in_place).unwrap_err().path.ends_with(path));
            assert_eq!(tree(scratch.path()), before);
        }
    }
}

#[test]
fn a_read_that_a_commit_falls_within_is_done_again() {
    for in_place in [false, true] {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("r");
        let mut changes = Changes::default();
        for path in ["a/file", "b/file"] {
            write_file(&root.join(path), "old").unwrap();
            changes.write(path, "new");
        }
        let mut pending = Some(changes);
        let read = read_whole(&root, || {
            let first = fs::read_to_string(root.join("a/file")).unwrap();
            pending.take().inspect(|changes| commit(&root, changes, in_place).unwrap());
            [first, fs::read_to_string(root.join("b/file")).unwrap()]
        });
        assert_eq!(read.unwrap(), ["new", "new"]);
    }
}
