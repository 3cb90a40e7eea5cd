//! Reading a description, and the files it refers to, from disk or from its own origin.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use url::Url;

use super::Document;
use crate::api::sources::{MAX_BYTES, Sources};
use crate::api::{Request, Upstream};

const MAX_FILES: usize = 10_000;
const FETCH_TIMEOUT: Duration = Duration::from_secs(30);

/// Where a description's references may lead.
enum Bounds {
    Tree(PathBuf),
    Origin(url::Origin),
}

/// The description at `location`: a URL, or a path relative to `folder`.
pub(in crate::api) async fn load(
    location: &str,
    folder: &Path,
    sources: &mut Sources,
) -> Result<Document, String> {
    let (url, bounds, bytes) = match Url::parse(location)
        .ok()
        .filter(|url| url.scheme().starts_with("http"))
    {
        Some(mut url) => {
            url.set_fragment(None);
            let bytes = download(&url).await?;
            (url.clone(), Bounds::Origin(url.origin()), bytes)
        }
        None => {
            let path = folder.join(location);
            let bytes = sources.read(&path)?;
            // A pipe, such as a shell's `<(...)`, has no real path.
            let path = path
                .canonicalize()
                .or_else(|_| std::path::absolute(&path))
                .map_err(|error| error.to_string())?;
            let url = Url::from_file_path(&path).map_err(|()| "its path cannot be made a URL")?;
            (url, Bounds::Tree(project_tree(&path)), bytes)
        }
    };
    let mut document = Document::parse(&bytes, url)?;
    let (mut size, mut files) = (bytes.len(), 1);
    drop(bytes);
    while let Some(url) = document.next_wanted() {
        let bytes = bounds.fetch(&url, sources).await;
        size += bytes.as_ref().map_or(0, Vec::len);
        files += 1;
        if size > MAX_BYTES || files > MAX_FILES {
            return Err(format!(
                "it spans more than {MAX_FILES} files or {} MB",
                MAX_BYTES >> 20
            ));
        }
        document.add_file(&url, bytes);
    }
    Ok(document)
}

impl Bounds {
    async fn fetch(&self, url: &Url, sources: &mut Sources) -> Result<Vec<u8>, String> {
        match self {
            Self::Origin(origin) if url.origin() == *origin => download(url).await,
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
                sources.read(&path)
            }
        }
    }
}

fn is_within(path: &Path, tree: &Path) -> bool {
    let is_visible = |part: Component| !part.as_os_str().as_encoded_bytes().starts_with(b".");
    path.strip_prefix(tree)
        .is_ok_and(|inside| inside.components().all(is_visible))
}

/// The repository that holds `document`. Outside one it is the folder above the document's own,
/// which allows `../common/`. A folder that unrelated things share is never a project.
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

async fn download(url: &Url) -> Result<Vec<u8>, String> {
    let fetch = async {
        let host = Upstream::new(url.host_str().unwrap_or_default(), url.as_str())?;
        host.exchange(Request::get(""), FETCH_TIMEOUT, None).await
    };
    fetch
        .await
        .map(|response| response.body)
        .map_err(|error| format!("cannot fetch it: {error:.300}"))
}
