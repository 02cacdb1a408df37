//! Running a match again in several ways, and naming the cause when two differ.

use std::hash::{BuildHasher, RandomState};

use anyhow::{Context, Result, bail, ensure};
use framelock::{Game, Hash, Seat, Stepper};

/// How often a frame is run from one state, to see whether it always gives the same.
const REPEATS: usize = 256;
/// Differing fields that a message names.
const FIELDS_SHOWN: usize = 3;

/// A way of running a match again, which must give the same states as the plain run.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Again,
    Restored,
    Cloned,
}

/// Runs `frames` in every way from the state that `first` makes. `look` gets each state of the
/// plain run with its saved bytes. An error says how two runs differ.
pub(super) fn compare<G: Game>(
    first: impl Fn() -> Stepper<G>,
    frames: &[&[u8]],
    mut look: impl FnMut(&Stepper<G>, &[u8]),
) -> Result<()> {
    let (mut plain, made_maps) = counting_hash_maps(&first);
    let mut saved = plain.simulation().save()?;
    look(&plain, &saved);
    let mut reruns = [Way::Again, Way::Restored, Way::Cloned].map(|way| (way, first()));
    for (_, rerun) in &reruns {
        ensure!(
            rerun.simulation().save()? == saved,
            "`new` gives another first state when it is run twice: {}{}",
            if made_maps { HASH_ORDER } else { OUTSIDE },
            fields(rerun, &plain)
        );
    }
    for frame in frames {
        if plain.simulation().game().outcome().is_some() {
            break;
        }
        let number = plain.simulation().frames();
        plain.step(frame)?;
        let before = std::mem::replace(&mut saved, plain.simulation().save()?);
        look(&plain, &saved);
        for (way, rerun) in &mut reruns {
            match way {
                Way::Again => {}
                Way::Restored => {
                    *rerun =
                        rerun.restored(&before).with_context(|| format!("at frame {number}"))?
                }
                Way::Cloned => drop(rerun.clone().step(frame)),
            }
            let stepped = rerun.step(frame);
            if stepped.is_err() || rerun.simulation().save()? != saved {
                let cause = diagnose(*way, &plain, (&before, frame, &saved))?;
                let how =
                    stepped.map_or_else(|error| format!("; {error}"), |()| fields(rerun, &plain));
                bail!("frame {number} gives another state {cause}{how}");
            }
        }
    }
    Ok(())
}

const HASH_ORDER: &str = "it makes a HashMap or HashSet, whose order differs between runs; use \
    BTreeMap or BTreeSet";
const STATE_ORDER: &str = "the state holds a HashMap or HashSet, whose order differs between runs; \
    use BTreeMap or BTreeSet";
const OTHERWISE: &str = " (if it never iterates over one, look for a read from outside the state)";
const OUTSIDE: &str = "it reads something outside the state, such as a global or a clock";

/// A fault that strikes by chance shows first in whichever way it happens to. So before that way is
/// blamed, the frame is run many times from the state `before`, where the plain run gave `after`.
fn diagnose<G: Game>(
    way: Way,
    plain: &Stepper<G>,
    (before, frame, after): (&[u8], &[u8], &[u8]),
) -> Result<String> {
    let (mut results, mut step_makes_maps, mut state_has_maps) = (Vec::new(), false, false);
    for _ in 0..REPEATS {
        let (copy, has_maps) = counting_hash_maps(|| plain.restored(before));
        let mut copy = copy?;
        let (stepped, makes_maps) = counting_hash_maps(|| copy.step(frame));
        results.push(stepped.ok().and_then(|()| copy.simulation().hash().ok()));
        (step_makes_maps, state_has_maps) =
            (step_makes_maps || makes_maps, state_has_maps || has_maps);
    }
    results.dedup();
    let restores_well = results.contains(&Some(Hash::of_bytes(after)));
    Ok(match way {
        Way::Restored if results.len() == 1 && !restores_well => {
            "after a save and restore: something that affects `step` is skipped by serde".into()
        }
        Way::Cloned if results.len() == 1 => {
            "after a clone has run: clones of the state share something".into()
        }
        _ if step_makes_maps => format!("when `step` is run twice: {HASH_ORDER}{OTHERWISE}"),
        _ if state_has_maps => format!("when `step` is run twice: {STATE_ORDER}{OTHERWISE}"),
        _ => format!("when `step` is run twice: {OUTSIDE}"),
    })
}

/// Runs a predicted copy beside the confirmed state, as a client does. The confirmed states must
/// still have the `hashes` that they had without it, of which the first is before any frame.
pub(super) fn compare_with_prediction<G: Game>(
    mut confirmed: Stepper<G>,
    frames: &[&[u8]],
    hashes: &[Hash],
) -> Result<()> {
    let (mut predicted, seats) = (confirmed.clone(), confirmed.simulation().players().len());
    let interval = G::PREDICTION_REBUILD_FRAMES.max(1) as usize;
    for (index, (frame, &hash)) in frames.iter().zip(&hashes[1..]).enumerate() {
        if index % interval == 0 || predicted.simulation().game().outcome().is_some() {
            predicted.clone_from(&confirmed);
        }
        let seat = Seat((index / interval % seats) as u8);
        predicted
            .predict(frame, seat)
            .with_context(|| format!("in the prediction of seat {seat}"))?;
        confirmed.step(frame)?;
        ensure!(
            confirmed.simulation().hash()? == hash,
            "frame {index} gives another state after a predicted frame has run: what `step` does \
             when `predicted_for` is set reaches the confirmed state, through a global or through \
             something that clones share"
        );
    }
    Ok(())
}

fn fields<G: Game>(ours: &Stepper<G>, theirs: &Stepper<G>) -> String {
    let paths = ours.differences(theirs).into_iter().map(|field| field.path);
    match paths.take(FIELDS_SHOWN).collect::<Vec<_>>() {
        paths if paths.is_empty() => String::new(),
        paths => format!("; it differs in {}", paths.join(", ")),
    }
}

/// Also says whether `work` made a standard hash map or set. Each takes the next key of its thread,
/// which a hasher's `Debug` shows. If a later standard library does not, none is noticed.
fn counting_hash_maps<T>(work: impl FnOnce() -> T) -> (T, bool) {
    let next_key = || {
        let hasher = format!("{:?}", RandomState::new().build_hasher());
        hasher.split_once("k0: ")?.1.split_once(',')?.0.parse::<u64>().ok()
    };
    let (before, result, after) = (next_key(), work(), next_key());
    (result, before.zip(after).is_some_and(|(before, after)| after.wrapping_sub(before) > 1))
}
