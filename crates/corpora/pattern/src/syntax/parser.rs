//! Terms, alternatives and lists, and the uses of named queries.

use std::cell::Cell;
use std::ops::Range;

use recanon_ir::{Arg, DType, Op};

use super::lexer::{self, Token};
use crate::library::{Definition, PRIVATE_MARK};
use crate::limits::{MAX_DEPTH, MAX_PARTS};
use crate::{Library, Pattern, PatternError, SyntaxError};

pub(super) type Result<T = Pattern> = std::result::Result<T, SyntaxError>;

/// What one query has used up, together with the named queries in it.
#[derive(Default)]
pub(super) struct Budget {
    terms: Cell<usize>,
    depth: Cell<usize>,
}

pub(super) struct Parser<'a> {
    /// Last to first, over an `End` that is never taken.
    tokens: Vec<(Token<'a>, Range<usize>)>,
    pub(super) definitions: &'a [Definition],
    pub(super) operators: &'a [Op],
    /// Whether the text says what to build, not what to find.
    pub(super) is_replacement: bool,
    budget: &'a Budget,
    /// What makes the names here differ from those of every other use of a named query.
    scope: String,
    arguments: Vec<(&'a str, Pattern)>,
}

impl<'a> Parser<'a> {
    pub(super) fn new(
        text: &'a str,
        range: Range<usize>,
        library: &'a Library,
        budget: &'a Budget,
    ) -> Result<Self> {
        let mut tokens = lexer::tokens(text, range)?;
        tokens.reverse();
        let Library { definitions, operators } = library;
        Ok(Parser {
            tokens,
            definitions,
            operators,
            is_replacement: false,
            budget,
            scope: String::new(),
            arguments: Vec::new(),
        })
    }

    pub(super) fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    pub(super) fn ahead(&self, distance: usize) -> Token<'a> {
        self.tokens.iter().rev().nth(distance).map_or(Token::End, |(token, _)| *token)
    }

    pub(super) fn span(&self) -> Range<usize> {
        self.tokens.last().map_or(0..0, |(_, span)| span.clone())
    }

    pub(super) fn advance(&mut self) {
        self.tokens.pop_if(|(token, _)| *token != Token::End);
    }

    /// Takes the next token if it is the symbol or the word `text`.
    pub(super) fn accept(&mut self, text: &'static str) -> bool {
        self.tokens.pop_if(|(token, _)| [Token::Symbol(text), Token::Word(text)].contains(token)).is_some()
    }

    pub(super) fn expect(&mut self, symbol: &'static str) -> Result<()> {
        if self.accept(symbol) { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    pub(super) fn unexpected(&self, wanted: &str) -> SyntaxError {
        let place = if self.peek() == Token::End { ", but the text ends" } else { " here" };
        SyntaxError::new(self.span(), format!("expected {wanted}{place}"))
    }

    /// Items with commas between them, up to and including `closing`.
    pub(super) fn separated(
        &mut self,
        closing: &'static str,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        while !self.accept(closing) {
            item(self)?;
            if !self.accept(",") && self.peek() != Token::Symbol(closing) {
                return Err(self.unexpected(&format!("`,` or `{closing}`")));
            }
        }
        Ok(())
    }

    /// A query that takes up all the remaining text.
    pub(super) fn whole(mut self) -> Result {
        let pattern = self.query()?;
        if self.peek() == Token::End { Ok(pattern) } else { Err(self.unexpected("`|`, `if` or the end")) }
    }

    pub(super) fn query(&mut self) -> Result {
        self.accept("|");
        let (span, first) = (self.span(), self.term()?);
        let mut others = Vec::new();
        while self.accept("|") {
            others.push(self.term()?);
        }
        let mut pattern =
            if others.is_empty() { first } else { Pattern::either([first].into_iter().chain(others)) };
        let mut conjunction = "if";
        loop {
            pattern.check_size().map_err(|error| SyntaxError::new(span.clone(), error))?;
            if !self.accept(std::mem::replace(&mut conjunction, "and")) {
                return Ok(pattern);
            }
            pattern = self.guard(pattern)?;
        }
    }

    fn term(&mut self) -> Result {
        let Budget { terms, depth } = self.budget;
        terms.update(|terms| terms + 1);
        if terms.get() > MAX_PARTS || depth.get() >= MAX_DEPTH {
            return Err(SyntaxError::new(self.span(), PatternError::TooLarge));
        }
        depth.update(|depth| depth + 1);
        let pattern = self.primary()?;
        depth.update(|depth| depth - 1);
        if !self.accept(":") {
            return Ok(pattern);
        }
        let mut dtypes = Vec::new();
        self.word_or_set("a dtype", |_, name| {
            let known = DType::ALL.iter().flat_map(|dtype| [dtype.short_name(), dtype.torch_name()]);
            dtypes.push(DType::from_name(name).ok_or_else(|| PatternError::unknown("dtype", name, known))?);
            Ok(())
        })?;
        Ok(pattern.typed(dtypes))
    }

    /// `word` or `{word, ...}`.
    pub(super) fn word_or_set(
        &mut self,
        wanted: &str,
        mut take: impl FnMut(&Self, &'a str) -> std::result::Result<(), PatternError>,
    ) -> Result<()> {
        let mut word = |parser: &mut Self| {
            let Token::Word(word) = parser.peek() else { return Err(parser.unexpected(wanted)) };
            take(parser, word).map_err(|error| SyntaxError::new(parser.span(), error))?;
            parser.advance();
            Ok(())
        };
        let is_set = self.ahead(1) != Token::Symbol("}") && self.accept("{");
        if is_set { self.separated("}", word) } else { word(self) }
    }

    fn primary(&mut self) -> Result {
        let constant = match self.peek() {
            Token::Number(number) => Arg::Scalar(number),
            Token::Text(text) => Arg::Str(text.into()),
            Token::Name(name) => return self.capture(name),
            Token::Word(word) => return self.word(word),
            Token::Symbol("{") => return self.call(),
            _ if self.accept("[") => return self.list(),
            _ if self.accept("(") => return self.query().and_then(|inner| self.expect(")").map(|()| inner)),
            _ if self.accept("~") => {
                let Token::Number(number) = self.peek() else { return Err(self.unexpected("a number")) };
                self.advance();
                return Ok(Pattern::near(number.as_f64()));
            }
            _ => return Err(self.unexpected("an operator, `_`, `$name` or a constant")),
        };
        self.advance();
        Ok(Pattern::constant(constant))
    }

    pub(super) fn scoped(&self, name: &str) -> String {
        format!("{name}{}", self.scope)
    }

    fn capture(&mut self, name: &str) -> Result {
        self.advance();
        let argument = self.arguments.iter().find(|(parameter, _)| *parameter == name);
        let inner = match argument.map(|(_, pattern)| pattern.clone()) {
            Some(_) if self.peek() == Token::Symbol("@") => {
                return Err(SyntaxError::new(
                    self.span(),
                    format!("the parameter `${name}` cannot take `@`"),
                ));
            }
            Some(argument) => argument,
            None if self.accept("@") => self.term()?,
            None => Pattern::any(),
        };
        Ok(inner.named(&self.scoped(name)))
    }

    fn list(&mut self) -> Result {
        let (mut items, mut ending) = (Vec::new(), None);
        self.separated("]", |parser| {
            if ending.is_some() {
                return Err(parser.unexpected("`]`"));
            }
            if parser.accept("...") {
                ending = Some(Pattern::list_starting(items.clone()));
                return Ok(());
            }
            let item = parser.query()?;
            if items.is_empty() && parser.accept("*") {
                ending = Some(Pattern::each(item.clone()));
            }
            items.push(item);
            Ok(())
        })?;
        Ok(ending.unwrap_or_else(|| Pattern::list(items)))
    }

    /// The latest definition of `name`: one with parameters if it is called, and one without if not.
    pub(super) fn definition(&self, name: &str, is_called: bool) -> Option<usize> {
        self.definitions
            .iter()
            .rposition(|known| known.name == name && known.parameters.is_empty() != is_called)
    }

    /// The query called `name` with its captures in view, if there is one.
    pub(super) fn lone_definition(&self, name: &str) -> Option<Result> {
        self.definition(name, false).map(|index| self.expand(index, Vec::new(), String::new()))
    }

    /// Reads the use of a named query, whose name is the next token.
    pub(super) fn use_definition(&mut self, index: usize) -> Result {
        let (span, definition) = (self.span(), &self.definitions[index]);
        self.advance();
        let mut arguments = Vec::new();
        if self.accept("(") {
            self.separated(")", |parser| parser.query().map(|argument| arguments.push(argument)))?;
        }
        if arguments.len() != definition.parameters.len() {
            let (name, count) = (&definition.name, definition.parameters.len());
            return Err(SyntaxError::new(span, format!("`{name}` takes {count} argument(s)")));
        }
        let scope = self.fresh_scope();
        self.expand(index, arguments, scope).map_err(|error| SyntaxError::new(span, error.message))
    }

    /// A suffix that no other name has, and that hides a capture.
    pub(super) fn fresh_scope(&self) -> String {
        format!("{PRIVATE_MARK}{}", self.budget.terms.replace(self.budget.terms.get() + 1))
    }

    fn expand(&self, index: usize, arguments: Vec<Pattern>, scope: String) -> Result {
        let Definition { parameters, body, .. } = &self.definitions[index];
        let mut tokens = lexer::tokens(body, 0..body.len())?;
        tokens.reverse();
        let arguments = parameters.iter().map(String::as_str).zip(arguments).collect();
        Parser { tokens, definitions: &self.definitions[..index], scope, arguments, ..*self }.whole()
    }
}
