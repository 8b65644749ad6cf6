//! What a word stands for, and the arguments of a call.

use recanon_ir::{Arg, DType, MemoryFormat, Op, Scalar};

use super::lexer::Token;
use super::parser::{Parser, Result};
use crate::op_set::{self, OpSet};
use crate::pattern::{Call, Kind};
use crate::{Pattern, PatternError, SyntaxError};

fn constant(word: &str) -> Option<Arg> {
    let name = word.strip_prefix("torch.").unwrap_or(word);
    match word {
        "True" | "False" => Some(Arg::Scalar(Scalar::Bool(word == "True"))),
        "None" => Some(Arg::None),
        "torch.strided" => Some(Arg::Strided),
        _ => DType::from_name(name).map(Arg::DType).or(MemoryFormat::from_name(name).map(Arg::MemoryFormat)),
    }
}

impl Parser<'_> {
    pub(super) fn word(&mut self, word: &str) -> Result {
        let is_called = self.ahead(1) == Token::Symbol("(");
        if let Some(index) = self.definition(word, is_called) {
            return self.use_definition(index);
        }
        let pattern = match constant(word) {
            Some(constant) if !is_called => Pattern::constant(constant),
            _ if word == "_" && !is_called => Pattern::any(),
            _ if self.definition(word, !is_called).is_some()
                && op_set::named(word, self.operators).is_empty() =>
            {
                let cause = if is_called { "takes no arguments" } else { "needs arguments" };
                return Err(SyntaxError::new(self.span(), format!("the named query `{word}` {cause}")));
            }
            _ => return self.call(),
        };
        self.advance();
        Ok(pattern)
    }

    pub(super) fn call(&mut self) -> Result {
        let mut call = Call::new(if self.accept("_") { OpSet::Any } else { OpSet::Listed(self.ops()?) }, []);
        if self.accept("(") {
            self.separated(")", |parser| parser.argument(&mut call))?;
            call.exact_arity = self.accept("!");
        }
        if self.is_replacement {
            return Ok(Pattern::of(Kind::Call(call)));
        }
        Ok(super::dimensions::pattern_of(call, || self.fresh_scope()))
    }

    fn ops(&mut self) -> Result<Vec<Op>> {
        let mut ops = Vec::new();
        self.word_or_set("an operator", |parser, name| {
            let named = op_set::named(name, parser.operators);
            if named.is_empty() {
                let queries: Vec<_> = parser.definitions.iter().map(|known| known.name.as_str()).collect();
                return Err(op_set::unknown(name, parser.operators, &queries));
            }
            ops.extend(named);
            Ok(())
        })?;
        Ok(ops)
    }

    fn argument(&mut self, call: &mut Call) -> Result<()> {
        // An argument that no schema has could only make the query find nothing.
        let schemas: Option<Vec<_>> = match &call.ops {
            OpSet::Listed(ops) => ops.iter().map(Op::slots).collect(),
            OpSet::Any => None,
        };
        let span = self.span();
        if let (Token::Word(name), Token::Symbol("=")) = (self.peek(), self.ahead(1)) {
            let known =
                schemas.map(|schemas| Vec::from_iter(schemas.into_iter().flatten().map(|slot| slot.name())));
            if let Some(known) = known.filter(|known| !known.contains(&name)) {
                return Err(SyntaxError::new(span, PatternError::unknown("argument", name, known)));
            }
            self.advance();
            self.advance();
            call.keywords.push((name.into(), self.query()?));
        } else if self.accept("...") {
            if self.peek() != Token::Symbol(")") {
                return Err(self.unexpected("`)`"));
            }
        } else if schemas.is_some_and(|schemas| schemas.iter().all(|slots| slots.len() <= call.args.len())) {
            self.query()?;
            return Err(SyntaxError::new(
                span,
                format!("the operator takes only {} argument(s)", call.args.len()),
            ));
        } else {
            call.args.push(self.query()?);
        }
        Ok(())
    }
}
