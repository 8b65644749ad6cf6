//! `loc(...)` in TTIR, TTGIR and other MLIR.

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, numbered};
use super::entry::{Entry, Files, MAX_DEPTH, Position, intern};

#[derive(Clone, Copy)]
enum Definition<'a> {
    Position(Position),
    Alias { name: Option<&'a str>, target: &'a str },
    Callsite { callee: &'a str, caller: &'a str },
}

pub(super) fn read<'a>(text: &'a str, files: &mut Files) -> Vec<Entry<'a>> {
    let definitions: Vec<_> =
        numbered(text).filter_map(|(number, line)| Some((number, definition(line, files)?))).collect();
    let resolved = resolve(definitions.iter().map(|&(_, definition)| definition));

    let mut entries = Vec::new();
    for (stage_line, line) in numbered(text) {
        let entry = match reference(line) {
            // An alias of the bare `#loc` counts as a definition.
            Some("") if line.trim_ascii_start().starts_with("#loc") => None,
            Some(id) => resolved.get(id).copied(),
            None => line
                .rmatch_indices("loc(")
                .find_map(|(at, _)| position(Cursor(&line[at + 4..]), files))
                .map(Entry::at),
        };
        entries.extend(entry.map(|entry| Entry { stage_line, ..entry }));
    }
    let ordinary = entries.len();
    for (stage_line, (id, _)) in definitions {
        if let Some(&entry) = resolved.get(id)
            && entries[..ordinary].binary_search_by_key(&stage_line, |entry| entry.stage_line).is_err()
        {
            entries.push(Entry { stage_line, kind: Some("loc_def"), call: None, inlined_at: None, ..entry });
        }
    }
    entries
}

/// What a use of each id stands for.
fn resolve<'a>(
    definitions: impl Iterator<Item = (&'a str, Definition<'a>)> + Clone,
) -> FxHashMap<&'a str, Entry<'a>> {
    let by_id: FxHashMap<_, _> = definitions.clone().collect();
    let behind_aliases = |mut id| {
        for _ in 0..MAX_DEPTH {
            match *by_id.get(id)? {
                Definition::Position(position) => return Some(position),
                Definition::Alias { target, .. } => id = target,
                Definition::Callsite { .. } => break,
            }
        }
        None
    };
    let mut resolved = FxHashMap::default();
    for (&id, definition) in &by_id {
        let Some(mut entry) = behind_aliases(id).map(Entry::at) else { continue };
        if let Definition::Alias { name, .. } = *definition {
            (entry.alias_id, entry.alias_name) = (Some(id), name);
        }
        resolved.insert(id, entry);
    }
    let mut callsites = Vec::new();
    for (id, definition) in definitions {
        if let Definition::Callsite { callee, caller } = definition
            && let Some(&Entry { position, .. }) = resolved.get(callee)
        {
            resolved.entry(id).or_insert(Entry { call: Some((callee, caller)), ..Entry::at(position) });
            callsites.push(id);
        }
    }
    for id in callsites {
        let chain = std::iter::successors(resolved.get(id), |entry| resolved.get(entry.call?.1));
        let outermost = chain.take(MAX_DEPTH).skip(1).find(|entry| entry.call.is_none());
        let inlined_at = outermost.map(|entry| entry.position);
        resolved.entry(id).and_modify(|entry| entry.inlined_at = inlined_at);
    }
    resolved
}

/// `#loc3 = loc(...)`
fn definition<'a>(line: &'a str, files: &mut Files) -> Option<(&'a str, Definition<'a>)> {
    let mut rest = Cursor(line);
    let defined = id(&mut rest)?;
    rest.skip("=")?.skip("loc(")?;
    let definition = if let Some(position) = position(rest, files) {
        Definition::Position(position)
    } else if rest.skip("callsite(").is_some() {
        Definition::Callsite { callee: id(&mut rest)?, caller: id(rest.skip("at")?)? }
    } else if let Some(name) = rest.quoted() {
        Definition::Alias { name: Some(name), target: id(rest.skip("(")?)? }
    } else {
        Definition::Alias { name: None, target: id(&mut rest)? }
    };
    Some((defined, definition))
}

fn id<'a>(rest: &mut Cursor<'a>) -> Option<&'a str> {
    Some(rest.skip("#loc")?.digits())
}

/// `"file":7:22)`
fn position(mut rest: Cursor, files: &mut Files) -> Option<Position> {
    let file = rest.quoted().filter(|file| !file.is_empty())?;
    let (line, column) = (rest.skip(":")?.number()?, rest.skip(":")?.number()?);
    rest.skip(")")?;
    Some(Position { file: intern(files, file), line, column })
}

/// The id in the `loc(#loc3)` that ends a line.
fn reference(line: &str) -> Option<&str> {
    let line = line.trim_ascii_end().strip_suffix(')')?;
    let before = line.trim_end_matches(|c: char| c.is_ascii_digit());
    before.ends_with("loc(#loc").then(|| &line[before.len()..])
}
