//! The system's C compiler.

use std::fs;
use std::process::{Command, Stdio};

use crate::Error;
use crate::cache::private_folder;

const FLAGS: [&str; 11] = [
    "-std=gnu11",
    "-O3",
    "-march=native",
    "-shared",
    "-fPIC",
    "-fwrapv",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-fno-math-errno",
    "-fno-trapping-math",
    // Such a function would be taken to return an int.
    "-Werror=implicit-function-declaration",
];

/// It links only where OpenMP's library is installed.
pub(crate) const OPENMP_PROBE: &str =
    "void kernel(int *cells) {\n#pragma omp parallel for\nfor (int i = 0; i < 64; i++) cells[i] = i;\n}\n";

#[derive(Debug)]
pub(crate) struct Cc {
    /// The program, then any arguments of its own.
    words: Vec<String>,
    /// What it predefines, which tells its version and what `-march=native` means here.
    macros: String,
    pub has_openmp: bool,
}

impl Cc {
    /// `$CC`, or `cc`.
    pub fn find() -> Result<Cc, Error> {
        let named = std::env::var("CC").ok().filter(|command| !command.trim().is_empty());
        let command = named.as_deref().unwrap_or("cc");
        let missing = |cause: &dyn std::fmt::Display| {
            Error::NoCompiler(format!(
                "no C compiler: could not run `{command}`: {cause}; install gcc or clang (on Debian and Ubuntu, \
                 `apt install build-essential`), or set CC to one"
            ))
        };
        let words = command.split_whitespace().map(String::from).collect();
        let mut cc = Cc { words, macros: String::new(), has_openmp: true };
        let asked = cc.command().args(["-march=native", "-dM", "-E", "-x", "c", "-"]).output();
        let asked = asked.map_err(|error| missing(&error))?;
        if !asked.status.success() {
            let log = String::from_utf8_lossy(&asked.stderr);
            return Err(missing(&log.lines().next().map_or(asked.status.to_string(), String::from)));
        }
        let text = String::from_utf8_lossy(&asked.stdout);
        let mut lines: Vec<_> = text.lines().collect();
        lines.sort_unstable();
        cc.macros = lines.join("\n");
        Ok(cc)
    }

    pub fn version(&self) -> String {
        let value = |name: &str| {
            let start = format!("#define {name} ");
            self.macros.lines().find_map(|line| Some(line.strip_prefix(&start)?.trim_matches([' ', '"'])))
        };
        match (value("__clang_version__"), value("__VERSION__")) {
            (Some(version), _) => format!("clang {version}"),
            (None, Some(version)) => format!("gcc {version}"),
            (None, None) => self.words[0].clone(),
        }
    }

    /// All but the source that shapes the code.
    pub fn identity(&self) -> Vec<&str> {
        let own = self.words[1..].iter().map(String::as_str);
        own.chain(self.flags()).chain([self.macros.as_str()]).collect()
    }

    /// A shared library.
    pub fn compile(&self, source: &str) -> Result<Vec<u8>, Error> {
        let folder = private_folder()?;
        let [input, output] = ["kernel.c", "kernel.so"].map(|name| folder.path().join(name));
        fs::write(&input, source).map_err(Error::at(&input))?;
        let mut command = self.command();
        command.args(self.flags()).arg("-pipe").arg(&input).arg("-o").arg(&output).arg("-lm");
        let ended = command.output().map_err(Error::at(&self.words[0]))?;
        if !ended.status.success() {
            let log = String::from_utf8_lossy(&ended.stderr).replace(&*input.to_string_lossy(), "kernel.c");
            return Err(Error::Compile { compiler: self.version(), log });
        }
        fs::read(&output).map_err(Error::at(&output))
    }

    fn flags(&self) -> impl Iterator<Item = &str> {
        // With this pass GCC turns choices into branches, and then leaves their loops scalar.
        let for_gcc = self.version().starts_with("gcc").then_some("-fno-tree-pre");
        FLAGS.into_iter().chain(for_gcc).chain(self.has_openmp.then_some("-fopenmp"))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).stdin(Stdio::null());
        command
    }
}
