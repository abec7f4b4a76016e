//! The proxy that the environment names for an address, chosen as curl and Python choose it.

use ureq::{Proxy, ProxyProtocol};

use super::{HubError, variable};

/// The variable for the address's scheme comes before `ALL_PROXY`.
pub(super) fn for_address(url: &str) -> Result<Option<Proxy>, HubError> {
    let own = match url.starts_with("https:") {
        true => ["https_proxy", "HTTPS_PROXY"],
        false => ["http_proxy", "HTTP_PROXY"],
    };
    let mut names = own.into_iter().chain(["all_proxy", "ALL_PROXY"]);
    let Some((name, address)) = names.find_map(|name| Some((name, variable(name)?))) else {
        return Ok(None);
    };
    let proxy = Proxy::new(&address).and_then(|proxy| with_exceptions(&proxy));
    proxy.map(Some).map_err(|_| HubError::BadProxy(name))
}

/// The library takes `NO_PROXY` only through its builder.
fn with_exceptions(proxy: &Proxy) -> Result<Proxy, ureq::Error> {
    let mut builder = Proxy::builder(proxy.protocol())
        .host(proxy.host())
        .port(proxy.port())
        // A machine behind a proxy often cannot look up names itself.
        .resolve_target(proxy.protocol() == ProxyProtocol::Socks4);
    if let Some(name) = proxy.username() {
        builder = builder.username(name);
    }
    if let Some(password) = proxy.password() {
        builder = builder.password(password);
    }
    let exceptions = variable("no_proxy").or_else(|| variable("NO_PROXY"));
    for host in exceptions
        .iter()
        .flat_map(|it| it.split(','))
        .map(str::trim)
    {
        // A name stands for its subdomains too.
        if !host.is_empty() {
            builder = builder.no_proxy(host).no_proxy(&format!(".{host}"));
        }
    }
    builder.build()
}
