//! Cuts our own Python down to the definitions that a generated file needs.

use std::collections::{BTreeMap, BTreeSet};

/// A top-level statement, with its comments and decorators.
#[derive(Clone)]
pub(super) struct Definition {
    pub lines: Vec<&'static str>,
}

/// Those of a module that starts with a docstring.
pub(super) fn definitions(module: &'static str) -> Vec<Definition> {
    let (mut definitions, mut is_introduced) = (Vec::<Definition>::new(), false);
    for line in module.splitn(3, r#"""""#).nth(2).unwrap_or_default().lines() {
        let is_at_margin = line.starts_with(|c: char| !c.is_whitespace() && !")]}".contains(c));
        if is_at_margin && !is_introduced {
            definitions.push(Definition { lines: Vec::new() });
        }
        is_introduced = line.starts_with(['@', '#']);
        definitions.last_mut().into_iter().for_each(|it| it.lines.push(line));
    }
    definitions
}

pub(super) fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

impl Definition {
    /// Its lines, but for those that are only a comment or a string.
    pub fn code(&self) -> impl Iterator<Item = &'static str> {
        let is_dict_entry = |line: &str| line.starts_with('"') && line.contains("\": ");
        let is_code = move |line: &str| !line.starts_with(['#', '"']) || is_dict_entry(line);
        self.lines.iter().copied().filter(move |line| is_code(line.trim_start()))
    }

    pub fn is_import(&self) -> bool {
        self.lines[0].starts_with("import ") || self.lines[0].starts_with("from ")
    }

    pub fn names(&self) -> Vec<&'static str> {
        let head = self.code().find(|line| !line.starts_with('@')).unwrap_or_default();
        match words(head).next() {
            Some("def" | "class") => words(head).skip(1).take(1).collect(),
            Some("import" | "from") => words(head.rsplit("import ").next().unwrap_or_default()).collect(),
            _ => words(head.split([':', '=']).next().unwrap_or_default()).collect(),
        }
    }
}

/// Python that can be pasted into a file which has imported `torch`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Excerpt {
    /// The lines that import what else it needs.
    pub imports: Vec<&'static str>,
    /// Its statements, with two empty lines between them and no line break after the last.
    pub code: String,
    /// The globals that those define.
    pub names: Vec<&'static str>,
}

impl Excerpt {
    /// Those of `available` that are roots, or that a root names, directly or through others. `text` writes one.
    pub(super) fn reaching<'a>(
        available: impl IntoIterator<Item = &'a Definition>,
        is_root: impl Fn(&Definition) -> bool,
        text: impl Fn(&Definition) -> String,
    ) -> Excerpt {
        let mut definitions = Vec::from_iter(available.into_iter().map(|it| (it, it.names(), false)));
        let mut used = BTreeSet::new();
        while let Some((definition, _, is_kept)) = (definitions.iter_mut()).find(|(it, names, is_kept)| {
            !is_kept && (names.iter().any(|name| used.contains(name)) || is_root(it))
        }) {
            *is_kept = true;
            used.extend(definition.code().filter(|_| !definition.is_import()).flat_map(words));
        }
        let kept = definitions.iter().filter(|(_, _, is_kept)| *is_kept).map(|(it, ..)| it);
        let (imports, rest): (Vec<&Definition>, Vec<_>) = kept.partition(|it| it.is_import());
        Excerpt {
            imports: imports.iter().map(|it| it.lines[0]).filter(|it| *it != "import torch").collect(),
            code: Vec::from_iter(rest.iter().map(|it| text(it).trim_end().to_owned())).join("\n\n\n"),
            names: rest.iter().flat_map(|it| it.names()).collect(),
        }
    }
}

/// One line for each module.
pub(super) fn joined_imports<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let mut modules = BTreeMap::<_, BTreeSet<_>>::new();
    for line in lines {
        let (start, names) = line.split_once(" import ").unwrap_or((line, ""));
        modules.entry((!names.is_empty(), start)).or_default().extend(names.split(", "));
    }
    let line = |((has_names, start), names)| match has_names {
        true => format!("{start} import {}\n", Vec::<&str>::from_iter(names).join(", ")),
        false => format!("{start}\n"),
    };
    modules.into_iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_is_imported_once() {
        let lines = ["from a import y", "import b", "from a import x, y", "import b"];
        assert_eq!(joined_imports(lines.into_iter()), "import b\nfrom a import x, y\n");
    }

    #[test]
    fn only_what_a_root_reaches_is_kept() {
        let module = "\"\"\"Doc.\"\"\"\nimport a\nimport b\nimport torch\n\n# Why.\nX = (\n    a.x,\n)\nY = b.y\n\n\n\
            def root():\n    # Not Y.\n    return torch.f(X)\n";
        let excerpt =
            Excerpt::reaching(&definitions(module), |it| it.names() == ["root"], |it| it.lines.join("\n"));
        assert_eq!((excerpt.imports, excerpt.names), (vec!["import a"], vec!["X", "root"]));
        assert_eq!(
            excerpt.code,
            "# Why.\nX = (\n    a.x,\n)\n\n\ndef root():\n    # Not Y.\n    return torch.f(X)"
        );
    }
}
