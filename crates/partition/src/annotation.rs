//! The annotations of a whole graph, such as `f32[s0, 3][3, 1]cuda:0` and `Sym(2*s0)`.

use recanon_ir::{Arg, DType, Device, Scalar, TensorSpec, Type};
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

/// What `text` says, with its symbols at these values.
pub(crate) fn read(text: &str, symbols: &Bindings) -> Option<Type> {
    if let Some(expression) = symbolic(text) {
        return Some(Type::Constant(Arg::Scalar(Scalar::Int(evaluate_size(expression, symbols)?))));
    }
    let sizes = |items: Vec<&str>| {
        items
            .into_iter()
            .map(|item| evaluate_size(item, symbols)?.try_into().ok())
            .collect::<Option<Vec<u64>>>()
    };
    let (dtype, rest) = text.split_at(text.find('[')?);
    let (dtype, (shape, rest)) = (DType::from_name(dtype)?, bracketed(rest)?);
    let (mut tensor, device) = match bracketed(rest) {
        Some((strides, device)) => {
            (TensorSpec::strided(dtype, sizes(shape)?, sizes(strides)?, 0).ok()?, device)
        }
        None => (TensorSpec::contiguous(dtype, sizes(shape)?).ok()?, rest),
    };
    tensor.device = if device.is_empty() { Device::Cuda } else { Device::from_name(device) };
    Some(Type::Tensor(tensor))
}

/// Whether `text` gives strides, as the annotations of a whole graph do and those of a region do not.
pub(crate) fn has_strides(text: &str) -> bool {
    text.contains("][")
}

/// Gives a value to each symbol that stands alone in `text`, from the input that `text` annotates.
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
    for (symbol, value) in pairs.into_iter().filter(|(text, _)| is_symbol(text)) {
        symbols.entry(symbol.into()).or_insert(value);
    }
}

/// Gives a value to the symbols in `text` that have none, and adds them to `guessed`.
pub(crate) fn guess(text: &str, symbols: &mut Bindings, guessed: &mut Vec<String>) {
    let sizes = text.find(['[', '(']).map_or("", |start| &text[start..]);
    for symbol in sizes.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| is_symbol(word)) {
        if !symbols.contains_key(symbol) {
            symbols.insert(symbol.into(), UNKNOWN_SIZE);
            guessed.push(symbol.into());
        }
    }
}

/// `s0` for a size of the inputs, `u0` for one that depends on data.
fn is_symbol(word: &str) -> bool {
    word.strip_prefix(['s', 'u']).is_some_and(|number| number.parse::<u32>().is_ok())
}
