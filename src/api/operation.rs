//! One endpoint of an API, whether it was imported or written out.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::Method;
use serde_json::{Map, Value};

use super::plan::Plan;
use super::upstream::is_read;
use super::{DryRun, Request, Upstream, shape};
use crate::Result;
use crate::tool::{Annotations, Context, RawTool, Reply};

/// What names an operation and tells what it does: all that filters and search look at.
#[derive(Debug, Clone, Default)]
pub(super) struct Heading {
    pub name: String,
    pub method: Method,
    pub path: String,
    pub tags: Vec<String>,
    /// One line of plain text.
    pub summary: String,
    pub description: String,
    pub deprecated: bool,
}

/// What the operator demands of calls to an operation.
#[derive(Debug, Clone, Default)]
pub(super) struct Policy {
    pub scopes: Vec<String>,
    pub timeout: Option<Duration>,
    pub confirm: bool,
    /// The operator says that this write never deletes or overwrites.
    pub additive: bool,
}

type Planner = Box<dyn Fn(&Operation) -> Plan + Send + Sync>;

pub(super) struct Operation {
    pub heading: Heading,
    pub policy: Policy,
    pub upstream: Arc<Upstream>,
    /// Kept from the first call on: most operations of a large API are never called.
    plan: OnceLock<Plan>,
    planner: Planner,
}

impl Heading {
    pub fn endpoint(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    pub fn reads(&self) -> bool {
        is_read(&self.method)
    }
}

impl Operation {
    pub fn new(
        heading: Heading,
        policy: Policy,
        upstream: Arc<Upstream>,
        planner: impl Fn(&Self) -> Plan + Send + Sync + 'static,
    ) -> Self {
        Self {
            heading,
            policy,
            upstream,
            plan: OnceLock::new(),
            planner: Box::new(planner),
        }
    }

    fn plan(&self) -> &Plan {
        self.plan.get_or_init(|| (self.planner)(self))
    }

    pub fn schema(&self) -> Value {
        (self.planner)(self).into_schema()
    }

    /// The schema as clients get it.
    pub fn published_schema(&self) -> Value {
        crate::tool::schema::portable(&self.schema())
    }

    pub fn annotations(&self) -> Annotations {
        let Heading { method, .. } = &self.heading;
        if self.heading.reads() {
            return Annotations::READ_ONLY.open_world(true);
        }
        // A method and a path cannot tell: many APIs delete and overwrite by POST.
        let effect = if self.policy.additive && !self.policy.confirm {
            Annotations::ADDITIVE
        } else {
            Annotations::DESTRUCTIVE
        };
        effect
            .idempotent(matches!(*method, Method::PUT | Method::DELETE))
            .open_world(true)
    }

    pub fn tool(self: &Arc<Self>) -> RawTool {
        let (described, called) = (Arc::clone(self), Arc::clone(self));
        let tool = RawTool::lazy(
            &self.heading.name,
            &self.heading.description,
            move || described.schema(),
            async move |arguments: Map<String, Value>, ctx: &Context| {
                called.call(&arguments, ctx).await
            },
        );
        let tool = tool
            .portable()
            .annotations(self.annotations())
            .scopes(self.policy.scopes.clone())
            .supports_dry_run();
        match self.policy.timeout {
            Some(timeout) => tool.timeout(timeout),
            None => tool,
        }
    }

    async fn call(
        self: &Arc<Self>,
        arguments: &Map<String, Value>,
        ctx: &Context,
    ) -> Result<Reply> {
        if self.plan.get().is_none() {
            let operation = Arc::clone(self);
            ctx.blocking(move |_| Ok(_ = operation.plan())).await?;
        }
        let mut request = Request::new(self.heading.method.clone(), &self.heading.path);
        let selection = self.plan().fill(&mut request, arguments);
        if ctx.state::<DryRun>().is_ok() {
            return self.upstream.preview(request).map(Reply::text);
        }
        self.upstream
            .send_for(request, selection, ctx, shape::reply)
            .await
    }
}
