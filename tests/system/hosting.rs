//! A relay inside a player's process.

use framelock::{Client, EndReason, Ending, FrameNumber, Join, Refusal, Seat, Status};
use framelock_arena::{Arena, Controls, Map};

use crate::process::{Desk, wait_for};

fn host(address: &str, join: Join) -> (Client<Arena>, String) {
    let host = Client::host(address, join, Map::standard()).unwrap();
    let address = host.host_address().unwrap().to_string();
    (host, address)
}

fn play_until(client: &mut Client<Arena>, is_so: impl Fn(&Client<Arena>) -> bool) {
    wait_for("the client", || {
        client.update(&Controls { throttle: 127, steer: 40, aim: 0 });
        is_so(client).then_some(())
    });
}

fn has_ended(client: &Client<Arena>) -> bool {
    matches!(client.status(), Status::Ended(_))
}

#[test]
fn a_host_has_seat_0_and_its_own_settings_even_if_its_guests_are_quicker() {
    let desk = Desk::new();
    let join = Join::new("den", "host").seats(3).tick_rate(30).record_in(desk.path("data"));
    let (mut host, address) = host("127.0.0.1:0", join.predict(10));
    let line = format!("framelock-sim bots --json --relay {address} --frames 90 --room");
    let guests = desk.start(&format!("{line} den --players 2 --predict 5"));
    desk.run(&format!("{line} another")).fails(1, "does not have that match");

    host.leave_at(FrameNumber(90));
    play_until(&mut host, has_ended);
    let hash = host.view().unwrap().confirmed.simulation.hash().unwrap().to_string();
    let (guests, recording) = (guests.finish().objects(), host.recording().unwrap());
    assert!(guests.len() == 2 && guests.iter().all(|guest| guest["hash"] == hash));
    assert_eq!((host.seat(), recording.header().settings.tick_rate.hz()), (Some(Seat(0)), 30));
    drop(host);
    assert_eq!(desk.verified("--to 90")["hash"], hash);
}

#[test]
fn when_the_host_goes_its_guests_are_told_and_the_file_is_complete() {
    let desk = Desk::new();
    let (mut host, address) =
        host("127.0.0.1:0", Join::new("den", "host").record_in(desk.path("data")));
    let guest = std::thread::spawn(move || {
        let mut guest =
            Client::connect(&address, Join::new("den", "guest"), Map::standard()).unwrap();
        play_until(&mut guest, has_ended);
        (guest.status(), guest.view().unwrap().confirmed.simulation.hash().unwrap().to_string())
    });
    play_until(&mut host, |host| host.stats().frames_received.0 > 30);
    drop(host);

    let (status, hash) = guest.join().unwrap();
    assert_eq!(status, Status::Ended(Ending::MatchOver(EndReason::HostLeft)));
    assert_eq!(desk.verified("")["hash"], hash);
}

#[test]
fn a_host_that_gives_up_waiting_turns_its_guests_away() {
    let (mut host, address) = host("127.0.0.1:0", Join::new("den", "host").seats(3));
    let mut guest = Client::connect(&address, Join::new("den", "guest"), Map::standard()).unwrap();
    for client in [&mut host, &mut guest] {
        play_until(client, |client| client.status() == Status::WaitingForPlayers);
    }
    let taken = Client::<Arena>::host(&address, Join::new("den", "rival"), Map::standard());
    assert!(taken.err().unwrap().to_string().contains(&address));

    drop(host);
    play_until(&mut guest, has_ended);
    assert_eq!(guest.status(), Status::Ended(Ending::Refused(Refusal::NoSuchMatch)));
}

#[test]
fn a_suspended_client_comes_back_on_a_new_socket() {
    let (mut host, _) = host("127.0.0.1:0", Join::new("den", "host").seats(1));
    play_until(&mut host, |host| host.status() == Status::Live);
    host.suspend();
    assert_eq!(host.update(&Controls::default()).status, Status::Suspended);
    host.resume();
    play_until(&mut host, |host| host.status() == Status::Live && host.stats().reconnects == 1);
}

#[test]
fn a_guest_that_is_still_loading_is_told_that_the_host_has_gone() {
    let (mut host, address) = host("127.0.0.1:0", Join::new("den", "host"));
    let join = Join::new("den", "guest").wait_for_loading();
    let mut guest = Client::connect(&address, join, Map::standard()).unwrap();
    play_until(&mut host, |host| host.seat().is_some());
    play_until(&mut guest, |guest| guest.status() == Status::Loading);
    let dropping = std::thread::spawn(move || {
        play_until(&mut guest, has_ended);
        guest.status()
    });
    drop(host);
    assert_eq!(dropping.join().unwrap(), Status::Ended(Ending::MatchOver(EndReason::HostLeft)));
}
