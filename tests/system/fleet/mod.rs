//! Real relays in a fleet. These need PostgreSQL's programs and SeaweedFS's `weed` on the `PATH`,
//! so `.ci/run` runs them.

mod failover;
mod routes;
mod services;
mod storage;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::http::Backend;
use crate::process::{Desk, Process, Relay, wait_for};
use services::Postgres;

fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    all.flat_map(|it| match it.extension().is_some_and(|it| it == extension) {
        true => vec![it],
        false => files_in(&it, extension),
    })
    .collect()
}

/// The database is dropped last.
struct Fleet {
    relays: Vec<Backend>,
    desk: Desk,
    variables: Vec<(&'static str, String)>,
    database: Postgres,
    started: usize,
}

impl Fleet {
    fn empty() -> Self {
        let database = Postgres::new();
        let variables = vec![("FRAMELOCK_FLEET", database.url())];
        Self { relays: Vec::new(), desk: Desk::new(), variables, database, started: 0 }
    }

    /// Three relays that have been up for long enough to adopt.
    fn of_three(flags: &str) -> Self {
        let mut fleet = Self::empty();
        (0..3).for_each(|_| fleet.add(flags));
        let warm =
            "SELECT count(*) FROM framelock_relays WHERE up_since < now() - interval '3.3 s'";
        wait_for("three relays", || (fleet.database.count(warm) == 3).then_some(()));
        fleet
    }

    fn serve(&self, folder: &str, flags: &str) -> Process {
        let line = format!(
            "framelock-relay serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --data {folder} {flags}"
        );
        Process::start(self.desk.command(&line).envs(self.variables.clone()))
    }

    fn add(&mut self, flags: &str) {
        let process = self.serve(&format!("data{}", self.started), flags);
        self.started += 1;
        self.relays.push(Backend::of(Relay::of(process), ""));
    }

    fn bots(&self, relay: usize, flags: &str) -> Process {
        self.desk.start(&self.relays[relay].relay.bots(flags))
    }

    fn wait_for_frame(&self, frame: u64) -> Value {
        self.relays[0].room_when(|room| room["frames"].as_u64() >= Some(frame))
    }

    fn metric(&self, relay: usize, name: &str) -> u64 {
        let text = String::from_utf8(self.relays[relay].raw("/metrics", None).1).unwrap();
        let line = text.lines().find_map(|line| line.strip_prefix(&format!("framelock_{name} ")));
        line.unwrap().parse().unwrap()
    }

    /// Checks that the bots lost nothing, and that each room's one log leads to their state.
    fn verify(&self, bots: Process, rooms: usize) -> Vec<Value> {
        let (bots, relay) = (bots.finish().objects(), self.relays.last().unwrap());
        for outcome in relay.outcomes("", rooms)["matches"].as_array().unwrap() {
            let log = relay
                .raw(&format!("/v1/matches/{}/log", outcome["match_id"].as_str().unwrap()), None);
            fs::write(self.desk.path("match.flk"), log.1).unwrap();
            let players: Vec<_> =
                bots.iter().filter(|bot| bot["room"] == outcome["room"]).collect();
            let line = format!(
                "framelock-sim replay verify match.flk --json --to {}",
                players[0]["frames"]
            );
            let verified = self.desk.run(&line).object();
            for bot in players {
                assert_eq!(
                    (&bot["hash"], &bot["commands_sent"]),
                    (&verified["hash"], &bot["commands_applied"])
                );
                assert_eq!(bot["simulated_from"], 0, "{bot}");
            }
        }
        bots
    }
}
