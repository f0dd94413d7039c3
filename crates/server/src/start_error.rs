//! Why the service cannot start.

use std::{io, net::SocketAddr};

use standin_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(
        "other machines can reach {0}, and no key is set. Set STANDIN_WRITE_KEY and STANDIN_READ_KEY, \
         or pass --allow-anyone-without-keys"
    )]
    KeysNeeded(SocketAddr),
    #[error("STANDIN_PUBLIC_KEY equals another key. It is shown in the shop's pages, so give it a value of its own")]
    PublicKeyReused,
    #[error("cannot listen on {0}: {1}. Choose another address with --listen")]
    Listen(SocketAddr, io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    System(#[from] io::Error),
}
