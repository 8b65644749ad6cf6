//! A kernel's expressions. None has an effect.

use recanon_ir::{DType, Scalar};
use recanon_loops::{Binary, Math, Primitive, Ty};

use super::ty::Type;

/// A variable or an array, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(pub usize);

/// A value within a statement.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// The present value of a variable.
    Variable(Variable),
    /// A parameter that is a number, by its place among those.
    Number(usize),
    /// A number of this type. An unsigned one holds its bits.
    Literal(DType, Scalar),
    /// The thread's number in its block.
    Thread,
    /// The block's number.
    Block,
    /// A value in another type.
    Cast(Type, Box<Expr>),
    /// Arithmetic or a comparison.
    Binary(Operator, Box<[Expr; 2]>),
    /// The second if the first holds, else the third. The other one is not evaluated.
    Select(Box<[Expr; 3]>),
    /// A function's result.
    Call(Function, Vec<Expr>),
    /// One access to memory, as wide as the type.
    Load(Type, Box<Address>),
    /// The same for a vector, after which the caches need not keep it.
    Stream(Type, Box<Address>),
    /// One of the 32-bit words of a vector.
    Word(Box<Expr>, usize),
    /// A vector of words. Those that are missing are zero.
    Vector(Type, Vec<Expr>),
    /// An element of an array.
    Element(Variable, Box<Expr>),
    /// The first, as it is in the thread of the warp whose number differs in the bits of the second.
    Shuffle(Box<[Expr; 2]>),
}

/// A place in a buffer, counted in its elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// By its place among the parameters that are pointers.
    pub pointer: usize,
    /// An index that neighbouring accesses share.
    pub base: Expr,
    /// How far after that it lies.
    pub distance: i64,
}

/// Takes two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    /// As in loops, except that it also divides unsigned integers.
    Scalar(Binary),
    /// Of unsigned integers.
    Remainder,
    /// Of an unsigned integer, by less than its width.
    ShiftLeft,
    /// As [`Operator::ShiftLeft`].
    ShiftRight,
}

/// What a kernel can call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    /// On floats of this type.
    Math(Math, Ty),
    /// On values of this type.
    Primitive(Primitive, Ty),
    /// From the bits of a float to its value.
    Decode(DType),
    /// From a value to the bits of the nearest float.
    Encode(DType),
    /// Both, for a narrow type.
    Round(DType),
    /// Encodes two values as halves of one word.
    EncodePair(DType),
    /// The upper 32 bits of a product.
    HighHalf,
    /// Makes a [`Type::Divisor`].
    Invert,
    /// Divides by one, and rounds correctly.
    Divide,
    /// The same, except for the last bit.
    DivideToAUnit,
    /// The random bits of a seed and a block's number.
    Philox,
    /// One word of those, as a float below 1.
    Uniform,
    /// The first 63 of those.
    Wide,
}

impl From<Binary> for Operator {
    fn from(operator: Binary) -> Operator {
        Operator::Scalar(operator)
    }
}

impl From<Variable> for Expr {
    fn from(variable: Variable) -> Expr {
        Expr::Variable(variable)
    }
}

impl Operator {
    /// How it is printed, in source too.
    pub fn name(self) -> &'static str {
        match self {
            Operator::Scalar(operator) => operator.name(),
            Operator::Remainder => "%",
            Operator::ShiftLeft => "<<",
            Operator::ShiftRight => ">>",
        }
    }
}

impl Function {
    /// How it is printed, in source too.
    pub fn name(self) -> String {
        match self {
            Function::Math(function, Ty::F32) => format!("{}f", function.name()),
            Function::Math(function, _) => function.name().into(),
            Function::Primitive(function, ty) => format!("{}_{ty}", function.name()),
            Function::Decode(dtype) => format!("from_{dtype}"),
            Function::Encode(dtype) => format!("to_{dtype}"),
            Function::Round(dtype) => format!("round_{dtype}"),
            Function::EncodePair(dtype) => format!("pair_{dtype}"),
            Function::HighHalf => "high_half".into(),
            Function::Invert => "divisor".into(),
            Function::Divide => "divide".into(),
            Function::DivideToAUnit => "divide_to_a_unit".into(),
            Function::Philox => "philox".into(),
            Function::Uniform => "uniform".into(),
            Function::Wide => "wide_words".into(),
        }
    }

    pub(crate) fn of(self, arguments: impl Into<Vec<Expr>>) -> Expr {
        Expr::Call(self, arguments.into())
    }
}

impl Expr {
    /// A literal of 32 bits, which must hold it.
    pub(crate) fn word(value: i64) -> Expr {
        Expr::Literal(DType::U32, Scalar::Int(value))
    }

    pub(crate) fn with(self, operator: impl Into<Operator>, other: impl Into<Expr>) -> Expr {
        Expr::Binary(operator.into(), Box::new([self, other.into()]))
    }

    pub(crate) fn cast(self, ty: Type) -> Expr {
        Expr::Cast(ty, Box::new(self))
    }

    pub(crate) fn select(self, then: Expr, otherwise: Expr) -> Expr {
        Expr::Select(Box::new([self, then, otherwise]))
    }

    /// Whether it has no parts.
    pub(crate) fn is_atom(&self) -> bool {
        self.operands().is_empty() && !matches!(self, Expr::Vector(..))
    }

    fn operands(&self) -> &[Expr] {
        match self {
            Expr::Variable(_) | Expr::Number(_) | Expr::Literal(..) | Expr::Thread | Expr::Block => &[],
            Expr::Cast(_, one) | Expr::Word(one, _) | Expr::Element(_, one) => std::slice::from_ref(one),
            Expr::Load(_, address) | Expr::Stream(_, address) => std::slice::from_ref(&address.base),
            Expr::Binary(_, two) | Expr::Shuffle(two) => &two[..],
            Expr::Select(three) => &three[..],
            Expr::Call(_, all) | Expr::Vector(_, all) => all,
        }
    }

    /// Calls `visit` on it and on all its parts.
    pub fn walk(&self, visit: &mut impl FnMut(&Expr)) {
        visit(self);
        self.operands().iter().for_each(|operand| operand.walk(visit));
    }
}
