//! What stands for TLS without the `tls` feature.

use std::io;

use super::connect::{Stream, Tcp};

#[derive(Clone)]
pub(super) enum Tls {}

impl Tls {
    pub(super) fn new(_: &str) -> Result<Self, String> {
        Err("wss:// needs the `tls` feature of framelock".into())
    }

    pub(super) fn wrap(self, _: Tcp) -> io::Result<Box<dyn Stream>> {
        match self {}
    }
}
