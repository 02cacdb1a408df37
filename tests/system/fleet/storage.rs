//! The archive, retention, and importing a lone relay's folder.

use nix::sys::signal::Signal;
use serde_json::json;

use super::services::{S3, S3_SECRET};
use super::{Fleet, files_in};
use crate::http::Backend;
use crate::process::{Process, wait_for};

fn wait_until_closed(fleet: &Fleet) {
    wait_for("the archive", || {
        (fleet.database.count("SELECT count(*) FROM framelock_matches") == 0).then_some(())
    });
}

#[test]
#[ignore = "it needs PostgreSQL and SeaweedFS"]
fn an_ended_match_waits_for_an_archive_that_is_down_and_retention_deletes_it_there() {
    let (s3, mut fleet) = (S3::new(), Fleet::empty());
    fleet.variables.extend(s3.variables().into_iter().chain([("RUST_LOG", "debug".into())]));
    (0..2).for_each(|_| fleet.add("--archive s3://matches/a/b"));
    s3.signal(Signal::SIGSTOP);
    fleet.verify(fleet.bots(0, "--room r --frames 30"), 1);
    assert_eq!(fleet.metric(0, "fleet_unarchived_matches"), 1);
    s3.signal(Signal::SIGCONT);
    wait_until_closed(&fleet);
    assert_eq!(fleet.database.count("SELECT count(*) FROM framelock_chunks"), 0);
    let id = fleet.relays[1].outcomes("", 1)["matches"][0]["match_id"].as_str().unwrap().to_owned();
    let (key, path) = (format!("a/b/{id}.flk"), format!("/v1/matches/{id}/log"));
    let checked = std::fs::read(fleet.desk.path("match.flk")).unwrap();
    assert!(s3.get(&key).unwrap() == checked && fleet.relays[1].raw(&path, None).1 == checked);
    fleet.database.count(
        "WITH old AS (UPDATE framelock_outcomes SET ended_at = now() - interval '2 days') SELECT 0",
    );
    fleet.add("--archive s3://matches/a/b --retention-days 1");
    wait_for("retention", || s3.get(&key).is_none().then_some(()));
    fleet.relays[0].expect(404, &path, None);
    fleet.relays[0].outcomes("", 1);
    assert!(fleet.relays.iter().all(|it| !it.relay.process.read("err").contains(S3_SECRET)));
}

#[test]
#[ignore = "it needs PostgreSQL"]
fn a_lone_relays_folder_is_imported_once_with_its_outcomes_its_unfinished_match_and_its_booking() {
    for has_archive in [false, true] {
        let mut fleet = Fleet::empty();
        fleet.variables.extend(has_archive.then(|| {
            ("FRAMELOCK_ARCHIVE", format!("file://{}", fleet.desk.path("archive").display()))
        }));
        let lone = Backend::of(fleet.desk.relay("--http 127.0.0.1:0"), "");
        fleet.desk.run(&lone.relay.bots("--room old --frames 30")).text();
        let outcome = lone.outcomes("", 1)["matches"][0].clone();
        let path = format!("/v1/matches/{}/log", outcome["match_id"].as_str().unwrap());
        let log = lone.raw(&path, None);
        lone.expect(201, "/v1/rooms", Some(json!({ "room": "booked", "game": "g/1" })));
        let bots = fleet.desk.start(&lone.relay.bots("--room r --name p"));
        lone.room_when(|room| room["frames"].as_u64() > Some(30));
        let import = || {
            Process::start(
                fleet
                    .desk
                    .command("framelock-relay import --data data --json")
                    .envs(fleet.variables.clone()),
            )
            .finish()
        };
        import().fails(1, "cannot import data");
        drop((lone, bots));
        let booking = files_in(&fleet.desk.path("data"), "booking").remove(0);
        let whole = std::fs::read(&booking).unwrap();
        std::fs::write(&booking, &whole[..9]).unwrap();
        import().fails(1, booking.file_stem().unwrap().to_str().unwrap());
        std::fs::write(&booking, whole).unwrap();
        assert_eq!(import().object(), json!({ "ended": 0, "open": 1, "skipped": 2 }));
        assert_eq!(import().object(), json!({ "ended": 0, "open": 0, "skipped": 3 }));
        fleet.add("");
        let relay = &fleet.relays[0];
        assert_eq!((&relay.outcomes("", 1)["matches"][0], relay.raw(&path, None)), (&outcome, log));
        assert_eq!(relay.get("/v1/rooms/booked")["state"], "gathering");
        assert!(relay.get("/v1/rooms/r")["frames"].as_u64() > Some(30));
        fleet.bots(0, "--room r --name p --frames 200").finish().text();
        relay.outcomes("", 2);
        relay.post("/v1/rooms/booked/end", json!({}));
        wait_until_closed(&fleet);
        assert_eq!(
            fleet.database.count("SELECT count(*) FROM framelock_chunks"),
            if has_archive { 0 } else { 3 }
        );
    }
}
