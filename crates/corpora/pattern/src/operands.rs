/// How the arguments of a call are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operands {
    /// As they are written.
    Exact,
    /// A call is also looked for behind casts, copies, views and `getitem`. Two values are the same if they
    /// differ only by casts, copies and views that leave no element out.
    ThroughViews,
}
