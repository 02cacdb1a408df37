//! One end of a KCP connection at its fastest settings, with no socket.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender};

use anyhow::Result;
use framelock::transport::Time;
use kcp::Kcp;

pub(crate) struct PlainKcp {
    kcp: Kcp<Output>,
    output: Receiver<Vec<u8>>,
}

struct Output(Sender<Vec<u8>>);

impl PlainKcp {
    pub(crate) fn new(conversation: u32) -> Self {
        let (sender, output) = mpsc::channel();
        let mut kcp = Kcp::new(conversation, Output(sender));
        kcp.set_nodelay(true, 10, 2, true);
        kcp.set_wndsize(256, 256);
        Self { kcp, output }
    }

    /// Takes a datagram, and returns how many messages it completes.
    pub(crate) fn receive(&mut self, datagram: &[u8]) -> Result<u32> {
        self.kcp.input(datagram)?;
        Ok(std::iter::from_fn(|| self.kcp.recv(&mut [0; 256]).ok()).count() as u32)
    }

    /// Sends `message`, if there is one, with whatever else is due.
    pub(crate) fn send(
        &mut self,
        now: Time,
        message: Option<&[u8]>,
        mut send: impl FnMut(&[u8]),
    ) -> Result<()> {
        message.map(|message| self.kcp.send(message)).transpose()?;
        self.kcp.update((now.as_micros() / 1000) as u32)?;
        self.kcp.flush()?;
        self.output.try_iter().for_each(|datagram| send(&datagram));
        Ok(())
    }
}

impl Write for Output {
    fn write(&mut self, datagram: &[u8]) -> io::Result<usize> {
        self.0.send(datagram.to_vec()).map(|()| datagram.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
