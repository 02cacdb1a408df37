//! Where the results go: a table or JSON as they come, and files if they are wanted.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use framelock_sim::internals::{Output, Row, progress};
use indicatif::ProgressBar;
use serde_json::{Value, json};

use crate::plot::Plot;

const METHOD: &str = "Feel, traffic, stalls and lateness are in virtual time over one simulated \
    network. Each relay is a process on one core, with its load on another, over loopback; its \
    CPU is that of all its threads, with their time in the kernel. Framelock's encryption, tokens \
    and log are on. docs/performance.md has the rest.";

pub(crate) struct Report {
    pub(crate) bar: ProgressBar,
    output: Output,
    saved: Option<(PathBuf, File)>,
    effort: u32,
    missed: Vec<&'static str>,
}

impl Report {
    pub(crate) fn begin(
        json: bool,
        folder: Option<PathBuf>,
        effort: u32,
        parts: usize,
    ) -> Result<Self> {
        let open = |folder: PathBuf| {
            let file = fs::create_dir_all(&folder)
                .and_then(|()| File::create(folder.join("results.jsonl")));
            anyhow::Ok((
                folder.clone(),
                file.with_context(|| format!("cannot write in {}", folder.display()))?,
            ))
        };
        let (bar, saved) = (progress("parts", parts as u64), folder.map(open).transpose()?);
        let mut report = Self { bar, output: Output { json }, saved, effort, missed: Vec::new() };
        let machine = machine();
        let head = json!({ "machine": machine, "method": METHOD, "effort": effort });
        report.put(&head, format_args!("{machine}\n{METHOD}\n\n{}", Row::head()))?;
        Ok(report)
    }

    /// A run's length at the chosen effort.
    pub(crate) fn scaled(&self, length: Duration) -> Duration {
        length * self.effort / 100
    }

    /// A count at the chosen effort, which is never zero.
    pub(crate) fn scaled_count(&self, count: u32) -> u32 {
        (count * self.effort).div_ceil(100)
    }

    pub(crate) fn add(&mut self, rows: impl IntoIterator<Item = Row>) -> Result<()> {
        for row in rows {
            self.missed.extend((row.is_met() == Some(false)).then_some(row.figure.trim()));
            self.put(&row.json(), &row)?;
        }
        Ok(())
    }

    pub(crate) fn plot(&self, name: &str, plot: &Plot) -> Result<()> {
        self.saved.iter().try_for_each(|(folder, _)| plot.draw(&folder.join(name)))
    }

    pub(crate) fn end(self) -> Result<()> {
        self.bar.finish_and_clear();
        match self.missed.is_empty() {
            true => self.output.say("\nEvery target is met."),
            false => self.output.say(format_args!("\nMissed: {}.", self.missed.join("; "))),
        }
    }

    fn put(&mut self, json: &Value, text: impl std::fmt::Display) -> Result<()> {
        self.saved.iter_mut().try_for_each(|(_, file)| writeln!(file, "{json}"))?;
        self.bar.suspend(|| self.output.result(json, text))
    }
}

fn machine() -> String {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let (cpus, kernel) = (read("/proc/cpuinfo"), read("/proc/sys/kernel/osrelease"));
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    format!(
        "{} cores, {}, {} {}, {} build",
        std::thread::available_parallelism().map_or(1, usize::from),
        model.map_or(std::env::consts::ARCH, |(_, model)| model),
        std::env::consts::OS,
        kernel.trim(),
        if cfg!(debug_assertions) { "a debug" } else { "a release" },
    )
}
