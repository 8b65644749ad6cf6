//! The rules that loops keep, checked after each pass that makes them.

use recanon_tape::Size;

use crate::body::{Act, Body, Guarded};
use crate::id::Id;
use crate::index::{Atom, Index};
use crate::loops::{Loops, Returned};
use crate::refusal::Refusal;
use crate::scalar::{Binary, Expression, Primitive, Ty};
use crate::tensor::{Fold, Recipe, Tensor};

type Checked = Result<(), String>;

fn require(holds: bool, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err(problem.into()) }
}

impl Loops {
    /// Checks that each body is well typed, uses only its own axes, and reads earlier tensors as what they are.
    ///
    /// # Errors
    /// [`Refusal::Defect`], which names the first tensor that breaks a rule.
    pub fn verify(&self) -> Result<(), Refusal> {
        let defect = |problem| Refusal::Defect { made: "loops", problem };
        for (id, tensor) in self.tensors.iter().enumerate() {
            verify_tensor(tensor, &self.tensors[..id]).map_err(|it| defect(format!("t{id}: {it}")))?;
        }
        let returned = self.outputs.iter().filter_map(|output| match output {
            Returned::Tensor(id, _) => Some(id),
            Returned::Constant(_) => None,
        });
        let written = self.write_backs.iter().flat_map(|it| [&it.input, &it.values]);
        let mut roots = returned.chain(written).chain(&self.checks);
        require(roots.all(|&id| id < self.tensors.len()), "a result is no tensor").map_err(defect)
    }
}

fn verify_tensor(tensor: &Tensor, earlier: &[Tensor]) -> Checked {
    let shape = &tensor.layout.shape[..];
    let (body, axes, values, place) = match &tensor.recipe {
        Recipe::Input(_) => return Ok(()),
        Recipe::Map(body) => (body, shape, 1, 0),
        Recipe::Joined(body, pieces) => {
            require(pieces.iter().all(|(piece, _)| *piece < earlier.len()), "a piece comes later")?;
            (body, shape, 1, 0)
        }
        Recipe::Reduce(reduction) => {
            let arity = if let Fold::By(combiner) = reduction.fold { combiner.arity() } else { 1 };
            (&reduction.body, &reduction.extent.layout.shape[..], arity, 0)
        }
        Recipe::Scan(scan) => (&scan.body, shape.get(1..).unwrap_or_default(), scan.combiner.arity(), 0),
        Recipe::Scatter(scatter) => {
            require(scatter.initial < earlier.len(), "its first values come later")?;
            (&scatter.body, &scatter.updates.shape[..], 2, shape.len())
        }
    };
    require(body.element.values.len() == values, "it gives the wrong number of values")?;
    require(body.element.place.len() == place, "it gives a place of the wrong rank")?;
    let scope = Scope { body, axes, earlier };
    body.element.place.iter().try_for_each(|index| scope.index(index))?;
    let mut expressions = body.scalars.iter();
    expressions
        .try_for_each(|(id, ty, it)| scope.expression(ty, it).map_err(|problem| format!("{id} {problem}")))
}

struct Scope<'a> {
    body: &'a Body,
    axes: &'a [Size],
    earlier: &'a [Tensor],
}

impl Scope<'_> {
    fn index(&self, index: &Index) -> Checked {
        let mut is_known = true;
        index.for_each_source(&mut |source| {
            is_known &= match *source {
                Atom::Variable { number, size } => self.axes.get(number) == Some(&size),
                Atom::Data { value, .. } => {
                    matches!(
                        self.body.scalars.expression(value),
                        Expression::Leaf(Guarded { act: Act::Bound(..), .. })
                    )
                }
                Atom::Digit(_) => true,
            }
        });
        require(is_known, "has an index that is neither of an axis nor checked")
    }

    fn all_are(&self, ty: Ty, values: &[Id]) -> Checked {
        match values.iter().map(|&value| self.body.scalars.ty(value)).find(|&own| own != ty) {
            Some(own) => Err(format!("takes {own} for {ty}")),
            None => Ok(()),
        }
    }

    fn expression(&self, ty: Ty, expression: &Expression<Guarded>) -> Checked {
        use Expression as E;
        let suits =
            |is_suited: bool| if is_suited { Ok(()) } else { Err(format!("is not defined for {ty}")) };
        match expression {
            E::Constant(_) | E::Seed | E::Cast(_) => Ok(()),
            E::Position(index) | E::NotNegative(index) => self.index(index),
            E::Round(dtype, value) => self.all_are(Ty::of(*dtype), &[*value]),
            E::Bits(dtype, value) => self.all_are(Ty::of(*dtype), &[*value]),
            E::OfBits(_, bits) => self.all_are(Ty::U64, &[*bits]),
            E::Binary(Binary::Over, both) => suits(ty.is_float()).and(self.all_are(ty, both)),
            E::Binary(Binary::And | Binary::Or | Binary::Xor, both) => {
                suits(!ty.is_float()).and(self.all_are(ty, both))
            }
            E::Binary(_, both) => self.all_are(self.body.scalars.ty(both[0]), both),
            E::Math(_, values) => suits(ty.is_float()).and(self.all_are(ty, values)),
            E::Primitive(Primitive::Maximum | Primitive::Minimum | Primitive::Negative, values) => {
                self.all_are(ty, values)
            }
            E::Primitive(_, values) => suits(!ty.is_float()).and(self.all_are(ty, values)),
            E::Select([condition, choices @ ..]) => {
                self.all_are(Ty::Bool, &[*condition]).and(self.all_are(ty, choices))
            }
            E::Philox(both) => self.all_are(Ty::I64, both),
            E::Uniform(words, which) => self.all_are(Ty::Words, &[*words]).and(self.index(which)),
            E::Wide(words) => self.all_are(Ty::Words, &[*words]),
            E::Leaf(Guarded { act, conditions }) => self.all_are(Ty::Bool, conditions).and(self.act(act)),
        }
    }

    fn act(&self, act: &Act) -> Checked {
        let Act::Read(id, dtype, at) = act else { return Ok(()) };
        let tensor = self.earlier.get(*id).ok_or("reads a later tensor")?;
        require(
            (tensor.dtype, tensor.layout.shape.len()) == (*dtype, at.len()),
            "reads with another dtype or rank",
        )?;
        at.iter().try_for_each(|index| self.index(index))
    }
}

#[cfg(test)]
mod tests {
    use recanon_ir::DType;

    use super::*;
    use crate::body::Host;
    use crate::builder::Builder;
    use crate::layout::Layout;
    use crate::scalar::Math;

    fn problem(build: impl FnOnce(&mut Builder, &[Index]) -> Id) -> Option<String> {
        let mut loops = Loops::default();
        loops.add(DType::I32, Layout::contiguous(&[6.into()]), Recipe::Input(0));
        loops.map(DType::F32, Layout::contiguous(&[6.into()]), build);
        loops.verify().err().map(|refusal| refusal.to_string().split_once("t1: ").unwrap().1.into())
    }

    #[test]
    fn each_broken_rule_is_named() {
        assert_eq!(problem(|b, at| b.read(0, DType::I32, at.into())), None);
        assert_eq!(problem(|b, at| b.read(1, DType::F32, at.into())).unwrap(), "%0 reads a later tensor");
        assert_eq!(
            problem(|b, at| b.read(0, DType::F32, at.into())).unwrap(),
            "%0 reads with another dtype or rank"
        );
        assert!(problem(|b, _| b.position(Index::variable(1, 6))).unwrap().contains("neither of an axis"));
        let of_input = |then: fn(&mut Builder, Id) -> Id| {
            problem(|b, at| {
                let value = b.read(0, DType::I32, at.into());
                then(b, value)
            })
        };
        assert_eq!(of_input(|b, x| b.math(Math::Exp, &[x])).unwrap(), "%1 is not defined for i32");
        let mixed = of_input(|b, x| {
            let one = b.integer(1);
            b.binary(Binary::Plus, x, one)
        });
        assert_eq!(mixed.unwrap(), "%2 takes i64 for i32");
    }
}
