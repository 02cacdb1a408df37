//! Packs the values that one coordinate takes over consecutive frames.
//!
//! Each value is guessed to go on at the speed of the two before it, and only the error is kept.
//! Rest and steady motion leave runs of zeros; most other motion takes a byte a frame.
//!
//! A track is a row of base-128 numbers. One below `MAX_RUN` stands for that many zeros plus
//! one. The others stand for the errors −1, 1, −2, 2 and so on.

/// Also bounds the memory that a forged byte can claim.
const MAX_RUN: u64 = 32;
/// Enough for any 32-bit error.
const MAX_NUMBER_BYTES: u32 = 5;

/// Appends a track to `bytes`.
pub(super) fn write(values: &[i32], bytes: &mut Vec<u8>) {
    // Most tracks are at rest from some frame on, and most of those from the first.
    let resting = values.iter().rev().take_while(|&value| Some(value) == values.last()).count();
    let (moving, rest) = values.split_at(values.len().min(values.len() - resting + 2));
    let (mut motion, mut zeros) = (Motion::default(), 0);
    for &value in moving {
        let error = value.wrapping_sub(motion.guess());
        motion.advance(value);
        if error == 0 {
            zeros += 1;
        } else {
            write_zeros(std::mem::take(&mut zeros), bytes);
            let zigzag = ((error << 1) ^ (error >> 31)) as u32;
            write_number(u64::from(zigzag) - 1 + MAX_RUN, bytes);
        }
    }
    write_zeros(zeros + rest.len() as u64, bytes);
}

#[inline]
fn write_zeros(mut zeros: u64, bytes: &mut Vec<u8>) {
    while let run @ 1.. = zeros.min(MAX_RUN) {
        bytes.push(run as u8 - 1);
        zeros -= run;
    }
}

/// Takes a track of exactly `count` values off the front of `bytes`, if one is there.
pub(super) fn read(bytes: &mut &[u8], count: usize) -> Option<Vec<i32>> {
    let mut motion = Motion::default();
    let mut values = Vec::with_capacity(count);
    while values.len() < count {
        let (error, repeats) = match read_number(bytes)? {
            run @ ..MAX_RUN => (0, run + 1),
            number => {
                let zigzag = u32::try_from(number + 1 - MAX_RUN).ok()?;
                ((zigzag >> 1) as i32 ^ -((zigzag & 1) as i32), 1)
            }
        };
        for _ in 0..repeats {
            motion.advance(motion.guess().wrapping_add(error));
            values.push(motion.latest());
        }
    }
    (values.len() == count).then_some(values)
}

#[derive(Default)]
struct Motion {
    latest: Option<i32>,
    speed: i32,
}

impl Motion {
    fn latest(&self) -> i32 {
        self.latest.unwrap_or(0)
    }

    fn guess(&self) -> i32 {
        self.latest().wrapping_add(self.speed)
    }

    fn advance(&mut self, value: i32) {
        self.speed = self.latest.map_or(0, |latest| value.wrapping_sub(latest));
        self.latest = Some(value);
    }
}

#[inline]
fn write_number(mut number: u64, bytes: &mut Vec<u8>) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn read_number(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for place in 0..MAX_NUMBER_BYTES {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << (7 * place);
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}
