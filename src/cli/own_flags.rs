//! Puts a program's own flags beside the stock ones.

use clap::{Arg, Command};

use super::Result;
use crate::Builder;

/// The commands that build the server, or tell a client how to.
const TAKE_THEM: [&str; 7] = ["serve", "stdio", "check", "dev", "list", "call", "install"];

pub(super) fn add(stock: Command, builder: &Builder) -> Result<Command> {
    let Some(own) = &builder.flags else {
        return Ok(stock);
    };
    refuse_clashes(stock.clone(), own)?;
    let add_to = |command: Command| {
        // With a URL, `install` needs none of them, so it asks for the required ones itself.
        let may_require = command.get_name() != "install";
        let flags = own.get_arguments().map(|flag| {
            let heading = flag.get_help_heading().unwrap_or("This server").to_owned();
            flag.clone()
                .help_heading(heading)
                .required(may_require && flag.is_required_set())
        });
        command.args(flags).groups(own.get_groups())
    };
    let takes_them = |command: &Command| TAKE_THEM.contains(&command.get_name());
    let grammar = stock.mut_subcommands(|command| {
        if takes_them(&command) {
            add_to(command)
        } else {
            command
        }
    });
    Ok(add_to(grammar).subcommand_negates_reqs(true))
}

fn refuse_clashes(mut stock: Command, own: &Command) -> Result<()> {
    stock.build();
    let commands = stock
        .get_subcommands()
        .filter(|command| TAKE_THEM.contains(&command.get_name()));
    let ours: Vec<_> = commands
        .chain([&stock])
        .flat_map(Command::get_arguments)
        .collect();
    for flag in own.get_arguments() {
        let name = flag.get_id();
        let Some(long) = flag.get_long() else {
            return Err(format!("the program's own flag `{name}` needs `#[arg(long)]`").into());
        };
        let clashes = |it: &&&Arg| {
            it.get_id() == name
                || it.get_long() == Some(long)
                || flag
                    .get_short()
                    .is_some_and(|short| it.get_short() == Some(short))
        };
        if let Some(stock) = ours.iter().find(clashes) {
            return Err(format!("the program's own flag --{long} clashes with toolrack's {stock}; give the field and the flag another name").into());
        }
    }
    Ok(())
}
