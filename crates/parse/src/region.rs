//! A whole file: its graph, and the inputs that it declares.

use std::borrow::Cow;

use recanon_ir::limits::MAX_FILE_BYTES;
use recanon_ir::{DType, Generator, Graph, InputSpec, Inputs, Scalar, TensorSpec};

use crate::ParseError;
use crate::error::Problem;
use crate::eval::{Declared, Evaluator};
use crate::forward::{self, Kind};
use crate::syntax::ast::{self, Function, Stmt, StmtKind};
use crate::syntax::{self, Slim};

/// A captured region, read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Region {
    /// The body of `forward()`. Tensors that it reads from `self` are its last parameters.
    pub graph: Graph,
    /// One input per parameter.
    pub inputs: Inputs,
    /// What was repaired on the way.
    pub warnings: Vec<String>,
}

/// Reads the graph of a Python file and the inputs that the file declares.
pub fn parse_region(bytes: &[u8]) -> Result<Region, ParseError> {
    read(bytes, Wanted::Inputs)
}

/// Reads only the graph, for files whose inputs are stored elsewhere.
pub fn parse_graph(bytes: &[u8]) -> Result<Graph, ParseError> {
    read(bytes, Wanted::Graph).map(|region| region.graph)
}

/// As [`parse_graph`], but quicker: of the code that makes inputs, only brackets and strings are checked.
pub(crate) fn skim_graph(bytes: &[u8]) -> Result<Graph, ParseError> {
    read(bytes, Wanted::GraphAlone).map(|region| region.graph)
}

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Inputs,
    Graph,
    GraphAlone,
}

/// Reads a signature such as `(T([4, 8], f32, stride=(1, 4)), S([32]))`, in either form of `shapes.txt`.
pub fn parse_signature(text: &str) -> Result<Inputs, ParseError> {
    check_size(text.len())?;
    let slim = Slim::new(text.trim())?;
    let statements = syntax::parse(&slim).map_err(|problem| slim.locate(problem))?;
    Evaluator::signature(&slim.text, &statements).map_err(|problem| slim.locate(problem))
}

fn check_size(bytes: usize) -> Result<(), ParseError> {
    if bytes as u64 > MAX_FILE_BYTES {
        return Err(ParseError::new(format!("larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(())
}

pub(crate) fn source_of(bytes: &[u8]) -> Result<Cow<'_, str>, ParseError> {
    check_size(bytes.len())?;
    crate::decode::decode(bytes).map(crate::script::mend)
}

fn read(bytes: &[u8], wanted: Wanted) -> Result<Region, ParseError> {
    let source = source_of(bytes)?;
    let slim = if wanted == Wanted::GraphAlone { Slim::for_graph(&source) } else { Slim::new(&source) }?;
    let mut region = read_slim(&slim, wanted == Wanted::Inputs)?;
    region.graph.imports = crate::imports::needed(&region.graph, &slim.imports);
    Ok(region)
}

fn read_slim(slim: &Slim, with_inputs: bool) -> Result<Region, ParseError> {
    let locate = |problem| slim.locate(problem);
    let module = syntax::parse(slim).map_err(locate)?;
    let (class, function) = find_forward(&module)?;
    let mut evaluator = Evaluator::new(&slim.text, &module, class).map_err(locate)?;
    if let Some(decorator) = &function.decorator {
        return Err(locate(evaluator.cannot_read(decorator)));
    }
    if !with_inputs {
        let forward =
            forward::read(function, &slim.comments, Kind::Region(&[]), &mut evaluator).map_err(locate)?;
        return Ok(Region { graph: forward.graph, inputs: Inputs::default(), warnings: Vec::new() });
    }

    let (declared, span) = match evaluator.declared_inputs(function)?.map_err(locate)? {
        Declared::Objects(objects, span) => {
            let objects: Vec<_> = objects.into_iter().collect::<Result<_, _>>().map_err(locate)?;
            (evaluator.to_inputs(&objects, &span).map_err(locate)?, span)
        }
        Declared::Signature(text) => {
            let inputs = parse_signature(&text);
            (
                inputs.map_err(|error| ParseError::new(format!("in _shapes_config: {}", error.message)))?,
                function.name_span.clone(),
            )
        }
    };
    let expected = function.inputs().0.len();
    if declared.specs().len() != expected {
        return Err(locate(Problem::new(&span, arity_message(expected, declared.specs().len()))));
    }
    let placeholders: Vec<usize> =
        declared.tensors().filter(|(_, tensor)| is_placeholder(tensor)).map(|(at, _)| at).collect();
    let forward = forward::read(function, &slim.comments, Kind::Region(&placeholders), &mut evaluator)
        .map_err(locate)?;
    if forward.attributes.is_empty() && forward.overwritten.is_empty() {
        return Ok(Region { graph: forward.graph, inputs: declared, warnings: Vec::new() });
    }

    let (mut specs, mut warnings) = (declared.specs().to_vec(), Vec::new());
    for &index in &forward.overwritten {
        let param = &forward.graph.params()[index];
        if let Some((dtype, shape)) = param.annotation.as_ref().and_then(|annotation| annotation.tensor()) {
            specs[index] = InputSpec::Tensor(TensorSpec::contiguous(dtype, shape).map_err(ParseError::new)?);
            warnings.push(format!(
                "the capture lost its input `{}`; it was rebuilt from its annotation",
                param.name
            ));
        }
    }
    let attributes: Vec<_> = forward.attributes.into_iter().collect::<Result<_, _>>().map_err(locate)?;
    let attributes = evaluator.to_inputs(&attributes, &function.name_span).map_err(locate)?;
    specs.extend(attributes.tensors().map(|(_, tensor)| {
        let mut tensor = tensor.clone();
        tensor.alias_group = None;
        InputSpec::Tensor(tensor)
    }));
    if specs.len() != forward.graph.params().len() {
        return Err(locate(Problem::new(
            &function.name_span,
            "forward() reads an attribute that is not a tensor",
        )));
    }
    let inputs = Inputs::new(specs, declared.alias_group_bytes().to_vec()).map_err(ParseError::new)?;
    Ok(Region { graph: forward.graph, inputs, warnings })
}

pub(crate) fn arity_message(parameters: usize, inputs: usize) -> String {
    format!("forward() has {parameters} parameter(s), but {inputs} input(s) are given")
}

/// Whether `tensor` is what `torch.tensor(1)` gives.
fn is_placeholder(tensor: &TensorSpec) -> bool {
    tensor.dtype() == DType::I64
        && tensor.shape().is_empty()
        && tensor.generator == Some(Generator::Const(Scalar::Int(1)))
}

/// The body of `class Repro`, or else of the last class that has a `forward()`, and that method.
pub(crate) fn find_forward<'a>(
    module: &'a [Stmt<'a>],
) -> Result<(&'a [Stmt<'a>], &'a Function<'a>), ParseError> {
    let classes = module.iter().filter_map(|statement| match &statement.kind {
        StmtKind::Class { name, body } => {
            Some((*name == "Repro", body.as_slice(), ast::function(body, "forward")?))
        }
        _ => None,
    });
    let best = classes.max_by_key(|(is_repro, ..)| *is_repro).map(|(_, body, forward)| (body, forward));
    best.ok_or_else(|| ParseError::new("there is no class with a forward() method"))
}
