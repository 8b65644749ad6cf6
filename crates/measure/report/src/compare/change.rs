use serde::Serialize;

/// What became of a point or a model. The worst news sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    /// Measured in the base, and failed in the head.
    Broken,
    /// Slower, by more than noise.
    Slower,
    /// Faster, by more than noise.
    Faster,
    /// Neither, as far as the measurements tell, but they do not show it to be the same.
    Inconclusive,
    /// Shown to differ by little or nothing.
    Same,
    /// Failed in the base, and measured in the head.
    Fixed,
    /// Measured in neither.
    Unmeasured,
    /// Measured in the base; the head skipped it or lacks it.
    OnlyBase,
    /// The reverse.
    OnlyHead,
}
