/// Why a graph is not compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It calls this operator.
    #[error("{0} is not supported")]
    Operator(String),
    /// It has a tensor of this type.
    #[error("{} is not supported", .0.torch_name())]
    DType(recanon_ir::DType),
    /// It calls an operator in a way that PyTorch refuses too, or that has no lowering.
    #[error("{operator}: {reason}")]
    Call {
        /// The operator's name.
        operator: String,
        /// What is wrong with the call.
        reason: String,
    },
    /// It is beyond a limit, or returns something other than tensors and constants.
    #[error("{0}")]
    Graph(String),
    /// A pass made something that breaks the rules of its form, which is a fault of the compiler.
    #[error("the compiler made {made} that it cannot use: {problem}")]
    Defect {
        /// What the pass makes.
        made: &'static str,
        /// Where the rule is broken, and how.
        problem: String,
    },
}
