//! A kernel's `source_mappings`: from each stage to the source, to the other stages, and back from the source.

use std::collections::BTreeMap;
use std::convert::Infallible;

use rustc_hash::FxHashMap;

use crate::json::{comma, integer, key, string};
use crate::locations::{self, Entry, Files, Position, Syntax, base_name};
use crate::stage::STAGES;

/// The maps between stages are quadratic in the lines that share a position. No reader could load more.
const MAX_CROSS_BYTES: usize = 768 << 20;

/// The `source_mappings` of a kernel, as JSON. `stages` are names such as `ttir` with their text, and
/// `source` is the path of the kernel's Python file.
pub fn source_mappings(stages: &[(&str, &str)], source: Option<&str>) -> Vec<u8> {
    let mut out = Vec::new();
    let Ok(()) = Mapping::new(stages).write(&mut out, source, |_| Ok::<_, Infallible>(()));
    out
}

pub(crate) struct Mapping<'a> {
    files: Files,
    maps: Vec<StageMap<'a>>,
    /// Whether the maps between stages are over the limit, and so left out.
    pub(crate) is_too_large: bool,
}

struct StageMap<'a> {
    name: &'static str,
    has_columns: bool,
    entries: Vec<Entry<'a>>,
    /// `,"<stage>_lines":[...]` for each position, written once and copied often.
    by_position: FxHashMap<Position, Vec<u8>>,
    /// The same with all columns 0, if a stage has none.
    by_line: FxHashMap<Position, Vec<u8>>,
}

impl<'a> Mapping<'a> {
    pub(crate) fn new(stages: &[(&str, &'a str)]) -> Mapping<'a> {
        let mut files = Files::default();
        let needs_lines = stages.iter().any(|(name, _)| *name == "sass");
        let maps = STAGES.iter().filter_map(|stage| {
            let (syntax, (_, text)) = (stage.syntax?, stages.iter().find(|(name, _)| *name == stage.name)?);
            let entries = locations::read(syntax, text, &mut files);
            (!entries.is_empty()).then(|| StageMap {
                name: stage.name,
                has_columns: syntax != Syntax::Sass,
                by_position: lists(stage.name, &entries, |position| position),
                by_line: if needs_lines {
                    lists(stage.name, &entries, whole_line)
                } else {
                    Default::default()
                },
                entries,
            })
        });
        let mut mapping = Mapping { maps: maps.collect(), files, is_too_large: false };
        let entries = mapping.maps.iter().flat_map(|map| map.entries.iter().map(move |entry| (map, entry)));
        let bytes: usize =
            entries.flat_map(|(map, entry)| mapping.elsewhere(map, entry)).map(<[u8]>::len).sum();
        mapping.is_too_large = bytes > MAX_CROSS_BYTES;
        mapping
    }

    pub(crate) fn entries(&self, stage: &str) -> &[Entry<'a>] {
        self.maps.iter().find(|map| map.name == stage).map_or(&[], |map| &map.entries)
    }

    /// The lists of the other stages' lines that have the position of `entry`.
    fn elsewhere(&self, own: &StageMap, entry: &Entry) -> impl Iterator<Item = &[u8]> {
        self.maps.iter().filter(|other| other.name != own.name).filter_map(|other| {
            let list = if own.has_columns && other.has_columns {
                other.by_position.get(&entry.position)
            } else {
                other.by_line.get(&whole_line(entry.position))
            };
            list.map(Vec::as_slice)
        })
    }

    /// `drain` is called between entries, and may take all but the last byte of `out`.
    pub(crate) fn write<E>(
        &self,
        out: &mut Vec<u8>,
        source: Option<&str>,
        mut drain: impl FnMut(&mut Vec<u8>) -> Result<(), E>,
    ) -> Result<(), E> {
        let quote = |path: &String| {
            let mut quoted = Vec::new();
            string(&mut quoted, path);
            quoted
        };
        let files: Vec<_> = self.files.iter().map(quote).collect();
        out.push(b'{');
        for map in &self.maps {
            key(out, map.name).push(b'{');
            let line_key = format!(",\"{}_line\":", map.name);
            for entry in &map.entries {
                key(out, itoa::Buffer::new().format(entry.stage_line)).push(b'{');
                write_entry(out, entry, &line_key, &files);
                if !self.is_too_large {
                    self.elsewhere(map, entry).for_each(|list| out.extend_from_slice(list));
                }
                out.push(b'}');
                drain(out)?;
            }
            out.push(b'}');
        }
        key(out, "python").push(b'{');
        if let Some(source) = source {
            self.write_python(out, source);
        }
        out.extend(b"}}");
        Ok(())
    }

    fn write_python(&self, out: &mut Vec<u8>, source: &str) {
        let is_own = self.own_files(source);
        let mut lines = BTreeMap::<u64, Vec<(&str, usize)>>::new();
        for map in &self.maps {
            for entry in &map.entries {
                let mut origins = entry.inlined_at.iter().chain([&entry.position]);
                if let Some(origin) = origins.find(|origin| is_own[origin.file]) {
                    lines.entry(origin.line).or_default().push((map.name, entry.stage_line));
                }
            }
        }
        for (line, users) in lines {
            key(out, &line.to_string()).push(b'{');
            for stage in users.chunk_by(|a, b| a.0 == b.0) {
                key(out, &format!("{}_lines", stage[0].0)).push(b'[');
                for (_, stage_line) in stage {
                    comma(out);
                    string(out, itoa::Buffer::new().format(*stage_line));
                }
                out.push(b']');
            }
            out.push(b'}');
        }
    }

    /// For each file, whether it is `source`. A cached kernel may have been compiled under another path.
    fn own_files(&self, source: &str) -> Vec<bool> {
        let name = base_name(source);
        let is_named = self.files.contains(source);
        let has_namesake = self.files.iter().any(|path| base_name(path) == name);
        let is_own = |path: &String| match (is_named, has_namesake) {
            (true, _) => path == source || path == name,
            (false, true) => base_name(path) == name,
            (false, false) => true,
        };
        self.files.iter().map(is_own).collect()
    }
}

fn whole_line(position: Position) -> Position {
    Position { column: 0, ..position }
}

fn lists(stage: &str, entries: &[Entry], group: fn(Position) -> Position) -> FxHashMap<Position, Vec<u8>> {
    let mut lines: Vec<_> = entries.iter().map(|entry| (entry.stage_line, group(entry.position))).collect();
    lines.sort_by_key(|&(line, _)| line);
    let mut lists = FxHashMap::default();
    for (line, position) in lines {
        let list = lists.entry(position).or_insert_with(|| format!(",\"{stage}_lines\":[").into_bytes());
        comma(list);
        integer(list, line);
    }
    lists.values_mut().for_each(|list| list.push(b']'));
    lists
}

fn write_entry(out: &mut Vec<u8>, entry: &Entry, line_key: &str, files: &[Vec<u8>]) {
    key(out, "file").extend(&files[entry.position.file]);
    integer(key(out, "line"), entry.position.line);
    integer(key(out, "column"), entry.position.column);
    out.extend(line_key.as_bytes());
    integer(out, entry.stage_line);
    if entry.call.is_some() || entry.inlined_at.is_some() {
        key(out, "is_callsite").extend(b"true");
    }
    let texts = [
        ("callsite_callee", entry.call.map(|call| call.0)),
        ("callsite_caller", entry.call.map(|call| call.1)),
        ("kind", entry.kind),
        ("alias_name", entry.alias_name),
        ("loc_id", entry.alias_id),
    ];
    for (name, text) in texts {
        if let Some(text) = text {
            string(key(out, name), text);
        }
    }
    if let Some(caller) = entry.inlined_at {
        key(out, "inlined_at_file").extend(&files[caller.file]);
        integer(key(out, "inlined_at_line"), caller.line);
    }
}
