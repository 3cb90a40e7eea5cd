//! `toolrack install`.

mod advice;
mod client;
mod edit;
mod file;
mod given;
mod json;
mod places;
mod stale_tokens;
mod toml;

use std::env;
use std::net::SocketAddr;
use std::path::PathBuf;

use clap::Args;

use self::client::{Client, Connection};
use self::edit::Format;
use self::given::{Given, has_credentials, text_of};
use super::options::Options;
use super::terminal;
use crate::Builder;
use crate::cli::{Failure, Result};
use crate::settings::{HttpSettings, ListenHost};

#[derive(Args)]
pub(super) struct Install {
    /// The client to set up
    #[arg(ignore_case = true)]
    client: Client,
    /// Have the client start the server itself, with the options given here
    #[arg(long)]
    stdio: bool,
    /// Where the server runs [default: the public URL, or else from the HTTP options]
    #[arg(long, conflicts_with = "stdio")]
    url: Option<String>,
    /// The variable that holds the client's token [default: MCP_API_KEY, if a key is set]
    #[arg(long, value_name = "NAME", conflicts_with = "stdio")]
    token_env: Option<String>,
    /// What the client calls the server [default: the server's own name]
    #[arg(long)]
    name: Option<String>,
    /// Edit the config in your home folder, not this project's
    #[arg(long)]
    global: bool,
    /// Edit this config file
    #[arg(long, conflicts_with = "global")]
    file: Option<PathBuf>,
    /// Only show the entry
    #[arg(long)]
    print: bool,
    #[command(flatten)]
    options: Options<true>,
}

impl Install {
    pub(super) fn run(&self, builder: Builder) -> Result<()> {
        let server_name = builder.about.name.clone();
        let client = self.client;
        let name = self.name.as_deref().unwrap_or(&server_name);
        let path = self
            .file
            .clone()
            .map_or_else(|| client.config_file(self.global, name), Ok)?;
        let connection = self.connection(builder)?;
        let edits = client.edits(&connection);
        let format = if client == Client::Codex {
            Format::Toml
        } else {
            Format::Json
        };
        let entry = [client.servers_key(), name];
        let shown = path.display();
        let advice = advice::steps(client, &connection, &path, entry);
        if self.print {
            // Print only this entry, since the rest of the file may hold other servers' secrets.
            eprintln!("For {shown}:");
            terminal::print(&edit::apply(format, "", entry, &edits)?.0)?;
            for step in advice {
                eprintln!("{step}");
            }
            return Ok(());
        }

        let refuse = |why: String| {
            Failure::from(format!(
                "{shown} was left as it is: {why}. Mend it, or add what --print shows by hand"
            ))
        };
        let before = file::read(&path).map_err(|error| refuse(error.to_string()))?;
        let stale = match &connection {
            Connection::Url { url, .. } => {
                stale_tokens::removals(&*format.parse(&before).map_err(refuse)?, entry, url)
            }
            Connection::Stdio { .. } => Vec::new(),
        };
        let has_lost_token = !stale.is_empty();
        let edits: Vec<_> = stale.into_iter().chain(edits).collect();
        let (after, made) = edit::apply(format, &before, entry, &edits).map_err(refuse)?;
        if made.is_empty() {
            // Whoever runs this twice may be looking for the reason that no tool appears.
            let mut report = vec![format!(
                "`{name}` in {shown} is up to date; nothing changed."
            )];
            report.extend(advice);
            return terminal::print(&report.join("\n"));
        }
        file::replace(&path, &after).map_err(|error| refuse(error.to_string()))?;
        let mut report = vec![format!("Wrote `{name}` to {shown}")];
        report.extend(made.iter().map(|edit| format!("  {edit}")));
        if has_lost_token {
            report.push("The old token was removed, since it was for another origin. --token-env names the one for this server.".to_owned());
        }
        report.extend(connection.secret_variables().iter().map(|variable| match client {
            Client::ClaudeDesktop => format!("Claude Desktop cannot refer to variables: add {variable} to the entry's `env` yourself."),
            _ => format!("{} needs {variable} in its environment.", client.title()),
        }));
        report.extend(advice);
        report.push(client.next_step().to_owned());
        terminal::print(&report.join("\n"))
    }

    fn connection(&self, builder: Builder) -> Result<Connection> {
        let (given, settings) = (
            Given::of(&self.options.0, &builder),
            self.options.settings(&builder)?,
        );
        settings.http.check()?;
        if self.client == Client::ClaudeDesktop && (self.url.is_some() || self.token_env.is_some())
        {
            return Err(Failure::from(
                "Claude Desktop's config takes only stdio servers; leave out --url and --token-env",
            ));
        }
        if self.stdio || self.client == Client::ClaudeDesktop {
            let (args, secret_variables) = given.for_stdio(builder, &settings)?;
            check_variables(&secret_variables)?;
            let command = text_of(&env::current_exe()?)?;
            return Ok(Connection::Stdio {
                command,
                args,
                secret_variables,
            });
        }
        if let Some(flag) = given.first_flag() {
            return Err(Failure::from(format!(
                "--{flag} is for the server; give it to `serve`, or add --stdio"
            )));
        }
        let token_variable = self.token_variable(&settings.http);
        check_variables(token_variable.as_slice())?;
        Ok(Connection::Url {
            url: self.url(&settings.http)?,
            token_variable,
        })
    }

    fn url(&self, http: &HttpSettings) -> Result<String> {
        if let Some(url) = &self.url {
            if has_credentials(url) {
                return Err(Failure::from(
                    "--url must have no user, password or query; name a token with --token-env",
                ));
            }
            let is_web =
                url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
            return is_web
                .then(|| url.clone())
                .ok_or_else(|| Failure::from("--url must start with http:// or https://"));
        }
        if let Some(url) = &http.public_url {
            return Ok(url.to_string());
        }
        let address = match (http.host, http.port) {
            (_, 0) => {
                return Err(Failure::from(
                    "a client cannot find port 0; give --port or --url",
                ));
            }
            (ListenHost::Address(ip), port) if !ip.is_unspecified() => {
                SocketAddr::new(ip, port).to_string()
            }
            (_, port) => format!("localhost:{port}"),
        };
        Ok(format!("http://{address}{}", http.mcp_path()))
    }

    fn token_variable(&self, http: &HttpSettings) -> Option<String> {
        // The local server's API key must not be sent to a server that was given with `--url`.
        if self.token_env.is_some() || self.url.is_some() || http.api_key.is_none() {
            return self.token_env.clone();
        }
        let names = ["MCP_API_KEY", "SIMPLE_MCP_API_KEY"];
        let set = names.into_iter().find(|name| env::var_os(name).is_some());
        Some(set.unwrap_or(names[0]).to_owned())
    }
}

/// `--token-env $TOKEN` is an easy slip, and would put the token itself into the file.
fn check_variables(names: &[String]) -> Result<()> {
    let is_name = |name: &String| {
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && (env::var_os(name).is_some() || env::vars_os().all(|(_, value)| value != **name))
    };
    if names.iter().all(is_name) {
        return Ok(());
    }
    Err(Failure::from(
        "give the name of the variable that holds the token, such as MY_TOKEN, and not its value",
    ))
}
