//! What `ab` knows of a point beyond the figures of its two sides.

use serde::{Deserialize, Serialize};

/// It holds only between the two results that have its `id`. The base's has nothing else.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pair {
    /// A digest of the point and of all that each side runs for it.
    pub id: String,
    /// None if neither side could write any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    /// What differs among the things that act on the code after it is written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<String>,
    /// From the base's code to the head's.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub diff: String,
    /// The diff in short: `+NAME` and `-NAME` for what is called more or less often, `~NAME` for a setting.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<String>,
    /// How many the base's code has, and the head's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernels: Option<[u64; 2]>,
    /// None if the head was not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub numerics: Option<Numerics>,
    /// What the judge has found, unless the head is right.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    /// If the sides were timed in turns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
    /// The same with coordinate descent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tuned_difference: Option<Difference>,
}

/// Whether both sides run the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Code {
    /// They are shown to.
    Same,
    /// They may not.
    Changed,
}

/// The head's results, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Numerics {
    /// They are the base's, bit for bit.
    Same,
    /// They differ, and are right.
    Within,
    /// They differ, and the judge cannot tell, or finds the base wrong too.
    Unjudged,
    /// They are wrong.
    Wrong,
}

/// What the turns of two sides have shown, in microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// The verdict.
    pub shift: Shift,
    /// The head's time less the base's, from the median ratio of their rounds.
    pub difference_us: f64,
    /// Its standard error.
    pub error_us: f64,
    /// The largest difference that noise can explain.
    pub threshold_us: f64,
    /// The rounds that each side had.
    pub rounds: usize,
    /// 2 if the first measurement found it to have moved. The figures are of the last.
    pub measurements: usize,
}

/// Where the head's time is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shift {
    /// Above the base's.
    Slower,
    /// Below it.
    Faster,
    /// Close to it.
    Same,
    /// It is not known.
    Inconclusive,
}

impl Shift {
    /// Whether it is slower or faster.
    pub fn has_moved(self) -> bool {
        matches!(self, Shift::Slower | Shift::Faster)
    }
}
