//! Changing many files of a folder in one step.

mod changes;
mod exchange;
mod journal;
mod swap;

pub use changes::{Changes, Content};
pub use swap::{FolderSwap, is_scratch, read_whole};
