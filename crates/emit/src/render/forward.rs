//! `forward()`, as FX would print it.

use std::fmt::{self, Write};

use recanon_ir::{Annotation, Arg, BinaryOp, Graph, Node, OpClass, Value};

/// Whether `;  x = None` follows the last use of each value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Frees {
    Written,
    LeftOut,
}

/// The text of `def forward(...)`, for reading: it is not indented, and does not free values after their last use.
pub fn forward_text(graph: &Graph) -> String {
    let text = method(graph, Frees::LeftOut).to_string();
    text.split_inclusive('\n').map(|line| line.strip_prefix("    ").unwrap_or(line)).collect()
}

/// The method, indented for its class.
pub(super) fn method(graph: &Graph, frees: Frees) -> impl fmt::Display {
    fmt::from_fn(move |f| forward(f, graph, frees))
}

fn forward(f: &mut fmt::Formatter, graph: &Graph, frees: Frees) -> fmt::Result {
    f.write_str("    def forward(self")?;
    for param in graph.params() {
        write!(f, ", {}", param.name)?;
        annotation(f, param.annotation.as_ref())?;
    }
    f.write_str("):\n")?;
    for (index, (node, freed)) in graph.nodes().iter().zip(last_uses(graph)).enumerate() {
        if let Some(source) = &node.source {
            writeln!(
                f,
                "{}        # {}",
                if index == 0 { "" } else { "\n" },
                source.replace(char::is_control, " ")
            )?;
        }
        write!(f, "        {}", node.name)?;
        annotation(f, node.annotation.as_ref())?;
        f.write_str(" = ")?;
        call(f, graph, node)?;
        // Eager runs need the memory back.
        if frees == Frees::Written && !freed.is_empty() {
            f.write_str(";  ")?;
            freed.iter().try_for_each(|&value| write!(f, "{} = ", graph.name_of(value)))?;
            f.write_str("None")?;
        }
        f.write_char('\n')?;
    }
    let name_of = |value| graph.name_of(value);
    let outputs: Vec<String> =
        graph.outputs().iter().map(|output| output.python(&name_of).to_string()).collect();
    match (graph.output(), &outputs[..]) {
        (Arg::List(_), [only]) => writeln!(f, "        return ({only},)"),
        (Arg::List(_), _) => writeln!(f, "        return ({})", outputs.join(", ")),
        _ => writeln!(f, "        return {}", outputs.concat()),
    }
}

fn annotation(f: &mut fmt::Formatter, annotation: Option<&Annotation>) -> fmt::Result {
    let is_plain = |text: &&str| !text.contains(|c: char| c == '"' || c == '\\' || c.is_control());
    annotation.map(Annotation::text).filter(is_plain).map_or(Ok(()), |text| write!(f, ": \"{text}\""))
}

fn call(f: &mut fmt::Formatter, graph: &Graph, node: &Node) -> fmt::Result {
    let name_of = |value| graph.name_of(value);
    let operand = |arg: &Arg| match arg.python(&name_of).to_string() {
        negative if negative.starts_with('-') => format!("({negative})"),
        text => text,
    };
    match (node.op.class(), &node.args[..]) {
        (OpClass::GetItem, [base, index]) => {
            return write!(f, "{}[{}]", operand(base), index.python(&name_of));
        }
        (OpClass::Python, [only]) if node.op.name() == "operator.neg" => {
            return write!(f, "-{}", operand(only));
        }
        (OpClass::Python, [left, right]) if let Some(op) = BinaryOp::from_name(node.op.name()) => {
            return write!(f, "{} {} {}", operand(left), op.symbol(), operand(right));
        }
        (OpClass::Python, _) => write!(f, "{}(", node.op.name())?,
        _ => write!(f, "torch.ops.{}(", node.op.name())?,
    }
    let mut separator = "";
    for arg in &node.args {
        write!(f, "{}{}", std::mem::replace(&mut separator, ", "), arg.python(&name_of))?;
    }
    for (keyword, arg) in &node.kwargs {
        write!(f, "{}{keyword} = {}", std::mem::replace(&mut separator, ", "), arg.python(&name_of))?;
    }
    f.write_char(')')
}

/// For each node, the values that nothing needs after it.
fn last_uses(graph: &Graph) -> Vec<Vec<Value>> {
    let mut needed = std::collections::HashSet::new();
    graph.output().for_each_value(&mut |value| _ = needed.insert(value));
    let mut freed = vec![Vec::new(); graph.nodes().len()];
    for (node, freed) in graph.nodes().iter().zip(&mut freed).rev() {
        node.all_args().for_each(|arg| {
            arg.for_each_value(&mut |value| freed.extend(needed.insert(value).then_some(value)))
        });
    }
    freed
}
