//! Launches and times the PTX that a Triton trace recorded.
