//! Gets what is at an address, through busy servers and dropped connections.

use std::io::{ErrorKind, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use ureq::Agent;
use ureq::config::RedirectAuthHeaders;
use ureq::http::HeaderMap;
use ureq::tls::{RootCerts, TlsConfig};

use super::{HubError, proxy, variable};

const DEFAULT_TIMEOUT_SECONDS: u64 = 30;
/// The seconds before each further try, as in Hugging Face's client. A try that brings new bytes starts them again.
const PAUSES: [u64; 5] = [1, 2, 4, 8, 8];
/// The hub counts requests over five minutes.
const LONGEST_PAUSE: u64 = 600;

pub(super) struct Transfer(Agent);

enum Failure {
    /// Another try may do better, after the seconds that the server asked for, if it did.
    Passing {
        cause: String,
        pause: Option<u64>,
    },
    Final(HubError),
}

impl Transfer {
    /// For addresses with the scheme of `url`.
    pub fn new(url: &str) -> Result<Self, HubError> {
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
            .proxy(proxy::for_address(url)?)
            .http_status_as_error(false)
            .user_agent(concat!("itemflow/", env!("CARGO_PKG_VERSION")))
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(silence)
            .timeout_per_read(silence)
            .timeout_per_write(silence);
        Ok(Self(config.build().new_agent()))
    }

    /// Writes the content from byte `reached` on, which it moves along, and gives the headers that came with its end.
    pub fn get(
        &self,
        url: &str,
        token: Option<&str>,
        reached: &mut u64,
        to: &mut dyn Write,
    ) -> Result<HeaderMap, HubError> {
        let mut failures = 0;
        loop {
            let before = *reached;
            let (cause, asked) = match self.try_once(url, token, reached, to) {
                Ok(headers) => return Ok(headers),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Passing { cause, pause }) => (cause, pause),
            };
            if *reached > before {
                failures = 0;
            }
            let Some(&usual) = PAUSES.get(failures) else {
                return Err(HubError::transfer(
                    url,
                    format!("{cause}, also in {failures} more tries"),
                ));
            };
            let pause = asked.unwrap_or(usual);
            if pause > LONGEST_PAUSE {
                return Err(HubError::transfer(
                    url,
                    format!("{cause}, and it asks for a wait of {pause} s"),
                ));
            }
            tracing::info!("{url}: {cause}; trying again in {pause} s");
            std::thread::sleep(Duration::from_secs(pause));
            failures += 1;
        }
    }

    fn try_once(
        &self,
        url: &str,
        token: Option<&str>,
        reached: &mut u64,
        to: &mut dyn Write,
    ) -> Result<HeaderMap, Failure> {
        let passing = |cause: &dyn ToString| Failure::Passing {
            cause: cause.to_string(),
            pause: None,
        };
        let mut request = self.0.get(url);
        if let Some(token) = token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        if *reached > 0 {
            request = request.header("Range", format!("bytes={reached}-"));
        }
        // A machine with no network should hear so at once, unless a download is under way.
        let response = request
            .call()
            .map_err(|error| match *reached > 0 || was_cut(&error) {
                true => passing(&error),
                false => Failure::Final(HubError::transfer(url, error)),
            })?;
        let (head, body) = response.into_parts();
        let mut position = match head.status.as_u16() {
            206 => *reached,
            200..=299 => 0,
            // Nothing is left; the hash will tell whether what is here is right.
            416 if *reached > 0 => return Ok(head.headers),
            status @ (408 | 429 | 500..=599) => {
                let (cause, pause) = (
                    format!("the server answered with status {status}"),
                    asked_pause(&head.headers),
                );
                return Err(Failure::Passing { cause, pause });
            }
            status => {
                return Err(Failure::Final(HubError::Status {
                    url: url.into(),
                    status,
                }));
            }
        };
        let (mut body, mut buffer) = (body.into_reader(), vec![0; 1 << 18]);
        loop {
            let read = body.read(&mut buffer).map_err(|error| passing(&error))?;
            if read == 0 {
                return Ok(head.headers);
            }
            // A server that knows no ranges sends again what is here already.
            let known = reached.saturating_sub(position).min(read as u64) as usize;
            to.write_all(&buffer[known..read])
                .map_err(|error| Failure::Final(HubError::transfer(url, error)))?;
            position += read as u64;
            *reached = position.max(*reached);
        }
    }
}

/// Whether a connection was made, and then lost.
fn was_cut(error: &ureq::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    match error {
        ureq::Error::Io(cause) => matches!(
            cause.kind(),
            BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof
        ),
        ureq::Error::Timeout(phase) => {
            !matches!(phase, ureq::Timeout::Resolve | ureq::Timeout::Connect)
        }
        _ => false,
    }
}

/// The seconds in `Retry-After`, or in the hub's `RateLimit: "api";r=0;t=55` once no request remains.
fn asked_pause(headers: &HeaderMap) -> Option<u64> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let until_reset = || {
        let mut parts = header("ratelimit")?.split(';').map(str::trim);
        parts.find(|part| *part == "r=0")?;
        parts.find_map(|part| part.strip_prefix("t=")?.parse().ok())
    };
    header("retry-after")
        .and_then(|it| it.trim().parse().ok())
        .or_else(until_reset)
}
