//! Inputs that take an operand out of its operator's domain, and so give NaN or infinities.

mod positive;
mod search;
mod sites;

use recanon_ir::Inputs;

use crate::ranges::{self, Ranges, Typed};
pub(crate) use sites::{may_leave_domain, poles};

/// Keeps each operand in its domain, where other generators can.
pub(crate) fn keep_inside(typed: Typed, inputs: &mut Inputs) {
    let sites = sites::all(typed);
    if !sites.is_empty() {
        let mut ranges = Ranges::open(typed, &ranges::drawn(inputs));
        positive::make_positive(typed, &sites, &mut ranges, inputs);
        search::try_other_ranges(typed, &sites, ranges, inputs);
    }
}
