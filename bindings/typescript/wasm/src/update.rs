//! What an update gives to show, as `update.ts` reads it.

use framelock::untyped::{Blend, Scene};
use framelock::{Audience, Ending, Event, SideMessage, Status};
use serde_json::{Value, json};
use wasm_bindgen::JsValue;

use crate::rules::{JsRules, State, camel_case};

/// The JSON, the events, the cues, and four states for each timeline if there is a view.
pub(crate) fn to_js(
    (status, has_jumped): (&Status, bool),
    scene: Option<Scene<'_, JsRules>>,
    [events, cues]: [&[Event<JsValue>]; 2],
    messages: &[SideMessage],
) -> Vec<JsValue> {
    let is_whole =
        |it: &Blend<'_, JsRules>| it.previous.value.is_ok() && it.current.game().value.is_ok();
    let scene = scene.filter(|it| is_whole(&it.confirmed) && is_whole(&it.predicted));
    let timeline = |it: &Blend<'_, JsRules>| json!({ "alpha": it.alpha().to_f64(), "time": it.time.to_f64(), "frames": it.current.frames() });
    let event = |it: &Event<JsValue>| json!({ "frame": it.frame, "isPast": it.is_past });
    let json = json!({
        "status": status_json(status),
        "hasJumped": has_jumped,
        "view": scene.as_ref().map(|it| json!({
            "seats": it.seats,
            "deadReckon": it.dead_reckon,
            "confirmed": timeline(&it.confirmed),
            "predicted": timeline(&it.predicted),
        })),
        "events": Vec::from_iter(events.iter().map(event)),
        "cues": Vec::from_iter(cues.iter().map(event)),
        "messages": Vec::from_iter(messages.iter().map(message_json)),
    });
    let states = scene.iter().flat_map(|it| [&it.confirmed, &it.predicted]).flat_map(|it| {
        [
            Some(it.previous),
            Some(it.current.game()),
            it.correction.map(|it| it.before),
            it.correction.map(|it| it.after),
        ]
    });
    let value =
        |state: Option<&State>| state.and_then(|it| it.value.clone().ok()).unwrap_or_default();
    let emitted = events.iter().chain(cues).map(|it| it.what.clone());
    [json.to_string().into()].into_iter().chain(emitted).chain(states.map(value)).collect()
}

fn message_json(SideMessage { seat, name, audience, bytes, .. }: &SideMessage) -> Value {
    let audience = match audience {
        Audience::Seat(seat) => json!(seat),
        other => camel_case(&format!("{other:?}")).into(),
    };
    json!({ "seat": seat, "name": name, "audience": audience, "bytes": bytes })
}

fn status_json(status: &Status) -> Value {
    let mut json = match status {
        Status::Starting(time) => json!({ "milliseconds": time.as_millis() as u32 }),
        Status::Paused { by, at_most } => {
            json!({ "by": by, "milliseconds": at_most.map(|it| it.as_millis() as u32) })
        }
        Status::WaitingFor(seat) => json!({ "seat": seat }),
        Status::Downloading { done, total } => json!({ "done": done, "total": total }),
        Status::CatchingUp { done, total } => json!({ "done": done, "total": total }),
        Status::Ended(ending) => json!({
            "ending": match ending {
                Ending::Panicked(_) | Ending::Encoding(_) => "gameFailed".into(),
                Ending::KeptDiverging => "diverged".into(),
                other => camel_case(&format!("{other:?}")),
            },
            "text": ending.to_string(),
            "outcome": if let Ending::Finished(outcome) = ending { Some(outcome) } else { None },
        }),
        _ => json!({}),
    };
    json["kind"] = camel_case(&format!("{status:?}")).into();
    json
}
