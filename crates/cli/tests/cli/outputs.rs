//! No flag that names an output file costs a file that was there.

use std::fs;

use crate::support::{Scratch, adding, region};

/// Each writes `out` from the pattern that stands for `%`.
const COMMANDS: [&str; 6] = [
    "export % -o out",
    "shrink % -o out -- false {}",
    "report --corpus % -o out",
    "top --corpus % --emit-set out",
    "run % --device cpu --out out",
    "inputs repros --point %@ --device cpu --out out",
];

/// The patterns `aaa` and `bbb`, together in `repros` and each in a corpus of its name.
fn corpora() -> Scratch {
    let scratch = Scratch::new();
    scratch.model("in/aaa", &[("aaa", adding("1.5", 4))]);
    scratch.model("in/bbb", &[("bbb", region("x", "y = aten.neg.default(x); return y", "torch.randn(6)"))]);
    for command in ["merge in", "merge in/aaa --corpus aaa", "merge in/bbb --corpus bbb"] {
        scratch.run(command, 0);
    }
    scratch
}

fn bytes(scratch: &Scratch, name: &str) -> Vec<u8> {
    fs::read(scratch.path(name)).unwrap()
}

fn safetensors(name: &str) -> Vec<u8> {
    let header = format!(r#"{{"{name}":{{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}}}"#);
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &[7]].concat()
}

#[test]
fn a_file_of_another_kind_stops_the_command() {
    let scratch = corpora();
    for own in [b"import torch\n".to_vec(), b"{\"patterns\": []}".to_vec(), safetensors("fc.weight")] {
        scratch.write("out", &own);
        for command in COMMANDS {
            let said = scratch.run(&command.replace('%', "aaa"), 2).stderr;
            assert!(said.contains("out: this file is not an output of"), "{command}: {said}");
            assert_eq!(bytes(&scratch, "out"), own, "{command}");
        }
    }
}

#[test]
fn an_output_from_another_source_or_with_edits_is_kept() {
    let scratch = corpora();
    for command in COMMANDS {
        ["out.~1~", "out.~2~"].iter().for_each(|name| _ = fs::remove_file(scratch.path(name)));
        scratch.write("out", "");
        scratch.run(&command.replace('%', "aaa"), 0);
        let first = bytes(&scratch, "out");
        let said = scratch.run(&command.replace('%', "bbb"), 0).stderr;
        assert!(said.contains("is kept as out.~1~"), "{command}: {said}");
        assert_eq!(bytes(&scratch, "out.~1~"), first, "{command}");

        let second = bytes(&scratch, "out");
        let edited = [&second[..], b"# mine\n"].concat();
        scratch.write("out", &edited);
        scratch.run(&command.replace('%', "bbb"), 0);
        assert_eq!((bytes(&scratch, "out"), bytes(&scratch, "out.~2~")), (second, edited), "{command}");
    }
}

#[test]
fn a_command_runs_again_over_a_copy_of_its_output() {
    let scratch = corpora();
    for command in COMMANDS.map(|command| command.replace('%', "aaa")) {
        scratch.run(&command, 0);
        let first = bytes(&scratch, "out");
        fs::remove_file(scratch.path("out")).unwrap();
        scratch.write("out", &first);
        scratch.run(&command, 0);
        assert_eq!(bytes(&scratch, "out"), first, "{command}");
        // A search starts from the whole point, so it alone holds on to its last result.
        assert_eq!(
            fs::remove_file(scratch.path("out.~1~")).is_ok(),
            command.starts_with("shrink"),
            "{command}"
        );
        fs::remove_file(scratch.path("out")).unwrap();
    }
}

#[test]
fn an_untouched_output_of_the_same_source_is_replaced_where_files_have_attributes() {
    let scratch = corpora();
    scratch.run("export aaa -o out", 0);
    let flags = rustix::fs::XattrFlags::empty();
    let has_attributes = rustix::fs::setxattr(scratch.path("out"), "user.test", b"1", flags).is_ok();
    scratch.run("export aaa --sizes 9 -o out", 0);
    assert!(scratch.read("out").contains("f32[9]"));
    assert_eq!(scratch.path("out.~1~").exists(), !has_attributes);
}

#[test]
fn no_kernel_is_emitted_if_one_would_replace_a_foreign_file() {
    let scratch = corpora();
    let compile = "compile --target cpu --emit kernels";
    scratch.run(compile, 0);
    let emitted = scratch.tree("kernels");
    scratch.run(compile, 0);
    assert_eq!(scratch.tree("kernels"), emitted);

    let last = format!("kernels/{}", emitted.keys().last().unwrap());
    emitted.keys().for_each(|name| fs::remove_file(scratch.path(format!("kernels/{name}"))).unwrap());
    scratch.write(&last, "int main;");
    scratch.run(compile, 2);
    assert_eq!(Vec::from_iter(scratch.tree("kernels").into_values()), ["int main;"]);
}

#[test]
fn streams_and_links_are_written_through() {
    let scratch = corpora();
    let source = scratch.run("export aaa", 0).stdout;
    assert_eq!(scratch.run("export aaa -o /dev/stdout", 0).stdout, source);

    scratch.write("log", "before\n");
    let log = fs::File::options().append(true).open(scratch.path("log")).unwrap();
    assert!(scratch.command("export aaa -o /dev/stdout").stdout(log).status().unwrap().success());
    assert_eq!(scratch.read("log"), format!("before\n{source}"));

    std::os::unix::fs::symlink("target.py", scratch.path("link.py")).unwrap();
    scratch.run("export aaa -o link.py", 0);
    assert_eq!(scratch.read("target.py"), source);
}
