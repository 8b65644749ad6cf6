//! Gathers the definitions that a kernel depends on, from the text of its file and of the modules that this imports.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::bindings::{Bindings, Meaning};
use crate::inert;
use crate::module::Module;

/// How many modules in a row may pass a name on.
const MAX_IMPORT_DEPTH: usize = 32;

#[derive(Default)]
pub(crate) struct Dependencies {
    pub imports: BTreeSet<String>,
    /// Each after those that it needs.
    pub definitions: Vec<String>,
    /// The names that `definitions` bind.
    pub defined: BTreeSet<String>,
    pub missing: BTreeSet<String>,
}

#[derive(Default)]
struct Search {
    found: Dependencies,
    modules: BTreeMap<PathBuf, Option<Rc<Module>>>,
    seen: BTreeSet<(Option<PathBuf>, String)>,
    /// A script has one namespace, so a name can come from only one place.
    origins: BTreeMap<String, String>,
}

impl Dependencies {
    /// What a script needs to give `names` the meaning that they have in `module`. `kernel` is defined there already.
    pub fn of(module: &Module, names: BTreeSet<String>, kernel: &str) -> Dependencies {
        let mut search = Search::default();
        search.seen.insert((module.path.clone(), kernel.into()));
        search.claim(kernel, format!("{:?}", module.path));
        search.gather(module, Vec::from_iter(names), MAX_IMPORT_DEPTH);
        search.found
    }
}

impl Search {
    fn gather(&mut self, module: &Module, mut pending: Vec<String>, depth: usize) {
        let (bindings, mut taken) = (Bindings::of(module), BTreeMap::new());
        let mut aliases = Vec::new();
        while let Some(name) = pending.pop() {
            if !self.seen.insert((module.path.clone(), name.clone())) {
                continue;
            }
            match bindings.meaning(&name) {
                Meaning::Builtin => self.claim(&name, "builtins".into()),
                Meaning::Package { line, path } => {
                    self.found.imports.insert(line.into());
                    self.claim(&name, path.into());
                }
                Meaning::Defined(statements)
                    if statements.iter().all(|it| inert::is_inert(*it, &bindings)) =>
                {
                    for &statement in statements {
                        taken.insert(statement.start_byte(), module.statement(statement));
                        pending.extend(module.globals_in(statement));
                    }
                    self.define(module, name);
                }
                Meaning::Imported { from, name: original }
                    if depth > 0
                        && let Some(other) = self.imported(module, from) =>
                {
                    self.gather(&other, vec![original.into()], depth - 1);
                    if original != name {
                        aliases.push(format!("{name} = {original}"));
                        self.define(module, name);
                    }
                }
                _ => _ = self.found.missing.insert(name),
            }
        }
        self.found.definitions.extend(aliases.into_iter().chain(taken.into_values()));
    }

    fn define(&mut self, module: &Module, name: String) {
        self.claim(&name, format!("{:?}", module.path));
        self.found.defined.insert(name);
    }

    fn claim(&mut self, name: &str, origin: String) {
        if *self.origins.entry(name.into()).or_insert_with(|| origin.clone()) != origin {
            self.found.missing.insert(name.into());
        }
    }

    fn imported(&mut self, importer: &Module, dotted: &str) -> Option<Rc<Module>> {
        let path = locate(importer.path.as_ref()?, dotted)?;
        self.modules.entry(path).or_insert_with_key(|path| Module::read(path).map(Rc::new)).clone()
    }
}

/// The file that `from DOTTED import` means in `importer`, if it is part of the same project.
fn locate(importer: &Path, dotted: &str) -> Option<PathBuf> {
    let name = dotted.trim_start_matches('.');
    let folders = || importer.ancestors().skip(1);
    let root = match dotted.len() - name.len() {
        0 => {
            let own_package =
                folders().find(|folder| folder.ends_with(name.split('.').next().unwrap_or(name)));
            let outside = || folders().find(|folder| !folder.join("__init__.py").is_file());
            own_package.and_then(Path::parent).or_else(outside)?
        }
        dots => importer.ancestors().nth(dots)?,
    };
    let stem = root.join(name.replace('.', "/"));
    let plain = (!name.is_empty()).then(|| stem.with_added_extension("py"));
    [stem.join("__init__.py")].into_iter().chain(plain).find(|file| file.is_file())?.canonicalize().ok()
}
