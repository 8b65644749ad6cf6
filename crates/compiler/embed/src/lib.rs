//! Puts a dependency's shared library into a program, which stable Cargo has no setting for.

use std::env::consts::DLL_EXTENSION;
use std::path::Path;

use proc_macro::TokenStream;

/// The bytes of the `cdylib` of the named crate, as an `Option<&[u8]>`. It is `None` if nothing is being linked, as
/// under `cargo check`.
///
/// The crate must be a dependency that is also an `rlib`. Cargo builds both side by side, and tells rustc where.
#[proc_macro]
pub fn shared_library(name: TokenStream) -> TokenStream {
    let start = format!("{name}=");
    let library = |word: std::ffi::OsString| {
        let rlib = word.to_str()?.strip_prefix(&start).filter(|path| path.ends_with(".rlib"))?;
        Some(Path::new(rlib).with_extension(DLL_EXTENSION))
    };
    let code = match std::env::args_os().find_map(library) {
        Some(path) => format!("Some(include_bytes!({path:?}).as_slice())"),
        None => "None".into(),
    };
    code.parse().expect("a path prints as a literal")
}
