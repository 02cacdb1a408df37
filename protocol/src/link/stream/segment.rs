//! The stream's segments, in KCP's wire format.

use crate::Malformed;
use crate::bytes::Reader;

/// The bytes of a segment before its data.
pub(super) const HEAD: usize = 24;
/// Times and sequence numbers stay below this, since KCP subtracts them as `i32`.
pub(super) const NUMBER_LIMIT: u32 = 1 << 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Data = 81,
    Acknowledgement = 82,
    WindowRequest = 83,
    WindowSize = 84,
}

/// What every segment says of the opposite direction.
#[derive(Clone, Copy)]
pub(super) struct Receipt {
    /// Every segment before this one has arrived.
    pub(super) next: u32,
    /// How many segments from there on can be received.
    pub(super) window: u16,
}

#[derive(Clone, Copy)]
pub(super) struct Segment<'a> {
    pub(super) kind: Kind,
    pub(super) receipt: Receipt,
    /// Milliseconds on the clock of the data's sender.
    pub(super) time: u32,
    pub(super) number: u32,
    pub(super) data: &'a [u8],
}

impl<'a> Segment<'a> {
    pub(super) fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let [c0, c1, c2, c3, kind, fragment, low, high] = reader.array()?;
        let mut field = || reader.array().map(u32::from_le_bytes);
        let [time, number, next, length] = [field()?, field()?, field()?, field()?];
        let data = reader.take(length as usize)?;
        let kinds = [Kind::Data, Kind::Acknowledgement, Kind::WindowRequest, Kind::WindowSize];
        let kind = kinds.into_iter().find(|&it| it as u8 == kind);
        let kind = kind.filter(|_| [c0, c1, c2, c3, fragment] == [0; 5]);
        let kind = kind.ok_or(Malformed("a stream segment is not KCP"))?;
        if time.max(number).max(next) >= NUMBER_LIMIT {
            return Err(Malformed("a stream segment's numbers are out of range"));
        }
        let receipt = Receipt { next, window: u16::from_le_bytes([low, high]) };
        Ok(Self { kind, receipt, time, number, data })
    }

    pub(super) fn write(&self, out: &mut impl Extend<u8>) {
        let [low, high] = self.receipt.window.to_le_bytes();
        out.extend([0, 0, 0, 0, self.kind as u8, 0, low, high]);
        let fields = [self.time, self.number, self.receipt.next, self.data.len() as u32];
        out.extend(fields.map(u32::to_le_bytes).into_iter().flatten());
        out.extend(self.data.iter().copied());
    }
}
