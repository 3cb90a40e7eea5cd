//! The stock command line.

mod call;
mod check;
#[cfg(unix)]
mod dev;
mod install;
mod list;
mod new;
mod options;
mod package;
mod serve;
mod terminal;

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
#[command(defer = true)]
enum Command {
    /// Serve over HTTP
    Serve(Serve),
    /// Serve MCP over standard input and output
    Stdio(Options),
    /// Report what --openapi or --config would serve, without serving it
    Check(Serve),
    /// Serve over HTTP, and rebuild on every save while clients stay connected
    #[cfg(unix)]
    Dev(dev::Dev),
    /// Write a tool file, with a test, into src/tools
    New(new::New),
    /// List the tools
    List(list::List),
    /// Call a tool in this process
    Call(call::Call),
    /// Add this server to a client's config
    Install(install::Install),
    /// Print a shell's completion script
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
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

fn grammar(builder: &Builder) -> clap::Command {
    Cli::command()
        .name(builder.about.name.clone())
        .version(builder.about.version.clone())
}

fn parse(builder: &Builder) -> Command {
    let mut grammar = grammar(builder);
    let matches = grammar.try_get_matches_from_mut(std::env::args_os());
    let cli = matches.and_then(|matches| Cli::from_arg_matches(&matches));
    let cli = cli.unwrap_or_else(|error| config::name_variable(error, &grammar).exit());
    cli.command.unwrap_or(Command::Serve(cli.serve))
}

impl Command {
    async fn run(self, builder: Builder) -> Result<()> {
        // Under `ulimit -f`, a write that is too large then fails instead of killing the process.
        #[cfg(unix)]
        drop(tokio::signal::unix::signal(
            rustix::process::Signal::XFSZ.as_raw().into(),
        )?);
        match self {
            Self::Serve(serve) => serve.run(builder).await,
            Self::Check(serve) => check::run(&serve, builder).await,
            Self::Stdio(options) => {
                // First of all, so that not even start-up code can print into the stream.
                let pipes = stdio::Pipes::take()?;
                stdio::serve(options.build(builder, Use::Local).await?, pipes).await
            }
            #[cfg(unix)]
            Self::Dev(dev) => dev.run(builder).await,
            Self::New(new) => new.run(),
            Self::List(list) => list.run(builder).await,
            Self::Call(call) => call.run(builder).await,
            Self::Install(install) => install.run(&builder.about.name),
            Self::Completions { shell } => {
                // The shell knows the program by its file's name, whatever the server is called.
                let program = std::env::current_exe()?;
                let program = program.file_stem().unwrap_or_default().to_string_lossy();
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut grammar(&builder), program, &mut script);
                terminal::print(str::from_utf8(&script)?)
            }
        }
    }
}
