//! The comparisons after `if`.

use recanon_ir::Arg;

use super::lexer::Token;
use super::parser::{Parser, Result};
use crate::pattern::{equal, is_near};
use crate::{Operand, Pattern, SyntaxError};

fn compare(symbol: &str, left: Operand, right: Operand) -> bool {
    let is_same = || match (left, right) {
        (Operand::Constant(left), Operand::Constant(right)) => equal(left, right),
        _ => left == right,
    };
    match (symbol, left.as_number().zip(right.as_number())) {
        ("==", _) => is_same(),
        ("!=", _) => !is_same(),
        ("<", Some((left, right))) => left < right,
        ("<=", Some((left, right))) => left <= right,
        (">", Some((left, right))) => left > right,
        (">=", Some((left, right))) => left >= right,
        ("~", Some((left, right))) => is_near(left, right),
        _ => false,
    }
}

impl Parser<'_> {
    /// `$name < 3` or `$name != $other`, which applies to `pattern`.
    pub(super) fn guard(&mut self, pattern: Pattern) -> Result {
        let left = self.captured_name(&pattern)?;
        let Token::Symbol(symbol @ ("==" | "!=" | "<" | "<=" | ">" | ">=" | "~")) = self.peek() else {
            return Err(self.unexpected("a comparison"));
        };
        self.advance();
        if let Token::Number(number) = self.peek() {
            self.advance();
            let right = Arg::Scalar(number);
            return Ok(
                pattern.guarded(&[&left], move |held, _| compare(symbol, held[0], Operand::Constant(&right)))
            );
        }
        let right = self.captured_name(&pattern)?;
        Ok(pattern.guarded(&[&left, &right], move |held, _| compare(symbol, held[0], held[1])))
    }

    fn captured_name(&mut self, pattern: &Pattern) -> Result<String> {
        let Token::Name(name) = self.peek() else { return Err(self.unexpected("`$name`")) };
        let scoped = self.scoped(name);
        if !pattern.captures(&scoped) {
            return Err(SyntaxError::new(
                self.span(),
                format!("what stands before `if` does not capture `${name}`"),
            ));
        }
        self.advance();
        Ok(scoped)
    }
}
