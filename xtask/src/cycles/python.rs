//! Reads the modules of a Python package. An import inside a function counts like any other.

use std::path::Path;

use anyhow::Context;
use tree_sitter::{Node, Parser};

use super::tree::{Mention, Module, Segments, Tree};

pub fn read(package: &Path) -> anyhow::Result<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into())?;
    let mut tree = Tree::default();
    for entry in walkdir::WalkDir::new(package) {
        let file = entry?.into_path();
        if file.extension().is_none_or(|extension| extension != "py") {
            continue;
        }
        let name =
            file.strip_prefix(package.parent().context("a package is in a folder")?)?.with_extension("");
        let mut path: Segments = name.iter().map(|part| part.to_string_lossy().into_owned()).collect();
        let source = std::fs::read_to_string(&file)?;
        let syntax = parser.parse(&source, None).filter(|syntax| !syntax.root_node().has_error());
        let syntax = syntax.with_context(|| format!("cannot parse {}", file.display()))?;

        let mut reader =
            Reader { source: &source, path: &path, module: Module { file, ..Module::default() } };
        reader.visit(syntax.root_node());
        let module = reader.module;
        path.pop_if(|last| last == "__init__");
        tree.modules.insert(path, module);
    }
    Ok(tree)
}

struct Reader<'a> {
    source: &'a str,
    /// The file's folders from the package down, and its stem.
    path: &'a [String],
    module: Module,
}

impl Reader<'_> {
    fn visit(&mut self, node: Node) {
        match node.kind() {
            "import_statement" | "import_from_statement" => self.import(node),
            "function_definition" | "class_definition" if node.start_position().column == 0 => {
                self.module.defined.extend(node.child_by_field_name("name").map(|name| self.text(name)));
            }
            _ => {}
        }
        node.named_children(&mut node.walk()).for_each(|child| self.visit(child));
    }

    fn import(&mut self, statement: Node) {
        let line = statement.start_position().row + 1;
        let from = statement.child_by_field_name("module_name").map(|from| self.text(from));
        let mut paths: Vec<Segments> = from.iter().filter_map(|from| self.in_package(from)).collect();
        for name in statement.children_by_field_name("name", &mut statement.walk()) {
            let original = self.text(name.child_by_field_name("name").unwrap_or(name));
            let bound = self.text(name.child_by_field_name("alias").unwrap_or(name));
            let path = match &from {
                Some(from) => self.in_package(from).map(|from| [from, vec![original]].concat()),
                None => self.in_package(&original),
            };
            self.module.imports.extend(path.clone().map(|path| (bound, path)));
            paths.extend(path);
        }
        self.module.mentions.extend(paths.into_iter().map(|path| Mention { path, line, is_import: true }));
    }

    /// A dotted name as a path from `crate`, unless it is in another package.
    fn in_package(&self, dotted: &str) -> Option<Segments> {
        let name = dotted.trim_start_matches('.');
        let mut path = match dotted.len() - name.len() {
            0 => Vec::new(),
            dots => self.path[..self.path.len().checked_sub(dots)?].to_vec(),
        };
        path.extend(name.split_terminator('.').map(str::to_owned));
        *path.first_mut().filter(|package| **package == self.path[0])? = "crate".to_owned();
        Some(path)
    }

    fn text(&self, node: Node) -> String {
        self.source[node.byte_range()].to_owned()
    }
}
