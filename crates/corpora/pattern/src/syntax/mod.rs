//! The text syntax of queries, rules and files of named queries.

mod calls;
mod dimensions;
mod guards;
mod lexer;
mod parser;

use std::ops::Range;
use std::str::FromStr;
use std::sync::LazyLock;

use lexer::Token;
use parser::{Budget, Parser};

use crate::library::Definition;
use crate::{Library, Pattern, Rule, SyntaxError};

impl Library {
    /// The named queries that come with recanon.
    pub fn builtin() -> &'static Library {
        static BUILTIN: LazyLock<Library> = LazyLock::new(|| {
            let mut library = Library::default();
            library.define(include_str!("../queries.txt")).expect("the built-in queries are tested");
            library
        });
        &BUILTIN
    }

    /// Adds the definitions in `text`, or none of them. One may replace an earlier one, and use it in doing so.
    pub fn define(&mut self, text: &str) -> Result<(), SyntaxError> {
        let known = self.definitions.len();
        definitions(text, self).inspect_err(|_| self.definitions.truncate(known))
    }

    /// Reads a query.
    pub fn parse(&self, text: &str) -> Result<Pattern, SyntaxError> {
        query(text, self)
    }
}

impl FromStr for Pattern {
    type Err = SyntaxError;

    /// Reads the text syntax, with the built-in named queries.
    fn from_str(text: &str) -> Result<Pattern, SyntaxError> {
        Library::builtin().parse(text)
    }
}

impl FromStr for Rule {
    type Err = SyntaxError;

    /// Reads `pattern -> replacement`, such as `neg(neg($x)) -> $x`.
    fn from_str(text: &str) -> Result<Rule, SyntaxError> {
        rule(text, Library::builtin())
    }
}

fn query(text: &str, library: &Library) -> Result<Pattern, SyntaxError> {
    let budget = Budget::default();
    let parser = Parser::new(text, 0..text.len(), library, &budget)?;
    // A named query on its own shows its captures.
    match parser.lone_definition(text.trim()) {
        Some(inner) => inner.map_err(|error| SyntaxError::new(0..text.len(), error.message)),
        None => parser.whole(),
    }
}

fn rule(text: &str, library: &Library) -> Result<Rule, SyntaxError> {
    let budget = Budget::default();
    let mut parser = Parser::new(text, 0..text.len(), library, &budget)?;
    let pattern = parser.query()?;
    parser.expect("->")?;
    let start = parser.span().start;
    parser.is_replacement = true;
    Rule::from_template(pattern, parser.whole()?).map_err(|error| SyntaxError::new(start..text.len(), error))
}

/// Adds each definition of `text` to `library`, up to the first that is wrong.
fn definitions(text: &str, library: &mut Library) -> Result<(), SyntaxError> {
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
