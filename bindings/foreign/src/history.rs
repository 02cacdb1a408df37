//! Hit rewind, with the number of a target's boxes chosen at run time.

use framelock::FrameNumber;
use framelock::math::{Rotation, Vec3};
use framelock::rewind::{self, Hit, Miss, Pose, Shot};
use framelock::untyped::Node;
use framelock_protocol::codec;

/// The most boxes that one target can have. Each number is compiled apart.
pub const MAX_BOXES: usize = 8;

macro_rules! histories {
    ($($Variant:ident $boxes:literal),*) => {
        #[derive(Clone)]
        enum Sized {
            $($Variant(rewind::History<$boxes>),)*
        }

        macro_rules! each {
            ($history:expr, $it:ident => $result:expr) => {
                match $history { $(Sized::$Variant($it) => $result,)* }
            };
        }

        impl Sized {
            fn new(half_extents: &[Vec3], frames: u32) -> Option<Self> {
                None$(.or_else(|| {
                    Some(Self::$Variant(rewind::History::with_frames(half_extents.try_into().ok()?, frames)))
                }))*
            }

            /// Its first byte is the number of its boxes.
            fn decode(bytes: &[u8]) -> Option<(Self, &[u8])> {
                match bytes.first()? {
                    $($boxes => codec::decode(bytes).ok().map(|(it, rest)| (Self::$Variant(it), rest)),)*
                    _ => None,
                }
            }
        }
    };
}

histories!(One 1, Two 2, Three 3, Four 4, Five 5, Six 6, Seven 7, Eight 8);

/// A [`rewind::History`], with the same bytes and the same verdicts.
#[derive(Clone)]
pub struct History(Sized);

impl History {
    /// An empty one that keeps so many frames.
    pub fn new(half_extents: &[Vec3], frames: u32) -> Result<Self, String> {
        let count = half_extents.len();
        let sized = Sized::new(half_extents, frames);
        sized.map(Self).ok_or_else(|| format!("a history has 1 to {MAX_BOXES} boxes, not {count}"))
    }

    /// Takes one pose for each box.
    pub fn record(&mut self, frame: FrameNumber, poses: &[Pose]) -> Result<(), String> {
        let wrong = |_| format!("the history needs one pose for each box, and got {}", poses.len());
        each!(&mut self.0, it => poses.try_into().map(|poses| it.record(frame, poses)).map_err(wrong))
    }

    /// See [`rewind::History::teleport`].
    pub fn teleport(&mut self) {
        each!(&mut self.0, it => it.teleport());
    }

    /// See [`rewind::History::clear`].
    pub fn clear(&mut self) {
        each!(&mut self.0, it => it.clear());
    }

    /// The verdict on a shot at this target alone.
    pub fn trace(&self, shot: &Shot, key: u32) -> Result<Hit<u32>, Miss> {
        each!(&self.0, it => shot.trace([(key, it)]).result)
    }

    /// What [`Shot::trace`] would make of the targets that have these verdicts.
    pub fn nearest(shot: &Shot, each: Vec<Result<Hit<u32>, Miss>>) -> Result<Hit<u32>, Miss> {
        let nearest = each.into_iter().min_by_key(|result| match result {
            Ok(hit) => (0, Some(hit.distance)),
            Err(Miss::NothingInPath) => (1, None),
            Err(_) => (2, None),
        });
        nearest.unwrap_or_else(|| shot.trace::<u32, 1>([]).result)
    }

    /// Appends its saved bytes.
    pub fn encode(&self, out: &mut Vec<u8>) {
        each!(&self.0, it => codec::encode_into(it, out)).expect("a history always encodes");
    }

    /// Reads one, and returns the bytes that follow it.
    pub fn decode(bytes: &[u8]) -> Option<(Self, &[u8])> {
        Sized::decode(bytes).map(|(it, rest)| (Self(it), rest))
    }

    /// Its fields, for a desync's report.
    pub fn describe(&self) -> Node {
        each!(&self.0, it => Node::of(it))
    }
}

/// W, X, Y and Z with 30 fractional bits.
pub fn rotation_to_bits(rotation: Rotation) -> [i32; 4] {
    transcode(&rotation).expect("a rotation is four numbers")
}

/// All zeros are no rotation. Anything else must have length 1.
pub fn rotation_from_bits(bits: [i32; 4]) -> Result<Rotation, String> {
    let rotation = if bits == [0; 4] { Some(Rotation::IDENTITY) } else { transcode(&bits) };
    rotation.ok_or_else(|| format!("{bits:?} is not a rotation"))
}

fn transcode<T: serde::de::DeserializeOwned>(value: &impl serde::Serialize) -> Option<T> {
    let mut bytes = [0; 20];
    codec::encode_into(value, &mut &mut bytes[..]).ok()?;
    Some(codec::decode(&bytes).ok()?.0)
}
