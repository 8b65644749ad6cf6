//! The patterns that hold a query.

mod filter;
mod queries;
mod search;

pub use filter::Filter;
pub use queries::Queries;
pub use search::Hits;
