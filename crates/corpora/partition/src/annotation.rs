//! The annotations of a whole graph, such as `f32[s0, 3][3, 1]cuda:0` and `Sym(2*s0)`.

use recanon_ir::{Arg, DType, Device, Graph, Scalar, TensorSpec, Type, Value};
use recanon_scan::{Bindings, evaluate_size};

/// The value of a symbol that nothing gives one.
pub(crate) const UNKNOWN_SIZE: i64 = 32;

/// The comma-separated items of the brackets that `text` starts with, and what follows them.
fn bracketed(text: &str) -> Option<(Vec<&str>, &str)> {
    let (inner, rest) = text.strip_prefix('[')?.split_once(']')?;
    let mut depth = 0;
    let at_top = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    };
    Some((inner.split(at_top).map(str::trim).filter(|item| !item.is_empty()).collect(), rest))
}

fn symbolic(text: &str) -> Option<&str> {
    text.strip_prefix("Sym(")?.strip_suffix(')')
}

/// What `text` says, with its symbols at these values, or why that is not known.
pub(crate) fn read(text: &str, symbols: &Bindings) -> Result<Type, String> {
    if let Some(expression) = symbolic(text) {
        return Ok(Type::Constant(Arg::Scalar(Scalar::Int(evaluate_size(expression, symbols)?))));
    }
    let size = |item: &str| {
        evaluate_size(item, symbols)?.try_into().map_err(|_| format!("the size `{item:.80}` is negative"))
    };
    let sizes = |items: Vec<&str>| items.into_iter().map(size).collect::<Result<Vec<u64>, _>>();
    let (dtype, rest) = text.split_at(text.find('[').unwrap_or(0));
    let (shape, rest) =
        bracketed(rest).ok_or_else(|| format!("`{text:.80}` is neither a tensor nor a size"))?;
    let dtype = DType::from_name(dtype).ok_or_else(|| format!("the dtype `{dtype:.30}` is not known"))?;
    let (tensor, device) = match bracketed(rest) {
        Some((strides, device)) => (TensorSpec::strided(dtype, sizes(shape)?, sizes(strides)?, 0), device),
        None => (TensorSpec::contiguous(dtype, sizes(shape)?), rest),
    };
    let mut tensor = tensor.map_err(|error| error.to_string())?;
    tensor.device = if device.is_empty() { Device::Cuda } else { Device::from_name(device) };
    Ok(Type::Tensor(tensor))
}

pub(crate) fn text_of(graph: &Graph, value: Value) -> Option<&str> {
    let annotation = match value {
        Value::Param(index) => &graph.params()[index].annotation,
        Value::Node(index) => &graph.nodes()[index].annotation,
    };
    annotation.as_ref().map(|it| it.text())
}

/// That of a size, or a list of those of a tensor's sizes and a list of those of its strides.
pub(crate) fn expressions(text: &str) -> Option<serde_json::Value> {
    symbolic(text).map(Into::into).or_else(|| {
        let (shape, rest) = bracketed(&text[text.find('[')?..])?;
        Some(serde_json::json!([shape, bracketed(rest)?.0]))
    })
}

/// Whether `text` gives strides, as the annotations of a whole graph do and those of a region do not.
pub(crate) fn has_strides(text: &str) -> bool {
    text.contains("][")
}

/// Gives a value to each symbol and each call that stands alone in `text`, from the value that `text` annotates.
///
/// A call is not left to be worked out from its text, in which sympy has cut each float to 15 digits.
pub(crate) fn bind(text: &str, input: &Type, symbols: &mut Bindings) {
    let pairs: Vec<(&str, i64)> = match input {
        Type::Constant(value) => symbolic(text).zip(value.as_int()).into_iter().collect(),
        Type::Tensor(tensor) => {
            let (shape, rest) =
                text.find('[').and_then(|start| bracketed(&text[start..])).unwrap_or_default();
            let strides = bracketed(rest).unwrap_or_default().0;
            let values = tensor.shape().iter().chain(tensor.strides()).map(|&size| size as i64);
            shape.into_iter().chain(strides).zip(values).collect()
        }
        _ => Vec::new(),
    };
    for (symbol, value) in pairs.into_iter().filter(|(text, _)| is_symbol(text) || is_call(text)) {
        symbols.entry(symbol.into()).or_insert(value);
    }
}

pub(crate) fn symbols(text: &str) -> impl Iterator<Item = &str> {
    let sizes = text.find(['[', '(']).map_or("", |start| &text[start..]);
    sizes.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| is_symbol(word))
}

fn is_call(text: &str) -> bool {
    text.starts_with(char::is_uppercase) && text.ends_with(')')
}

/// `s0` for a size of the inputs, `u0` for one that depends on data.
pub(crate) fn is_symbol(word: &str) -> bool {
    word.strip_prefix(['s', 'u']).is_some_and(|number| number.parse::<u32>().is_ok())
}
