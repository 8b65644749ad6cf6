//! The Python side, which the binary carries so that any interpreter with PyTorch will do.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use tempfile::TempDir;

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../../python/recanon/", $name)))),*] };
}

const PACKAGE: &str = "recanon_bench";

pub(crate) const MODULES: &[(&str, &str)] = &files![
    "_backend/bindings.py",
    "_backend/graph.py",
    "_backend/kinds.py",
    "_backend/lifetimes.py",
    "_backend/record.py",
    "_backend/region.py",
    "_backend/stages.py",
    "_binary.py",
    "_bench/anatomy.py",
    "_bench/backends.py",
    "_bench/conversation.py",
    "_bench/graph.py",
    "_bench/judging.py",
    "_bench/kernels.py",
    "_bench/memory.py",
    "_bench/method.py",
    "_bench/oracles.py",
    "_bench/outside.py",
    "_bench/point.py",
    "_bench/profiling.py",
    "_bench/replay.py",
    "_bench/rivalry.py",
    "_bench/saved.py",
    "_bench/sizes.py",
    "_bench/startup.py",
    "_bench/streams.py",
    "_bench/timing.py",
    "_bench/tracing.py",
    "_bench/tuning.py",
    "_bench/worker.py",
    "_code/facts.py",
    "_code/files.py",
    "_code/origin.py",
    "_code/reach.py",
    "_code/setup.py",
    "_code/side.py",
    "_code/text.py",
    "_code/written.py",
    "_native/runtime.py"
];

const GRAPH_CACHES: [&str; 4] = [
    "TORCHINDUCTOR_FX_GRAPH_CACHE",
    "TORCHINDUCTOR_FX_GRAPH_REMOTE_CACHE",
    "TORCHINDUCTOR_AUTOGRAD_CACHE",
    "TORCHINDUCTOR_AUTOGRAD_REMOTE_CACHE",
];

pub(crate) struct Scripts(TempDir);

impl Scripts {
    pub(crate) fn unpack() -> io::Result<Scripts> {
        let folder = tempfile::Builder::new().prefix("recanon-").tempdir()?;
        for inside in ["", "_backend", "_bench", "_code", "_judge", "_native"] {
            fs::create_dir(folder.path().join(PACKAGE).join(inside))?;
            fs::write(folder.path().join(PACKAGE).join(inside).join("__init__.py"), "")?;
        }
        MODULES
            .iter()
            .try_for_each(|(name, text)| fs::write(folder.path().join(PACKAGE).join(name), text))?;
        for (name, text) in recanon_emit::JUDGE_MODULES {
            fs::write(folder.path().join(PACKAGE).join("_judge").join(name), text)?;
        }
        // Scripts, unlike `-c` and `-m`, do not import from the working directory, which may be PyTorch's source.
        fs::write(
            folder.path().join("work.py"),
            format!("from {PACKAGE}._bench.worker import main\n\nmain()\n"),
        )?;
        let [(_, cluster)] = files!["_bench/cluster.py"];
        fs::write(folder.path().join("cluster.py"), cluster)?;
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
        // The keys of these caches do not cover the compiler's own code, which is what a sweep is there to measure.
        command.envs(GRAPH_CACHES.map(|name| (name, "0")));
        // A compiler that walks a set of names then makes the same choices in every worker and sweep.
        if env::var_os("PYTHONHASHSEED").is_none() {
            command.env("PYTHONHASHSEED", "0");
        }
        command
    }

    pub(crate) fn cluster(&self, python: &Path) -> Command {
        let mut command = Command::new(python);
        command.arg(self.0.path().join("cluster.py"));
        command
    }
}
