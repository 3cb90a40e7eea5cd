//! The stock command line.

mod call;
#[cfg(feature = "sources")]
mod check;
#[cfg(all(unix, feature = "dev"))]
mod dev;
#[cfg(feature = "mount")]
mod import;
#[cfg(feature = "dev")]
mod init;
#[cfg(feature = "install")]
mod install;
mod list;
mod logging;
#[cfg(feature = "dev")]
mod new;
mod options;
mod own_flags;
#[cfg(feature = "dev")]
mod package;
mod serve;
mod terminal;

use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tokio::runtime::{self, Handle, RuntimeFlavor};
use tokio::task::LocalSet;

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
    /// Report what --config, --openapi or --scripts would serve, without serving it
    #[cfg(feature = "sources")]
    Check(Options<true>),
    /// Serve over HTTP, and rebuild on every save while clients stay connected
    #[cfg(all(unix, feature = "dev"))]
    Dev(dev::Dev),
    /// Write a tool file, with a test, into src/tools, or with --lang a script
    #[cfg(feature = "dev")]
    New(new::New),
    /// Start a server of your own, in a new folder
    #[cfg(feature = "dev")]
    Init(init::Init),
    /// List the tools
    List(list::List),
    /// Call a tool in this process
    Call(call::Call),
    /// Add this server to a client's config
    #[cfg(feature = "install")]
    Install(install::Install),
    /// Print a client's MCP servers as tables for toolrack.toml
    #[cfg(feature = "mount")]
    Import(import::Import),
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
        let on_own_runtime = || {
            let runtime = runtime::Builder::new_current_thread()
                .enable_all()
                .build()?;
            let finished = LocalSet::new().block_on(&runtime, self.obey());
            // A thread that is blocked on input must not keep the process alive.
            runtime.shutdown_background();
            finished
        };
        report(
            match Handle::try_current().map(|outer| outer.runtime_flavor()) {
                Err(_) => on_own_runtime(),
                Ok(RuntimeFlavor::CurrentThread) => Err(
                    "`.run()` would block this runtime's only thread; write `.run_async().await`"
                        .into(),
                ),
                Ok(_) => tokio::task::block_in_place(on_own_runtime),
            },
        )
    }

    /// As [`run`](Self::run), for a `main` that is async.
    ///
    /// `stdio` ends the process instead of returning if its input is still open, as after Ctrl-C.
    /// The runtime could not shut down while a thread waits on that input.
    ///
    /// ```no_run
    /// #[tokio::main]
    /// async fn main() -> std::process::ExitCode {
    ///     toolrack::Server::builder().run_async().await
    /// }
    /// ```
    #[must_use]
    pub async fn run_async(self) -> ExitCode {
        let finished = LocalSet::new().run_until(self.obey()).await;
        let is_reading = stdio::is_reading();
        let (status, code) = (i32::from(finished.is_err()), report(finished));
        if is_reading {
            std::process::exit(status);
        }
        code
    }

    async fn obey(mut self) -> Result<()> {
        let mut grammar = grammar(&self)?;
        let parsed = (grammar.try_get_matches_from_mut(std::env::args_os()))
            .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
        let (cli, mut matches) = parsed.unwrap_or_else(|error| explain(error, &grammar).exit());
        self.matches = Some(
            matches
                .remove_subcommand()
                .map_or(matches, |(_, inner)| inner),
        );
        cli.command
            .unwrap_or(Command::Serve(cli.serve))
            .run(self)
            .await
    }
}

fn report(finished: Result<()>) -> ExitCode {
    logging::flush();
    let Err(error) = finished else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn grammar(builder: &Builder) -> Result<clap::Command> {
    let stock = Cli::command()
        .name(builder.about.name.clone())
        .version(builder.about.version.clone());
    own_flags::add(stock, builder)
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
            #[cfg(feature = "dev")]
            Self::Init(init) => init.run(),
            #[cfg(feature = "mount")]
            Self::Import(import) => import.run(),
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
                clap_complete::generate(shell, &mut grammar(&builder)?, program, &mut script);
                terminal::print(str::from_utf8(&script)?)
            }
        }
    }
}
