//! `!dbg` attachments in LLVM IR.

use std::iter::successors;

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, numbered};
use super::entry::{Entry, Files, MAX_DEPTH, Position, intern};

/// The fields that matter of a `!DI...` node.
struct Node<'a> {
    kind: &'a str,
    /// The path of a `DIFile`.
    path: Option<String>,
    file: Option<&'a str>,
    scope: Option<&'a str>,
    inlined_at: Option<&'a str>,
    line: Option<u64>,
    column: Option<u64>,
}

pub(super) fn read<'a>(text: &'a str, files: &mut Files) -> Vec<Entry<'a>> {
    let nodes: FxHashMap<_, _> = text.split('\n').filter_map(node).collect();
    let mut known = FxHashMap::default();
    let entry = |(stage_line, line)| {
        let id = Cursor::after(line, "!dbg ")?.skip("!")?.digits();
        let entry = (*known.entry(id).or_insert_with(|| resolve(id, &nodes, files)))?;
        Some(Entry { stage_line, ..entry })
    };
    numbered(text).filter_map(entry).collect()
}

fn resolve<'a>(id: &'a str, nodes: &FxHashMap<&str, Node<'a>>, files: &mut Files) -> Option<Entry<'a>> {
    let mut position = |node: &Node| {
        let mut scopes = successors(Some(node), |node| nodes.get(node.scope?)).take(MAX_DEPTH);
        let path = scopes.find_map(|scope| nodes.get(scope.file?)?.path.as_deref())?;
        Some(Position { line: node.line?, column: node.column.unwrap_or(0), file: intern(files, path) })
    };
    let node = nodes.get(id)?;
    match node.kind {
        "Subprogram" => Some(Entry { kind: Some("subprogram"), ..Entry::at(position(node)?) }),
        "Location" => {
            let callers = successors(Some(node), |node| nodes.get(node.inlined_at?)).take(MAX_DEPTH).skip(1);
            let entry = Entry::at(position(node)?);
            let call = node.inlined_at.map(|caller| (id, caller));
            Some(Entry { call, inlined_at: callers.last().and_then(position), ..entry })
        }
        _ => None,
    }
}

/// `!7 = distinct !DIKind(name: value, ...)`
fn node(line: &str) -> Option<(&str, Node<'_>)> {
    let mut rest = Cursor(line.strip_prefix('!')?);
    let id = rest.digits();
    rest.skip("=")?.skip("distinct");
    let (kind, fields) = rest.skip("!DI")?.0.split_once('(')?;
    let field = |name| Cursor::after(fields, name);
    let link = |name| Some(field(name)?.skip("!")?.digits());
    let path = || {
        let (directory, name) = (field("directory:")?.quoted()?, field("filename:")?.quoted()?);
        Some(match directory {
            _ if name.starts_with('/') => name.into(),
            _ if directory.is_empty() || directory.ends_with('/') => format!("{directory}{name}"),
            _ => format!("{directory}/{name}"),
        })
    };
    let node = Node {
        kind,
        path: if kind == "File" { path() } else { None },
        file: link("file:"),
        scope: link("scope:"),
        inlined_at: link("inlinedAt:"),
        line: field("line:").and_then(|mut rest| rest.number()),
        column: field("column:").and_then(|mut rest| rest.number()),
    };
    Some((id, node))
}
