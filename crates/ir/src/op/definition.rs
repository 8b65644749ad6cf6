//! What can be said of an operator, beyond its schemas.

use super::shape_rule::ShapeRule;

/// How much of its first argument an operator hands on without computing anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Passage {
    /// Every element: a cast, a copy or a change of shape.
    Whole,
    /// Perhaps not all: a slice, or one of several results.
    Part,
}

/// How an operator touches memory, for counting bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Access {
    /// Reads nothing, and shows the memory of its first argument.
    View,
    /// As `View` if the strides allow it, else as `Elementwise`.
    ViewOrCopy,
    /// Looks only at sizes and strides.
    Sizes,
    /// Reads one element of each operand for each of its result.
    Elementwise,
    /// As `Elementwise`, but reads nothing of its first argument.
    Overwrite,
    /// As `Elementwise`, but a mask says which operand counts.
    Select,
    /// Each element of its operand goes into one of its result.
    Reduce,
    /// Each element of its result is one of an operand, and all of those are used.
    Concatenate,
    /// As `Concatenate`, but it may leave elements out.
    Assemble,
    /// Its whole result takes all of its operands.
    Whole,
    /// Reads as much of its first argument as it returns.
    Gather,
    /// Its first argument, with other values where indices say.
    Scatter,
    /// Its first argument, with `src` in place of one view of it.
    Replace,
    /// Reads the windows of its operand, which may have gaps between them.
    Pool,
    /// May read all of every operand, or may not.
    Other,
}

/// Where the values of a result lie, given where those of the operands do.
#[derive(Clone, Copy, Debug)]
pub enum Range {
    /// Among the values in these slots.
    Among(&'static [usize]),
    /// Between 0 and the values of the first operand.
    FirstOrZero,
    /// Between these two, whatever the operands are.
    Within(f64, f64),
    /// The same, but the bounds are far too wide to call an index unsafe by.
    LooselyWithin(f64, f64),
    /// This function of the first operand, which only rises or only falls. It gives the nearest value outside the
    /// operator's domain, since that is the concern of the node itself and not of its users.
    Monotonic(fn(f64) -> f64),
    /// This function of the first two operands, which is monotonic in each.
    MonotonicInBoth(fn(f64, f64) -> f64),
    /// Whether it holds when the first operand is below, equal to, and above the second.
    Comparison([bool; 3]),
}

/// Where an operand must lie for the result to be finite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Domain {
    /// Above this.
    Above(f64),
    /// Between these two.
    Between(f64, f64),
    /// On one side of 0.
    Divisor,
    /// Low enough that this multiple of it has an exponential that the result's type holds.
    Exponent(f64),
    /// Small enough that the result's type holds this power of it.
    Base(f64),
}

/// All that recanon knows of one operator.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Definition {
    /// The overloads that its shape rule, passage and commutativity hold for. The rest holds for every overload
    /// of those names.
    pub overloads: &'static [&'static str],
    pub(crate) shape: Option<ShapeRule>,
    /// `None` where its class tells.
    pub(crate) access: Option<Access>,
    pub(crate) passage: Option<Passage>,
    pub(crate) commutes: bool,
    /// `None` if nothing is known, or if it takes a rule of its own in `recanon-analysis`.
    pub range: Option<Range>,
    /// The slots that not every value suits.
    pub domain: Option<(&'static [usize], Domain)>,
    /// Whether the result is infinite where that operand is 0, though it is no divisor.
    pub has_pole: bool,
    /// Whether an operand of infinity can give a finite result.
    pub saturates: bool,
    /// Whether the result has the elements of the first argument in their order.
    pub keeps_order: bool,
    /// Whether it looks at the storage under its first argument, so that strides decide its values.
    pub reads_storage: bool,
    /// Whether the result holds whatever its memory did.
    pub is_uninitialised: bool,
}

impl Definition {
    pub(super) const fn of(overloads: &'static [&'static str]) -> Definition {
        Definition {
            overloads,
            shape: None,
            access: None,
            passage: None,
            commutes: false,
            range: None,
            domain: None,
            has_pole: false,
            saturates: false,
            keeps_order: false,
            reads_storage: false,
            is_uninitialised: false,
        }
    }

    pub(super) const fn shape(self, rule: ShapeRule) -> Definition {
        Definition { shape: Some(rule), ..self }
    }

    pub(super) const fn access(self, access: Access) -> Definition {
        Definition { access: Some(access), ..self }
    }

    pub(super) const fn passes(self, passage: Passage) -> Definition {
        Definition { passage: Some(passage), ..self }
    }

    pub(super) const fn commutes(self) -> Definition {
        Definition { commutes: true, ..self }
    }

    pub(super) const fn range(self, range: Range) -> Definition {
        Definition { range: Some(range), ..self }
    }

    pub(super) const fn domain(self, slots: &'static [usize], domain: Domain) -> Definition {
        Definition { domain: Some((slots, domain)), ..self }
    }

    pub(super) const fn pole(self) -> Definition {
        Definition { has_pole: true, ..self }
    }

    pub(super) const fn saturates(self) -> Definition {
        Definition { saturates: true, ..self }
    }

    pub(super) const fn keeps_order(self) -> Definition {
        Definition { keeps_order: true, ..self }
    }

    pub(super) const fn reads_storage(self) -> Definition {
        Definition { reads_storage: true, ..self }
    }

    pub(super) const fn uninitialised(self) -> Definition {
        Definition { is_uninitialised: true, ..self }
    }
}
