//! The panics that clients have reported, which the backend is shown.

use framelock_protocol::limits::MAX_PANIC_REPORTS;
use framelock_protocol::log::Record;
use framelock_protocol::{PanicReport, StepPanic};

use crate::room::action::Action;
use crate::room::place::Place;
use crate::room::roster::Roster;

#[derive(Default)]
pub(in crate::room) struct Panics(Vec<PanicReport>);

impl Panics {
    pub(in crate::room) fn reports(&self) -> &[PanicReport] {
        &self.0
    }

    /// Every client meets the same panic, so only a new one is logged. Each player and the referee
    /// may report one, so that nobody can use up the room for the others' reports.
    pub(in crate::room) fn handle_report(
        &self,
        roster: &Roster,
        place: Place,
        panic: StepPanic,
    ) -> Option<Action> {
        let client = roster.get(place).filter(|_| !place.is_spectator())?.player().name.clone();
        let is_new = self.0.iter().all(|it| it.panic != panic && it.seat != place.seat());
        (is_new && self.0.len() < MAX_PANIC_REPORTS).then(|| {
            let StepPanic { frame, message, .. } = &panic;
            tracing::warn!(player = client, frame = frame.0, cause = message, "the game panicked");
            Action::Commit(Record::Panic(PanicReport { client, seat: place.seat(), panic }))
        })
    }

    pub(super) fn apply(&mut self, report: &PanicReport) {
        if self.0.len() < MAX_PANIC_REPORTS {
            self.0.push(report.clone());
        }
    }
}
