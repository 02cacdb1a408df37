//! Who commands the units.

use framelock::{Client, Join, Seat};
use skirmish::{ARMY, March, Skirmish, Terrain};

#[test]
fn the_ai_leads_an_absent_seats_units_and_a_player_only_their_own() {
    let join = Join::new("field", "ada").seats(4).tick_rate(144);
    let mut client = Client::<Skirmish>::local(join, Terrain::standard()).unwrap();
    let start = client.view().unwrap().confirmed.current.clone();
    assert_eq!((start.units.len(), &start.teams), (2 * ARMY, &vec![0, 1, 0, 1]));

    let units = start.units.iter().map(|(id, _)| id).take(10).collect();
    client.command(&March { units, to: [0, 0] }).unwrap();
    while client.update(&()).stats.frames_received.0 < 40 {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    let now = client.view().unwrap().confirmed.current;
    // How many of a seat's units went west, and how many east.
    let went = |seat| {
        let own = now.units.iter().filter(|(_, unit)| unit.commander == Some(Seat(seat)));
        let ways =
            own.map(|(id, unit)| unit.position.x.cmp(&start.units.get(id).unwrap().position.x));
        (ways.clone().filter(|way| way.is_lt()).count(), ways.filter(|way| way.is_gt()).count())
    };
    assert_eq!(went(0), (5, 0));
    assert!(matches!((went(2), went(1)), ((0, 450..), (450.., 0))), "{:?}", (went(2), went(1)));
}
