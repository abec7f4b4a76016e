//! Requests to the hub, and to any other address.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::name::{is_commit, is_sha256};
use super::{HubError, cache, variable};

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const DEFAULT_TIMEOUT_SECONDS: u64 = 30;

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
    agent: Agent,
    endpoint: String,
    repository: String,
    token: Option<String>,
}

impl Client {
    pub fn for_hub(repository: &str) -> Result<Self, HubError> {
        let is_true = |value: String| ["1", "ON", "YES", "TRUE"].contains(&&*value.to_uppercase());
        if variable("HF_HUB_OFFLINE").is_some_and(is_true) {
            return Err(HubError::Offline(repository.to_owned()));
        }
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| DEFAULT_ENDPOINT.to_owned());
        let token = variable("HF_TOKEN").or_else(|| fs::read_to_string(cache::token_path()?).ok());
        Ok(Self {
            agent: agent()?,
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
        let info: Info = json(&url, self.get(&url, 0)?)?;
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
            let response = self.get(&url, 0)?;
            page = next_page(&response);
            let entries: Vec<RemoteFile> = json(&url, response)?;
            files.extend(entries.into_iter().map(|file| (file.path.clone(), file)));
        }
        Ok(files)
    }

    /// A small file's content.
    pub fn read(&self, commit: &str, path: &str) -> Result<Vec<u8>, HubError> {
        let url = self.file_url(commit, path);
        let mut content = Vec::new();
        stream(&url, self.get(&url, 0)?, &mut content)?;
        Ok(content)
    }

    /// Downloads what `partial`, which is open for appending, lacks of a file.
    pub fn complete(&self, commit: &str, path: &str, partial: &mut File) -> Result<(), HubError> {
        let url = self.file_url(commit, path);
        let failed = |error| HubError::transfer(&url, error);
        let response = match self.get(&url, partial.metadata().map_err(failed)?.len()) {
            Err(HubError::Refused { status: 416, .. }) => self.get(&url, 0)?,
            answer => answer?,
        };
        if response.status() != StatusCode::PARTIAL_CONTENT {
            partial.set_len(0).map_err(failed)?;
        }
        let size = match response.body().content_length() {
            Some(bytes) => format!(" ({:.1} MB)", bytes as f64 / 1e6),
            None => String::new(),
        };
        tracing::info!("downloading {path} of {}{size}", self.repository);
        stream(&url, response, partial)
    }

    fn api_url(&self, rest: &str) -> String {
        format!("{}/api/models/{}/{rest}", self.endpoint, self.repository)
    }

    fn file_url(&self, commit: &str, path: &str) -> String {
        let (endpoint, repository) = (&self.endpoint, &self.repository);
        format!("{endpoint}/{repository}/resolve/{commit}/{path}")
    }

    fn get(&self, url: &str, from_byte: u64) -> Result<Response<Body>, HubError> {
        let mut request = self.agent.get(url);
        // A next page's address comes from the server, and may lie elsewhere.
        let on_hub = url.starts_with(&format!("{}/", self.endpoint));
        if on_hub && let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        if from_byte > 0 {
            request = request.header("Range", format!("bytes={from_byte}-"));
        }
        request.call().map_err(|error| match error {
            ureq::Error::StatusCode(status @ (401 | 403 | 404 | 416)) => HubError::Refused {
                url: url.to_owned(),
                status,
            },
            error => HubError::transfer(url, error),
        })
    }
}

pub(super) fn download(url: &str, to: &mut dyn Write) -> Result<(), HubError> {
    let response = agent()?.get(url).call();
    stream(url, response.map_err(|e| HubError::transfer(url, e))?, to)
}

fn agent() -> Result<Agent, HubError> {
    let seconds = match variable("HF_HUB_DOWNLOAD_TIMEOUT") {
        Some(text) => text
            .parse::<u32>()
            .map_err(|_| HubError::BadTimeout(text))?
            .into(),
        None => DEFAULT_TIMEOUT_SECONDS,
    };
    // The limit is on silence, not on the whole transfer, which may take hours.
    let silence = Some(Duration::from_secs(seconds));
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds with a C compiler alone"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(provider))
        .build();
    let config = Agent::config_builder()
        .tls_config(tls)
        .user_agent(concat!("itemflow/", env!("CARGO_PKG_VERSION")))
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .timeout_connect(silence)
        .timeout_per_read(silence)
        .timeout_per_write(silence);
    Ok(config.build().new_agent())
}

fn stream(url: &str, response: Response<Body>, to: &mut dyn Write) -> Result<(), HubError> {
    let mut body = io::BufReader::with_capacity(1 << 18, response.into_body().into_reader());
    match io::copy(body.by_ref(), to) {
        Ok(_) => Ok(()),
        Err(error) => Err(HubError::transfer(url, error)),
    }
}

fn json<T: DeserializeOwned>(url: &str, response: Response<Body>) -> Result<T, HubError> {
    let body = io::BufReader::new(response.into_body().into_reader());
    serde_json::from_reader(body).map_err(|error| HubError::transfer(url, error))
}

/// The address in a `Link: <address>; rel="next"` header.
fn next_page(response: &Response<Body>) -> Option<String> {
    let links = response.headers().get("link")?.to_str().ok()?;
    let next = links.split('<').find(|l| l.contains("rel=\"next\""))?;
    Some(next.split_once('>')?.0.to_owned())
}
