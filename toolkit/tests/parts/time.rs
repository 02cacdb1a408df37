use framelock::math::Fixed;
use framelock::{FrameNumber, TickRate};
use framelock_toolkit::time::{Cooldown, Curve, CurveError, Easing, Timer, frames};

use crate::{fixed, for_seeds, restored};

#[test]
fn a_timer_runs_for_exactly_its_frames() {
    let timer = Timer::start(FrameNumber(10), 4);
    let seen = [9, 10, 13, 14, u32::MAX]
        .map(|it| (timer.remaining(FrameNumber(it)), timer.progress(FrameNumber(it)).to_f64()));
    assert_eq!(seen, [(4, 0.0), (4, 0.0), (1, 0.75), (0, 1.0), (0, 1.0)]);
    assert!(
        Timer::default().is_over(FrameNumber(0))
            && Timer::default().progress(FrameNumber(0)) == Fixed::ONE
    );
    assert!(!Timer::start(FrameNumber(5), u32::MAX).is_over(FrameNumber(u32::MAX)));
    let mut waves = Timer::default();
    assert!((0..10).filter(|&it| waves.repeat(FrameNumber(it), 3)).eq([0, 3, 6, 9]));
    let rate = TickRate::try_from(15).unwrap();
    assert_eq!([0.2, 0.03, 2.5, -1.0].map(|it| frames(fixed(it), rate)), [3, 0, 38, 0]);
}

#[test]
fn a_cooldown_agrees_with_one_that_counts_down_in_every_frame() {
    for_seeds(300, |rng| {
        let (most, recharge) = (rng.below(4) as u8, rng.range(1..9) as u32);
        let (mut cooldown, mut charges, mut wait) = (Cooldown::with_charges(most), most, 0);
        for now in (0..200).map(FrameNumber) {
            assert_eq!((cooldown.charges(now), cooldown.until_next_charge(now)), (charges, wait));
            if rng.chance(1, 4) {
                assert_eq!(cooldown.try_use(now, recharge), charges > 0);
                charges = charges.saturating_sub(1);
            }
            if charges < most {
                wait = if wait == 0 { recharge } else { wait } - 1;
                charges += u8::from(wait == 0);
                wait = if wait == 0 && charges < most { recharge } else { wait };
            }
            cooldown = restored(&cooldown);
        }
    });
}

#[test]
fn a_changed_recharge_neither_gives_nor_takes_a_charge() {
    let (mut dash, now) = (Cooldown::with_charges(3), FrameNumber(7));
    assert!(dash.try_use(now, 100) && dash.try_use(now, 10) && dash.charges(now) == 1);
    assert!(dash.try_use(now, 500) && !dash.is_ready(now));
    dash.reset();
    assert!(dash.try_use(now, 0) && dash.charges(now) == 3);
    assert!(dash.try_use(now, u32::MAX) && dash.charges(FrameNumber(1 << 31)) == 2);
}

#[test]
fn a_curve_passes_through_its_keys_and_holds_its_ends() {
    let keys = [(10, fixed(2.0)), (18, fixed(10.0)), (u32::MAX, fixed(10.0))];
    let values = |easing| {
        [0, 10, 12, 14, 18, u32::MAX]
            .map(|it| restored(&Curve::new(keys, easing).unwrap()).at(it).to_f64())
    };
    assert_eq!(values(Easing::Linear), [2.0, 2.0, 4.0, 6.0, 10.0, 10.0]);
    assert_eq!(values(Easing::Step), [2.0, 2.0, 2.0, 2.0, 10.0, 10.0]);
    assert_eq!(values(Easing::Smooth), [2.0, 2.0, 3.25, 6.0, 10.0, 10.0]);
    assert_eq!(Curve::new([], Easing::Step), Err(CurveError::Empty));
    assert_eq!(Curve::new([keys[0], keys[0]], Easing::Step), Err(CurveError::OutOfOrder(10)));
}
