//! `[mcp.NAME]`: another MCP server's tools, prompts and resources.
//!
//! `supervisor` keeps a `link` to the server, over `stdio` or `http`. `entries` turns its `menu` into
//! ours, and `relay` passes one call on.

mod calls;
mod config;
mod entries;
mod greeting;
mod http;
mod inbox;
mod lines;
mod link;
mod menu;
mod relay;
mod stdio;
mod supervisor;
mod throttle;
mod watching;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use self::config::MountConfig;
use self::supervisor::Mount;
use crate::sources::{Group, Loader, Problem, Source};

/// The running mounts. Each ends when no table and no call is left that uses it.
#[derive(Default)]
pub(crate) struct Mounts(Vec<Weak<Mount>>);

impl Source for Mounts {
    const TABLE: &'static str = "mcp";
    type Config = MountConfig;

    async fn load(
        &mut self,
        name: &str,
        config: &MountConfig,
        loader: &mut Loader,
    ) -> Result<Group, Problem> {
        config.check_names(name)?;
        let mut group = Group {
            title: name.to_owned(),
            ..Group::default()
        };
        let address = match config.address(loader)? {
            Ok(address) => address,
            Err(missing) => {
                group.faults.push(format!("all of mcp.{name}: {missing}"));
                group.summary = format!("mcp.{name}: not started");
                return Ok(group);
            }
        };
        self.0.retain(|mount| mount.strong_count() > 0);
        let running = self.0.iter().filter_map(Weak::upgrade).find(|it| {
            it.name() == name && it.address == address && it.protocol == config.protocol
        });
        let mount = match running {
            Some(mount) => mount,
            None => {
                let mount = Mount::start(name, address, config.protocol, loader)
                    .map_err(|error| Problem::at("command", error))?;
                self.0.push(Arc::downgrade(&mount));
                mount
            }
        };
        match mount.menu() {
            None => (group.is_pending, group.summary) = (true, format!("mcp.{name}: starting")),
            Some(Ok(menu)) => entries::fill(&mut group, &menu, &mount, config, loader),
            Some(Err(reason)) => {
                group
                    .faults
                    .push(format!("all of mcp.{name} for now: {reason}"));
                group.summary = format!("mcp.{name}: will be tried again");
            }
        }
        group.kept = Some(mount);
        Ok(group)
    }

    fn variables(config: &MountConfig, _: &Path) -> Vec<String> {
        config.variables()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
