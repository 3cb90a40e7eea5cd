//! The HTTP transport: MCP, `/invoke`, the tool list and the monitoring routes.

mod auth;
mod authenticator;
mod body;
mod connection;
mod exchanges;
mod guard;
mod headers;
mod openapi;
mod playground;
mod reply;
mod routes;
pub(crate) mod sockets;
mod sse;

use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix_web::dev::{ServiceRequest, fn_service};
use actix_web::web::ServiceConfig;

pub use self::authenticator::{Authenticator, Denial};
use self::connection::WriteQueue;
use crate::error::StartError;
use crate::handler::Caller;
use crate::server::Server;
use crate::settings::HttpSettings;

/// Gives the OpenMetrics text that a caller may see.
pub(crate) type MetricsPage = fn(&Server, &Caller) -> String;

/// A server's HTTP routes, for an actix-web app of your own.
///
/// They answer whatever the app or scope has no route for, so your own routes come first.
///
/// ```no_run
/// use actix_web::{App, HttpServer, web};
///
/// # async fn serve() -> toolrack::Result<()> {
/// let routes = toolrack::Server::builder().build().await?.routes()?;
/// HttpServer::new(move || App::new().service(web::scope("/agent").configure(|scope| routes.mount(scope))))
///     .h1_allow_half_closed(false) // Without this, a client that hangs up cancels nothing.
///     .bind("127.0.0.1:8080")?
///     .run()
///     .await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Routes(Arc<Site>);

/// One worker's handle to the state that all workers share.
struct Worker {
    site: Arc<Site>,
    writes: Rc<WriteQueue>,
}

impl Deref for Worker {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

struct Site {
    server: Server,
    mcp_path: String,
    guard: guard::Guard,
    auth: auth::Auth,
    request_timeout: Duration,
    metrics: Option<MetricsPage>,
}

impl Routes {
    pub(crate) fn new(
        server: Server,
        settings: &HttpSettings,
        authenticator: Option<Arc<dyn Authenticator>>,
        metrics: Option<MetricsPage>,
    ) -> Result<Self, StartError> {
        settings.check()?;
        let auth = auth::Auth::new(settings, authenticator)?;
        Ok(Self(Arc::new(Site {
            metrics,
            mcp_path: settings.mcp_path().to_owned(),
            guard: guard::Guard::new(settings, auth.is_on())?,
            auth,
            request_timeout: Duration::from_millis(settings.request_timeout_ms),
            server,
        })))
    }

    pub(crate) fn need_token(&self) -> bool {
        self.0.auth.is_on()
    }

    /// Adds the routes to an app or a scope, through its `configure`.
    pub fn mount(&self, config: &mut ServiceConfig) {
        self.mount_with(config, Rc::default());
    }

    fn mount_with(&self, config: &mut ServiceConfig, writes: Rc<WriteQueue>) {
        // Each worker counts its own references, so that requests share no counter.
        let site = Rc::new(Worker {
            site: self.0.clone(),
            writes,
        });
        // One service that matches paths itself costs less than a router and middleware.
        config.default_service(fn_service(move |request: ServiceRequest| {
            routes::serve(site.clone(), request)
        }));
    }
}
