//! What the page says when the client has ended. `panel.js` has the same type.

use framelock::{EndReason, Ending, Refusal};
use serde_json::{Value, json};

/// What the page does next.
enum Next {
    /// It joins again by itself.
    Rejoin,
    /// It waits for a press of the button, after this advice.
    Ask(&'static str),
}

pub(crate) fn describe(ending: &Ending) -> Value {
    let (advice, rejoins) = match next(ending) {
        Next::Rejoin => ("The page tries again by itself.", true),
        Next::Ask(advice) => (advice, false),
    };
    let keeps_seat = matches!(ending, Ending::Unreachable(_) | Ending::TooSlow);
    json!({ "cause": cause(ending), "advice": advice, "rejoins": rejoins, "keeps_seat": keeps_seat })
}

fn cause(ending: &Ending) -> String {
    match ending {
        Ending::Left => "You have left the match.".into(),
        Ending::Finished(_) => "The match has finished.".into(),
        Ending::Replaced => "Someone has joined with your name, and has your seat now.".into(),
        Ending::Unreachable(_) => "The relay does not answer.".into(),
        Ending::Refused(refusal) => format!("You cannot join: {refusal}."),
        other => format!("The match has ended for you: {other}."),
    }
}

fn next(ending: &Ending) -> Next {
    match ending {
        Ending::Unreachable(_) | Ending::MatchOver(EndReason::Abandoned) => Next::Rejoin,
        Ending::Refused(refusal) => after_refusal(refusal),
        Ending::Left | Ending::Finished(_) | Ending::MatchOver(_) => {
            Next::Ask("You can play again.")
        }
        Ending::Replaced => {
            Next::Ask("If that was you in another tab, play there. Or choose another name.")
        }
        Ending::TooSlow => Next::Ask("Turn the sliders down, or close other tabs."),
        _ => Next::Ask(
            "This is a fault in the game. Reload the page, and report it if it comes back.",
        ),
    }
}

fn after_refusal(refusal: &Refusal) -> Next {
    use Refusal::*;
    match refusal {
        NoSuchMatch | SeatTaken | RoomFull { .. } | RelayFull | Draining | FleetUnavailable => {
            Next::Rejoin
        }
        OtherProtocol { .. } | OtherGame { .. } | OtherAssets { .. } => {
            Next::Ask("Reload the page to get its newest version, or choose another room.")
        }
        TokenRequired | UnknownKey | BadSignature | TokenExpired | TokenNotYetValid
        | OtherRoom(_) | OtherRole | OtherMatch => {
            Next::Ask("Ask whoever runs the relay for a new link with a token.")
        }
        TooManyConnections | TooManyRooms => Next::Ask("Close the other tabs that play here."),
        _ => Next::Ask("Check the page's address, or ask whoever runs the relay."),
    }
}
