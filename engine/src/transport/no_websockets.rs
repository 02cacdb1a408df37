//! What stands for a native client's WebSockets without the `websocket` feature.

use std::io;

use super::Endpoint;

/// There is no such URL, so no WebSocket is ever dialled.
pub(super) enum Url {}

impl Url {
    pub(super) fn parse(_: &str) -> io::Result<Self> {
        Err(io::Error::other("a URL needs the `websocket` feature of framelock"))
    }

    pub(super) fn name(&self) -> String {
        match *self {}
    }
}

#[derive(Default)]
pub(super) struct WebSockets(());

impl WebSockets {
    pub(super) fn dial(&mut self, _: Endpoint, url: &Url, _: &[u8]) {
        match *url {}
    }

    pub(super) fn send(&mut self, _: Endpoint, _: &[u8]) {}

    pub(super) fn receive(&mut self, _: &mut [u8]) -> Option<(usize, Endpoint)> {
        None
    }

    pub(super) fn close_all_but(&mut self, _: Endpoint) {}
}
