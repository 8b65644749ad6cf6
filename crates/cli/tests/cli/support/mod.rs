//! Each test gets a folder of its own and runs the real binary in it.

pub mod graphs;

use std::ops::Deref;
use std::path::Path;
use std::process::Command;

use recanon_fixtures::Folder;
pub use recanon_fixtures::{adding, region};
use serde_json::Value;

/// The folder to work in, and one for the cache.
pub struct Scratch(Folder, tempfile::TempDir);

impl Deref for Scratch {
    type Target = Folder;

    fn deref(&self) -> &Folder {
        &self.0
    }
}

pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl Scratch {
    pub fn around(folder: Folder) -> Scratch {
        Scratch(folder, tempfile::tempdir().unwrap())
    }

    pub fn new() -> Scratch {
        Scratch::around(Folder::default())
    }

    pub fn cache(&self) -> &Path {
        self.1.path()
    }

    /// `recanon` with arguments separated by spaces, to be run in this folder.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_recanon"));
        command.args(arguments.split_whitespace()).current_dir(self.path(""));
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
