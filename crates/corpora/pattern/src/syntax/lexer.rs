use std::ops::Range;

use recanon_ir::Scalar;

use crate::SyntaxError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// Letters, digits, underscores and dots.
    Word(&'a str),
    /// A word after `$`.
    Name(&'a str),
    Number(Scalar),
    Text(&'a str),
    Symbol(&'static str),
    End,
}

/// Each comes before those that it starts with.
const SYMBOLS: [&str; 22] = [
    "...", "->", "==", "!=", "<=", ">=", "(", ")", "[", "]", "{", "}", ",", "|", "@", ":", "*", "!", "~",
    "=", "<", ">",
];

/// The tokens of `text[range]`, with their places in `text`. The last is `End`.
pub(super) fn tokens(text: &str, range: Range<usize>) -> Result<Vec<(Token<'_>, Range<usize>)>, SyntaxError> {
    let (mut tokens, mut rest, mut last_end) = (Vec::new(), &text[range.clone()], range.start);
    loop {
        rest = rest.trim_start();
        let start = range.end - rest.len();
        let Some(first) = rest.chars().next() else {
            tokens.push((Token::End, last_end..last_end));
            return Ok(tokens);
        };
        if first == '#' {
            rest = rest.trim_start_matches(|c| c != '\n');
            continue;
        }
        let (token, length) =
            token(rest, first).map_err(|(cause, length)| SyntaxError::new(start..start + length, cause))?;
        last_end = start + length;
        tokens.push((token, start..last_end));
        rest = &rest[length..];
    }
}

/// The token at the start of `rest` or what is wrong there, and its length.
fn token(rest: &str, first: char) -> Result<(Token<'_>, usize), (&'static str, usize)> {
    let word_length =
        |text: &str| text.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').unwrap_or(text.len());
    if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
        return Ok((Token::Symbol(symbol), symbol.len()));
    }
    match first {
        '$' => match word_length(&rest[1..]) {
            0 => Err(("expected a name after `$`", 1)),
            length => Ok((Token::Name(&rest[1..=length]), 1 + length)),
        },
        '\'' | '"' => match rest[1..].find(first) {
            Some(length) => Ok((Token::Text(&rest[1..=length]), length + 2)),
            None => Err(("this string is not closed", 1)),
        },
        '0'..='9' | '-' | '.' => {
            let mut length = 1 + word_length(&rest[1..]);
            if rest[..length].ends_with(['e', 'E']) && rest[length..].starts_with(['-', '+']) {
                length += 1 + word_length(&rest[length + 1..]);
            }
            let text = &rest[..length];
            let number = text.parse().map(Scalar::Int).or_else(|_| text.parse().map(Scalar::Float));
            number.map(|number| (Token::Number(number), length)).map_err(|_| ("this is not a number", length))
        }
        _ => match &rest[..word_length(rest)] {
            "" => Err(("a query cannot hold this character", first.len_utf8())),
            "inf" => Ok((Token::Number(Scalar::Float(f64::INFINITY)), 3)),
            "nan" => Ok((Token::Number(Scalar::Float(f64::NAN)), 3)),
            word => Ok((Token::Word(word), word.len())),
        },
    }
}
