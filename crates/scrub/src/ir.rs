//! The places where IR holds a path in a form that a scrubber does not know.

use crate::Scrubber;

/// The text of a stage without them. The lines that are left keep their numbers.
pub fn without_hidden_paths(stage: &str, text: &str, scrubber: &Scrubber) -> String {
    let mut is_debug = false;
    let line = |line: &str| match stage {
        // DWARF spells the folder byte by byte, and says nothing about what the kernel does.
        "ptx" if is_debug || is_debug_section(line) => {
            is_debug = !line.contains('}');
            "\n".into()
        }
        "ptx" => scrubbed_bytes(line, scrubber).unwrap_or_else(|| line.into()),
        _ => without_directory(line).unwrap_or_else(|| line.into()),
    };
    String::from_iter(text.split_inclusive('\n').map(line)).trim_end().to_owned() + "\n"
}

fn is_debug_section(line: &str) -> bool {
    line.trim_start().strip_prefix(".section").is_some_and(|name| name.trim_start().starts_with(".debug_"))
}

/// An assertion's file and message are `.b8 name[N] = {47, 104, ...}`.
fn scrubbed_bytes(line: &str, scrubber: &Scrubber) -> Option<String> {
    let (declaration, rest) = line.split_once("] = {").filter(|(it, _)| it.contains(".b8 "))?;
    let ((name, length), (numbers, end)) = (declaration.rsplit_once('[')?, rest.split_once('}')?);
    let bytes = numbers.split(',').map(|number| number.trim().parse().ok()).collect::<Option<_>>()?;
    let text = String::from_utf8(bytes).ok()?;
    let scrubbed = Some(scrubber.scrub(&text)).filter(|it| *it != text)?;
    let length = length.parse::<usize>().ok()?.saturating_sub(text.len()).saturating_add(scrubbed.len());
    let numbers = Vec::from_iter(scrubbed.bytes().map(|byte| byte.to_string())).join(", ");
    Some(format!("{name}[{length}] = {{{numbers}}}{end}"))
}

/// LLVM and AMDGCN name a file's folder apart from it, and the folder's last part may be its owner's name.
fn without_directory(line: &str) -> Option<String> {
    let is_file = line.trim_start().starts_with(".file") && line.matches('"').count() >= 4;
    let lead = if is_file { "\"" } else { "directory: \"" };
    let (before, rest) = line.split_once(lead)?;
    Some(format!("{before}{lead}{}", &rest[rest.find('"')?..]))
}
