//! Whole apps with no window, on real clocks and loopback sockets.

use std::f32::consts::PI;
use std::time::{Duration, Instant};

use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use framelock::{
    Audience, Client, Ending, Entities, EntityId, Events, Frame, FrameNumber, Game, Join,
    LocalPlayer, Rng, Seat, Setup, Status,
};
use framelock_bevy::*;
use serde::{Deserialize, Serialize};

/// Each seat begins with a cart. Places are in hundredths.
#[derive(Clone, Serialize, Deserialize)]
struct Carts(Entities<(Seat, i32)>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Order {
    Build,
    Scrap,
    PushAll(i32),
}

impl Game for Carts {
    const ID: &'static str = "carts/1";
    const TICK_RATE: u16 = 20;
    type Input = i8;
    type Command = Order;
    type Event = Order;
    type Assets = ();

    fn new(setup: &Setup<Self>, _: &mut Rng) -> Self {
        let mut carts = Entities::new();
        setup.seats().for_each(|seat| _ = carts.insert((seat, 0)));
        Self(carts)
    }

    fn step(&mut self, frame: &Frame<Self>, _: &mut Rng, events: &mut Events<Self>) {
        self.0.iter_mut().for_each(|(_, (seat, x))| *x += i32::from(*frame.input(*seat)));
        for order in frame.commands() {
            match order.command {
                Order::Build => _ = self.0.insert((order.seat, 0)),
                Order::Scrap => self.0.retain(|_, cart| cart.0 != order.seat),
                Order::PushAll(by) => self.0.iter_mut().for_each(|(_, cart)| cart.1 += by),
            }
            events.emit(order.command.clone());
        }
    }
}

#[derive(Component, Clone, PartialEq, Eq, Hash)]
struct Cart(EntityId);

impl Synced for Cart {
    type Game = Carts;
    const HALF_LIFE: Duration = Duration::from_millis(500);

    fn all(game: &Carts) -> impl Iterator<Item = Self> {
        game.0.iter().map(|(id, _)| Self(id))
    }

    /// Its angle is given between 0 and a whole turn, so its quaternion changes sign as it rolls.
    fn transform(&self, game: &Carts) -> Option<Transform> {
        let x = game.0.get(self.0)?.1 as f32 / 100.0;
        let rotation = Quat::from_rotation_z((x / 2.0).rem_euclid(2.0 * PI));
        Some(Transform::from_xyz(x, 0.0, 0.0).with_rotation(rotation).with_scale(Vec3::splat(2.0)))
    }

    fn seat(&self, game: &Carts) -> Option<Seat> {
        Some(game.0.get(self.0).unwrap().0)
    }
}

#[derive(Resource, Default)]
struct Seen {
    events: Vec<Order>,
    cues: Vec<Order>,
    replayed: Vec<Order>,
    chat: Vec<Vec<u8>>,
    jumps: usize,
    phases: Vec<MatchPhase>,
}

fn record(
    mut seen: ResMut<Seen>,
    (mut events, mut cues): (MessageReader<GameEvent<Carts>>, MessageReader<Cue<Carts>>),
    (mut chat, mut jumps): (MessageReader<SideMessageReceived>, MessageReader<StateJumped>),
    mut replayed: MessageReader<ReplayedEvent<Carts>>,
    phase: Res<State<MatchPhase>>,
) {
    seen.events.extend(events.read().map(|it| it.what.clone()));
    seen.cues.extend(cues.read().map(|it| it.what.clone()));
    seen.replayed.extend(replayed.read().map(|it| it.what.clone()));
    seen.chat.extend(chat.read().map(|it| it.bytes.clone()));
    seen.jumps += jumps.read().count();
    seen.phases.push(*phase.get());
    seen.phases.dedup();
}

#[derive(Resource, Default)]
struct Held(Vec<i8>);

struct Screen(App);

impl Screen {
    fn new(client: Client<Carts>) -> Self {
        let hold = |held: Res<Held>, mut session: ResMut<Session<Carts>>| {
            session.set_inputs(held.0.iter().copied());
        };
        let mut app = App::new();
        app.add_plugins((MinimalPlugins, StatesPlugin, FramelockPlugin::<Carts>::default()))
            .add_plugins(SyncPlugin::<Cart>::default())
            .init_resource::<Seen>()
            .init_resource::<Held>()
            .add_systems(PreUpdate, hold.in_set(FramelockSystems::Input))
            .add_systems(Update, record)
            .update();
        app.insert_resource(Session::new(client));
        Self(app)
    }

    fn local(join: Join) -> Self {
        let mut screen = Self::new(Client::local(join, ()).unwrap());
        until([&mut screen], |[it]| it.is(MatchPhase::Playing));
        screen
    }

    fn session(&mut self) -> &mut Session<Carts> {
        self.0.world_mut().resource_mut::<Session<Carts>>().into_inner()
    }

    fn order(&mut self, order: Order) {
        self.session().client().command(&order).unwrap();
    }

    fn seen(&self) -> &Seen {
        self.0.world().resource()
    }

    fn is(&self, phase: MatchPhase) -> bool {
        self.seen().phases.last() == Some(&phase)
    }

    fn confirmed(&self) -> &Confirmed<Carts> {
        self.0.world().resource()
    }

    /// Oldest first.
    fn carts(&mut self) -> Vec<(Entity, Transform)> {
        let mut query = self.0.world_mut().query::<(Entity, &Cart, &Transform)>();
        let mut carts: Vec<_> = query.iter(self.0.world()).collect();
        carts.sort_by_key(|(_, cart, _)| cart.0);
        carts.into_iter().map(|(entity, _, transform)| (entity, *transform)).collect()
    }

    fn x(&mut self, cart: usize) -> f32 {
        self.carts()[cart].1.translation.x
    }
}

#[track_caller]
fn until<const N: usize>(
    mut screens: [&mut Screen; N],
    mut is_done: impl FnMut(&mut [&mut Screen; N]) -> bool,
) {
    let began = Instant::now();
    loop {
        screens.iter_mut().for_each(|screen| screen.0.update());
        if is_done(&mut screens) {
            return;
        }
        assert!(began.elapsed() < Duration::from_secs(60), "it did not come about");
        std::thread::sleep(Duration::from_millis(4));
    }
}

/// The guest predicts.
fn host_and_guest() -> [Screen; 2] {
    let host = Client::host("127.0.0.1:0", Join::new("yard", "ada"), ()).unwrap();
    let address = host.host_address().unwrap().to_string();
    let guest = Client::connect(&address, Join::new("yard", "bo").predict(20), ()).unwrap();
    let mut screens = [host, guest].map(Screen::new);
    until(screens.each_mut(), |all| {
        all.iter().all(|it| it.is(MatchPhase::Playing) && it.confirmed().frames().0 > 10)
    });
    screens
}

#[test]
fn each_local_players_input_moves_their_entity_between_logic_frames() {
    let mut screen = Screen::local(Join::new("yard", "ada").local_player(LocalPlayer::new("bo")));
    screen.0.insert_resource(Held(vec![100, -100]));
    let mut places = Vec::new();
    until([&mut screen], |[screen]| {
        let [(_, ahead), (_, back)] = screen.carts()[..] else { panic!("two carts") };
        let x = ahead.translation.x;
        assert_eq!((back.translation.x, ahead.scale), (-x, Vec3::splat(2.0)));
        assert!(
            (ahead.rotation * Vec3::X).angle_between(Vec2::from_angle(x / 2.0).extend(0.0)) < 0.02
        );
        places.push(x);
        x > 15.0
    });
    assert!(places.is_sorted() && places.iter().any(|x| x.fract() != 0.0), "{places:?}");
}

#[test]
fn entities_come_and_go_with_the_state_and_with_the_session() {
    let mut screen = Screen::local(Join::new("yard", "ada"));
    let first = screen.carts();
    screen.order(Order::Build);
    until([&mut screen], |[it]| it.carts().len() == 3);
    screen.order(Order::Scrap);
    until([&mut screen], |[it]| it.carts() == first[1..]);
    assert_eq!(screen.seen().events, [Order::Build, Order::Scrap]);
    assert_eq!(screen.confirmed().game().0.len(), 1);

    screen
        .0
        .insert_resource(Session::new(Client::<Carts>::local(Join::new("y", "ada"), ()).unwrap()));
    screen.0.update();
    assert_eq!((screen.carts().len(), screen.confirmed().game().0.len()), (2, 2));
    assert_ne!(screen.carts()[1].0, first[1].0, "a new match has new entities");
    until([&mut screen], |[it]| it.is(MatchPhase::Playing));
    screen.session().client().leave();
    until([&mut screen], |[it]| it.is(MatchPhase::Ended));
    assert_eq!(**screen.0.world().resource::<SessionStatus>(), Some(Status::Ended(Ending::Left)));

    screen.0.world_mut().remove_resource::<Session<Carts>>();
    screen.0.update();
    assert!(screen.carts().is_empty() && !screen.0.world().contains_resource::<Confirmed<Carts>>());
    use MatchPhase::{Ended, Idle, Joining, Playing};
    assert_eq!(screen.seen().phases, [Idle, Joining, Playing, Joining, Playing, Ended, Idle]);
}

#[test]
fn a_players_own_things_are_predicted_and_a_rollback_glides() {
    let [mut host, mut guest] = host_and_guest();
    guest.order(Order::Build);
    until([&mut host, &mut guest], |[_, guest]| guest.carts().len() == 3);
    assert_eq!((&guest.seen().cues[..], guest.seen().events.len()), (&[Order::Build][..], 0));
    until([&mut host, &mut guest], |[_, guest]| guest.seen().events == [Order::Build]);

    // The guest's timeline runs frames ahead, where it has guessed that nobody pushes.
    host.order(Order::PushAll(400));
    until([&mut host, &mut guest], |[_, guest]| {
        guest.session().client().view().unwrap().own().previous.0.iter().all(|(_, it)| it.1 == 400)
    });
    assert!(guest.x(1) < 3.0, "it jumped to {}", guest.x(1));
    assert!(guest.0.world().resource::<SessionStats>().rollbacks > 0);
    until([&mut host, &mut guest], |[_, guest]| guest.x(0) == 4.0 && guest.x(1) > 3.8);

    host.order(Order::PushAll(1000));
    until([&mut host, &mut guest], |[_, guest]| guest.x(1) > 4.0);
    assert!(guest.x(1) > 13.7, "a teleport glides through {}", guest.x(1));
    assert_eq!(guest.seen().cues, [Order::Build, Order::PushAll(400), Order::PushAll(1000)]);
}

#[test]
fn chat_arrives_a_desync_is_repaired_and_both_end_on_one_hash() {
    let [mut host, mut guest] = host_and_guest();
    host.session().client().say(Audience::All, "hello").unwrap();
    let soon = guest.confirmed().frames() + 5;
    guest.session().client().plant_desync(soon, |carts| _ = carts.0.insert((Seat(0), 7)));
    until([&mut host, &mut guest], |[_, guest]| guest.carts().len() == 3);
    until([&mut host, &mut guest], |[_, guest]| guest.seen().jumps > 0);
    assert_eq!((guest.carts().len(), &guest.seen().chat[..]), (2, &[b"hello".to_vec()][..]));

    let last = host.confirmed().frames() + 40;
    host.session().client().leave_at(last);
    guest.session().client().leave_at(last);
    until([&mut host, &mut guest], |all| all.iter().all(|it| it.is(MatchPhase::Ended)));
    assert_eq!(host.confirmed().hash().unwrap(), guest.confirmed().hash().unwrap());
    assert_eq!(guest.confirmed().frames(), last);
}

#[test]
fn the_entities_show_an_instant_replay_and_a_recording() {
    let mut screen = Screen::local(Join::new("yard", "ada"));
    screen.0.insert_resource(Held(vec![10]));
    screen.order(Order::Build);
    until([&mut screen], |[it]| it.x(0) > 3.0);
    let mut replay = screen.session().client().instant_replay(Duration::from_secs(5)).unwrap();
    replay.set_speed(0.0);
    *screen.session().instant_replay_mut() = Some(replay);
    screen.0.update();
    assert_eq!(screen.x(0), 0.0);
    screen.session().instant_replay_mut().as_mut().unwrap().set_speed(8.0);
    until([&mut screen], |[it]| it.session().instant_replay_mut().is_none());
    assert!(screen.x(0) > 3.0);
    assert_eq!([&screen.seen().events, &screen.seen().replayed], [&[Order::Build]; 2]);

    let recording = screen.session().client().recording().unwrap();
    let mut watcher = Screen::new(Client::replay(&recording, ()).unwrap());
    until([&mut watcher], |[it]| it.is(MatchPhase::Ended));
    assert!(watcher.x(0) > 3.0);
    watcher.session().client().replay_controls().unwrap().seek(FrameNumber(0)).unwrap();
    watcher.0.update();
    assert!(watcher.x(0) < 1.0 && watcher.is(MatchPhase::Playing));
}
