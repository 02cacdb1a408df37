//! Recorded matches.

use framelock::{LogError, ReplayError};
use framelock_arena::{Arena, Map};
use framelock_protocol::log::{self, LogReader, Record};
use framelock_viewer::Page;

use crate::story::*;

fn recorded(seconds: u64) -> Replay {
    let mut story = super::arena::bots(3, lossy(), |join| join);
    story.run_for(secs(seconds));
    story.finish();
    story.replay()
}

/// Unlike a seek, it passes over no frame.
fn step_to(
    playback: &mut framelock::Playback<Arena>,
    frames: FrameNumber,
) -> Result<(), ReplayError> {
    while playback.simulation().frames() < frames && playback.step()? {}
    Ok(())
}

fn hashes(playback: &mut framelock::Playback<Arena>) -> Vec<framelock::Hash> {
    let mut hashes = vec![playback.simulation().hash().unwrap()];
    while playback.step().unwrap() {
        hashes.push(playback.simulation().hash().unwrap());
    }
    hashes
}

#[test]
fn playing_to_the_end_seeking_to_0_and_playing_again_gives_the_same_hashes() {
    let replay = recorded(5);
    let mut playback = replay.play::<Arena>(Map::standard()).unwrap();
    let first = hashes(&mut playback);
    assert_eq!((first.len() as u32, playback.hashes_checked()), (replay.frames().0 + 1, 8));
    playback.seek(FrameNumber(0)).unwrap();
    assert_eq!(hashes(&mut playback), first);
}

#[test]
fn a_file_cut_at_any_byte_plays_to_its_last_whole_frame_and_is_incomplete() {
    let whole = recorded(0);
    let expected = hashes(&mut whole.play(Map::standard()).unwrap());
    let (_, start) = log::read_header(whole.bytes()).unwrap();
    let mut lengths = Vec::new();
    for cut in start.offset as usize..whole.bytes().len() {
        let replay = Replay::from_bytes(whole.bytes()[..cut].to_vec()).unwrap();
        let mut playback = replay.play::<Arena>(Map::standard()).unwrap();
        step_to(&mut playback, whole.frames()).unwrap();
        assert_eq!(playback.simulation().hash().unwrap(), expected[replay.frames().0 as usize]);
        assert_eq!(replay.end_reason(), None);
        lengths.push(replay.frames().0);
    }
    lengths.dedup();
    assert_eq!(lengths, (0..=whole.frames().0).collect::<Vec<_>>());
}

#[test]
fn a_restore_at_frames_1_499_and_2000_ends_on_the_same_hash() {
    let replay = recorded(35);
    let end = |restore_at: Option<u32>| {
        let mut playback = replay.play::<Arena>(Map::standard()).unwrap();
        if let Some(frame) = restore_at {
            step_to(&mut playback, FrameNumber(frame)).unwrap();
            playback.reload().unwrap();
        }
        step_to(&mut playback, replay.frames()).unwrap();
        playback.simulation().hash().unwrap()
    };
    assert_eq!([1, 499, 2000].map(|frame| end(Some(frame))), [end(None); 3]);
}

/// The file with frame `number` replaced, and every checksum made right again.
fn forge(replay: &Replay, number: u32, frame: &[u8]) -> Result<Replay, ReplayError> {
    let mut forged = Vec::new();
    let mut position = log::write_header(replay.header(), &mut forged);
    for record in LogReader::new(position, &replay.bytes()[forged.len()..]).flatten() {
        let is_it = position.frames.0 == number && matches!(record, Record::Frame(_));
        position.write(&if is_it { Record::Frame(frame) } else { record }, &mut forged);
    }
    Replay::from_bytes(forged)
}

#[test]
fn a_forged_frame_is_caught_by_the_next_recorded_hash_and_its_page_goes_that_far() {
    let command_from_seat_0 = [2, 0, 0, 0];
    let forged = forge(&recorded(3), 130, &command_from_seat_0).unwrap();
    let error = step_to(&mut forged.play(Map::standard()).unwrap(), forged.frames()).unwrap_err();
    assert!(matches!(error, ReplayError::Diverged { frames: FrameNumber(180), .. }), "{error}");

    let page = Page::new(forged.play::<Arena>(Map::standard()).unwrap(), forged.frames()).unwrap();
    assert_eq!((page.last_frame, page.fault), (FrameNumber(179), Some(error.to_string())));
}

#[test]
fn a_frame_with_a_right_checksum_and_wrong_contents_is_damage() {
    let input_for_seat_9 = [36, 0];
    let error = forge(&recorded(0), 77, &input_for_seat_9).err().unwrap();
    assert!(
        matches!(error, ReplayError::Log(LogError::Damaged { frame: FrameNumber(77), .. })),
        "{error}"
    );
}

#[test]
fn other_assets_are_refused() {
    let mut map = Map::standard();
    map.walls.pop();
    assert!(matches!(recorded(0).play::<Arena>(map), Err(ReplayError::OtherAssets { .. })));
}

#[test]
fn a_seek_in_either_direction_starts_from_a_keyframe_and_gives_the_hash_that_stepping_gives() {
    let replay = recorded(40);
    let [mut stepped, mut sought] = [(); 2].map(|()| replay.play(Map::standard()).unwrap());
    let mut all = vec![stepped.simulation().hash().unwrap()];
    while stepped.step().unwrap() {
        all.push(stepped.simulation().hash().unwrap());
    }
    let mut rng = framelock::Rng::new(1, 1);
    for to in (0..200).map(|_| rng.below(all.len() as u32)).chain([299, 300, 301, 0]) {
        sought.seek(FrameNumber(to)).unwrap();
        assert_eq!(sought.simulation().hash().unwrap(), all[to as usize]);
        assert!(to - sought.simulated_from().0 < 1500, "{to}");
        step_to(&mut sought, FrameNumber(to + 70)).unwrap();
    }
}

#[test]
fn a_seek_passes_over_a_keyframe_that_is_not_the_state_that_it_names() {
    let replay = recorded(20);
    let (header, reader) = LogReader::open(replay.bytes()).unwrap();
    let mut forged = Vec::new();
    let mut end = log::write_header(&header, &mut forged);
    for record in reader.flatten() {
        match record {
            Record::Keyframe(label, _) if label.state.frames.0 > 300 => {
                end.write(&Record::Keyframe(label, &[2, 3, 0]), &mut forged)
            }
            record => end.write(&record, &mut forged),
        }
    }
    let mut playback = Replay::from_bytes(forged).unwrap().play::<Arena>(Map::standard()).unwrap();
    playback.seek(FrameNumber(1300)).unwrap();
    assert_eq!((playback.simulated_from().0, playback.hashes_checked()), (300, 17));
}
