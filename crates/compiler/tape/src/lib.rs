//! Numbers that record how they are computed, and what is decided by them.
//!
//! A [`Traced`] number computes like a plain one. While a [`Tape`] is recorded, each operation on it is also a step of
//! that tape, and each comparison a guard. Other inputs that pass all guards would take the same path through the code,
//! so a replay of the steps gives their results without running it.
//!
//! ```
//! use recanon_ir::Scalar::Int;
//! use recanon_tape::{Size, Tape};
//!
//! let (threads, tape) = Tape::record(&[Int(100)], [0], || {
//!     let count = Size::input(100);
//!     if count % 4 == 0 { count / 4 } else { count }.blank()
//! });
//! assert_eq!(tape.replay(&[Int(36)]).map(|it| it.fill(threads)), Some(9));
//! assert!(tape.replay(&[Int(37)]).is_none());
//! ```

mod arithmetic;
mod tape;
mod traced;

pub use crate::arithmetic::{Number, Real, Size, ceil_div, gcd};
pub use crate::tape::{Blank, Replay, Tape};
pub use crate::traced::{Plain, Traced};
