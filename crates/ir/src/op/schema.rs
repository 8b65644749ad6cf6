//! What PyTorch declares of an overload.

use crate::{Arg, Scalar};

/// The broad kind of an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OpClass {
    /// Works element by element.
    Pointwise,
    /// Carries PyTorch's reduction tag.
    Reduction,
    /// May return the memory of its first argument.
    View,
    /// Returns nothing, and is called for its effect, such as an assertion.
    Effect,
    /// Picks one of several results: `value[i]`.
    GetItem,
    /// Python arithmetic on symbolic numbers: `operator.mul`, `math.ceil`, `torch.sym_max`.
    Python,
    /// In the operator table, and none of the above.
    Other,
    /// Under `torch.ops`, but without a schema that recanon knows: a custom operator, say.
    Unknown,
}

/// One argument in an operator's schema.
#[derive(Debug)]
pub struct Slot {
    name: &'static str,
    type_name: &'static str,
    default: Option<Arg>,
    keyword_only: bool,
    is_promoted: bool,
}

impl Slot {
    /// The keyword that names the slot.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The type as the schema spells it, such as `SymInt[]` or `int?`.
    pub fn type_name(&self) -> &'static str {
        self.type_name
    }

    /// The value of the slot when a call leaves it out.
    pub fn default(&self) -> Option<&Arg> {
        self.default.as_ref()
    }

    /// Whether the slot can be given by keyword only.
    pub fn is_keyword_only(&self) -> bool {
        self.keyword_only
    }

    /// Whether the operator writes to the tensors in this slot.
    pub fn is_written(&self) -> bool {
        self.type_name.contains('!')
    }

    /// Whether its type counts toward that of a pointwise result. Others, such as `alpha`, only scale or choose.
    pub(crate) fn is_promoted(&self) -> bool {
        self.is_promoted
    }

    /// Whether numbers here are sizes or constants. Dimensions and modes are part of the program instead.
    pub fn holds_quantities(&self) -> bool {
        // A plain `int` is usually a dimension or a mode, so only these count.
        const SIZES: &str = "count decimals diagonal dilation divisor_override groups index kernel_size offset \
                             output_size padding size step stride";
        !self.type_name.starts_with("int") || SIZES.split(' ').any(|name| name == self.name)
    }
}

pub(super) fn slots(signature: &'static str) -> Vec<Slot> {
    let mut keyword_only = false;
    let slot = |text: &'static str| {
        keyword_only |= text == "*";
        let (declaration, default) =
            text.split_once('=').map_or((text, None), |(left, right)| (left, Some(right)));
        let (type_name, name) = declaration.rsplit_once(' ')?;
        let is_promoted = match name {
            "condition" | "mask" => false,
            "self" | "other" | "exponent" | "min" | "max" | "weight" => true,
            _ => type_name.starts_with("Tensor"),
        };
        Some(Slot { name, type_name, default: default.map(default_value), keyword_only, is_promoted })
    };
    signature.split("; ").filter_map(slot).collect()
}

fn default_value(text: &str) -> Arg {
    match text {
        "None" => Arg::None,
        _ if let Some(items) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) => {
            Arg::List(items.split(", ").filter(|item| !item.is_empty()).map(default_value).collect())
        }
        "True" | "False" => Arg::Scalar(Scalar::Bool(text == "True")),
        _ => match (text.parse(), text.parse()) {
            (Ok(int), _) => Arg::Scalar(Scalar::Int(int)),
            (_, Ok(float)) => Arg::Scalar(Scalar::Float(float)),
            _ => Arg::Str(text.trim_matches('"').into()),
        },
    }
}
