//! `toolrack serve`.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};

use serde_json::json;

use super::options::start;
use super::{Result, logging};
use crate::assembly::Purpose;
use crate::settings::LogFormat;
use crate::transport::http::sockets;
use crate::transport::stop_signal;
use crate::{Builder, Caller, Routes, Server, Settings};

const MAX_TOOLS_SHOWN: usize = 40;

/// A server that is ready for a socket.
pub(super) struct Site {
    server: Server,
    pub routes: Routes,
    example: Option<(String, String)>,
}

pub(super) async fn run(builder: Builder, settings: &Settings) -> Result<()> {
    let site = Site::new(builder, settings, false).await?;
    let listeners = sockets::bind(&settings.http)?;
    let stop = stop_signal()?;
    site.announce(settings, listeners[0].local_addr()?);
    Ok(sockets::serve(site.routes, listeners, &settings.http, stop).await?)
}

impl Site {
    pub(super) async fn new(
        mut builder: Builder,
        settings: &Settings,
        is_reloaded: bool,
    ) -> Result<Self> {
        let example = builder.example.take();
        let purpose = Purpose {
            is_public: settings.http.is_public(),
            is_brief: false,
            is_reloaded,
        };
        let server = start(builder, settings, purpose).await?;
        Ok(Self {
            routes: server.routes()?,
            server,
            example,
        })
    }

    pub(super) fn tool_names(&self) -> Vec<String> {
        self.server.catalog().tool_names(&Caller::default())
    }

    /// Says where the server is, what it offers and what to try.
    pub(super) fn announce(&self, settings: &Settings, mut address: SocketAddr) {
        let about = &self.server.core().about;
        let listening = format!(
            "{} {} listening on http://{address}",
            about.name, about.version
        );
        let tools = self.tool_names();
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let banner = match settings.server.log_format {
            LogFormat::Json => {
                json!({ "level": "INFO", "message": listening, "tools": tools.len() }).to_string()
            }
            LogFormat::Text => {
                let path = settings.http.mcp_path();
                let token = if self.routes.need_token() {
                    r#" -H "Authorization: Bearer $TOKEN""#
                } else {
                    ""
                };
                let example = match &self.example {
                    Some((tool, arguments)) if tools.contains(tool) => {
                        format!("/invoke/{tool} -d '{}'", arguments.replace('\'', r"'\''"))
                    }
                    _ => path.to_owned(),
                };
                let more = if tools.len() > MAX_TOOLS_SHOWN {
                    ", ..."
                } else {
                    ""
                };
                format!(
                    "{listening}\n  MCP         http://{address}{path}\n  playground  http://{address}/\n  tools ({})  {}{more}\n  try         curl{token} http://{address}{example}",
                    tools.len(),
                    tools[..tools.len().min(MAX_TOOLS_SHOWN)].join(", "),
                )
            }
        };
        logging::flush();
        // A closed stderr is no reason not to serve.
        let _ = std::io::stderr().write_all(format!("{banner}\n").as_bytes());
    }
}
