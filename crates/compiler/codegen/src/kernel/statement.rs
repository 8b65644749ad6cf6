//! A kernel, and its statements.

use recanon_loops::Combiner;

use super::expression::{Address, Expr, Variable};
use super::ty::Type;
use crate::program::Fault;

/// The code of one launch. It prints as text.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// In the order of the launch's arguments.
    pub parameters: Vec<Parameter>,
    /// 32 or 64.
    pub index_bits: u32,
    /// The size of a block, on a GPU.
    pub threads: u32,
    /// The blocks in a cluster.
    pub cluster: u32,
    /// A multiprocessor must have the registers for so many blocks.
    pub least_blocks: u32,
    /// Whether it is one of several on a GPU, each of which may be started before the last has ended, and then waits.
    pub is_chained: bool,
    /// What each thread does.
    pub body: Vec<Statement>,
}

/// What a kernel is given. Pointers and numbers are each counted from 0.
#[derive(Clone, Copy, Debug)]
pub enum Parameter {
    /// To memory that no other pointer reaches.
    Pointer {
        /// Among the pointers.
        place: usize,
        /// The bits of one element.
        element: Type,
        /// Whether anything is stored through it.
        is_written: bool,
        /// Whether an earlier launch of the program stores there.
        is_recent: bool,
    },
    /// A size, a constant or the seed.
    Number(usize, Type),
}

/// One step of a thread. What it declares lasts to the end of the list that it is in.
#[derive(Clone, Debug)]
pub enum Statement {
    /// Names a value, converted to the type.
    Let(Variable, Type, Expr),
    /// Declares a variable that can be assigned to, with its first value.
    Mutable(Variable, Type, Expr),
    /// Changes such a variable.
    Assign(Variable, Expr),
    /// Declares an array of this length, which on a GPU the threads of a block share.
    Array(Variable, Type, i64),
    /// Writes the second value to an array, at the first.
    SetElement(Variable, Expr, Expr),
    /// Declares mailboxes, each for one exchange within the cluster, and tells it that they are there.
    Open(Vec<Variable>),
    /// Waits until all blocks of the cluster have opened theirs.
    AwaitOpening,
    /// By way of a mailbox, writes to a shared array of a block of the cluster: its rank, the place and the value.
    Send(Variable, Variable, Box<[Expr; 3]>),
    /// Waits until so many bytes have come by way of a mailbox.
    Receive(Variable, i64),
    /// Has L2 fetch what lies there.
    Prefetch(Address),
    /// One access to memory, as wide as the type.
    Store(Type, Address, Expr),
    /// Joins one value with what is in memory, or adds four floats to it. On a GPU, that is atomic.
    Accumulate(Combiner, Type, Address, Vec<Expr>),
    /// Waits for all threads of the block, and makes what they have shared visible.
    Barrier,
    /// Runs statements if a condition holds.
    If(Expr, Vec<Statement>),
    /// Runs statements again and again.
    For(Box<Loop>),
    /// Leaves a fault's code behind this pointer.
    Report(usize, Fault),
    /// Ends the thread.
    Return,
}

/// Runs `body` while `variable` is below `end`.
#[derive(Clone, Debug)]
pub struct Loop {
    /// What counts.
    pub variable: Variable,
    /// Its type.
    pub ty: Type,
    /// Its first value.
    pub start: Expr,
    /// What it stays below.
    pub end: Expr,
    /// How it grows.
    pub step: Step,
    /// How the turns are run.
    pub pace: Pace,
    /// One turn.
    pub body: Vec<Statement>,
}

/// How the variable of a loop grows.
#[derive(Clone, Debug)]
pub enum Step {
    /// By adding this.
    By(Expr),
    /// By doubling.
    Doubling,
}

/// How the turns of a loop are run.
#[derive(Clone, Debug)]
pub enum Pace {
    /// In order, as the compiler likes.
    Free,
    /// In order, and not unrolled.
    Rolled,
    /// In order, and unrolled whole.
    Unrolled,
    /// Several at once, on a CPU. None may read what another writes.
    Vectorized,
    /// On all cores of a CPU.
    Parallel,
}

impl Statement {
    /// Its own expressions, without those of the statements within it.
    pub fn expressions(&self) -> Vec<&Expr> {
        use Statement::*;
        match self {
            Let(.., value) | Mutable(.., value) | Assign(_, value) | If(value, _) => vec![value],
            SetElement(_, place, value) => vec![place, value],
            Send(.., three) => three.iter().collect(),
            Prefetch(address) => vec![&address.base],
            Store(_, address, value) => vec![&address.base, value],
            Accumulate(_, _, address, values) => [&address.base].into_iter().chain(values).collect(),
            For(it) => {
                let step = if let Step::By(step) = &it.step { Some(step) } else { None };
                [&it.start, &it.end].into_iter().chain(step).collect()
            }
            Array(..) | Barrier | Open(_) | AwaitOpening | Receive(..) | Report(..) | Return => Vec::new(),
        }
    }

    /// The statements within it.
    pub fn inner(&self) -> &[Statement] {
        match self {
            Statement::If(_, body) => body,
            Statement::For(it) => &it.body,
            _ => &[],
        }
    }

    /// Calls `visit` on every expression in it, and on all their parts.
    pub fn walk(&self, visit: &mut impl FnMut(&Expr)) {
        self.expressions().into_iter().for_each(|expression| expression.walk(visit));
        self.inner().iter().for_each(|statement| statement.walk(visit));
    }
}
