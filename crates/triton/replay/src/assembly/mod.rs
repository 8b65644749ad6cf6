//! From recorded PTX to what the driver is handed. Triton loads a CUBIN from its own `ptxas`, which may know a later
//! PTX than the driver does, and which takes options that the driver does not.

mod assembler;
mod places;
mod ptxas;

pub use assembler::{Assembler, Code, Registers};
