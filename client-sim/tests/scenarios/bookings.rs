//! What a booking fixes, what it leaves to the first player, and saved games in booked rooms.

use framelock::{Playback, assets_hash};
use framelock_protocol::token::to_base64;
use serde_json::{Value, json};

use crate::story::*;

fn book(story: &mut Story, mut booking: Value) -> Result<Value, String> {
    (booking["room"], booking["game"]) =
        ("next".into(), booking.get("game").cloned().unwrap_or("ledger/1".into()));
    story.backend().book(&booking.to_string()).map(|room| serde_json::from_str(&room).unwrap())
}

fn join(name: &str) -> Join {
    Join::new("next", name).predict(8)
}

/// A match of 20 s at 30 Hz, in which `p1` was replaced by `sub` at the start.
fn played() -> (Story, Playback<Ledger>) {
    let mut story = Story::new()
        .filled_with(2, rtt(40), |it| it.tick_rate(30).options([5]).substitutes(secs(0)));
    story.client_mut(1).leave();
    story.run_for(secs(1));
    story.seat(Join::new("room", "sub"), rtt(40));
    story.hold(0, note(3));
    story.run_to_frame(600);
    story.finish();
    let playback = story.replay().play(0).unwrap();
    (story, playback)
}

/// Plays the booked match, through a restart while it fills and one while it runs. Returns its
/// first frame, having checked that its state there is that of `earlier`.
fn go_on(story: &mut Story, earlier: &mut Playback<Ledger>) -> u32 {
    story.restart_relay(secs(1));
    let [sub, p0] = [join("sub"), join("p0").without_snapshots()].map(|it| story.seat(it, lossy()));
    assert_eq!([p0, sub].map(|it| story.client(it).seat().unwrap()), [Seat(0), Seat(1)]);
    story.until_status(p0, &Status::Live);
    story.restart_relay(secs(1));
    let referee = story.join(join("judge").referee(), rtt(10));
    story.until_status(referee, &Status::Live);
    story.finish();
    let replay = (**story).replay();
    let (header, start) = (replay.header(), replay.play::<Ledger>(0).unwrap());
    earlier.seek(header.first_frame()).unwrap();
    let saved = |it: &Playback<Ledger>| framelock_protocol::codec::encode(it.simulation().game());
    assert_eq!(saved(&start), saved(earlier));
    assert_eq!(header.origin.unwrap().match_id, earlier.replay().header().match_id);
    assert_eq!((header.settings.tick_rate.hz(), &header.settings.options), (30, &vec![5]));
    header.first_frame().0
}

#[test]
fn a_booking_without_a_tick_rate_takes_the_first_players() {
    for (booking, rate) in [(json!({ "send_interval": 12 }), 30), (json!({ "tick_rate": 20 }), 20)]
    {
        let mut story = Story::new();
        book(&mut story, booking).unwrap();
        story.join(join("fan").spectate().tick_rate(10), rtt(0));
        story.run_for(ms(100));
        story.seat(join("a").tick_rate(30), rtt(40));
        assert!(story.backend().room("next").unwrap().contains(&format!(r#""tick_rate":{rate}"#)));
        story.seat(join("b").tick_rate(144), rtt(40));
        story.run_to_frame(1);
        let took = story.run_until(|it| it.state(1).steps > 3 * rate);
        assert!((ms(2800)..ms(3200)).contains(&took), "{took:?}");
        story.finish();
    }
}

#[test]
fn pinned_assets_keep_out_a_client_that_has_edited_its_own() {
    let mut story = Story::new();
    book(&mut story, json!({ "assets": assets_hash(&0_u8).unwrap().to_string() })).unwrap();
    story.world.assets = 1.into();
    let cheat = story.join(join("cheat"), rtt(10));
    assert!(matches!(story.ending(cheat), Ending::Refused(Refusal::OtherAssets { .. })));
    story.world.assets = 0.into();
    story.seat(join("honest"), rtt(10));
}

#[test]
fn a_booked_room_goes_on_from_a_matchs_keyframe() {
    for (frame, expected) in [(None, 400..760), (Some(399), 150..400)] {
        let (mut story, mut earlier) = played();
        let match_id = earlier.replay().header().match_id.to_string();
        let room = book(&mut story, json!({ "origin": { "match_id": match_id, "frame": frame } }))
            .unwrap();
        let first = go_on(&mut story, &mut earlier);
        assert!(expected.contains(&first), "{first}");
        assert_eq!(room["origin"], json!({ "match_id": match_id, "frame": first }));
    }
}

#[test]
fn a_booked_room_goes_on_from_a_save_of_any_frame_which_a_client_may_bring_too() {
    let (mut story, mut earlier) = played();
    earlier.seek(FrameNumber(123)).unwrap();
    let save = earlier.saved_game().unwrap();
    book(&mut story, json!({ "origin": { "file": to_base64(save.bytes()) } })).unwrap();
    let bringer =
        story.seat(join("p0").continuing(&save.play::<Ledger>(0).unwrap()).unwrap(), rtt(10));
    story.crash(bringer);
    assert_eq!(go_on(&mut story, &mut earlier), 123);
}

#[test]
fn a_save_that_the_room_does_not_go_on_from_is_refused() {
    let (mut story, mut earlier) = played();
    earlier.seek(FrameNumber(123)).unwrap();
    book(&mut story, json!({})).unwrap();
    story.seat(Join::new("taken", "first"), rtt(10));
    for room in ["next", "taken"] {
        let client = story.join(Join::new(room, "p0").continuing(&earlier).unwrap(), rtt(10));
        assert_eq!(story.ending(client), Ending::Refused(Refusal::OtherOrigin));
    }
}

#[test]
fn an_origin_that_cannot_be_used_is_named() {
    let (mut story, earlier) = played();
    let (id, file) =
        (earlier.replay().header().match_id.to_string(), earlier.saved_game().unwrap());
    let mut damaged = file.bytes().to_vec();
    damaged[file.bytes().len() - 30] ^= 1;
    for (booking, cause) in [
        (json!({ "origin": { "match_id": "0".repeat(32) } }), "does not have the origin's match"),
        (json!({ "origin": { "match_id": id, "frame": 10 } }), "no keyframe that early"),
        (json!({ "origin": {} }), "either a match_id or a file"),
        (json!({ "origin": { "file": "!" } }), "not base64"),
        (json!({ "origin": { "file": to_base64(b"a picture") } }), "not a Framelock match"),
        (json!({ "origin": { "file": to_base64(&damaged) } }), "the file is damaged"),
        (
            json!({ "origin": { "match_id": id }, "game": "ledger/2" }),
            "the game is not the origin's",
        ),
        (json!({ "origin": { "match_id": id }, "seats": 3 }), "with 2 seats at 30 Hz"),
        (json!({ "origin": { "match_id": id }, "tick_rate": 60 }), "the tick rate is not"),
        (json!({ "origin": { "match_id": id }, "options": "AA" }), "the options field is not"),
        (
            json!({ "origin": { "match_id": id }, "players": [null, null, null] }),
            "more players than seats",
        ),
    ] {
        let error = book(&mut story, booking).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_keyframe_from_a_player_who_was_left_alone_is_taken_only_if_the_backend_says_so() {
    let mut story = Story::live(2, rtt(40));
    story.run_to_frame(600);
    story.client_mut(1).leave();
    story.run_to_frame(6000);
    let id = story.replay().header().match_id.to_string();
    let error = book(&mut story, json!({ "origin": { "match_id": id } })).unwrap_err();
    assert!(error.contains("the word of one client alone"), "{error}");
    for (unverified, expected) in [(false, 300..660), (true, 660..6001)] {
        let origin = json!({ "match_id": id, "unverified": unverified });
        let booking =
            json!({ "room": unverified.to_string(), "game": "ledger/1", "origin": origin });
        let room: Value =
            serde_json::from_str(&story.backend().book(&booking.to_string()).unwrap()).unwrap();
        assert!(expected.contains(&room["origin"]["frame"].as_u64().unwrap()), "{room}");
    }
}

#[test]
fn a_latecomer_gets_their_seat_of_the_origin_also_after_a_restart() {
    let mut story = Story::live(3, rtt(40));
    story.run_to_frame(600);
    story.finish();
    let id = story.replay().header().match_id.to_string();
    book(&mut story, json!({ "origin": { "match_id": id } })).unwrap();
    let first = story.seat(join("p0"), rtt(40));
    story.until_status(first, &Status::Live);
    story.restart_relay(secs(1));
    let last = story.seat(join("p2"), rtt(40));
    assert_eq!(story.client(last).seat(), Some(Seat(2)));
}
