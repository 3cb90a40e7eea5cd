//! `toolrack serve`.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};

use clap::Args;
use serde_json::json;

use super::options::{Options, Use};
use crate::catalog::List;
use crate::config::{HttpSettings, LogFormat};
use crate::server::{Builder, Server};
use crate::tool::Caller;
use crate::tool::error::Result;
use crate::transport::http::{Routes, listen};
use crate::transport::stop_signal;

const MAX_TOOLS_SHOWN: usize = 40;

#[derive(Args, Clone)]
#[command(about = None, long_about = None)]
pub(super) struct Serve {
    #[command(flatten)]
    pub http: HttpSettings,
    #[command(flatten)]
    pub options: Options,
}

impl Serve {
    pub(super) async fn run(&self, builder: Builder) -> Result<()> {
        let server = self.build(builder).await?;
        let routes = Routes::new(server.clone(), &self.http)?;
        let sockets = listen::bind(&self.http)?;
        let stop = stop_signal()?;
        self.announce(&server, &routes, sockets[0].local_addr()?);
        listen::serve(routes, sockets, &self.http, stop).await
    }

    pub(super) async fn build(&self, builder: Builder) -> Result<Server> {
        self.options
            .build(
                builder,
                if self.http.is_public() {
                    Use::Public
                } else {
                    Use::Local
                },
            )
            .await
    }

    /// Says where the server is, what it offers and what to try.
    pub(super) fn announce(&self, server: &Server, routes: &Routes, mut address: SocketAddr) {
        let (about, snapshot) = (&server.core().about, server.catalog().snapshot());
        let listening = format!(
            "{} {} listening on http://{address}",
            about.name, about.version
        );
        let caller = Caller::default();
        let tools: Vec<_> = snapshot
            .listed(List::Tools, &caller)
            .map(|tool| tool.name.as_str())
            .collect();
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let banner = match self.options.server.log_format {
            LogFormat::Json => {
                json!({ "level": "INFO", "message": listening, "tools": tools.len() }).to_string()
            }
            LogFormat::Text => {
                let token = if routes.need_token() {
                    r#" -H "Authorization: Bearer $TOKEN""#
                } else {
                    ""
                };
                let example = match tools.contains(&"greeter") {
                    true => r#"/invoke/greeter -d '{"name":"Ada"}'"#,
                    false => self.http.path.as_str(),
                };
                let more = if tools.len() > MAX_TOOLS_SHOWN {
                    ", ..."
                } else {
                    ""
                };
                format!(
                    "{listening}\n  MCP         http://{address}{}\n  playground  http://{address}/\n  tools ({})  {}{more}\n  try         curl{token} http://{address}{example}",
                    self.http.path,
                    tools.len(),
                    tools[..tools.len().min(MAX_TOOLS_SHOWN)].join(", "),
                )
            }
        };
        crate::logging::flush();
        // A closed stderr is no reason not to serve.
        let _ = std::io::stderr().write_all(format!("{banner}\n").as_bytes());
    }
}
