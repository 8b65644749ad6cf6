//! The functions and other global names that a script has of its own.

use std::sync::LazyLock;

use recanon_emit::Excerpt;

/// Each function of `helpers.py`, before those that it calls, with the imports that it needs.
pub(crate) const HELPERS: [(&str, &[&str]); 7] = [
    ("masked", &[]),
    ("fill_saved", &["import gzip", "import hashlib", "import io", "from pathlib import Path"]),
    ("fill_normal", &[]),
    ("fill_with", &[]),
    ("make_tensor", &[]),
    ("recorded_ttir", &["import os", "from pathlib import Path"]),
    ("import_kernel", &["import ast", "import importlib.util", "import os", "from pathlib import Path"]),
];

const GLOBALS: &str = "Any DEVICE Path TensorDescriptor ast gzip hashlib imported_kernel_function importlib io \
    launch_kernel make_args math os sys tk tk_layout tl torch triton \
    all dict float getattr int isinstance len list max min next print slice str sum tuple type zip";

/// What `fill_normal` calls.
pub(crate) static NORMAL: LazyLock<Excerpt> = LazyLock::new(recanon_emit::normal_generator);

/// Whether the script needs this global name for itself.
pub(crate) fn is_reserved(name: &str) -> bool {
    let functions = HELPERS.iter().map(|(helper, _)| helper).chain(&NORMAL.names).copied();
    GLOBALS.split(' ').chain(functions).any(|own| own == name)
}

/// `name`, changed if it is reserved.
pub(crate) fn free_name(name: &str) -> String {
    format!("{name}{}", if is_reserved(name) { "_" } else { "" })
}

/// The text of one of [`HELPERS`].
pub(crate) fn helper(name: &str) -> &'static str {
    let mut functions = include_str!("helpers.py").split("\n\n\n");
    functions.find(|function| function.starts_with(&format!("def {name}("))).unwrap_or_default().trim_end()
}
