//! The modules of one crate or Python package, and where the paths written in them lead.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// A path as Rust writes it. That of a module starts with the name of its crate.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Tree {
    pub modules: BTreeMap<Segments, Module>,
}

#[derive(Default)]
pub struct Module {
    pub file: PathBuf,
    /// The items that it defines, but for modules.
    pub defined: BTreeSet<String>,
    /// Each imported name, with the path that it stands for.
    pub imports: Vec<(String, Segments)>,
    pub globs: Vec<Segments>,
    pub mentions: Vec<Mention>,
}

pub struct Mention {
    pub path: Segments,
    pub line: usize,
    /// Only an import can end in a module: elsewhere, a variable may share a module's name.
    pub is_import: bool,
}

impl Tree {
    /// The modules that a path passes through or ends in, following re-exports.
    pub fn reached(&self, from: &[String], mention: &Mention) -> BTreeSet<Segments> {
        let mut search = Search { tree: self, reached: BTreeSet::new(), open: Vec::new() };
        search.follow(from, &mention.path, mention.is_import);
        search.reached
    }
}

struct Search<'a> {
    tree: &'a Tree,
    reached: BTreeSet<Segments>,
    /// The look-ups under way, since globs and imports may lead back to them.
    open: Vec<(Segments, String)>,
}

enum Meaning {
    Module(Segments),
    Item,
}

impl Search<'_> {
    fn follow(&mut self, from: &[String], path: &[String], may_end_in_module: bool) -> Option<Meaning> {
        let mut module = from.to_vec();
        for (index, name) in path.iter().enumerate() {
            match name.as_str() {
                "crate" => module.truncate(1),
                "super" => module.truncate(module.len().max(2) - 1),
                "self" => {}
                _ => match self.look_up(&module, name, may_end_in_module || index + 1 < path.len())? {
                    Meaning::Module(inner) => module = inner,
                    Meaning::Item => return Some(Meaning::Item),
                },
            }
            self.reached.insert(module.clone());
        }
        Some(Meaning::Module(module))
    }

    fn look_up(&mut self, module: &[String], name: &str, may_be_module: bool) -> Option<Meaning> {
        let child = [module, &[name.to_owned()]].concat();
        if may_be_module && self.tree.modules.contains_key(&child) {
            return Some(Meaning::Module(child));
        }
        let scope = self.tree.modules.get(module)?;
        if scope.defined.contains(name) {
            return Some(Meaning::Item);
        }
        let key = (module.to_vec(), name.to_owned());
        if self.open.contains(&key) {
            return None;
        }
        self.open.push(key);
        let meaning = match scope.imports.iter().find(|(imported, _)| imported == name) {
            Some((_, path)) => self.follow_if_found(module, path, may_be_module),
            None => scope.globs.iter().find_map(|glob| {
                self.follow_if_found(module, &[glob, &[name.to_owned()][..]].concat(), may_be_module)
            }),
        };
        self.open.pop();
        meaning
    }

    /// A glob that does not hold the name leaves no trace.
    fn follow_if_found(&mut self, from: &[String], path: &[String], may_be_module: bool) -> Option<Meaning> {
        let before = self.reached.clone();
        let meaning = self.follow(from, path, may_be_module);
        if meaning.is_none() {
            self.reached = before;
        }
        meaning
    }
}
