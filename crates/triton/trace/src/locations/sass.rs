//! The `//## File` comments that nvdisasm writes.

use super::cursor::{Cursor, numbered};
use super::entry::{Entry, Files, Position, intern};

pub(super) fn read<'a>(text: &'a str, files: &mut Files) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    // A run of comments goes from the innermost callee to the outermost caller.
    let (mut current, mut in_run) = (None::<Entry>, false);
    for (stage_line, line) in numbered(text).filter(|(_, line)| !line.contains(".nv_debug_ptx_txt")) {
        if let Some(position) = comment(line, files) {
            match &mut current {
                Some(entry) if in_run => entry.inlined_at = Some(position),
                _ => (current, in_run) = (Some(Entry::at(position)), true),
            }
            entries.push(Entry { stage_line, ..Entry::at(position) });
        } else if let Some(entry) = current.filter(|_| has_offset(line)) {
            entries.push(Entry { stage_line, ..entry });
            in_run = false;
        }
    }
    entries
}

fn comment(line: &str, files: &mut Files) -> Option<Position> {
    let mut rest = Cursor(line);
    let (file, line) = (rest.skip("//## File")?.quoted()?, rest.skip(", line")?.number()?);
    Some(Position { file: intern(files, file), line, column: 0 })
}

/// Whether there is a `/*01f0*/`, which marks an instruction.
fn has_offset(line: &str) -> bool {
    line.split("/*").skip(1).any(|rest| {
        let digits = rest.bytes().take_while(u8::is_ascii_hexdigit).count();
        digits > 0 && rest[digits..].starts_with("*/")
    })
}
