//! A relay with its HTTP interface, as a process that can be killed.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::num::NonZero;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use framelock_relay::{Config, DiskStore, Http, Server};
use serde_json::Value;

/// Holds the UDP port on which a child listens.
const VARIABLE: &str = "FRAMELOCK_BENCH_HISTORY_CHILD";
const INDEX_TIMEOUT: Duration = Duration::from_secs(3600);

pub(super) struct RelayProcess {
    pub(super) udp: SocketAddr,
    /// From spawning it until its answer to `/healthz`.
    pub(super) start_time: Duration,
    http: SocketAddr,
    agent: ureq::Agent,
    child: KillOnDrop,
}

struct KillOnDrop(Child);

/// Serves the working directory until its parent is gone.
pub(crate) fn serve_if_child() -> Option<Result<()>> {
    let serve = |port: String| {
        let (store, address) = (DiskStore::open(".")?, (Ipv4Addr::LOCALHOST, port.parse()?));
        let server =
            Server::start(address.into(), NonZero::<usize>::MIN, &Config::default(), &store)?;
        let (http, listener) = (Http::new(&server, &store), TcpListener::bind((address.0, 0))?);
        writeln!(io::stdout(), "{} {}", server.address(), listener.local_addr()?)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        thread::spawn(move || runtime.block_on(http.serve(listener)));
        Ok(io::copy(&mut io::stdin(), &mut io::sink()).map(drop)?)
    };
    env::var(VARIABLE).ok().map(serve)
}

impl RelayProcess {
    pub(super) fn start(folder: &Path, port: u16) -> Result<Self> {
        let config = ureq::Agent::config_builder().proxy(None);
        let agent = config.timeout_global(Some(Duration::from_secs(60))).build().new_agent();
        let mut command = Command::new(env::current_exe()?);
        command.env(VARIABLE, port.to_string()).current_dir(folder);
        let (began, mut line) = (Instant::now(), String::new());
        let mut child = KillOnDrop(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        let output = child.0.stdout.take().context("the child has no output")?;
        BufReader::new(output).read_line(&mut line)?;
        let (udp, http) = line.trim().split_once(' ').context("the relay has died")?;
        let (udp, http, start_time) = (udp.parse()?, http.parse()?, Duration::ZERO);
        let relay = Self { udp, start_time, http, agent, child };
        relay.get("/healthz")?;
        Ok(Self { start_time: began.elapsed(), ..relay })
    }

    /// Fails unless the status is a success.
    pub(super) fn get(&self, path: &str) -> Result<String> {
        let mut reply = self.agent.get(format!("http://{}{path}", self.http)).call()?;
        Ok(reply.body_mut().read_to_string()?)
    }

    pub(super) fn book(&self, booking: &Value) -> Result<()> {
        let request = self.agent.post(format!("http://{}/v1/rooms", self.http));
        let mut reply = request.content_type("application/json").send(booking.to_string())?;
        let text = reply.body_mut().read_to_string()?;
        ensure!(reply.status() == 201, "no room was created: {text}");
        Ok(())
    }

    pub(super) fn wait_for_index(&self) -> Result<()> {
        let began = Instant::now();
        while !self.get("/metrics")?.contains("\nframelock_index_complete 1\n") {
            ensure!(began.elapsed() < INDEX_TIMEOUT, "the index was not built");
            thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }

    /// Its resident memory in MB, without the pages of its program, and its open files.
    pub(super) fn footprint(&self) -> Result<(f64, usize)> {
        let process = Path::new("/proc").join(self.child.0.id().to_string());
        let pages = fs::read_to_string(process.join("smaps_rollup"))?;
        let size = pages.lines().find_map(|it| it.strip_prefix("Anonymous:")?.strip_suffix("kB"));
        let size: f64 = size.context("the kernel gives no memory size")?.trim().parse()?;
        Ok((size * 1.024 / 1000.0, fs::read_dir(process.join("fd"))?.count()))
    }
}

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
