//! Chase the coin. With no arguments you play alone; with `ADDRESS NAME` you join a room of two.

mod coins;

use bevy::camera::ScalingMode;
use bevy::prelude::*;
use framelock::{Client, ConnectError, Join, Seat, Status};
use framelock_bevy::*;

use coins::{Coins, Grab, Scored, Stick};

fn main() -> Result<(), ConnectError> {
    let client = match &std::env::args().collect::<Vec<_>>()[1..] {
        [address, name] => Client::connect(address, Join::new("lobby", name).predict(16), ())?,
        _ => Client::local(Join::new("lobby", "you").seats(1), ())?,
    };
    App::new()
        .add_plugins((DefaultPlugins, FramelockPlugin::<Coins>::default()))
        .add_plugins(SyncPlugin::<Piece>::default())
        .insert_resource(Session::<Coins>::new(client))
        .add_systems(Startup, set_up)
        .add_systems(PreUpdate, read_keys.in_set(FramelockSystems::Input))
        .add_systems(Update, (show_scores, log_coins))
        .add_observer(add_sprite)
        .run();
    Ok(())
}

fn read_keys(keys: Res<ButtonInput<KeyCode>>, mut session: ResMut<Session<Coins>>) {
    let axis = |less, more| i8::from(keys.pressed(more)) - i8::from(keys.pressed(less));
    let across = axis(KeyCode::ArrowLeft, KeyCode::ArrowRight);
    session.set_input(Stick(across, axis(KeyCode::ArrowDown, KeyCode::ArrowUp)));
    if keys.just_pressed(KeyCode::Space)
        && let Err(error) = session.client().command(&Grab)
    {
        warn!("cannot grab: {error}");
    }
}

/// Names one thing in the state. The plugin keeps an entity for each.
#[derive(Component, Clone, PartialEq, Eq, Hash)]
enum Piece {
    Runner(Seat),
    Coin,
}

impl Synced for Piece {
    type Game = Coins;

    fn all(game: &Coins) -> impl Iterator<Item = Self> {
        (0..game.runners.len() as u8).map(Seat).map(Self::Runner).chain([Self::Coin])
    }

    fn transform(&self, game: &Coins) -> Option<Transform> {
        let [x, y] = match self {
            Self::Runner(seat) => game.runners[seat.index()].position.to_f32(),
            Self::Coin => game.coin.to_f32(),
        };
        Some(Transform::from_xyz(x, y, 0.0))
    }

    fn seat(&self, _: &Coins) -> Option<Seat> {
        if let Self::Runner(seat) = *self { Some(seat) } else { None }
    }
}

fn add_sprite(added: On<Add, Piece>, pieces: Query<&Piece>, mut commands: Commands) -> Result {
    let (color, size) = match pieces.get(added.entity)? {
        Piece::Runner(Seat(0)) => (Color::srgb_u8(90, 176, 255), 2.0),
        Piece::Runner(_) => (Color::srgb_u8(255, 120, 90), 2.0),
        Piece::Coin => (Color::srgb_u8(255, 215, 0), 1.0),
    };
    commands.entity(added.entity).insert(Sprite::from_color(color, Vec2::splat(size)));
    Ok(())
}

fn set_up(mut commands: Commands) {
    let scaling_mode = ScalingMode::AutoMin { min_width: 54.0, min_height: 54.0 };
    let lens = OrthographicProjection { scaling_mode, ..OrthographicProjection::default_2d() };
    commands.spawn((Camera2d, Projection::Orthographic(lens)));
    let place = Transform::from_xyz(0.0, 24.0, 1.0).with_scale(Vec3::splat(0.075));
    commands.spawn((Text2d::default(), TextLayout::justify(Justify::Center), place));
}

fn show_scores(
    status: Res<SessionStatus>,
    state: Option<Res<Confirmed<Coins>>>,
    mut text: Single<&mut Text2d>,
) {
    let runners = state.iter().flat_map(|it| it.players().iter().zip(&it.game().runners));
    let scores = runners.filter_map(|(player, it)| Some((&player.as_ref()?.name, it.score)));
    let scores: Vec<_> = scores.map(|(name, score)| format!("{name}: {score}")).collect();
    let hint = match &**status {
        Some(Status::Live) => "The arrows run. Space grabs a coin that is near.".into(),
        Some(Status::Ended(ending)) => ending.to_string(),
        _ => "Waiting...".into(),
    };
    text.0 = format!("{}\n{hint}", scores.join("   "));
}

fn log_coins(mut events: MessageReader<GameEvent<Coins>>) {
    for Scored(seat) in events.read().map(|event| &event.what) {
        info!("seat {seat} takes a coin");
    }
}
