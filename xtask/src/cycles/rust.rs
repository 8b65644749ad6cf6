//! Reads the modules of a Rust crate, without its tests.

use std::path::{Path, PathBuf};

use anyhow::Context;
use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, ItemMod, Meta, Token, UseTree};

use super::tree::{Mention, Module, Segments, Tree};

pub fn read(name: &str, root_file: &Path) -> anyhow::Result<Tree> {
    let mut tree = Tree::default();
    let folder = root_file.parent().context("a crate's root is a file")?;
    add_file(&mut tree, vec![name.to_owned()], root_file, folder)?;
    Ok(tree)
}

/// `folder` holds the files of the module's children.
fn add_file(tree: &mut Tree, path: Segments, file: &Path, folder: &Path) -> anyhow::Result<()> {
    let context = || format!("cannot read {}", file.display());
    let syntax =
        syn::parse_file(&std::fs::read_to_string(file).with_context(context)?).with_context(context)?;
    if is_for_tests(&syntax.attrs) { Ok(()) } else { add_items(tree, path, &syntax.items, file, folder) }
}

fn add_items(
    tree: &mut Tree,
    path: Segments,
    items: &[Item],
    file: &Path,
    folder: &Path,
) -> anyhow::Result<()> {
    let mut reader =
        Reader { module: Module { file: file.to_owned(), ..Module::default() }, children: Vec::new() };
    items.iter().for_each(|item| reader.visit_item(item));
    for child in reader.children {
        let name = name_of(&child.ident);
        let folder = folder.join(&name);
        let path = [&path[..], &[name]].concat();
        match &child.content {
            Some((_, items)) => add_items(tree, path, items, file, &folder)?,
            None => add_file(tree, path, &file_of(&folder), &folder)?,
        }
    }
    tree.modules.insert(path, reader.module);
    Ok(())
}

fn file_of(folder: &Path) -> PathBuf {
    let inside = folder.join("mod.rs");
    if inside.exists() { inside } else { folder.with_extension("rs") }
}

fn name_of(ident: &Ident) -> String {
    syn::ext::IdentExt::unraw(ident).to_string()
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    fn needs_test(condition: &Meta) -> bool {
        match condition {
            Meta::List(list) if list.path.is_ident("cfg") || list.path.is_ident("all") => list
                .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
                .is_ok_and(|conditions| conditions.iter().any(needs_test)),
            _ => condition.path().is_ident("test"),
        }
    }
    attributes.iter().any(|attribute| needs_test(&attribute.meta))
}

struct Reader<'ast> {
    module: Module,
    children: Vec<&'ast ItemMod>,
}

impl Reader<'_> {
    fn import(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |ident| [prefix, &[name_of(ident)]].concat();
        let (path, span) = match tree {
            UseTree::Path(path) => return self.import(&with(&path.ident), &path.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.import(prefix, tree)),
            UseTree::Glob(glob) => {
                self.module.globs.push(prefix.to_vec());
                (prefix.to_vec(), glob.star_token.spans[0])
            }
            UseTree::Name(name) => {
                let path = if name.ident == "self" { prefix.to_vec() } else { with(&name.ident) };
                self.module.imports.extend(path.last().map(|name| (name.clone(), path.clone())));
                (path, name.ident.span())
            }
            UseTree::Rename(rename) => {
                self.module.imports.push((name_of(&rename.rename), with(&rename.ident)));
                (with(&rename.ident), rename.ident.span())
            }
        };
        self.module.mentions.push(Mention { path, line: span.start().line, is_import: true });
    }

    fn mention<'a>(&mut self, idents: impl Iterator<Item = &'a Ident>) {
        let mut idents = idents.peekable();
        if let Some(line) = idents.peek().map(|first| first.span().start().line) {
            self.module.mentions.push(Mention {
                path: idents.map(name_of).collect(),
                line,
                is_import: false,
            });
        }
    }

    /// The arguments of a macro have no grammar, so any names joined by `::` are taken for a path.
    fn mention_paths_in(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens {
            match token {
                TokenTree::Punct(punct) if punct.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(ident) if colons == 2 => path.push(ident),
                TokenTree::Ident(ident) => self.mention(std::mem::replace(&mut path, vec![ident]).iter()),
                TokenTree::Group(group) => self.mention_paths_in(group.stream()),
                _ => {}
            }
            colons = 0;
        }
        self.mention(path.iter());
    }
}

impl<'ast> Visit<'ast> for Reader<'ast> {
    fn visit_item(&mut self, item: &'ast Item) {
        let (attributes, name) = match item {
            Item::Const(item) => (&item.attrs, Some(&item.ident)),
            Item::Enum(item) => (&item.attrs, Some(&item.ident)),
            Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
            Item::Impl(item) => (&item.attrs, None),
            Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
            Item::Mod(item) => (&item.attrs, None),
            Item::Static(item) => (&item.attrs, Some(&item.ident)),
            Item::Struct(item) => (&item.attrs, Some(&item.ident)),
            Item::Trait(item) => (&item.attrs, Some(&item.ident)),
            Item::Type(item) => (&item.attrs, Some(&item.ident)),
            Item::Union(item) => (&item.attrs, Some(&item.ident)),
            Item::Use(item) => (&item.attrs, None),
            _ => return visit::visit_item(self, item),
        };
        if is_for_tests(attributes) {
            return;
        }
        self.module.defined.extend(name.map(name_of));
        match item {
            Item::Mod(child) => self.children.push(child),
            Item::Use(import) => self.import(&[], &import.tree),
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_impl_item(&mut self, item: &'ast ImplItem) {
        if !matches!(item, ImplItem::Fn(function) if is_for_tests(&function.attrs)) {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        self.visit_path(&call.path);
        self.mention_paths_in(call.tokens.clone());
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        if path.leading_colon.is_none() {
            self.mention(path.segments.iter().map(|segment| &segment.ident));
        }
        visit::visit_path(self, path);
    }
}
