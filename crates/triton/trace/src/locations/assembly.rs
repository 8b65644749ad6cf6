//! `.loc` directives in PTX and AMDGCN.

use std::iter::successors;

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, numbered};
use super::entry::{Entry, Files, MAX_DEPTH, Position, base_name, intern};

/// The number of a `.file`, a line and a column.
type Operands = [u64; 3];

struct Directive<'a> {
    operands: Operands,
    inlined_at: Option<Operands>,
    /// The first file that its comment names.
    name: &'a str,
    /// The outermost caller, as its comment has it: a file's name, a line and a column.
    caller: Option<(&'a str, u64, u64)>,
}

/// `comment` is what begins one.
pub(super) fn read<'a>(text: &'a str, comment: &str, files: &mut Files) -> Vec<Entry<'a>> {
    let table: FxHashMap<_, _> = text.split('\n').filter_map(file).collect();
    let directives = text.split('\n').filter_map(|line| directive(line, comment));
    let callers: FxHashMap<_, _> =
        directives.filter_map(|found| Some((found.operands, found.inlined_at?))).collect();
    // None for a name that several earlier paths end in.
    let mut earlier = FxHashMap::<String, Option<usize>>::default();
    for (index, path) in files.iter().enumerate() {
        earlier.entry(base_name(path).into()).and_modify(|only| *only = None).or_insert(Some(index));
    }

    let mut entry_of = |Directive { operands: own @ [number, line, column], inlined_at, name, caller }| {
        let mut file_of = |name, path: Option<&String>| match (earlier.get(name), path) {
            (Some(Some(only)), _) => *only,
            (Some(None), Some(path)) => intern(files, path),
            _ => intern(files, name),
        };
        let file = file_of(name, table.get(&number));
        let caller = caller.map(|(name, line, column)| {
            let path = table.iter().filter(|(_, path)| base_name(path) == name).min().map(|(_, path)| path);
            Position { file: file_of(name, path), line, column }
        });
        let outwards =
            |inner: &Operands| callers.get(inner).filter(|&outer| *inner != own && outer != inner).copied();
        let inlined_at =
            successors(inlined_at, outwards).take(MAX_DEPTH).last().and_then(|[number, line, column]| {
                Some(Position { file: intern(files, table.get(&number)?), line, column })
            });
        Entry { inlined_at: inlined_at.or(caller), ..Entry::at(Position { file, line, column }) }
    };

    let (mut entries, mut current) = (Vec::new(), None);
    for (stage_line, line) in
        numbered(text).skip_while(|(_, line)| !line.contains("-- Begin function")).skip(1)
    {
        if let Some(directive) = directive(line, comment) {
            current = (directive.operands[1] != 0).then(|| entry_of(directive));
        }
        let line = line.trim_ascii();
        if !line.is_empty() && !line.starts_with(comment) {
            entries.extend(current.map(|entry| Entry { stage_line, ..entry }));
        }
        if line.contains("-- End function") {
            return entries;
        }
    }
    Vec::new()
}

/// `.file 1 "path"`, or `.file 1 "directory" "name"`
fn file(line: &str) -> Option<(u64, String)> {
    let mut rest = Cursor(line);
    let (number, first) = (rest.skip(".file")?.number()?, rest.quoted()?);
    Some((number, rest.quoted().map_or_else(|| first.into(), |name| format!("{first}/{name}"))))
}

/// `.loc 2 263 15, function_name f, inlined_at 1 9 4 // standard.py:263:15 @[ ... ]`
fn directive<'a>(line: &'a str, comment: &str) -> Option<Directive<'a>> {
    let operands = |rest: &mut Cursor| Some([rest.number()?, rest.number()?, rest.number()?]);
    let mut rest = Cursor(line);
    let own = operands(rest.skip(".loc")?)?;
    let (options, remark) = rest.0.split_once(comment)?;
    let is_position = |&end: &usize| {
        let mut rest = Cursor(&remark[end + 1..]);
        rest.number().and_then(|_| rest.skip(":")?.number()).is_some()
    };
    let end = remark.match_indices(':').map(|(at, _)| at).find(is_position)?;
    let inlined_at = Cursor::after(options, "inlined_at ").and_then(|mut rest| operands(&mut rest));
    let caller = remark.rsplit_once("@[").and_then(|(_, last)| {
        let mut parts = last.trim_matches([' ', ']', '\r']).rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some((parts.next()?, line, column))
    });
    Some(Directive { operands: own, inlined_at, name: remark[..end].trim_ascii_start(), caller })
}
