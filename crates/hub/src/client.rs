//! Requests to the hub.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::http::HeaderMap;

use super::name::{is_commit, is_sha256};
use super::transfer::Transfer;
use super::{HubError, cache, is_on, variable};

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const NO_IMPLICIT_TOKEN: &str = "HF_HUB_DISABLE_IMPLICIT_TOKEN";

/// Whether the user has been told that the hub does not take their token.
static TOLD_OF_TOKEN: AtomicBool = AtomicBool::new(false);

/// An entry of a repository's tree.
#[derive(Deserialize)]
pub(super) struct RemoteFile {
    path: String,
    lfs: Option<LargeFile>,
}

#[derive(Deserialize)]
struct LargeFile {
    oid: String,
}

impl RemoteFile {
    /// The hub knows it for large files only, and masks it for those without access.
    pub fn sha256(&self) -> Option<&str> {
        let oid = self.lfs.as_ref()?.oid.as_str();
        is_sha256(oid).then_some(oid)
    }
}

/// The hub's side of one repository.
pub(super) struct Client {
    transfer: Transfer,
    endpoint: String,
    repository: String,
    token: Option<String>,
}

impl Client {
    pub fn for_hub(repository: &str) -> Result<Self, HubError> {
        if is_on("HF_HUB_OFFLINE") {
            return Err(HubError::Offline(repository.to_owned()));
        }
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| DEFAULT_ENDPOINT.to_owned());
        let token = variable("HF_TOKEN")
            .or_else(|| variable("HUGGING_FACE_HUB_TOKEN"))
            .or_else(|| fs::read_to_string(cache::token_path()?).ok())
            .filter(|_| !is_on(NO_IMPLICIT_TOKEN));
        Ok(Self {
            transfer: Transfer::new(&endpoint)?,
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            repository: repository.to_owned(),
            token: token.map(|t| t.trim().to_owned()).filter(|t| !t.is_empty()),
        })
    }

    /// The commit that a branch, tag or commit names.
    pub fn commit(&self, revision: &str) -> Result<String, HubError> {
        #[derive(Deserialize)]
        struct Info {
            sha: String,
        }
        let url = self.api_url(&format!("revision/{}", revision.replace('/', "%2F")));
        let (info, _) = self.json::<Info>(&url)?;
        if !is_commit(&info.sha) {
            return Err(HubError::transfer(&url, "the answer names no commit"));
        }
        Ok(info.sha)
    }

    /// The commit's tree, by path.
    pub fn files(&self, commit: &str) -> Result<BTreeMap<String, RemoteFile>, HubError> {
        let mut files = BTreeMap::new();
        let mut page = Some(self.api_url(&format!("tree/{commit}?recursive=true")));
        while let Some(url) = page {
            let (entries, headers) = self.json::<Vec<RemoteFile>>(&url)?;
            page = next_page(&headers);
            files.extend(entries.into_iter().map(|file| (file.path.clone(), file)));
        }
        Ok(files)
    }

    /// A small file's content.
    pub fn read(&self, commit: &str, path: &str) -> Result<Vec<u8>, HubError> {
        let url = self.file_url(commit, path);
        let mut content = Vec::new();
        self.get(&url, 0, &mut content)?;
        Ok(content)
    }

    /// Downloads a file from byte `start` on.
    pub fn complete(
        &self,
        commit: &str,
        path: &str,
        start: u64,
        to: &mut dyn Write,
    ) -> Result<(), HubError> {
        let url = self.file_url(commit, path);
        let mut announced = Announced {
            to,
            bytes: start,
            what: format!("{path} of {}", self.repository),
        };
        tracing::info!("downloading {}", announced.what);
        self.get(&url, start, &mut announced).map(drop)
    }

    fn api_url(&self, rest: &str) -> String {
        format!("{}/api/models/{}/{rest}", self.endpoint, self.repository)
    }

    fn file_url(&self, commit: &str, path: &str) -> String {
        let (endpoint, repository) = (&self.endpoint, &self.repository);
        format!("{endpoint}/{repository}/resolve/{commit}/{path}")
    }

    fn json<T: DeserializeOwned>(&self, url: &str) -> Result<(T, HeaderMap), HubError> {
        let mut content = Vec::new();
        let headers = self.get(url, 0, &mut content)?;
        let value =
            serde_json::from_slice(&content).map_err(|error| HubError::transfer(url, error))?;
        Ok((value, headers))
    }

    fn get(&self, url: &str, start: u64, to: &mut dyn Write) -> Result<HeaderMap, HubError> {
        // A next page's address comes from the server, and may lie elsewhere.
        let on_hub = url.starts_with(&format!("{}/", self.endpoint));
        let token = self.token.as_deref().filter(|_| on_hub);
        let mut reached = start;
        let mut answer = self.transfer.get(url, token, &mut reached, to);
        let mut need = match token {
            Some(_) => "needs a token that has been given access",
            None if is_on(NO_IMPLICIT_TOKEN) => {
                "needs a token, which HF_HUB_DISABLE_IMPLICIT_TOKEN withholds"
            }
            None => "needs a token",
        };
        // The hub refuses an expired token even for a model that needs none.
        if token.is_some() && matches!(answer, Err(HubError::Status { status: 401, .. })) {
            answer = self.transfer.get(url, None, &mut reached, to);
            need = "needs a valid token, and yours was refused";
            if answer.is_ok() && !TOLD_OF_TOKEN.swap(true, Ordering::Relaxed) {
                tracing::warn!(
                    "the hub refused your token, which may have expired; this model needs none"
                );
            }
        }
        answer.map_err(|error| match error {
            HubError::Status {
                url,
                status: status @ (401 | 403 | 404),
            } => HubError::Refused { url, status, need },
            error => error,
        })
    }
}

/// Says how far a large download has come.
struct Announced<'a> {
    to: &'a mut dyn Write,
    bytes: u64,
    what: String,
}

impl Write for Announced<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        const STEP: u64 = 500_000_000;
        let (written, before) = (self.to.write(bytes)?, self.bytes / STEP);
        self.bytes += written as u64;
        if self.bytes / STEP > before {
            tracing::info!(
                "downloading {}: {:.1} GB so far",
                self.what,
                self.bytes as f64 / 1e9
            );
        }
        Ok(written)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.to.flush()
    }
}

/// The address in a `Link: <address>; rel="next"` header.
fn next_page(headers: &HeaderMap) -> Option<String> {
    let links = headers.get("link")?.to_str().ok()?;
    let next = links.split('<').find(|l| l.contains("rel=\"next\""))?;
    Some(next.split_once('>')?.0.to_owned())
}
