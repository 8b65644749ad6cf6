//! A pattern language over graphs, its compiler and machine, and rewrites.
