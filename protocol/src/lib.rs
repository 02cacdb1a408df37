//! Framelock's packets, link and log format.
//!
//! Nothing here opens a socket, reads a clock or knows a game: bytes, the time and entropy are
//! passed in. The bytes are specified in `docs/protocol.md` and `docs/log-format.md`.
//!
//! Do not depend on this crate. The wire and log formats are stable, and so are the items that
//! `framelock` and `framelock-relay` re-export from here. The rest may change in any release.

mod bytes;
pub mod cache;
pub mod codec;
pub mod desync;
mod entropy;
mod features;
pub mod fleet;
pub mod frame;
mod header;
mod ids;
mod input;
pub mod join;
pub mod limits;
pub mod link;
pub mod live;
pub mod log;
pub mod message;
mod panic;
mod refusal;
mod settings;
pub mod snapshot;
mod time;
mod timeline;
pub mod token;

pub use bytes::Malformed;
pub use entropy::Entropy;
pub use features::Features;
pub use header::{Header, InvalidValue, Origin, Outcome, Player, check_name};
pub use ids::{Hash, MatchId, Seat};
pub use input::{InputBytes, InputChange};
pub use panic::{PanicReport, StepPanic};
pub use settings::{Pausers, RoomSettings, Voting};
/// Another name for [`TokenBucket`].
#[doc(no_inline)]
pub use time::TokenBucket as Allowance;
pub use time::{TickRate, Time, TokenBucket};
pub use timeline::{FrameNumber, Sight, ViewTime};
