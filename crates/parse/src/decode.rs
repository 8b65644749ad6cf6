//! Bytes to text, as Python would decode them, with every line ending in `\n`.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use crate::ParseError;

pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, ParseError> {
    let (encoding, body) = match Encoding::for_bom(bytes) {
        Some((encoding, mark)) => (encoding, &bytes[mark..]),
        None => (declared_encoding(bytes)?.unwrap_or(UTF_8), bytes),
    };
    // Bytes that do not decode are harmless in a comment, and a syntax error in code.
    let (text, _) = encoding.decode_without_bom_handling(body);
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text })
}

/// The encoding named by a `# coding: NAME` comment on one of the first two lines.
fn declared_encoding(bytes: &[u8]) -> Result<Option<&'static Encoding>, ParseError> {
    let comments =
        bytes.split(|&byte| byte == b'\n').take(2).filter(|line| line.trim_ascii_start().starts_with(b"#"));
    for comment in comments.map(String::from_utf8_lossy) {
        let Some((_, rest)) = comment.split_once("coding:").or_else(|| comment.split_once("coding=")) else {
            continue;
        };
        let is_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let name = rest.trim_start().split(|c| !is_name(c)).next().unwrap_or_default().to_ascii_lowercase();
        let spellings =
            [name.replace('_', "-").replace("-sig", ""), name.replace(['-', '_'], ""), name.clone()];
        let encoding = spellings.iter().find_map(|label| Encoding::for_label(label.as_bytes()));
        return encoding.map(Some).ok_or_else(|| ParseError::new(format!("unknown encoding `{name}`")));
    }
    Ok(None)
}
