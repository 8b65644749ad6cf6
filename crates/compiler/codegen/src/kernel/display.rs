//! Kernels as text, in no language.

use std::fmt::{self, Display, Formatter};

use recanon_loops::Combiner;

use super::expression::{Address, Expr, Variable};
use super::statement::{Kernel, Loop, Pace, Parameter, Statement, Step};
use super::ty::Type;

fn listed(items: &[impl Display]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

impl Display for Variable {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.distance {
            0 => write!(f, "p{}[{}]", self.pointer, self.base),
            distance => write!(f, "p{}[{} + {distance}]", self.pointer, self.base),
        }
    }
}

fn operand(expression: &Expr) -> String {
    if matches!(expression, Expr::Binary(..)) { format!("({expression})") } else { expression.to_string() }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Expr::Variable(variable) => variable.fmt(f),
            Expr::Number(place) => write!(f, "n{place}"),
            Expr::Literal(_, value) => value.fmt(f),
            Expr::Thread => f.write_str("thread"),
            Expr::Block => f.write_str("block"),
            Expr::Cast(ty, value) => write!(f, "{ty}({value})"),
            Expr::Binary(operator, both) => {
                write!(f, "{} {} {}", operand(&both[0]), operator.name(), operand(&both[1]))
            }
            Expr::Select(three) => write!(f, "select({})", listed(&three[..])),
            Expr::Call(function, arguments) => write!(f, "{}({})", function.name(), listed(arguments)),
            Expr::Load(ty, address) => write!(f, "load {ty} {address}"),
            Expr::Stream(ty, address) => write!(f, "stream {ty} {address}"),
            Expr::Word(vector, place) => write!(f, "{vector}.{place}"),
            Expr::Vector(ty, words) => write!(f, "{ty}({})", listed(words)),
            Expr::Element(array, place) => write!(f, "{array}[{place}]"),
            Expr::Shuffle(both) => write!(f, "shuffle({})", listed(&both[..])),
        }
    }
}

impl Display for Parameter {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Parameter::Pointer { place, element, is_written: true, .. } => {
                write!(f, "p{place}: mut [{element}]")
            }
            Parameter::Pointer { place, element, .. } => write!(f, "p{place}: [{element}]"),
            Parameter::Number(place, ty) => write!(f, "n{place}: {ty}"),
        }
    }
}

impl Display for Loop {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "for {}: {} from {} below {}", self.variable, self.ty, self.start, self.end)?;
        match &self.step {
            Step::By(step) => write!(f, " by {step}"),
            Step::Doubling => write!(f, " doubling"),
        }?;
        match &self.pace {
            Pace::Free => Ok(()),
            Pace::Vectorized => write!(f, ", vectorized"),
            Pace::Rolled => write!(f, ", rolled"),
            Pace::Unrolled => write!(f, ", unrolled"),
            Pace::Parallel => write!(f, ", parallel"),
        }
    }
}

fn write_all(f: &mut Formatter<'_>, statements: &[Statement], depth: usize) -> fmt::Result {
    statements.iter().try_for_each(|statement| {
        write!(f, "{:1$}", "", 2 * depth)?;
        match statement {
            Statement::Let(variable, ty, value) => writeln!(f, "{variable}: {ty} = {value}"),
            Statement::Mutable(variable, ty, value) => writeln!(f, "mut {variable}: {ty} = {value}"),
            Statement::Assign(variable, value) => writeln!(f, "{variable} <- {value}"),
            Statement::Array(array, ty, length) => writeln!(f, "array {array}: [{ty}; {length}]"),
            Statement::SetElement(array, place, value) => writeln!(f, "{array}[{place}] <- {value}"),
            Statement::Store(ty, address, value) => writeln!(f, "store {ty} {address} <- {value}"),
            Statement::Accumulate(Combiner::Sum, ty, address, values) => {
                writeln!(f, "add {ty} {address} <- {}", listed(values))
            }
            Statement::Accumulate(combiner, ty, address, values) => {
                writeln!(f, "join by {combiner:?} {ty} {address} <- {}", listed(values))
            }
            Statement::Open(mailboxes) => writeln!(f, "open {}", listed(mailboxes)),
            Statement::AwaitOpening => writeln!(f, "await opening"),
            Statement::Send(mailbox, array, it) => {
                writeln!(f, "{array}[{}] of block {} <- {}, by {mailbox}", it[1], it[0], it[2])
            }
            Statement::Receive(mailbox, bytes) => writeln!(f, "receive {bytes} bytes by {mailbox}"),
            Statement::Prefetch(address) => writeln!(f, "prefetch {address}"),
            Statement::Barrier => writeln!(f, "barrier"),
            Statement::If(condition, _) => writeln!(f, "if {condition}"),
            Statement::For(it) => writeln!(f, "{it}"),
            Statement::Report(pointer, fault) => writeln!(f, "report {fault:?} to p{pointer}"),
            Statement::Return => writeln!(f, "return"),
        }?;
        write_all(f, statement.inner(), depth + 1)
    })
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Kernel { parameters, index_bits, threads, body, .. } = self;
        writeln!(f, "kernel({}), {threads} threads, indices of {index_bits} bits", listed(parameters))?;
        write_all(f, body, 1)
    }
}
