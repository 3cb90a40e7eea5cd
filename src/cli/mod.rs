//! The stock command line.

mod check;
mod options;
mod serve;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::options::{Options, Use};
use self::serve::Serve;
use crate::server::Builder;
use crate::tool::error::Result;
use crate::transport::stdio;
use crate::{config, logging};

/// Gives an AI agent tools, over MCP and plain HTTP. With no command, it serves.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: Serve,
}

#[derive(Subcommand)]
enum Command {
    /// Serve over HTTP
    Serve(Serve),
    /// Serve MCP over standard input and output
    Stdio(Options),
    /// Report what --openapi or --config would serve, without serving it
    Check(Options),
}

impl Builder {
    /// Runs the stock command line, with every command and setting of the `toolrack` binary.
    ///
    /// ```no_run
    /// fn main() -> std::process::ExitCode {
    ///     toolrack::Server::builder().name("acme", "1.0.0").run()
    /// }
    /// ```
    #[must_use]
    pub fn run(self) -> ExitCode {
        let command = parse(&self);
        let finished = (tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build())
        .map_err(Into::into)
        .and_then(|runtime| {
            let finished = tokio::task::LocalSet::new().block_on(&runtime, command.run(self));
            // A thread that is blocked on input must not keep the process alive.
            runtime.shutdown_background();
            finished
        });
        logging::flush();
        finished.map_or_else(
            |error| {
                eprintln!("error: {error}");
                ExitCode::FAILURE
            },
            |()| ExitCode::SUCCESS,
        )
    }
}

fn parse(builder: &Builder) -> Command {
    let mut grammar = Cli::command()
        .name(builder.about.name.clone())
        .version(builder.about.version.clone());
    let matches = grammar.try_get_matches_from_mut(std::env::args_os());
    let cli = matches.and_then(|matches| Cli::from_arg_matches(&matches));
    let cli = cli.unwrap_or_else(|error| config::name_variable(error, &grammar).exit());
    cli.command.unwrap_or(Command::Serve(cli.serve))
}

impl Command {
    async fn run(self, builder: Builder) -> Result<()> {
        match self {
            Self::Serve(serve) => serve.run(builder).await,
            Self::Check(options) => check::run(&options.api).await,
            Self::Stdio(options) => {
                // First of all, so that not even start-up code can print into the stream.
                let pipes = stdio::Pipes::take()?;
                stdio::serve(options.build(builder, Use::Local).await?, pipes).await
            }
        }
    }
}
