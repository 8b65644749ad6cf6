//! Gives tree-sitter less to read.
//!
//! Parsing costs by the token, and most tokens of a capture mean nothing to us. One pass that knows only
//! strings, comments and brackets cuts comments, imports, the main block and the `;  x = None` tails of
//! `forward()`. In the copy that tree-sitter sees, three things that have no inner structure become one
//! identifier each: a path `torch.a.b`, a list of plain integers, and a name with its annotation string.

use memchr::{memchr, memchr3};
use recanon_ir::limits::MAX_NESTING;

use crate::ParseError;
use crate::error::{Problem, too_deep};

/// Tokens without a comma among them. So many can only be a chain of operators far past the limit on nesting,
/// and tree-sitter would take seconds to show that.
const MAX_ITEM_TOKENS: usize = 200 * MAX_NESTING;

pub(crate) struct Slim<'a> {
    source: &'a str,
    /// The source without the cuts.
    pub(crate) text: String,
    /// Spans of `text` to be shown to the parser as single identifiers.
    masks: Vec<(usize, usize)>,
    /// For each cut, its place in `text` and where the source resumes.
    cuts: Vec<(usize, usize)>,
    /// Each comment inside `forward()`, without its `#`, and its place in `text`.
    pub(crate) comments: Vec<(usize, &'a str)>,
    /// The import statements that were cut.
    pub(crate) imports: Vec<&'a str>,
    copied: usize,
}

/// The statement whose indented block the scanner is inside.
#[derive(Clone, Copy, PartialEq)]
enum Block {
    Forward {
        indent: usize,
    },
    /// Its text is cut.
    Unread,
    Other,
}

impl<'a> Slim<'a> {
    pub(crate) fn new(source: &'a str) -> Result<Slim<'a>, ParseError> {
        Slim::scan(source, false)
    }

    /// Also cuts the code that loads a pattern's inputs, which is a third of the tokens of a stored one.
    pub(crate) fn for_graph(source: &'a str) -> Result<Slim<'a>, ParseError> {
        Slim::scan(source, true)
    }

    fn scan(source: &'a str, graph_only: bool) -> Result<Slim<'a>, ParseError> {
        let text = String::with_capacity(source.len());
        let mut slim = Slim {
            source,
            text,
            masks: Vec::new(),
            cuts: Vec::new(),
            comments: Vec::new(),
            imports: Vec::new(),
            copied: 0,
        };
        let (mut at, mut block) = (0, Block::Other);
        while at < source.len() {
            let line = source[at..].trim_start_matches([' ', '\t', '\x0c']);
            let start = source.len() - line.len();
            if line.is_empty() || line.starts_with(['\n', '#']) {
                let end = line.find('\n').map_or(source.len(), |newline| start + newline + 1);
                slim.cut(at, end);
                if matches!(block, Block::Forward { .. }) && line.starts_with('#') {
                    slim.comments.push((slim.text.len(), source[start + 1..end].trim()));
                }
                at = end;
                continue;
            }
            let indent = start - at;
            block = match block {
                _ if line.starts_with("def forward") => Block::Forward { indent },
                Block::Forward { indent: outer } if indent > outer => block,
                Block::Unread if indent > 0 => block,
                _ if indent == 0 && (is_main_guard(line) || (graph_only && is_for_inputs(line))) => {
                    Block::Unread
                }
                _ => Block::Other,
            };
            let unread = ["import ", "from ", "\"\"\""].iter().any(|start| line.starts_with(start));
            at = slim.logical_line(at, block, indent == 0 && unread)?;
            slim.imports
                .extend((indent == 0 && unread && !line.starts_with('"')).then(|| &source[start..at]));
        }
        slim.cut(source.len(), source.len());
        Ok(slim)
    }

    /// The text for tree-sitter, as long as `text`.
    pub(crate) fn masked(&self) -> Vec<u8> {
        let mut masked = self.text.as_bytes().to_vec();
        self.masks.iter().for_each(|&(start, end)| masked[start..end].fill(b'_'));
        masked
    }

    /// Moves a problem from the slimmed text to the source.
    pub(crate) fn locate(&self, problem: Problem) -> ParseError {
        let in_source = |at: usize| match self.cuts[..self.cuts.partition_point(|&(cut, _)| cut <= at)].last()
        {
            Some(&(cut, resume)) => resume + at - cut,
            None => at,
        };
        let last = in_source(problem.span.end.saturating_sub(1));
        ParseError::at(self.source, in_source(problem.span.start)..last + 1, problem.message)
    }

    fn cut(&mut self, start: usize, end: usize) {
        self.text.push_str(&self.source[self.copied..start]);
        self.cuts.push((self.text.len(), end));
        self.copied = end;
    }

    fn mask(&mut self, start: usize, end: usize) {
        let place = self.text.len() + start - self.copied;
        self.masks.push((place, place + end - start));
    }

    /// Scans one statement line, with the lines that continue it, and returns where the next begins.
    fn logical_line(&mut self, start: usize, block: Block, unread: bool) -> Result<usize, ParseError> {
        let (source, bytes) = (self.source, self.source.as_bytes());
        let before = (self.text.len(), self.masks.len(), self.cuts.len(), self.copied);
        let in_forward = matches!(block, Block::Forward { .. });
        let is_signature = source[start..].trim_ascii_start().starts_with("def forward");
        let (mut at, mut open, mut compound) = (start, Vec::new(), false);
        let mut item_tokens = 0;
        while at < bytes.len() && (bytes[at] != b'\n' || !open.is_empty()) {
            item_tokens = if bytes[at] == b',' {
                0
            } else {
                item_tokens + usize::from(!bytes[at].is_ascii_whitespace())
            };
            if item_tokens > MAX_ITEM_TOKENS {
                return Err(ParseError::at(source, at..at + 1, too_deep()));
            }
            at = match bytes[at] {
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
                    let end =
                        at + bytes[at..].iter().take_while(|&&byte| is_word(byte) || byte == b'.').count();
                    let path = &source[at..end];
                    if is_prose(path, &source[end..]) {
                        return Err(ParseError::at(source, at..end, "syntax error"));
                    }
                    if path.starts_with("torch.")
                        && path.split('.').all(is_identifier)
                        && !source[..at].ends_with('.')
                    {
                        self.mask(at, end);
                    }
                    let is_declared = || match open.len() {
                        0 => source[start..at].trim_ascii_end().is_empty(),
                        depth => depth == 1 && is_signature,
                    };
                    if in_forward && source[end..].starts_with(": \"") && is_declared() && is_identifier(path)
                    {
                        let after = string_end(source, end + 2)?;
                        if [" = ", ",", ")"].iter().any(|next| source[after..].starts_with(next)) {
                            self.mask(at, after);
                        }
                        after
                    } else {
                        end
                    }
                }
                b'[' if !open.is_empty()
                    && let Some(end) = integer_list_end(source, at) =>
                {
                    self.mask(at, end);
                    end
                }
                b'"' | b'\'' => string_end(source, at)?,
                b'#' => {
                    let end = line_end(bytes, at);
                    self.cut(at, end);
                    end
                }
                b';' if in_forward && is_free_tail(&source[at + 1..line_end(bytes, at)]) => {
                    let end = line_end(bytes, at);
                    self.cut(at, end);
                    end
                }
                b'\\' if bytes.get(at + 1) == Some(&b'\n') => at + 2,
                b'(' | b'[' | b'{' if open.len() == MAX_NESTING => {
                    return Err(ParseError::at(source, at..at + 1, too_deep()));
                }
                byte => {
                    match byte {
                        b'(' | b'[' | b'{' => open.push(at),
                        b')' | b']' | b'}' if open.pop().is_none() => {
                            return Err(ParseError::at(
                                source,
                                at..at + 1,
                                "syntax error: nothing opened this bracket",
                            ));
                        }
                        b'$' | b'?' | b'`' => return Err(ParseError::at(source, at..at + 1, "syntax error")),
                        b';' => compound = true,
                        _ => {}
                    }
                    at + 1
                }
            };
        }
        if let Some(&bracket) = open.last() {
            return Err(ParseError::at(
                source,
                bracket..bracket + 1,
                "syntax error: this bracket is never closed",
            ));
        }
        let end = bytes.len().min(at + 1);
        if block == Block::Unread || (unread && !compound) {
            self.text.truncate(before.0);
            self.masks.truncate(before.1);
            self.cuts.truncate(before.2);
            self.copied = before.3;
            self.cut(start, end);
        }
        Ok(end)
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn is_identifier(text: &str) -> bool {
    text.bytes().next().is_some_and(|first| !first.is_ascii_digit()) && text.bytes().all(is_word)
}

/// Whether `word` is followed by another with nothing to join them. Text that is not Python is refused this way,
/// because tree-sitter's recovery from errors takes seconds for each megabyte.
fn is_prose(word: &str, rest: &str) -> bool {
    const KEYWORDS: &str = "and as assert async await case class def del elif else except for from global if import \
                            in is lambda match nonlocal not or raise return type while with yield";
    let next = rest
        .strip_prefix(' ')
        .and_then(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next());
    next.is_some_and(|next| {
        !next.is_empty() && KEYWORDS.split(' ').all(|keyword| keyword != word && keyword != next)
    })
}

fn is_for_inputs(line: &str) -> bool {
    ["def make_inputs(", "def _default_make_inputs(", "sys.path.insert("]
        .iter()
        .any(|start| line.starts_with(start))
}

fn is_main_guard(line: &str) -> bool {
    line.strip_prefix("if __name__ == ")
        .is_some_and(|rest| rest.starts_with("\"__main__\"") || rest.starts_with("'__main__'"))
}

/// Whether `text` is `a = b = None`.
fn is_free_tail(text: &str) -> bool {
    let names = text.trim_ascii_end().strip_suffix(" = None");
    names.is_some_and(|names| names.split('=').all(|name| is_identifier(name.trim_ascii())))
}

/// The end of the `[1, -2]` at `start`, if it is a whole item or argument and not an index.
fn integer_list_end(source: &str, start: usize) -> Option<usize> {
    let length = source[start + 1..].bytes().take_while(|byte| b"0123456789-, ".contains(byte)).count();
    let (items, rest) = source[start + 1..].split_at(length);
    let is_item = ["(", ", "].iter().any(|before| source[..start].ends_with(before))
        && ["],", "])"].iter().any(|after| rest.starts_with(after));
    (is_item && items.split(", ").all(|item| item.parse::<i64>().is_ok())).then_some(start + length + 2)
}

fn line_end(bytes: &[u8], from: usize) -> usize {
    memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |length| from + length)
}

/// The position just after the string whose opening quote is at `start`.
fn string_end(source: &str, start: usize) -> Result<usize, ParseError> {
    let bytes = source.as_bytes();
    let triple = [bytes[start]; 3];
    let quotes = if bytes[start..].starts_with(&triple) { &triple[..] } else { &triple[..1] };
    let mut at = start + quotes.len();
    while let Some(length) = bytes.get(at..).and_then(|rest| memchr3(quotes[0], b'\\', b'\n', rest)) {
        at += length;
        match bytes[at] {
            b'\\' => at += 2,
            b'\n' if quotes.len() == 1 => break,
            _ if bytes[at..].starts_with(quotes) => return Ok(at + quotes.len()),
            _ => at += 1,
        }
    }
    Err(ParseError::at(source, start..start + 1, "syntax error: this string is never closed"))
}
