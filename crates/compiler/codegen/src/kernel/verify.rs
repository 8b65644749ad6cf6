//! The rules that a kernel keeps.

use recanon_loops::Refusal;
use recanon_schedule::Target;
use rustc_hash::FxHashMap;

use super::expression::{Expr, Variable};
use super::statement::{Kernel, Pace, Parameter, Statement};

type Checked<T = ()> = Result<T, String>;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A value that all threads of a block agree on.
    Common,
    /// A value that they may not agree on.
    Own,
    Mutable,
    Array,
    Mailbox,
}

struct Checker<'a> {
    kernel: &'a Kernel,
    target: Target,
    known: FxHashMap<Variable, Kind>,
}

impl Kernel {
    /// Checks that names are declared once and used as what they are, that only pointers for writing are written
    /// through, that all threads of a block reach each barrier and shuffle, and that `target` has all that is used.
    ///
    /// # Errors
    /// [`Refusal::Defect`], with the first rule that is broken.
    pub fn verify(&self, target: Target) -> Result<(), Refusal> {
        let mut checker = Checker { kernel: self, target, known: FxHashMap::default() };
        let checked = checker.statements(&self.body, true);
        checked.map(drop).map_err(|problem| Refusal::Defect { made: "a kernel", problem })
    }
}

impl Checker<'_> {
    fn on(&self, target: Target) -> Checked {
        if self.target == target { Ok(()) } else { Err(format!("it uses what only {target:?} has")) }
    }

    fn together(&self, are_all_here: bool) -> Checked {
        self.on(Target::Cuda)?;
        if are_all_here { Ok(()) } else { Err("some threads may not reach a barrier or a shuffle".into()) }
    }

    fn is(&self, variable: Variable, kinds: &[Kind]) -> Checked {
        let is_right = self.known.get(&variable).is_some_and(|kind| kinds.contains(kind));
        if is_right { Ok(()) } else { Err(format!("{variable} is not declared for this use")) }
    }

    fn pointer(&self, wanted: usize, writes: bool) -> Checked {
        let suits = |it: &Parameter| matches!(*it, Parameter::Pointer { place, is_written, .. } if place == wanted && (is_written || !writes));
        if self.kernel.parameters.iter().any(suits) {
            Ok(())
        } else {
            Err(format!("p{wanted} is not declared for this use"))
        }
    }

    /// Whether all threads of a block agree on it.
    fn expression(&self, expression: &Expr, are_all_here: bool) -> Checked<bool> {
        let (mut checked, mut is_common) = (Ok(()), true);
        expression.walk(&mut |part| {
            let own = match part {
                Expr::Variable(it) => self.is(*it, &[Kind::Common, Kind::Own, Kind::Mutable]),
                Expr::Element(array, _) => self.is(*array, &[Kind::Array]),
                Expr::Load(_, address) | Expr::Stream(_, address) => self.pointer(address.pointer, false),
                Expr::Thread | Expr::Block => self.on(Target::Cuda),
                Expr::Shuffle(_) => self.together(are_all_here),
                _ => Ok(()),
            };
            checked = std::mem::replace(&mut checked, Ok(())).and(own);
            is_common &= match part {
                Expr::Variable(variable) => self.known.get(variable) == Some(&Kind::Common),
                other => *other != Expr::Thread,
            };
        });
        checked.map(|()| is_common)
    }

    fn declare(&mut self, variable: Variable, kind: Kind) -> Checked<Variable> {
        match self.known.insert(variable, kind) {
            None => Ok(variable),
            Some(_) => Err(format!("{variable} is declared twice")),
        }
    }

    /// Whether some threads of a block may have returned and others not.
    fn statements(&mut self, statements: &[Statement], did_all_enter: bool) -> Checked<bool> {
        let (mut declared, mut have_some_left) = (Vec::new(), false);
        for statement in statements {
            let (are_all_here, mut is_common) = (did_all_enter && !have_some_left, true);
            for expression in statement.expressions() {
                is_common &= self.expression(expression, are_all_here)?;
            }
            let kind = if is_common { Kind::Common } else { Kind::Own };
            match statement {
                Statement::Let(variable, ..) => declared.push(self.declare(*variable, kind)?),
                Statement::Mutable(variable, ..) => declared.push(self.declare(*variable, Kind::Mutable)?),
                Statement::Assign(variable, _) => self.is(*variable, &[Kind::Mutable])?,
                Statement::Array(array, ..) => declared.push(self.declare(*array, Kind::Array)?),
                Statement::Prefetch(address) => {
                    self.on(Target::Cuda).and(self.pointer(address.pointer, false))?
                }
                Statement::SetElement(array, ..) => self.is(*array, &[Kind::Array])?,
                Statement::Open(mailboxes) => {
                    self.together(are_all_here)?;
                    for mailbox in mailboxes {
                        declared.push(self.declare(*mailbox, Kind::Mailbox)?);
                    }
                }
                Statement::Send(mailbox, array, _) => {
                    self.is(*mailbox, &[Kind::Mailbox]).and(self.is(*array, &[Kind::Array]))?
                }
                Statement::Receive(mailbox, _) => {
                    self.is(*mailbox, &[Kind::Mailbox]).and(self.together(are_all_here))?
                }
                Statement::Store(_, address, _) | Statement::Accumulate(_, _, address, _) => {
                    self.pointer(address.pointer, true)?;
                }
                Statement::Report(pointer, _) => self.pointer(*pointer, true)?,
                Statement::Barrier | Statement::AwaitOpening => self.together(are_all_here)?,
                // All threads that entered this list have now left, which splits the block unless all entered.
                Statement::Return => have_some_left = !did_all_enter,
                Statement::If(_, body) => {
                    have_some_left |= self.statements(body, are_all_here && is_common)?
                }
                Statement::For(it) => {
                    if matches!(it.pace, Pace::Parallel | Pace::Vectorized) {
                        self.on(Target::Cpu)?;
                    }
                    self.declare(it.variable, kind)?;
                    have_some_left |= self.statements(&it.body, are_all_here && is_common)?;
                    self.known.remove(&it.variable);
                }
            }
        }
        declared.iter().for_each(|variable| _ = self.known.remove(variable));
        Ok(have_some_left)
    }
}

#[cfg(test)]
mod tests {
    use recanon_loops::Binary::Less;

    use super::super::expression::Address;
    use super::super::ty::Type;
    use super::Statement::*;
    use super::*;

    fn problem(target: Target, body: Vec<Statement>) -> Option<String> {
        let parameters =
            vec![Parameter::Pointer { place: 0, element: Type::U32, is_written: false, is_recent: false }];
        let refusal = Kernel {
            parameters,
            index_bits: 32,
            threads: 64,
            cluster: 1,
            least_blocks: 1,
            is_chained: false,
            body,
        }
        .verify(target)
        .err()?;
        Some(refusal.to_string().split_once(": ")?.1.into())
    }

    #[test]
    fn all_threads_must_reach_a_barrier() {
        let only = |who: Expr, body| If(who.with(Less, Expr::word(3)), body);
        let is_refused = |body| problem(Target::Cuda, body).is_some_and(|it| it.contains("may not reach"));
        assert!(is_refused(vec![only(Expr::Thread, vec![Barrier])]));
        assert!(is_refused(vec![only(Expr::Thread, vec![Return]), Barrier]));
        assert!(is_refused(vec![
            Let(Variable(1), Type::U32, Expr::Thread),
            only(Variable(1).into(), vec![Barrier])
        ]));
        let whole_blocks = only(Expr::Block, vec![Barrier, only(Expr::Thread, vec![Return]), Return]);
        assert_eq!(problem(Target::Cuda, vec![whole_blocks, Barrier]), None);
        assert_eq!(problem(Target::Cpu, vec![Barrier]).unwrap(), "it uses what only Cuda has");
    }

    #[test]
    fn names_are_used_as_they_are_declared() {
        let (one, zero) = (|| Let(Variable(1), Type::U32, Expr::word(1)), || Expr::word(0));
        let of = |body| problem(Target::Cpu, body).unwrap();
        assert_eq!(of(vec![one(), one()]), "v1 is declared twice");
        assert_eq!(of(vec![one(), Assign(Variable(1), zero())]), "v1 is not declared for this use");
        let outlives = vec![If(zero(), vec![one()]), Let(Variable(2), Type::U32, Variable(1).into())];
        assert_eq!(of(outlives), "v1 is not declared for this use");
        let store = Store(Type::U32, Address { pointer: 0, base: zero(), distance: 0 }, zero());
        assert_eq!(of(vec![store]), "p0 is not declared for this use");
    }
}
