//! One point as a file that needs only PyTorch.

mod comparison;
mod file;
mod imports;
mod inputs;
mod placement;
mod public_text;
mod rule;
mod runnable;
mod template;
mod timing;

pub use self::file::{ExportOptions, export};
pub use self::rule::JUDGE_MODULES;
pub use self::runnable::Runnable;
pub use self::template::{is_same_template, template};
pub use self::timing::timing_script;
