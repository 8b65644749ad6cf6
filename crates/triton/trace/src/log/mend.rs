//! Gets strict JSON objects out of a line, whatever happened to it.

use jiter::{Jiter, Peek};

/// How every record begins. Inside a string its quotes would be escaped.
const OPENING: &[u8] = b"{\"event_type\"";
/// The most digits that Python and jiter read as an integer.
const MAX_DIGITS: usize = 4300;

/// The records in a line, and what to say if a part of it was lost.
pub(super) fn records(line: Vec<u8>) -> (Vec<Vec<u8>>, Option<String>) {
    if str::from_utf8(&line).is_ok() && object_length(&line) == Ok(line.trim_ascii_end().len()) {
        return (vec![line], None);
    }
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
    let (mut records, mut problem) = salvage([line]);
    if records.is_empty() || problem.is_some() {
        // A writer died, and another went on in the same line, perhaps after a hole of NULs.
        let mut cuts = vec![0];
        cuts.extend(memchr::memmem::find_iter(line, OPENING).chain([line.len()]));
        let pieces = salvage(cuts.windows(2).map(|cut| &line[cut[0]..cut[1]]));
        if pieces.0.len() > records.len() {
            (records, problem) = pieces;
        }
    }
    let problem = match problem {
        Some(cause) if records.is_empty() => Some(format!("is not a JSON object, and was skipped: {cause}")),
        Some(cause) => Some(format!("is damaged, and only its whole records were kept: {cause}")),
        None => str::from_utf8(line).err().map(|_| "has bytes that are not UTF-8, now U+FFFD".into()),
    };
    (records, problem)
}

/// The object at the start of each piece, and the first problem.
fn salvage<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> (Vec<Vec<u8>>, Option<String>) {
    let (mut records, mut problem) = (Vec::new(), None);
    for piece in pieces.into_iter().map(<[u8]>::trim_ascii).filter(|piece| !piece.is_empty()) {
        let padding = piece.iter().take_while(|&&byte| byte == 0).count();
        if padding > 0 {
            problem.get_or_insert_with(|| format!("{padding} NUL bytes"));
        }
        let mut text = strict(String::from_utf8_lossy(&piece[padding..]).as_bytes());
        match object_length(&text) {
            Ok(length) => {
                if length < text.len() {
                    problem.get_or_insert_with(|| "other bytes follow a record".into());
                }
                text.truncate(length);
                records.push(text);
            }
            Err(cause) => _ = problem.get_or_insert(cause),
        }
    }
    (records, problem)
}

fn object_length(text: &[u8]) -> Result<usize, String> {
    let mut json = Jiter::new(text);
    match json.peek() {
        Ok(Peek::Object) => {
            json.next_skip().map(|()| json.current_index()).map_err(|error| error.to_string())
        }
        _ => Err("expected `{`".into()),
    }
}

/// Respells what Python writes and strict readers refuse. Non-finite floats and endless integers become
/// strings, and the escape of a lone surrogate becomes text.
fn strict(mut rest: &[u8]) -> Vec<u8> {
    let (mut out, mut in_string) = (Vec::with_capacity(rest.len()), false);
    while let [first, ..] = *rest {
        let length = match (in_string, first) {
            (_, b'"') => {
                in_string = !in_string;
                1
            }
            (true, b'\\') => match (code_unit(rest), rest.get(6..).and_then(code_unit)) {
                (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
                (Some(0xd800..0xe000), _) => {
                    out.push(b'\\');
                    6
                }
                _ => rest.len().min(2),
            },
            (true, _) => memchr::memchr2(b'"', b'\\', rest).unwrap_or(rest.len()),
            (false, _) => {
                let is_bare = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
                let word = &rest[..rest.iter().take_while(is_bare).count().max(1)];
                let quoted: Option<&[u8]> = match word {
                    b"NaN" => Some(b"nan"),
                    b"Infinity" => Some(b"inf"),
                    b"-Infinity" => Some(b"-inf"),
                    _ => (word.len() >= MAX_DIGITS).then_some(word),
                };
                if let Some(quoted) = quoted {
                    out.extend([b"\"", quoted, b"\""].concat());
                    rest = &rest[word.len()..];
                    continue;
                }
                word.len()
            }
        };
        out.extend_from_slice(&rest[..length]);
        rest = &rest[length..];
    }
    out
}

fn code_unit(escape: &[u8]) -> Option<u16> {
    u16::from_str_radix(str::from_utf8(escape.strip_prefix(b"\\u")?.get(..4)?).ok()?, 16).ok()
}
