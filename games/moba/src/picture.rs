//! The match from above, for the replay viewer.

use framelock::draw::{Canvas, Color, Draw};
use framelock::math::{Angle, Fixed, Vec2};
use framelock::rewind::{Target, Verdict};
use framelock::{Entities, Events, Presence, Seat};
use framelock_toolkit::collision::Shape;
use framelock_toolkit::draw::CanvasExt;

use crate::skills::Cast;
use crate::{Content, Happening, Hero, Kind, Moba, Team, Unit};

const GROUND: Color = Color::rgb(0x16211b);
const WALL: Color = Color::rgb(0x3c4f43);
const HEALTH: Color = Color::rgb(0x7ddc84);
const IMPACT: Color = Color::rgb(0xffe066);
/// A bolt that missed was meant for the enemy hero nearest to its aim, if one is this near.
const AIMED_WITHIN: Fixed = Fixed::from_int(8);
const BAR_WIDTH: Fixed = Fixed::from_ratio(2, 5);

fn color(team: Team) -> Color {
    match team {
        Team::Blue => Color::rgb(0x5ab0ff),
        Team::Red => Color::rgb(0xff6b6b),
    }
}

impl Draw for Moba {
    fn scenery(content: &Content, canvas: &mut Canvas) {
        let corner = Vec2::from_ints(1, 1) * i32::from(content.map.half_size.get());
        canvas.rectangle(Vec2::ZERO, corner, Angle::ZERO, GROUND);
        content.map.walls.iter().for_each(|wall| canvas.shape(wall, WALL));
        for team in Team::BOTH {
            canvas.shape(&content.map.base(team).fountain, color(team).with_opacity(50));
        }
    }

    fn draw(&self, canvas: &mut Canvas) {
        for (_, unit) in self.units.iter() {
            canvas.shape(&unit.shape(), color(unit.team));
            if unit.is_building() {
                health_bar(unit, canvas);
            }
        }
        for (hero, body) in self.heroes.iter().filter_map(|hero| Some((hero, self.body_of(hero)?)))
        {
            canvas.path(body.position, &body.path, color(hero.team).with_opacity(90));
            let top = health_bar(body, canvas);
            match hero.seat {
                Some(seat) => canvas.name(top, seat),
                None => canvas.text(top, "AI", color(hero.team)),
            }
        }
        for bolt in &self.bolts {
            match &bolt.impact {
                Some(hit) => canvas.hit(hit, IMPACT),
                None => canvas.shape(&bolt.shape, IMPACT),
            }
        }
    }

    fn score(&self, seat: Seat) -> Option<i64> {
        self.hero_of(seat).map(|hero| hero.kills.into())
    }

    fn team(&self, seat: Seat) -> Option<String> {
        self.hero_of(seat).map(|hero| format!("{:?}", hero.team))
    }

    fn is_played_by_ai(&self, seat: Seat, presence: Presence) -> bool {
        presence != Presence::Live && self.hero_of(seat).is_some()
    }

    fn caption(event: &Happening, name: &dyn Fn(Seat) -> String) -> Option<String> {
        let hero = |team: Team, seat: Option<Seat>| seat.map_or(format!("A {team:?} hero"), name);
        Some(match *event {
            Happening::Shop(..) => return None,
            Happening::HeroDied(team, seat, None) => format!("{} dies", hero(team, seat)),
            Happening::HeroDied(team, seat, Some(killer)) => {
                format!("{} is killed by {}", hero(team, seat), name(killer))
            }
            Happening::TowerLost(team) => format!("{team:?} loses a tower"),
            Happening::CoreLost(team) => format!("{team:?} loses its core"),
        })
    }

    fn kill(event: &Happening) -> Option<(Seat, Target)> {
        let &Happening::HeroDied(_, seat, killer) = event else { return None };
        Some((killer?, hero_target(seat)))
    }
}

/// Lists a seat's bolt among the viewer's shots. A miss is measured to where its target is by now.
pub(crate) fn review_bolt(
    (heroes, units): (&[Hero], &Entities<Unit>),
    cast: Cast,
    end: Vec2,
    result: Result<Kind, Verdict>,
    events: &mut Events<Moba>,
) {
    let seat_of = |hero: u8| heroes[usize::from(hero)].seat;
    let Some(shooter) = seat_of(cast.hero) else { return };
    let off_aim = |unit: &Unit| unit.position.distance(cast.from + cast.aim);
    let enemies =
        units.iter().map(|(_, it)| it).filter(|it| it.team != cast.team && it.hero().is_some());
    let meant = enemies.filter(|it| off_aim(it) <= AIMED_WITHIN).min_by_key(|it| off_aim(it));
    let verdict = match (result, meant) {
        (Ok(_), _) => Verdict::Hit,
        (Err(_), Some(it)) if it.position.distance(cast.from) < end.distance(cast.from) => {
            Verdict::Wide(Shape::capsule(cast.from, end, Fixed::ZERO).distance(&it.shape()))
        }
        (Err(cause), _) => cause,
    };
    let target = result.ok().or(meant.map(|it| it.kind)).map(|kind| match kind {
        Kind::Hero(hero) => hero_target(seat_of(hero)),
        _ => "a creep".into(),
    });
    let path = [cast.from, end].map(|place| place.with_z(Fixed::ZERO));
    events.review_projectile(shooter, path, target, verdict);
}

fn hero_target(seat: Option<Seat>) -> Target {
    seat.map_or("an AI hero".into(), Target::Seat)
}

/// Gives the place above the bar's middle.
fn health_bar(unit: &Unit, canvas: &mut Canvas) -> Vec2 {
    let middle = unit.position + Vec2::Y * (unit.stats.radius + Fixed::HALF);
    let half = Vec2::X * (unit.stats.radius + Fixed::HALF);
    canvas.line(
        middle - half,
        (middle - half).lerp(middle + half, unit.health_share()),
        BAR_WIDTH,
        HEALTH,
    );
    middle
}

#[test]
fn each_bolt_of_a_whole_match_has_a_verdict_that_agrees_with_the_rules() {
    use framelock_toolkit::spatial::Layers;

    let replay = framelock::Replay::open("../../replays/moba.flk").unwrap();
    let mut playback = replay.play::<Moba>(Content::standard()).unwrap();
    playback.review_shots(true);
    let (mut before, mut counts) = (playback.simulation().game().clone(), [0; 4]);
    while playback.step().unwrap() {
        let (after, content) = (playback.simulation().game(), playback.simulation().assets());
        for review in playback.reviews() {
            let [from, to] = review.ray.map(|it| it.xy());
            let is_target = |unit: &Unit| {
                let seat = unit.hero().map(|hero| after.heroes[usize::from(hero)].seat);
                unit.team != after.hero_of(review.shooter).unwrap().team
                    && review.target == Some(seat.map_or("a creep".into(), hero_target))
            };
            // Those of the state after it, since a creep can be hit as it spawns.
            let mut targets =
                before.units.iter().chain(after.units.iter()).filter(|it| is_target(it.1));
            let is_hit = |(id, unit): (_, &Unit)| {
                let is_stunned = |it: &Unit| !it.stun.is_over(review.frame);
                unit.position.distance(to) < 3.into() && after.units.get(id).is_none_or(is_stunned)
            };
            let (end, path) = (
                Shape::circle(to, Fixed::from_ratio(1, 20)),
                Shape::capsule(from, to, Fixed::ZERO),
            );
            let is_at_wall =
                !before.mesh.obstacles().index().overlapping(&end, Layers::ALL).is_empty();
            let is_spent = from.distance(to) >= content.balance.bolt.range - Fixed::HALF;
            let (kind, is_true) = match review.verdict {
                Verdict::Hit => (0, targets.any(is_hit)),
                Verdict::Blocked => (1, is_at_wall),
                Verdict::Wide(gap) => (
                    2,
                    (is_at_wall || is_spent)
                        && targets.any(|it| path.distance(&it.1.shape()) == gap),
                ),
                verdict => (3, verdict == Verdict::OutOfRange && is_spent),
            };
            assert!(is_true, "{review:?}");
            counts[kind] += 1;
        }
        before.clone_from(after);
    }
    assert!(counts.iter().all(|&count| count > 0), "{counts:?}");
}
