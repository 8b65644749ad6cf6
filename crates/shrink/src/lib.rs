//! Makes a graph and its inputs smaller while a test still fails.
