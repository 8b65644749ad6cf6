//! The Python side, which the binary carries so that any interpreter with PyTorch will do.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use tempfile::TempDir;

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../python/recanon/_bench/", $name)))),*] };
}

const PACKAGE: &str = "recanon_bench";

pub(crate) struct Scripts(TempDir);

impl Scripts {
    pub(crate) fn unpack() -> io::Result<Scripts> {
        let folder = tempfile::Builder::new().prefix("recanon-").tempdir()?;
        fs::create_dir(folder.path().join(PACKAGE))?;
        let package = files![
            "__init__.py",
            "backends.py",
            "memory.py",
            "point.py",
            "timing.py",
            "verify.py",
            "worker.py"
        ];
        package
            .iter()
            .try_for_each(|(name, text)| fs::write(folder.path().join(PACKAGE).join(name), text))?;
        // Scripts, unlike `-c` and `-m`, do not import from the working directory, which may be PyTorch's source.
        fs::write(folder.path().join("work.py"), format!("from {PACKAGE}.worker import main\n\nmain()\n"))?;
        files!["cluster.py"].iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
        Ok(Scripts(folder))
    }

    /// It is removed with the scripts.
    pub(crate) fn folder(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn worker(&self, python: &Path) -> Command {
        let mut command = Command::new(python);
        // The workers are the parallelism.
        command.arg(self.0.path().join("work.py")).env("TORCHINDUCTOR_COMPILE_THREADS", "1");
        command
    }

    pub(crate) fn cluster(&self, python: &Path) -> Command {
        let mut command = Command::new(python);
        command.arg(self.0.path().join("cluster.py"));
        command
    }
}
