//! One endpoint of an API, whether it was imported or written out.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::{Map, Value};

use super::plan::Plan;
use super::shape;
use super::upstream::{Request, Upstream};
use crate::sources::{DryRun, Heading, Offer, confirm};
use crate::{Annotations, Context, RawTool, Reply, Result};

/// The configured rules for calls to an operation.
#[derive(Debug, Clone, Default)]
pub(super) struct Policy {
    pub scopes: Vec<String>,
    pub timeout: Option<Duration>,
    pub confirm: bool,
    /// The configuration says that this write never deletes or overwrites.
    pub additive: bool,
}

type Planner = Box<dyn Fn(&Operation) -> Plan + Send + Sync>;

pub(super) struct Operation {
    pub heading: Arc<Heading>,
    pub policy: Policy,
    pub upstream: Arc<Upstream>,
    /// Kept from the first call on: most operations of a large API are never called.
    plan: OnceLock<Plan>,
    planner: Planner,
}

impl Operation {
    pub fn new(
        heading: Heading,
        policy: Policy,
        upstream: Arc<Upstream>,
        planner: impl Fn(&Self) -> Plan + Send + Sync + 'static,
    ) -> Self {
        Self {
            heading: heading.into(),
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

    pub fn annotations(&self) -> Annotations {
        if self.heading.read_only {
            return Annotations::READ_ONLY.open_world(true);
        }
        // The method and path do not show whether a write is destructive: many APIs delete and
        // overwrite by POST.
        let effect = if self.policy.additive && !self.policy.confirm {
            Annotations::ADDITIVE
        } else {
            Annotations::DESTRUCTIVE
        };
        effect
            .idempotent(matches!(&*self.heading.method, "PUT" | "DELETE"))
            .open_world(true)
    }

    pub fn offer(self: &Arc<Self>) -> Offer {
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
            .scopes(self.policy.scopes.clone());
        let tool = match self.policy.timeout {
            Some(timeout) => tool.timeout(timeout),
            None => tool,
        };
        let asking = Arc::clone(self);
        let tool = match self.policy.confirm {
            true => tool.asking(move |arguments, questions| {
                confirm::ask_person(questions, || {
                    Ok(format!(
                        "Send this?\n\n{}",
                        asking.upstream.describe(asking.request(arguments)?.0)?
                    ))
                })
            }),
            false => tool,
        };
        Offer::new(tool, self.heading.clone()).with_dry_run()
    }

    fn request(&self, arguments: &Map<String, Value>) -> Result<(Request, shape::Selection)> {
        let mut request = Request::new(self.heading.method.parse()?, &self.heading.path);
        let selection = self.plan().fill(&mut request, arguments);
        Ok((request, selection))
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
        let (request, selection) = self.request(arguments)?;
        if ctx.state::<DryRun>().is_ok() {
            return self.upstream.preview(request).map(Reply::text);
        }
        self.upstream
            .send_for(request, selection, ctx, shape::reply)
            .await
    }
}
