//! Starting the commands, and reading what they print.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
/// Only a hang takes this long.
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// The folder of the binaries. Cargo builds no other package's for a test, so this asks it to.
static BINARIES: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    // With the tests, so that features resolve as they just did and nothing is built twice.
    cargo.current_dir(ROOT).args(["build", "--workspace", "--bins", "--examples", "--tests"]);
    cargo.args((!cfg!(debug_assertions)).then_some("--release"));
    // Some build scripts run again when these change.
    for (name, _) in env::vars() {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    let built = cargo.output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned()
});

#[track_caller]
pub(crate) fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(began.elapsed() < TIME_LIMIT, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// A scratch folder in which commands run.
pub(crate) struct Desk(TempDir);

impl Desk {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// A command line, split at spaces.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = Command::new(BINARIES.join(words.next().unwrap()));
        command.args(words).current_dir(self.0.path()).env_remove("RUST_LOG");
        command
    }

    pub(crate) fn start(&self, line: &str) -> Process {
        Process::start(&mut self.command(line))
    }

    pub(crate) fn run(&self, line: &str) -> Finished {
        self.start(line).finish()
    }

    /// A relay on a free port, with its matches in `data`.
    pub(crate) fn relay(&self, flags: &str) -> Relay {
        let line = format!("framelock-relay serve --listen 127.0.0.1:0 --data data {flags}");
        Relay::of(self.start(&line))
    }

    /// The names of the relay's matches, from this folder.
    pub(crate) fn matches(&self) -> Vec<String> {
        let names = fs::read_dir(self.path("data")).unwrap().map(|file| file.unwrap().file_name());
        let names = names.map(|name| format!("data/{}", name.to_str().unwrap()));
        names.filter(|name| name.ends_with(".flk")).collect()
    }

    /// The relay's only match, once it is `ready`.
    pub(crate) fn match_when(&self, ready: impl Fn(&framelock::Replay) -> bool) -> String {
        wait_for("the match's file", || {
            let [name] = self.matches().try_into().ok()?;
            ready(&framelock::Replay::open(self.path(&name)).ok()?).then_some(name)
        })
    }

    pub(crate) fn wait_for_frame(&self, frame: u32) {
        self.match_when(|replay| replay.frames().0 >= frame);
    }

    /// What `replay verify` says of the relay's only match, once it is complete.
    pub(crate) fn verified(&self, flags: &str) -> Value {
        let name = self.match_when(|replay| replay.end_reason().is_some());
        self.run(&format!("framelock-sim replay verify {name} --json {flags}")).object()
    }
}

/// A running command. Dropping it kills it.
pub(crate) struct Process {
    child: Child,
    /// Files and not pipes, which would stop a process that nobody reads.
    output: TempDir,
}

impl Process {
    pub(crate) fn start(command: &mut Command) -> Self {
        Self::start_with(command, None)
    }

    pub(crate) fn start_with(command: &mut Command, stderr: Option<Stdio>) -> Self {
        let output = tempfile::tempdir().unwrap();
        let [out, err] = ["out", "err"].map(|name| File::create(output.path().join(name)).unwrap());
        Self {
            child: command
                .stdin(Stdio::null())
                .stdout(out)
                .stderr(stderr.unwrap_or(err.into()))
                .spawn()
                .unwrap(),
            output,
        }
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.output.path().join(name)).unwrap()
    }

    #[cfg(unix)]
    pub(crate) fn signal(&self, signal: nix::sys::signal::Signal) {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }

    pub(crate) fn finish(mut self) -> Finished {
        let code = wait_for("a command to end", || self.child.try_wait().unwrap()).code();
        let finished = Finished { code, out: self.read("out"), err: self.read("err") };
        assert!(!finished.err.contains("panicked"), "{}", finished.err);
        finished
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[derive(Debug)]
pub(crate) struct Finished {
    pub(crate) code: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Finished {
    #[track_caller]
    pub(crate) fn text(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.out
    }

    #[track_caller]
    pub(crate) fn objects(self) -> Vec<Value> {
        self.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub(crate) fn object(self) -> Value {
        let [object] = self.objects().try_into().unwrap();
        object
    }

    /// Asserts that it failed with `code`, and named `cause` on standard error.
    #[track_caller]
    pub(crate) fn fails(self, code: i32, cause: &str) {
        assert!(self.code == Some(code) && self.err.contains(cause), "not {cause:?}: {self:?}");
    }
}

pub(crate) struct Relay {
    pub(crate) process: Process,
    pub(crate) address: String,
}

impl Relay {
    pub(crate) fn of(mut process: Process) -> Self {
        let address = wait_for("the relay's address", || {
            assert!(process.child.try_wait().unwrap().is_none(), "{}", process.read("err"));
            Some(process.read("out").strip_prefix("listening on ")?.split_once('\n')?.0.to_owned())
        });
        Self { process, address }
    }

    /// The command line of bots on this relay.
    pub(crate) fn bots(&self, flags: &str) -> String {
        format!("framelock-sim bots --json --relay {} {flags}", self.address)
    }
}
