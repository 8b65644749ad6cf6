use super::{circles, describe, python, rust};

/// The circles of the crate at `lib.rs`, or else of the Python package `demo`.
fn circles_in(files: &[(&str, &str)]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    for (name, text) in files {
        std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        std::fs::write(root.join(name), text).unwrap();
    }
    let lib = root.join("lib.rs");
    let tree = if lib.exists() { rust::read("demo", &lib) } else { python::read(&root.join("demo")) };
    circles::find(&tree.unwrap()).iter().map(|circle| describe(circle, root)).collect()
}

/// Whether `a` closes a circle with a module `b` that imports it.
fn closes_circle(root: &str, a: &str) -> bool {
    let lib = format!("mod a {{ {a} }} mod b {{ use crate::a; pub struct B; pub fn f() {{}} }} {root}");
    !circles_in(&[("lib.rs", &lib)]).is_empty()
}

#[test]
fn a_circle_is_shown_with_a_place_for_each_edge() {
    let found = circles_in(&[
        ("lib.rs", "mod a; mod b; mod c; mod d { use crate::a; }"),
        ("a.rs", "mod inner;"),
        ("a/inner.rs", "\nuse crate::b::B;"),
        ("b/mod.rs", "pub struct B(super::c::C);"),
        ("c.rs", "\n\nuse crate::{a};"),
    ]);
    assert_eq!(found, ["in demo:\n  a -> b  a/inner.rs:2\n  b -> c  b/mod.rs:1\n  c -> a  c.rs:3"]);
}

#[test]
fn siblings_are_compared_at_every_level() {
    let found = circles_in(&[("lib.rs", "mod p { mod a { use super::b; } mod b { use crate::p::a; } }")]);
    assert_eq!(found, ["in demo::p:\n  a -> b  lib.rs:1\n  b -> a  lib.rs:1"]);
}

#[test]
fn every_way_to_name_a_sibling_is_an_edge() {
    for (root, a) in [
        ("", "use super::b::{self as other};"),
        ("", "use crate::b::*;"),
        ("", "fn g() { crate::b::f() }"),
        ("", "fn g() { use crate::b::f; }"),
        ("", "fn g() { assert!(!vec![crate::b::B].is_empty()) }"),
        ("", "#[cfg(not(test))] use crate::b::B;"),
        ("pub use b::B;", "use crate::B;"),
        ("pub use self::b::B as Renamed;", "type A = Vec<crate::Renamed>;"),
        ("pub use b::*;", "use crate::B;"),
        ("use b::B;", "use super::*; type A = B;"),
    ] {
        assert!(closes_circle(root, a), "{root} {a}");
    }
}

#[test]
fn tests_items_of_the_parent_and_lookalikes_are_no_edge() {
    for (root, a) in [
        ("", "#[cfg(test)] mod tests { use crate::b::B; }"),
        ("", "#[cfg(all(unix, test))] use crate::b::B;"),
        ("", "struct A; impl A { #[cfg(test)] fn g() { crate::b::f() } }"),
        ("pub struct Shared(b::B); pub use b::*;", "use crate::Shared;"),
        ("pub use b::*; pub use a::*;", "use super::*; fn g(b: u8) -> u8 { b }"),
        ("", "use other::b::B; /** [`crate::b::B`] */ const A: &str = \"crate::b::B\";"),
    ] {
        assert!(!closes_circle(root, a), "{root} {a}");
    }
}

#[test]
fn python_imports_are_followed_through_packages() {
    let package = |b| {
        circles_in(&[
            ("demo/__init__.py", "from demo.a import A as Public"),
            ("demo/a.py", "import demo.sub.b\nclass A: ..."),
            ("demo/sub/__init__.py", "from . import b"),
            ("demo/sub/b.py", b),
        ])
    };
    let circle = ["in demo:\n  a -> sub  demo/a.py:1\n  sub -> a  demo/sub/b.py:2"];
    assert_eq!(package("def f():\n    from .. import a"), circle);
    assert_eq!(package("import os\nfrom demo import Public"), circle);
    assert!(package("import a\nfrom other.a import A").is_empty());
}
