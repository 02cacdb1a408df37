//! A line of the benchmark's table.

use std::fmt;

use serde_json::{Value, json};

use super::observer::Share;

/// A result, and how many samples it rests on.
#[derive(Clone, Copy, Debug)]
pub struct Measure {
    pub value: f64,
    samples: u32,
}

impl From<(f64, u32)> for Measure {
    fn from((value, samples): (f64, u32)) -> Self {
        // Virtual time is in microseconds, so a whole frame is off by a few millionths.
        Self { value: (value * 1e3).round() / 1e3, samples }
    }
}

impl From<Share> for Measure {
    fn from(Share { yes, of }: Share) -> Self {
        (100.0 * f64::from(yes) / f64::from(of), of).into()
    }
}

/// The smallest sample that `percent` of them do not exceed.
pub fn percentile(mut samples: Vec<f64>, percent: f64) -> Measure {
    samples.sort_by(f64::total_cmp);
    let rank = (samples.len() as f64 * percent / 100.0).ceil() as usize;
    (samples.get(rank.max(1) - 1).copied().unwrap_or(f64::NAN), samples.len() as u32).into()
}

#[derive(Clone, Copy, Debug)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
}

#[derive(Debug)]
pub struct Row {
    pub figure: &'static str,
    setting: String,
    pub result: Measure,
    /// The same for the other players, when one has 500 ms and 30 % loss.
    beside_laggard: Option<Measure>,
    target: Option<Target>,
}

impl Row {
    pub fn head() -> String {
        format!(
            "{:<46} {:<30} {:>10}  by a laggard  samples  target",
            "figure", "setting", "result"
        )
    }

    pub fn new(figure: &'static str, setting: &str, result: Measure) -> Self {
        Self { figure, setting: setting.to_owned(), result, beside_laggard: None, target: None }
    }

    pub(super) fn twice(
        figure: &'static str,
        setting: &str,
        [alike, beside]: [Measure; 2],
    ) -> Self {
        Self { beside_laggard: Some(beside), ..Self::new(figure, setting, alike) }
    }

    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    pub(super) fn without_target(self) -> Self {
        Self { target: None, ..self }
    }

    /// `None` if it has no target. A figure with no samples meets none.
    pub fn is_met(&self) -> Option<bool> {
        let target = self.target?;
        let meets = |Measure { value, samples }| match target {
            Target::AtMost(limit) => samples > 0 && value <= limit,
            Target::AtLeast(limit) => samples > 0 && value >= limit,
        };
        Some(meets(self.result) && self.beside_laggard.is_none_or(meets))
    }

    pub fn json(&self) -> Value {
        json!({
            "figure": self.figure.trim(),
            "setting": self.setting,
            "result": self.result.value,
            "beside_laggard": self.beside_laggard.map(|it| it.value),
            "samples": self.result.samples,
            "target": self.target.map(|target| target.to_string()),
            "met": self.is_met(),
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtMost(limit) => write!(f, "at most {limit}"),
            Self::AtLeast(limit) => write!(f, "at least {limit}"),
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { figure, setting, result: Measure { value, samples }, .. } = self;
        let beside = self.beside_laggard.map_or(String::new(), |it| it.value.to_string());
        write!(f, "{figure:<46} {setting:<30} {value:>10}  {beside:>12}  {samples:>7}")?;
        match self.target.zip(self.is_met()) {
            Some((target, true)) => write!(f, "  {target}"),
            Some((target, false)) => write!(f, "  {target}: MISSED"),
            None => Ok(()),
        }
    }
}
