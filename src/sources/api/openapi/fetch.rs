//! Reading a description, and the files it refers to, from disk or from its own origin.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use url::Url;

use super::Document;
use crate::Error;
use crate::sources::api::shape::Selection;
use crate::sources::api::{Request, Response, Upstream};
use crate::sources::{Loader, MAX_FILE_BYTES};

const MAX_FILES: usize = 10_000;
const FETCH_TIMEOUT: Duration = Duration::from_secs(30);

/// The descriptions that have been fetched.
pub(in crate::sources::api) type Downloads = HashMap<Url, Arc<Document>>;

/// Where a description's references may lead.
enum Bounds<'a> {
    Tree(PathBuf),
    /// The origin of this client, which fetched the description.
    Origin(&'a Upstream),
}

/// The URL that `location` is, unless it is a path.
pub(in crate::sources::api) fn address(location: &str) -> Option<Url> {
    let mut url = Url::parse(location)
        .ok()
        .filter(|url| url.scheme().starts_with("http"))?;
    url.set_fragment(None);
    Some(url)
}

/// Fetches the description at `url` with the first of `readers` that succeeds. If none does,
/// returns the copy that was fetched last time.
pub(in crate::sources::api) async fn download(
    url: &Url,
    readers: &[Upstream],
    downloads: &mut Downloads,
    loader: &mut Loader,
) -> Result<Arc<Document>, String> {
    if loader.is_retry()
        && let Some(known) = downloads.get(url)
    {
        return Ok(known.clone());
    }
    let patience = loader.patience();
    let fetch = async {
        let mut reason = None;
        for reader in readers {
            // If the API does not respond at all, trying another client will not help.
            let response = reader.exchange(Request::get(""), FETCH_TIMEOUT, None).await;
            let loaded = match body_of(reader, response.map_err(cannot_fetch)?) {
                Ok(bytes) => load(bytes, url.clone(), &Bounds::Origin(reader), loader).await,
                Err(reason) => Err(reason),
            };
            match loaded {
                Ok(document) => return Ok(document),
                Err(fault) => reason = Some(fault),
            }
        }
        Err(reason.unwrap_or_default())
    };
    let fetched = tokio::time::timeout(patience.unwrap_or(Duration::MAX), fetch).await;
    match fetched.unwrap_or_else(|_| Err("it is slow to come".to_owned())) {
        Ok(document) => drop(downloads.insert(url.clone(), document)),
        Err(reason) if !downloads.contains_key(url) => return Err(reason),
        Err(reason) => tracing::warn!("Keeping the description that was fetched before: {reason}"),
    }
    Ok(downloads[url].clone())
}

/// The description in the file at `path`.
pub(in crate::sources::api) async fn read(
    path: &Path,
    loader: &mut Loader,
) -> Result<Arc<Document>, String> {
    let bytes = loader.read(path)?;
    // A pipe, such as a shell's `<(...)`, has no real path.
    let path = path
        .canonicalize()
        .or_else(|_| std::path::absolute(path))
        .map_err(|error| error.to_string())?;
    let url = Url::from_file_path(&path).map_err(|()| "its path cannot be made a URL")?;
    load(bytes, url, &Bounds::Tree(project_tree(&path)), loader).await
}

async fn load(
    bytes: Vec<u8>,
    url: Url,
    bounds: &Bounds<'_>,
    loader: &mut Loader,
) -> Result<Arc<Document>, String> {
    let mut document = Document::parse(&bytes, url)?;
    let (mut size, mut files) = (bytes.len(), 1);
    drop(bytes);
    while let Some(url) = document.next_wanted() {
        let bytes = bounds.fetch(&url, loader).await;
        size += bytes.as_ref().map_or(0, Vec::len);
        files += 1;
        if size > MAX_FILE_BYTES || files > MAX_FILES {
            return Err(format!(
                "it spans more than {MAX_FILES} files or {} MB",
                MAX_FILE_BYTES >> 20
            ));
        }
        document.add_file(&url, bytes);
    }
    Ok(Arc::new(document))
}

impl Bounds<'_> {
    async fn fetch(&self, url: &Url, loader: &mut Loader) -> Result<Vec<u8>, String> {
        match self {
            Self::Origin(reader) if url.origin() == reader.base().origin() => {
                let reader = reader.moved_to(url);
                let response = reader.exchange(Request::get(""), FETCH_TIMEOUT, None).await;
                body_of(&reader, response.map_err(cannot_fetch)?)
            }
            Self::Origin(_) => Err("it is outside the description's origin".to_owned()),
            Self::Tree(tree) => {
                let outside = || {
                    format!(
                        "it is outside the description's project tree, {}, or hidden; copy it there",
                        tree.display()
                    )
                };
                let path = url
                    .to_file_path()
                    .ok()
                    .filter(|_| url.scheme() == "file")
                    .ok_or_else(outside)?;
                // Checked as written and again with links resolved.
                if !is_within(&path, tree)
                    || path
                        .canonicalize()
                        .is_ok_and(|real| !is_within(&real, tree) || !real.is_file())
                {
                    return Err(outside());
                }
                loader.read(&path)
            }
        }
    }
}

fn is_within(path: &Path, tree: &Path) -> bool {
    let is_visible = |part: Component| !part.as_os_str().as_encoded_bytes().starts_with(b".");
    path.strip_prefix(tree)
        .is_ok_and(|inside| inside.components().all(is_visible))
}

/// The repository that holds `document`. Outside a repository it is the parent of the document's
/// folder, which allows `../common/`. A shared folder, such as home or temp, never counts as a
/// project.
fn project_tree(document: &Path) -> PathBuf {
    let shared: Vec<_> = [std::env::home_dir(), Some(std::env::temp_dir())]
        .into_iter()
        .filter_map(|folder| folder?.canonicalize().ok())
        .collect();
    let own = document.parent().unwrap_or(document);
    let is_private = |folder: &&Path| {
        folder.parent().is_some() && !shared.iter().any(|shared| shared.starts_with(folder))
    };
    // Going up from a hidden folder would put the document's own neighbours out of reach.
    let candidates = || {
        own.ancestors()
            .take_while(is_private)
            .take_while(|folder| is_within(own, folder))
    };
    let tree = candidates().find(|folder| folder.join(".git").exists());
    tree.or_else(|| candidates().nth(1))
        .unwrap_or(own)
        .to_owned()
}

fn body_of(reader: &Upstream, response: Response) -> Result<Vec<u8>, String> {
    let hint = match response.status() {
        401 | 403 => {
            "\nThe API's credential is sent for it only if the base URL has the same origin, and in a header of its own only if a config file's `auth` names that."
        }
        _ => "",
    };
    let accepted = reader.accept(response, false, &Selection::default());
    accepted
        .map(|response| response.body)
        .map_err(|error| cannot_fetch(error) + hint)
}

fn cannot_fetch(error: Error) -> String {
    format!("cannot fetch it: {:.300}", error.to_string())
}
