//! What the system can ask of a running relay.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{Signal as Stream, SignalKind, signal};

pub(crate) enum Signal {
    Stop,
    #[cfg_attr(not(unix), expect(dead_code))]
    Drain,
    #[cfg_attr(not(unix), expect(dead_code))]
    ReadKeys,
}

#[cfg(unix)]
pub(crate) struct Signals([Stream; 3]);

#[cfg(unix)]
impl Signals {
    pub(crate) fn catch() -> io::Result<Self> {
        // By default a file that reaches its size limit kills the process. Caught, the write fails.
        drop(signal(SignalKind::from_raw(nix::sys::signal::SIGXFSZ as i32))?);
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        let [interrupt, terminate, hangup] = kinds.map(signal);
        Ok(Self([interrupt?, terminate?, hangup?]))
    }

    pub(crate) async fn next(&mut self) -> Signal {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => Signal::Stop,
            _ = terminate.recv() => Signal::Drain,
            _ = hangup.recv() => Signal::ReadKeys,
        }
    }
}

#[cfg(windows)]
pub(crate) struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    pub(crate) fn catch() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    pub(crate) async fn next(&mut self) -> Signal {
        self.0.recv().await;
        Signal::Stop
    }
}
