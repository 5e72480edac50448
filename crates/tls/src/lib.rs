//! A throw-away certificate authority, and loopback HTTP servers that use it.

mod authority;
mod body;
mod server;

pub use authority::{Authority, Identity, client_identity, has_certificate};
pub use body::{Body, BoxError, full, respond};
pub use server::{Server, bind_loopback, serve_connection};

/// Returns the crypto provider for every connection.
#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, which throw-away keys don't need"
)]
pub fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Installs `ring` as the process's default provider, for libraries that build their own TLS config.
pub fn install_provider() {
    // An error only means that a provider is already installed.
    let _ = provider().install_default();
}
