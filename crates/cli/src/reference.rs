//! Keeps `docs/reference.md` equal to the help texts.

use std::collections::BTreeSet;

use clap::{Arg, Command, CommandFactory};

const REFRESH: &str = "RECANON_BLESS=1 cargo test -p recanon-cli --bin recanon reference";
const TABLE: &str = "\n| Argument | Meaning |\n|---|---|\n";
/// An argument that so many commands have, with the same help, is explained only once.
const SHARED_BY: usize = 4;

fn commands_below(command: &Command) -> Vec<&Command> {
    let shown = command.get_subcommands().filter(|inner| !inner.is_hide_set());
    shown
        .flat_map(|inner| if inner.has_subcommands() { commands_below(inner) } else { vec![inner] })
        .collect()
}

fn own_arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|arg| !arg.is_hide_set() && !arg.is_global_set() && arg.get_id() != "help")
}

fn row(arg: &Arg) -> String {
    let short = arg.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    let mut meaning = arg.get_help().expect("an argument says what it means").to_string();
    for default in arg.get_default_values().iter().filter(|_| arg.get_action().takes_values()) {
        meaning += &format!(" [default: {}]", default.display());
    }
    for value in arg.get_possible_values() {
        let help = value.get_help().map(|help| format!(": {help}")).unwrap_or_default();
        meaning += &format!("\n• `{}`{help}", value.get_name());
    }
    let required = if arg.is_required_set() && !arg.is_positional() { " (required)" } else { "" };
    // Markdown would take `out<i>` for a tag.
    format!("| `{short}{arg}`{required} | {} |\n", meaning.replace('<', "&lt;").replace('\n', "<br>"))
}

#[test]
fn the_reference_is_current() {
    let mut root = crate::Cli::command().disable_help_subcommand(true);
    root.build();
    let commands = commands_below(&root);
    let rows: Vec<String> = commands.iter().flat_map(|command| own_arguments(command)).map(row).collect();
    let is_shared = |row: &String| rows.iter().filter(|other| *other == row).count() >= SHARED_BY;

    let mut text = format!("# Command reference\n\n<!-- Generated from the help texts by: {REFRESH} -->\n");
    for command in commands {
        let (shared, own): (Vec<_>, Vec<_>) = own_arguments(command).partition(|arg| is_shared(&row(arg)));
        let about = command.get_about().expect("a command says what it does");
        text += &format!("\n## {}\n\n{about}.", command.get_bin_name().expect("it is built"));
        if !shared.is_empty() {
            let names: Vec<_> = shared.iter().map(|arg| format!("`{arg}`")).collect();
            text += &format!(" It takes the [shared](#shared-arguments) {}.", names.join(", "));
        }
        text += &format!("\n{}", if own.is_empty() { "" } else { TABLE });
        text.extend(own.into_iter().map(row));
    }
    text +=
        &format!("\n## Shared arguments\n\nSee also [what holds for all commands](conventions.md).\n{TABLE}");
    text.extend(root.get_arguments().map(row));
    text.extend(rows.iter().filter(|row| is_shared(row)).cloned().collect::<BTreeSet<_>>());

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference.md");
    if std::env::var_os("RECANON_BLESS").is_some() {
        std::fs::write(path, &text).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == text, "docs/reference.md is stale. Run: {REFRESH}");
}
