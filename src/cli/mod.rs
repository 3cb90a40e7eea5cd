//! The stock command line.

mod call;
#[cfg(feature = "sources")]
mod check;
#[cfg(all(unix, feature = "dev"))]
mod dev;
#[cfg(feature = "install")]
mod install;
mod list;
mod logging;
#[cfg(feature = "dev")]
mod new;
mod options;
#[cfg(feature = "dev")]
mod package;
mod serve;
mod terminal;

use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::options::Options;
use crate::Builder;
use crate::assembly::{Purpose, missing_feature, name_variable};
use crate::transport::stdio;

/// Why a command failed. It is only ever printed.
type Failure = Box<dyn std::error::Error>;
type Result<T, E = Failure> = std::result::Result<T, E>;

/// Gives an AI agent tools, over MCP and plain HTTP. With no command, it serves.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: Options<true>,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Serve over HTTP
    Serve(Options<true>),
    /// Serve MCP over standard input and output
    Stdio(Options<false>),
    /// Report what --openapi or --config would serve, without serving it
    #[cfg(feature = "sources")]
    Check(Options<true>),
    /// Serve over HTTP, and rebuild on every save while clients stay connected
    #[cfg(all(unix, feature = "dev"))]
    Dev(dev::Dev),
    /// Write a tool file, with a test, into src/tools
    #[cfg(feature = "dev")]
    New(new::New),
    /// List the tools
    List(list::List),
    /// Call a tool in this process
    Call(call::Call),
    /// Add this server to a client's config
    #[cfg(feature = "install")]
    Install(install::Install),
    /// Print a shell's completion script
    #[cfg(feature = "install")]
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
    let cli = cli.unwrap_or_else(|error| explain(error, &grammar).exit());
    cli.command.unwrap_or(Command::Serve(cli.serve))
}

fn explain(error: clap::Error, grammar: &clap::Command) -> clap::Error {
    let unknown =
        [ContextKind::InvalidArg, ContextKind::InvalidSubcommand].map(|kind| error.get(kind));
    let missing =
        (unknown.into_iter().flatten()).find_map(|name| missing_feature(&name.to_string()));
    match missing {
        Some(missing) => clap::Error::raw(ErrorKind::UnknownArgument, format!("{missing}\n")),
        None => name_variable(error, grammar),
    }
}

impl Command {
    async fn run(self, builder: Builder) -> Result<()> {
        // Under `ulimit -f`, a write that is too large then fails instead of killing the process.
        #[cfg(unix)]
        drop(tokio::signal::unix::signal(
            rustix::process::Signal::XFSZ.as_raw().into(),
        )?);
        match self {
            Self::Serve(options) => {
                let settings = options.settings(&builder)?;
                serve::run(builder, &settings).await
            }
            #[cfg(feature = "sources")]
            Self::Check(options) => {
                let settings = options.settings(&builder)?;
                check::run(builder, &settings).await
            }
            Self::Stdio(options) => {
                // First of all, so that not even start-up code can print into the stream.
                let pipes = stdio::Pipes::take()?;
                let settings = options.settings(&builder)?;
                let server = options::start(builder, &settings, Purpose::default()).await?;
                Ok(stdio::serve(server, pipes).await?)
            }
            #[cfg(all(unix, feature = "dev"))]
            Self::Dev(dev) => dev.run(builder).await,
            #[cfg(feature = "dev")]
            Self::New(new) => new.run(),
            Self::List(list) => list.run(builder).await,
            Self::Call(call) => call.run(builder).await,
            #[cfg(feature = "install")]
            Self::Install(install) => install.run(builder),
            #[cfg(feature = "install")]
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
