//! A relay under test, as a process of its own, and what the kernel says that it has used.

use std::io::{self, BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{env, fmt, fs};

use anyhow::{Context, Result};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::duties::Duties;
use super::floor::{self, Sizes};
use super::{ours, tokio_kcp};

/// Holds a child's orders.
const VARIABLE: &str = "FRAMELOCK_BENCH_CHILD";

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Kind {
    Ours,
    /// Ours, free to use every core.
    TwoWorkers,
    /// Ours, with every client on a WebSocket.
    WebSockets,
    Floor(Sizes),
    SealedFloor(Sizes),
    /// With this many milliseconds between its looks at what to resend.
    TokioKcp(i32),
}

/// What a relay counts of itself. The floor has only its lateness, and `tokio_kcp` nothing.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tally {
    pub(super) lateness: [u64; 9],
    pub(super) datagrams: [u64; 2],
    pub(super) bytes: [u64; 2],
}

/// A started relay's address, and how to read its tally.
pub(super) type Served = (SocketAddr, Box<dyn Fn() -> Tally>);

pub(super) struct Subject {
    pub(super) address: SocketAddr,
    child: Child,
    answers: BufReader<ChildStdout>,
    _data: TempDir,
}

/// Answers each line of input with the tally, and stops when its parent is gone.
pub(crate) fn serve_if_child() -> Option<Result<()>> {
    let serve = |orders: String| {
        let (kind, rooms, seats) = serde_json::from_str(&orders)?;
        if !matches!(kind, Kind::TwoWorkers) {
            pin(0)?;
        }
        let (address, tally) = match kind {
            Kind::Ours => ours::serve(1, false)?,
            Kind::TwoWorkers => ours::serve(2, false)?,
            Kind::WebSockets => ours::serve(1, true)?,
            Kind::Floor(sizes) => floor::serve(rooms, seats, sizes, None)?,
            Kind::SealedFloor(sizes) => {
                floor::serve(rooms, seats, sizes, Some(Duties::new(rooms, seats)?))?
            }
            Kind::TokioKcp(interval) => tokio_kcp::serve(interval)?,
        };
        writeln!(io::stdout(), "{address}")?;
        io::stdin()
            .lines()
            .try_for_each(|_| Ok(writeln!(io::stdout(), "{}", serde_json::to_string(&tally())?)?))
    };
    env::var(VARIABLE).ok().map(serve)
}

/// Keeps this thread, and those that it starts, on one of the cores that the process may use.
pub(super) fn pin(core: usize) -> Result<()> {
    let allowed = sched_getaffinity(Pid::this())?;
    let mut cores = (0..CpuSet::count()).filter(|&it| allowed.is_set(it) == Ok(true));
    let mut chosen = CpuSet::new();
    chosen.set(cores.nth(core).context("measuring a relay takes two cores")?)?;
    Ok(sched_setaffinity(Pid::from_raw(0), &chosen)?)
}

impl Subject {
    pub(super) fn start(kind: Kind, rooms: usize, seats: usize) -> Result<Self> {
        // Beside the binary, since the system's temporary folder may be in memory.
        let program = env::current_exe()?;
        let data = tempfile::tempdir_in(program.parent().context("the binary is in no folder")?)?;
        let mut command = Command::new(program);
        command.env(VARIABLE, serde_json::to_string(&(kind, rooms, seats))?).current_dir(&data);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut answers = BufReader::new(child.stdout.take().context("the child has no output")?);
        let address = line(&mut answers)?.parse()?;
        Ok(Self { address, child, answers, _data: data })
    }

    pub(super) fn tally(&mut self) -> Result<Tally> {
        writeln!(self.child.stdin.as_ref().context("the child has no input")?)?;
        Ok(serde_json::from_str(&line(&mut self.answers)?)?)
    }

    /// Each thread's name, and its seconds on a core.
    pub(super) fn cpu(&self) -> Result<Vec<(String, f64)>> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.child.id()))?;
        threads.map(|thread| thread_cpu(&thread?.path())).collect()
    }

    /// Its resident memory, without the pages of its program.
    pub(super) fn kilobytes(&self) -> Result<f64> {
        // This file counts the pages. The figures in `status` are estimates.
        let pages = fs::read_to_string(format!("/proc/{}/smaps_rollup", self.child.id()))?;
        let size =
            pages.lines().find_map(|line| line.strip_prefix("Anonymous:")?.strip_suffix("kB"));
        Ok(size.context("the kernel gives no memory size")?.trim().parse::<f64>()? * 1.024)
    }
}

pub(super) fn thread_cpu(folder: &std::path::Path) -> Result<(String, f64)> {
    let (name, times) =
        (fs::read_to_string(folder.join("comm"))?, fs::read_to_string(folder.join("schedstat"))?);
    Ok((name, times.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e9))
}

fn line(answers: &mut impl BufRead) -> Result<String> {
    Ok(answers.lines().next().context("the relay has died")??)
}

impl Drop for Subject {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ours | Self::TwoWorkers => "Framelock",
            Self::WebSockets => "WebSockets",
            Self::Floor(_) | Self::SealedFloor(_) => "floor",
            Self::TokioKcp(_) => "tokio_kcp",
        })
    }
}
