//! What the system can ask of a running relay.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{Signal as Stream, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows;

pub(crate) enum Signal {
    Stop,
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

/// Not logging off, of which a service is told whenever any user does it.
#[cfg(windows)]
pub(crate) struct Signals {
    ctrl_c: windows::CtrlC,
    ctrl_break: windows::CtrlBreak,
    close: windows::CtrlClose,
    shutdown: windows::CtrlShutdown,
}

#[cfg(windows)]
impl Signals {
    pub(crate) fn catch() -> io::Result<Self> {
        Ok(Self {
            ctrl_c: windows::ctrl_c()?,
            ctrl_break: windows::ctrl_break()?,
            close: windows::ctrl_close()?,
            shutdown: windows::ctrl_shutdown()?,
        })
    }

    pub(crate) async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.ctrl_c.recv() => Signal::Stop,
            _ = self.ctrl_break.recv() => Signal::Drain,
            // Windows ends the process about 5 s after these, which leaves no time to drain.
            _ = self.close.recv() => Signal::Stop,
            _ = self.shutdown.recv() => Signal::Stop,
        }
    }
}
