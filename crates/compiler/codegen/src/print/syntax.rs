//! What CUDA and C write alike.

use std::fmt::{self, Display, Formatter};

use recanon_ir::{DType, Scalar};
use recanon_loops::Binary::{Minus, Plus, Times};
use recanon_loops::Combiner;

use super::prelude;
use crate::kernel::{Address, Expr, Kernel, Loop, Operator, Pace, Statement, Step, Type};

/// What they write differently.
pub(super) trait Dialect {
    const MACROS: &str;
    const PRELUDE: &str;
    /// What an array's declaration begins with.
    const ARRAY: &str;

    /// The function up to its first statement.
    fn entry(&self, kernel: &Kernel) -> String;

    fn accumulate(&self, combiner: Combiner, ty: Type, address: &Address, values: &[Expr]) -> String;
}

pub(super) fn unit<D: Dialect>(kernel: &Kernel, dialect: &D) -> String {
    let prelude: String =
        [D::MACROS, prelude::COMMON, D::PRELUDE].into_iter().chain(prelude::extras(kernel)).collect();
    let (bits, entry) = (kernel.index_bits, dialect.entry(kernel));
    let body = Block { statements: &kernel.body, dialect, depth: 1 };
    format!("{prelude}\ntypedef u{bits} idx;\ntypedef i{bits} signed_idx;\n\n{entry}{body}}}\n")
}

/// What a scatter makes of the variables `old` and `update`.
pub(super) fn combined(combiner: Combiner) -> &'static str {
    match combiner {
        Combiner::Sum => "old + update",
        Combiner::Product => "old * update",
        Combiner::Maximum => "old > update || old != old ? old : update",
        _ => "old < update || old != old ? old : update",
    }
}

pub(super) fn pointee(element: Type, is_written: bool) -> String {
    format!("{}{element}", if is_written { "" } else { "const " })
}

/// Prints a part of a kernel as source.
pub(super) struct Source<'a, T: ?Sized>(pub(super) &'a T);

/// The same, in parentheses if it has an operator of its own.
struct Operand<'a>(&'a Expr);

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Expr::Binary(..) | Expr::Select(_) => write!(f, "({})", Source(self.0)),
            other => Source(other).fmt(f),
        }
    }
}

impl Display for Source<'_, [Expr]> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut items = self.0.iter().enumerate();
        items
            .try_for_each(|(place, item)| write!(f, "{}{}", if place == 0 { "" } else { ", " }, Source(item)))
    }
}

impl Display for Source<'_, Address> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Address { pointer, base, distance } = self.0;
        match distance {
            0 => write!(f, "(p{pointer} + {})", Operand(base)),
            _ => write!(f, "(p{pointer} + {} + {distance})", Operand(base)),
        }
    }
}

fn write_literal(f: &mut Formatter<'_>, dtype: DType, value: Scalar) -> fmt::Result {
    let (real, whole) = (value.as_f64(), value.as_i64().unwrap_or_default());
    match dtype {
        DType::Bool => write!(f, "{}", real != 0.0),
        DType::F32 if real.is_finite() => write!(f, "({:e}f)", real as f32),
        DType::F64 if real.is_finite() => write!(f, "({real:e})"),
        DType::F32 => write!(f, "from_f32({:#x}u)", (real as f32).to_bits()),
        DType::F64 => write!(f, "from_f64({:#x}ull)", real.to_bits()),
        DType::U32 => write!(f, "{}u", whole as u32),
        DType::U64 => write!(f, "{}ull", whole as u64),
        DType::I64 => write!(f, "(i64){}ull", whole as u64),
        _ => write!(f, "({dtype}){}u", whole as u32),
    }
}

fn write_binary(f: &mut Formatter<'_>, operator: Operator, [left, right]: &[Expr; 2]) -> fmt::Result {
    let is_sum = |operator| matches!(operator, Operator::Scalar(Plus | Minus));
    let side = |f: &mut Formatter<'_>, it: &Expr, is_left: bool| match *it {
        Expr::Binary(own, _) if is_sum(operator) && (own == Times.into() || (is_left && is_sum(own))) => {
            Source(it).fmt(f)
        }
        _ => Operand(it).fmt(f),
    };
    side(f, left, true)?;
    write!(f, " {} ", operator.name())?;
    side(f, right, false)
}

impl Display for Source<'_, Expr> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Expr::Variable(variable) => variable.fmt(f),
            Expr::Number(place) => write!(f, "n{place}"),
            Expr::Literal(dtype, value) => write_literal(f, *dtype, *value),
            Expr::Thread => f.write_str("threadIdx.x"),
            Expr::Block => f.write_str("blockIdx.x"),
            Expr::Cast(ty, value) => write!(f, "({ty}){}", Operand(value)),
            Expr::Binary(operator, both) => write_binary(f, *operator, both),
            Expr::Select(it) => write!(f, "{} ? {} : {}", Operand(&it[0]), Operand(&it[1]), Operand(&it[2])),
            Expr::Call(function, arguments) => write!(f, "{}({})", function.name(), Source(&arguments[..])),
            Expr::Load(ty, address) => write!(f, "*(const {ty} *){}", Source(&**address)),
            Expr::Stream(ty, address) => write!(f, "stream((const {ty} *){})", Source(&**address)),
            Expr::Word(vector, place) => write!(f, "{}.{}", Operand(vector), ["x", "y", "z", "w"][*place]),
            Expr::Vector(ty, words) => write!(f, "{ty}{{{}}}", Source(&words[..])),
            Expr::Element(array, place) => write!(f, "{array}[{}]", Source(&**place)),
            Expr::Shuffle(both) => write!(f, "__shfl_xor_sync(0xffffffffu, {})", Source(&both[..])),
        }
    }
}

impl Display for Source<'_, Loop> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Loop { variable, ty, start, end, step, .. } = self.0;
        write!(f, "for ({ty} {variable} = {}; {variable} < {}; ", Source(start), Operand(end))?;
        match step {
            Step::By(step) => write!(f, "{variable} += {})", Source(step)),
            Step::Doubling => write!(f, "{variable} *= 2)"),
        }
    }
}

struct Block<'a, D> {
    statements: &'a [Statement],
    dialect: &'a D,
    depth: usize,
}

impl<D: Dialect> Block<'_, D> {
    fn write(&self, f: &mut Formatter<'_>, statement: &Statement) -> fmt::Result {
        let indent = 2 * self.depth;
        let inner = Block { statements: statement.inner(), depth: self.depth + 1, ..*self };
        match statement {
            Statement::Let(variable, ty, value) => writeln!(f, "const {ty} {variable} = {};", Source(value)),
            Statement::Mutable(variable, ty, value) => writeln!(f, "{ty} {variable} = {};", Source(value)),
            Statement::Assign(variable, value) => writeln!(f, "{variable} = {};", Source(value)),
            Statement::Array(array, ty, length) => writeln!(f, "{} {ty} {array}[{length}];", D::ARRAY),
            Statement::SetElement(array, place, value) => {
                writeln!(f, "{array}[{}] = {};", Source(place), Source(value))
            }
            Statement::Store(ty, address, value) => {
                writeln!(f, "*({ty} *){} = {};", Source(address), Source(value))
            }
            Statement::Accumulate(combiner, ty, address, values) => {
                writeln!(f, "{}", self.dialect.accumulate(*combiner, *ty, address, values))
            }
            Statement::Open(mailboxes) => {
                mailboxes
                    .iter()
                    .try_for_each(|it| write!(f, "__shared__ u64 {it}; open_mailbox(&{it}); "))?;
                writeln!(f, "announce_opening();")
            }
            Statement::AwaitOpening => writeln!(f, "await_opening();"),
            Statement::Send(mailbox, array, it) => {
                let [rank, place, value] = it.each_ref().map(Source);
                writeln!(f, "send(&{mailbox}, {rank}, &{array}[{place}], {value});")
            }
            Statement::Receive(mailbox, bytes) => writeln!(f, "receive(&{mailbox}, {bytes});"),
            Statement::Prefetch(address) => writeln!(f, "prefetch{};", Source(address)),
            Statement::Barrier => writeln!(f, "__syncthreads();"),
            Statement::Report(pointer, fault) => writeln!(f, "report(p{pointer}, {});", *fault as u32),
            Statement::Return => writeln!(f, "return;"),
            Statement::If(condition, _) => {
                writeln!(f, "if ({}) {{\n{inner}{:indent$}}}", Source(condition), "")
            }
            Statement::For(it) => {
                match &it.pace {
                    Pace::Free => Ok(()),
                    Pace::Rolled => write!(f, "#pragma unroll 1\n{:indent$}", ""),
                    Pace::Vectorized => write!(f, "VECTORIZE "),
                    Pace::Unrolled => write!(f, "UNROLL "),
                    Pace::Parallel => write!(f, "#pragma omp parallel for\n{:indent$}", ""),
                }?;
                writeln!(f, "{} {{\n{inner}{:indent$}}}", Source(&**it), "")
            }
        }
    }
}

impl<D: Dialect> Display for Block<'_, D> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.statements.iter().try_for_each(|statement| {
            write!(f, "{:1$}", "", 2 * self.depth)?;
            self.write(f, statement)
        })
    }
}
