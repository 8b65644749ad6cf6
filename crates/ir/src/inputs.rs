use std::collections::BTreeMap;

use crate::limits::MAX_TENSOR_BYTES;
use crate::spec::OtherOptions;
use crate::{Device, Generator, Scalar, SpecError, TensorSpec};

/// The option of the compact form that holds [`Inputs::guesses`].
const GUESSED: &str = "guessed";

/// One argument of `forward()`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum InputSpec {
    /// A tensor.
    Tensor(TensorSpec),
    /// A list of integers, usually a shape.
    Shape(Vec<i64>),
    /// An integer that the compiler saw as symbolic.
    SymInt(i64),
    /// Any other Python number or bool.
    Scalar(Scalar),
}

impl InputSpec {
    /// The same input, without the options that recanon does not know.
    #[must_use]
    pub fn without_notes(&self) -> InputSpec {
        let mut spec = self.clone();
        if let InputSpec::Tensor(tensor) = &mut spec {
            tensor.other_options = OtherOptions::default();
        }
        spec
    }

    /// The tensor, if this is one.
    pub fn as_tensor(&self) -> Option<&TensorSpec> {
        match self {
            InputSpec::Tensor(tensor) => Some(tensor),
            _ => None,
        }
    }
}

/// All the arguments of one call of `forward()`, in parameter order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inputs {
    specs: Vec<InputSpec>,
    alias_group_bytes: Vec<u64>,
}

impl Inputs {
    /// Checks that every tensor in an alias group lies inside that group's buffer.
    pub fn new(specs: Vec<InputSpec>, alias_group_bytes: Vec<u64>) -> Result<Inputs, SpecError> {
        if alias_group_bytes.iter().any(|&bytes| bytes > MAX_TENSOR_BYTES) {
            return Err(SpecError::TooLarge);
        }
        for (input, spec) in specs.iter().enumerate() {
            if let InputSpec::Tensor(tensor @ TensorSpec { alias_group: Some(group), .. }) = spec
                && alias_group_bytes
                    .get(*group)
                    .is_none_or(|&bytes| bytes < tensor.storage_len() * tensor.dtype().size())
            {
                return Err(SpecError::OutsideAliasGroup { input, group: *group });
            }
        }
        Ok(Inputs { specs, alias_group_bytes })
    }

    /// One spec per parameter.
    pub fn specs(&self) -> &[InputSpec] {
        &self.specs
    }

    /// The size of each shared buffer.
    pub fn alias_group_bytes(&self) -> &[u64] {
        &self.alias_group_bytes
    }

    /// The tensors, each with its parameter position.
    pub fn tensors(&self) -> impl Iterator<Item = (usize, &TensorSpec)> {
        self.specs.iter().enumerate().filter_map(|(position, spec)| Some((position, spec.as_tensor()?)))
    }

    /// The symbols whose sizes were not recorded, such as those that depend on data, with the values taken for them.
    pub fn guesses(&self) -> BTreeMap<&str, i64> {
        let notes = self.tensors().flat_map(|(_, tensor)| &tensor.other_options.0);
        let symbols =
            notes.filter(|(key, _)| key == GUESSED).filter_map(|(_, note)| note.as_object()).flatten();
        symbols.filter_map(|(symbol, size)| Some((symbol.as_str(), crate::json::to_integer(size)?))).collect()
    }

    /// The [`Inputs::guesses`] as `u0 = 32, u1 = 8`, if there are any.
    pub fn guesses_text(&self) -> Option<String> {
        let guesses =
            Vec::from_iter(self.guesses().iter().map(|(symbol, size)| format!("{symbol} = {size}")));
        (!guesses.is_empty()).then(|| guesses.join(", "))
    }

    /// Adds to the [`Inputs::guesses`]. They are a note on the first tensor, so they do not make these inputs others.
    pub fn note_guesses(&mut self, guesses: &BTreeMap<&str, i64>) {
        let all = self.guesses().into_iter().chain(guesses.clone()).collect::<BTreeMap<_, _>>();
        let note = (!all.is_empty()).then(|| serde_json::json!(all));
        let first = self.specs.iter_mut().find(|spec| spec.as_tensor().is_some());
        if let (Some(InputSpec::Tensor(tensor)), Some(note)) = (first, note) {
            tensor.other_options.0.retain(|(key, _)| key != GUESSED);
            tensor.other_options.0.push((GUESSED.into(), note));
        }
    }

    /// Changes how the tensor at `position` is filled. Does nothing if there is no tensor there.
    pub fn set_generator(&mut self, position: usize, generator: Generator) {
        if let Some(InputSpec::Tensor(tensor)) = self.specs.get_mut(position) {
            tensor.generator = Some(generator);
        }
    }

    /// As [`Inputs::set_generator`], for where it lies.
    pub fn set_device(&mut self, position: usize, device: Device) {
        if let Some(InputSpec::Tensor(tensor)) = self.specs.get_mut(position) {
            tensor.device = device;
        }
    }
}
