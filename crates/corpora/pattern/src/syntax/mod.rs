//! The text syntax of queries, rules and files of named queries.

mod calls;
mod dimensions;
mod guards;
mod lexer;
mod parser;

use std::ops::Range;

use lexer::Token;
use parser::{Budget, Parser};

use crate::library::Definition;
use crate::{Library, Pattern, Rule, SyntaxError};

pub(crate) fn query(text: &str, library: &Library) -> Result<Pattern, SyntaxError> {
    let budget = Budget::default();
    let parser = Parser::new(text, 0..text.len(), library, &budget)?;
    // A named query on its own shows its captures.
    match parser.lone_definition(text.trim()) {
        Some(inner) => inner.map_err(|error| SyntaxError::new(0..text.len(), error.message)),
        None => parser.whole(),
    }
}

pub(crate) fn rule(text: &str, library: &Library) -> Result<Rule, SyntaxError> {
    let budget = Budget::default();
    let mut parser = Parser::new(text, 0..text.len(), library, &budget)?;
    let pattern = parser.query()?;
    parser.expect("->")?;
    let start = parser.span().start;
    parser.is_replacement = true;
    Rule::from_template(pattern, parser.whole()?).map_err(|error| SyntaxError::new(start..text.len(), error))
}

/// Adds each definition of `text` to `library`, up to the first that is wrong.
pub(crate) fn definitions(text: &str, library: &mut Library) -> Result<(), SyntaxError> {
    for (range, description) in blocks(text) {
        let budget = Budget::default();
        let mut parser = Parser::new(text, range.clone(), library, &budget)?;
        let Token::Word(name) = parser.peek() else { return Err(parser.unexpected("the name of a query")) };
        parser.advance();
        let mut parameters = Vec::new();
        if parser.accept("(") {
            parser.separated(")", |parser| {
                let Token::Name(parameter) = parser.peek() else { return Err(parser.unexpected("`$name`")) };
                parser.advance();
                parameters.push(parameter.to_string());
                Ok(())
            })?;
        }
        parser.expect("=")?;
        let body = text[parser.span().start..range.end].into();
        parser.whole()?;
        library.definitions.push(Definition { name: name.into(), parameters, body, description });
    }
    Ok(())
}

/// Each definition's place, from a line that starts with a word to the next such, and the comment above it.
fn blocks(text: &str) -> Vec<(Range<usize>, String)> {
    let (mut blocks, mut comment) = (Vec::<(Range<usize>, String)>::new(), Vec::new());
    let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
    for line in text[start..].split_inclusive('\n') {
        let end = start + line.len();
        if let Some(words) = line.trim().strip_prefix('#') {
            comment.push(words.trim());
        } else {
            let starts_definition = line.starts_with(|c: char| c.is_alphanumeric() || c == '_');
            match blocks.last_mut() {
                _ if line.trim().is_empty() => {}
                Some((range, _)) if !starts_definition => range.end = end,
                _ => blocks.push((start..end, comment.join(" "))),
            }
            comment.clear();
        }
        start = end;
    }
    blocks
}
