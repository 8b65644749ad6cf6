//! The patterns and the whole graphs that hold a query.

mod filter;
mod in_graphs;
mod queries;
mod search;

pub use filter::Filter;
pub use in_graphs::GraphHits;
pub use queries::Queries;
pub use search::Hits;
