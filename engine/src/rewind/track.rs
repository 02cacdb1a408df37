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
pub(super) fn write(values: impl Iterator<Item = i32>, bytes: &mut Vec<u8>) {
    let mut motion = Motion::default();
    let mut zeros = 0;
    for value in values {
        let error = value.wrapping_sub(motion.guess());
        motion.advance(value);
        if zeros > 0 && (error != 0 || zeros == MAX_RUN) {
            write_number(zeros - 1, bytes);
            zeros = 0;
        }
        if error == 0 {
            zeros += 1;
        } else {
            let zigzag = ((error << 1) ^ (error >> 31)) as u32;
            write_number(u64::from(zigzag) - 1 + MAX_RUN, bytes);
        }
    }
    if zeros > 0 {
        write_number(zeros - 1, bytes);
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
