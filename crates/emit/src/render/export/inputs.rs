//! `make_inputs()`: one line for each input, after the buffers that some of them lie in.

use recanon_ir::{DType, Generator, Graph, InputSpec, Inputs, TensorSpec};

use super::Placement;
use super::values::{Values, is_ordered};

pub(super) fn function(graph: &Graph, inputs: &Inputs, placement: &Placement) -> String {
    let mut body = Body { placement, statements: Vec::new(), buffers: 0 };
    let shared: Vec<Option<Buffer>> = (inputs.alias_group_bytes().iter().enumerate())
        .map(|(group, &bytes)| {
            let tensors = inputs.tensors().map(|(_, tensor)| tensor);
            body.buffer(tensors.filter(|tensor| tensor.alias_group == Some(group)).collect(), bytes)
        })
        .collect();
    let items = inputs.specs().iter().zip(graph.params()).map(|(spec, param)| {
        let expression = match spec {
            InputSpec::Tensor(tensor) => {
                match tensor.alias_group.and_then(|group| shared.get(group)?.as_ref()) {
                    Some(buffer) => buffer.view(tensor, tensor.shape()),
                    None => body.tensor(tensor),
                }
            }
            InputSpec::Shape(sizes) => format!("{sizes:?}"),
            InputSpec::SymInt(value) => value.to_string(),
            InputSpec::Scalar(value) => value.to_string(),
            _ => "None".into(),
        };
        format!("        {expression},  # {}\n", param.name)
    });
    let items: String = items.collect();
    format!(
        "def make_inputs(device=\"{}\", seed=0):\n    torch.manual_seed(seed)\n{}    return [{}]\n",
        placement.target.name().replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "?"),
        body.statements.iter().map(|statement| format!("    {statement}\n")).collect::<String>(),
        if items.is_empty() { items } else { format!("\n{items}    ") },
    )
}

/// A named vector that inputs are views of.
struct Buffer {
    name: String,
    dtype: DType,
}

impl Buffer {
    fn view(&self, tensor: &TensorSpec, shape: &[u64]) -> String {
        let cast = if tensor.dtype() == self.dtype {
            String::new()
        } else {
            format!(".view(torch.{})", tensor.dtype().torch_name())
        };
        format!("{}{cast}{}", self.name, as_strided(tensor, shape))
    }
}

struct Body<'a> {
    placement: &'a Placement,
    statements: Vec<String>,
    buffers: usize,
}

impl Body<'_> {
    fn values<'t>(&self, tensor: &'t TensorSpec) -> Values<'t> {
        let device = if self.placement.stays(&tensor.device) { "\"cpu\"" } else { "device" };
        Values { generator: tensor.generator.as_ref(), dtype: tensor.dtype(), device }
    }

    fn tensor(&mut self, tensor: &TensorSpec) -> String {
        let (values, view) = (self.values(tensor), as_strided(tensor, tensor.shape()));
        let distinct = distinct_shape(tensor);
        let is_packed = TensorSpec::strided(tensor.dtype(), distinct.clone(), tensor.strides().to_vec(), 0)
            .is_ok_and(|layout| layout.is_contiguous() && tensor.offset() == 0);
        if tensor.has_default_strides() && tensor.offset() == 0 {
            values.of_shape(tensor.shape())
        } else if !is_ordered(values.generator) {
            values.of_shape(&[tensor.storage_len()]) + &view
        } else if is_packed {
            self.distinct_values(tensor) + &view
        } else {
            let buffer = self.buffer(vec![tensor], tensor.storage_len() * tensor.dtype().size());
            buffer.map(|buffer| buffer.view(tensor, tensor.shape())).unwrap_or_default()
        }
    }

    /// The values of the elements that no zero stride repeats, contiguous.
    fn distinct_values(&self, tensor: &TensorSpec) -> String {
        let distinct = distinct_shape(tensor);
        if !matches!(tensor.generator, Some(Generator::Data(_))) || distinct == tensor.shape() {
            return self.values(tensor).of_shape(&distinct);
        }
        let slices: Vec<String> = distinct.iter().map(|size| format!(":{size}")).collect();
        format!("{}[{}].contiguous()", self.values(tensor).of_shape(tensor.shape()), slices.join(", "))
    }

    /// Defines and fills the buffer under `tensors`. Where they overlap, the narrowest range is written last.
    fn buffer(&mut self, mut tensors: Vec<&TensorSpec>, bytes: u64) -> Option<Buffer> {
        tensors.sort_by(|a, b| self.values(b).width().total_cmp(&self.values(a).width()));
        let widest = *tensors.first()?;
        let mut filler = self.values(widest);
        if is_ordered(filler.generator) {
            filler.generator = None;
        }
        let unit = tensors.iter().map(|tensor| tensor.dtype().size()).max()?;
        let buffer = Buffer { name: format!("buffer{}", self.buffers), dtype: widest.dtype() };
        self.buffers += 1;
        let length = bytes.next_multiple_of(unit) / buffer.dtype.size();
        self.statements.push(format!("{} = {}", buffer.name, filler.of_shape(&[length])));
        for tensor in tensors {
            if tensor.dtype() != buffer.dtype || tensor.generator.as_ref() != filler.generator {
                let view = buffer.view(tensor, &distinct_shape(tensor));
                self.statements.push(format!("{view}.copy_({})", self.distinct_values(tensor)));
            }
        }
        Some(buffer)
    }
}

/// The shape without the repeats of zero strides, which cannot be written to.
fn distinct_shape(tensor: &TensorSpec) -> Vec<u64> {
    let dims = tensor.shape().iter().zip(tensor.strides());
    dims.map(|(&size, &stride)| if stride == 0 { size.min(1) } else { size }).collect()
}

fn as_strided(tensor: &TensorSpec, shape: &[u64]) -> String {
    match tensor.offset() {
        0 => format!(".as_strided({shape:?}, {:?})", tensor.strides()),
        offset => format!(".as_strided({shape:?}, {:?}, {offset})", tensor.strides()),
    }
}
