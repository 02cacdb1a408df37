//! A real PostgreSQL and a real S3 store, each on loopback and for one test.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::signal::Signal;
use nix::unistd::Uid;

use crate::process::{Desk, Process, wait_for};

pub(super) const PASSWORD: &str = "p%40ssword-of-the-database";
pub(super) const S3_SECRET: &str = "secret-of-the-archive";
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub(super) struct Postgres {
    pub(super) desk: Desk,
    port: u16,
    server: Option<Process>,
}

impl Postgres {
    /// It has a certificate for `localhost`, which `root.pem` has signed.
    pub(super) fn new() -> Self {
        let mut it = Self { desk: Desk::new(), port: free_port(), server: None };
        let certified = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        fs::write(it.desk.path("root.pem"), certified.cert.pem()).unwrap();
        fs::write(it.desk.path("key.pem"), certified.signing_key.serialize_pem()).unwrap();
        fs::set_permissions(it.desk.path("key.pem"), fs::Permissions::from_mode(0o600)).unwrap();
        fs::write(it.desk.path("password"), PASSWORD.replace("%40", "@")).unwrap();
        for name in ["", "key.pem"].iter().filter(|_| Uid::effective().is_root()) {
            chown(it.desk.path(name), Some(NOBODY), None).unwrap();
        }
        let init = "initdb -D db -U fleet -E UTF8 --no-locale --no-sync -A scram-sha-256 --pwfile password";
        Process::start(&mut it.command(init)).finish().text();
        it.start();
        it
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.desk.path(""));
        if Uid::effective().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    pub(super) fn start(&mut self) {
        let line = format!(
            "postgres -D db -h 127.0.0.1 -p {} -c unix_socket_directories= -c ssl=on \
             -c ssl_cert_file=../root.pem -c ssl_key_file=../key.pem",
            self.port
        );
        let server = Process::start(&mut self.command(&line));
        wait_for("PostgreSQL", || server.read("err").contains("ready to accept").then_some(()));
        self.server = Some(server);
    }

    pub(super) fn stop(&mut self) {
        if let Some(server) = self.server.take() {
            server.signal(Signal::SIGINT);
            server.finish();
        }
    }

    pub(super) fn url(&self) -> String {
        format!("postgres://fleet:{PASSWORD}@localhost:{}/postgres", self.port)
    }

    /// The one number that `query` gives.
    pub(super) fn count(&self, query: &str) -> u64 {
        let mut psql = Command::new("psql");
        Process::start(psql.args([&self.url(), "-Atc", query]))
            .finish()
            .text()
            .trim()
            .parse()
            .unwrap()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}

pub(super) struct S3 {
    desk: Desk,
    /// For S3, the master, the volumes and the filer, and again for the gRPC of each.
    ports: [u16; 8],
    server: Option<Process>,
}

impl S3 {
    pub(super) fn new() -> Self {
        let listeners = [(); 8].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.map(|it| it.local_addr().unwrap().port());
        let mut it = Self { desk: Desk::new(), ports, server: None };
        let identity = serde_json::json!({ "identities": [{
            "name": "fleet",
            "credentials": [{ "accessKey": "fleet", "secretKey": S3_SECRET }],
            "actions": ["Admin", "Read", "Write"],
        }]});
        fs::write(it.desk.path("s3.json"), identity.to_string()).unwrap();
        it.start();
        // A bucket is a folder of the filer's.
        wait_for("the bucket", || {
            let url = format!("http://127.0.0.1:{}/buckets/matches/", it.ports[3]);
            agent().post(url).send_empty().ok()
        });
        it
    }

    pub(super) fn start(&mut self) {
        let mut weed = Command::new("weed");
        weed.args(
            "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false".split(' '),
        );
        weed.args(
            "-master.volumeSizeLimitMB=16 -s3 -s3.config=s3.json -s3.port.iceberg=0".split(' '),
        );
        for (index, part) in ["s3", "master", "volume", "filer"].iter().enumerate() {
            weed.arg(format!("-{part}.port={}", self.ports[index]));
            weed.arg(format!("-{part}.port.grpc={}", self.ports[index + 4]));
        }
        self.server = Some(Process::start(weed.current_dir(self.desk.path(""))));
        wait_for("SeaweedFS", || TcpStream::connect(("127.0.0.1", self.ports[0])).ok());
    }

    pub(super) fn signal(&self, signal: Signal) {
        self.server.iter().for_each(|it| it.signal(signal));
    }

    /// The file at `key` in the bucket `matches`.
    pub(super) fn get(&self, key: &str) -> Option<Vec<u8>> {
        let url = format!("http://127.0.0.1:{}/buckets/matches/{key}", self.ports[3]);
        agent().get(url).call().ok()?.body_mut().read_to_vec().ok()
    }

    pub(super) fn variables(&self) -> Vec<(&'static str, String)> {
        vec![
            ("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", self.ports[0])),
            ("AWS_ACCESS_KEY_ID", "fleet".into()),
            ("AWS_SECRET_ACCESS_KEY", S3_SECRET.into()),
        ]
    }
}

pub(super) fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).build().new_agent()
}
