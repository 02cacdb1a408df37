//! The status of a client that is neither suspended nor leaving.

use std::time::Duration;

use framelock_protocol::Time;
use framelock_protocol::live::Halt;

use super::playout::Playout;
use crate::Status;
use crate::rules::Rules;
use crate::session::Session;

/// An outage after which "weak signal" becomes "reconnecting".
const RECONNECTING: Duration = Duration::from_millis(1600);
/// Frames by which the relay's clock must be short of its open frame to be counting down.
const COUNTING_DOWN: f64 = 2.0;

pub(super) fn playing_status<R: Rules>(
    now: Time,
    session: &Session,
    playout: Option<&Playout<R>>,
    is_loading: bool,
) -> Status {
    let closed = session.frames().closed();
    if let (Some((done, total)), None) = (session.download(), session.outage()) {
        return Status::Downloading { done, total };
    }
    let has_begun = session.frames().has_begun();
    let playout = match (session.outage(), playout) {
        _ if !session.is_admitted() => return Status::Connecting,
        (Some(outage), _) if outage < RECONNECTING && session.is_seated() => {
            return Status::WeakSignal;
        }
        (Some(_), _) => return Status::Reconnecting,
        (None, None) => return Status::WaitingForPlayers,
        (None, Some(playout)) => playout,
    };
    let countdown =
        session.timing().targets(now).map(|targets| f64::from(closed.0) - targets.relay);
    match (session.timing().halt(), countdown) {
        _ if is_loading => Status::Loading,
        _ if playout.is_catching_up() => {
            Status::CatchingUp { done: playout.state().frames(), total: closed }
        }
        (Some(Halt::Paused(by, ms)), _) => {
            Status::Paused { by, at_most: Some(Duration::from_millis(ms.into())) }
        }
        (Some(Halt::Held), _) => Status::Held,
        (Some(Halt::Awaiting(seat)), _) => Status::WaitingFor(seat),
        (None, Some(frames)) if frames > COUNTING_DOWN || !has_begun => {
            let seconds = frames / f64::from(playout.state().tick_rate().hz());
            Status::Starting(Duration::try_from_secs_f64(seconds).unwrap_or_default())
        }
        _ if !has_begun => Status::WaitingForPlayers,
        _ => Status::Live,
    }
}
