//! Each test gets a folder of its own and runs the real binary in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

/// The folder to work in, and one for the cache.
pub struct Scratch(tempfile::TempDir, tempfile::TempDir);

pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A region file. `body` is lines separated by `;`, in which `aten.` is short for `torch.ops.aten.`.
pub fn region(params: &str, body: &str, inputs: &str) -> String {
    let body: String = body
        .replace("aten.", "torch.ops.aten.")
        .split(';')
        .map(|line| format!("        {}\n", line.trim()))
        .collect();
    format!(
        "import torch\nfrom math import inf, nan\nfrom torch import device\n\nclass Repro(torch.nn.Module):\n    \
         def forward(self, {params}):\n{body}\n\ndef make_inputs():\n    return [{inputs}]\n"
    )
}

/// A region that adds `constant` to a vector of `size` floats.
pub fn adding(constant: &str, size: usize) -> String {
    region(
        "x",
        &format!("y = aten.add.Tensor(x, {constant}); return y"),
        &format!("torch.randn({size}, device='cuda')"),
    )
}

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap())
    }

    pub fn cache(&self) -> &Path {
        self.1.path()
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    pub fn json(&self, relative: &str) -> Value {
        recanon_ir::json::from_str(&self.read(relative)).unwrap()
    }

    pub fn edit_json(&self, relative: &str, edit: impl FnOnce(&mut Value)) {
        let mut value = self.json(relative);
        edit(&mut value);
        self.write(relative, recanon_ir::json::to_pretty(&value));
    }

    /// Writes a model's folder anew, from each region's recorded pattern hash and text.
    pub fn model(&self, folder: &str, regions: &[(&str, String)]) {
        _ = fs::remove_dir_all(self.path(folder));
        let entries = regions.iter().enumerate().map(|(index, (hash, text))| {
            let file = format!("{folder}/region_{index:03}.py");
            self.write(&file, text);
            json!({"file": file, "kind": "pointwise", "pattern_hash": hash, "shape_hash": "00c0ffee"})
        });
        self.write(&format!("{folder}/index.json"), entries.collect::<Value>().to_string());
    }

    /// The names in a folder, sorted.
    pub fn list(&self, relative: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(relative)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Every file below a folder, with its text.
    pub fn tree(&self, relative: &str) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        for name in self.list(relative) {
            let path = format!("{relative}/{name}");
            if self.path(&path).is_dir() {
                files.extend(
                    self.tree(&path).into_iter().map(|(below, text)| (format!("{name}/{below}"), text)),
                );
            } else {
                files.insert(name, self.read(&path));
            }
        }
        files
    }

    /// `recanon` with arguments separated by spaces, to be run in this folder.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_recanon"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.env("RECANON_CACHE_DIR", self.cache()).env_remove("RECANON_NO_CACHE");
        command
    }

    /// Runs `recanon`, and fails with both streams unless it exits with `status`.
    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> Output {
        let output = self.command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|stream| String::from_utf8(stream).unwrap());
        assert_eq!(
            output.status.code(),
            Some(status),
            "recanon {arguments}\n--- stdout\n{stdout}\n--- stderr\n{stderr}"
        );
        Output { stdout, stderr }
    }
}
