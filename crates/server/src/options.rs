//! The service's settings. There is no `Debug`, so that the keys cannot reach a log.

use std::net::SocketAddr;

use axum::http::HeaderValue;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Service")]
pub struct ServeOptions {
    /// The address and port to listen on. Any but a loopback address needs a key
    #[arg(long, env = "STANDIN_LISTEN", default_value = "127.0.0.1:8080", value_name = "ADDRESS", value_parser = address)]
    pub listen: SocketAddr,
    /// The key that opens everything
    #[arg(long, env = "STANDIN_WRITE_KEY", hide_env_values = true, value_name = "KEY")]
    pub write_key: Option<String>,
    /// The key that opens all reads
    #[arg(long, env = "STANDIN_READ_KEY", hide_env_values = true, value_name = "KEY")]
    pub read_key: Option<String>,
    /// The key for a widget in the shop's pages. It opens only substitutes without user_id
    #[arg(long, env = "STANDIN_PUBLIC_KEY", hide_env_values = true, value_name = "KEY")]
    pub public_key: Option<String>,
    /// Let pages of this origin, such as https://shop.example, ask for substitutes. May be repeated
    #[arg(long, env = "STANDIN_ALLOW_ORIGIN", value_delimiter = ',', value_name = "ORIGIN", value_parser = origin)]
    pub allow_origin: Vec<HeaderValue>,
    /// Serve without keys on any address, so that whoever reaches it can read and write everything
    #[arg(long)]
    pub allow_anyone_without_keys: bool,
    /// How many requests may be in progress. Further ones get 503
    #[arg(long, env = "STANDIN_MAX_IN_FLIGHT", default_value_t = 128, value_name = "N")]
    pub max_in_flight: u16,
    /// How long a request may take, its body included
    #[arg(long, env = "STANDIN_TIMEOUT", default_value_t = 20, value_name = "SECONDS")]
    pub timeout: u16,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    text.replace("localhost", "127.0.0.1").parse().map_err(|_| "expected an address and a port, such as 127.0.0.1:8080")
}

fn origin(text: &str) -> Result<HeaderValue, &'static str> {
    let origin = text.trim().trim_end_matches('/').to_lowercase();
    let bare = origin.split_once("://").is_some_and(|(_, host)| !host.is_empty() && !host.contains(['/', '*']));
    origin
        .parse()
        .ok()
        .filter(|_| bare)
        .ok_or("expected a scheme and a host with no path, such as https://shop.example")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_a_scheme_and_a_host_as_a_browser_sends_them() {
        assert_eq!(origin(" https://Shop.Example:8443/ ").unwrap(), "https://shop.example:8443");
        for text in ["shop.example", "https://", "https://shop.example/cart", "https://*.example", "*"] {
            assert!(origin(text).is_err(), "{text}");
        }
    }
}
