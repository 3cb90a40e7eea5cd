//! Keeping the server's own config from its tools, which could otherwise give themselves more rights.

use std::path::{Path, PathBuf};

use super::Workspace;
use super::fault::Fault;
use super::resolve::{MAX_LINKS, Root};
use super::spelling::{as_windows_opens, fold_path};

impl Workspace {
    /// Fails for the config and for programs that are run, and for each link and folder on the way to them.
    pub(super) fn refuse_own_config(&self, root: &Root, resolved: &Path) -> Result<(), Fault> {
        let target = fold_path(resolved);
        let target = as_windows_opens(&target).unwrap_or(target);
        let ways = self
            .own_config
            .as_deref()
            .map(|config| ways_to(root, config));
        let is_on_the_way = |way: &PathBuf| target.starts_with(way) || way.starts_with(&target);
        let is_config = self
            .config_name
            .is_some_and(|config| target.iter().any(|name| name == config))
            || ways.iter().flatten().any(is_on_the_way);
        if is_config && !resolved.as_os_str().is_empty() {
            return Err(Fault::OwnConfig);
        }
        let holds_target = |folder: &PathBuf| {
            folder
                .canonicalize()
                .is_ok_and(|real| root.real.starts_with(real))
                || ways_to(root, folder).iter().any(is_on_the_way)
        };
        if !resolved.as_os_str().is_empty() && self.programs.folders().iter().any(holds_target) {
            return Err(Fault::Refused("is in or holds a folder whose programs this server runs, which tools cannot change.".into()));
        }
        Ok(())
    }
}

/// The config's path from the root: as it is spelt, and with more and more of its links resolved.
/// It need not exist yet.
fn ways_to(root: &Root, config: &Path) -> Vec<PathBuf> {
    let spellings = std::iter::successors(Some(config.to_owned()), |path| past_first_link(path));
    let spellings = config.canonicalize().into_iter().chain(spellings);
    let inside = spellings.take(MAX_LINKS).flat_map(|path| {
        [
            root.resolve(&path).ok(),
            without_steps_up(&path)
                .strip_prefix(&root.real)
                .ok()
                .map(Path::to_owned),
        ]
    });
    let ways = inside.flatten().filter(|way| !way.as_os_str().is_empty());
    ways.map(|way| fold_path(&way)).collect()
}

fn past_first_link(path: &Path) -> Option<PathBuf> {
    let link = path.ancestors().filter(|step| step.is_symlink()).last()?;
    let target = link
        .parent()?
        .canonicalize()
        .ok()?
        .join(link.read_link().ok()?);
    Some(
        without_steps_up(&target)
            .iter()
            .chain(path.strip_prefix(link).ok()?)
            .collect(),
    )
}

fn without_steps_up(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for step in path {
        if step == ".." {
            plain.pop();
        } else {
            plain.push(step);
        }
    }
    plain
}
