//! Writing, reading and describing a game's values through one function of the game's.

use std::ffi::{c_char, c_void};

use framelock::Rng;
use framelock::math::{Angle, Fixed, Vec2, Vec3};
use framelock::untyped::Node;
use framelock_foreign::History;
use framelock_protocol::codec;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result, fl_result, guard, invalid};
use crate::math::{fl_angle, fl_fixed, fl_rng, fl_vec2, fl_vec3};
use crate::pointers::{null, optional_text, slice};
use crate::rewind::{HISTORIES, fl_history};
use crate::scope::{self, Kind};

/// Groups inside each other. A desync's report walks them by recursion.
const MAX_DEPTH: usize = 64;

/// What a `serialize` callback passes its fields to. The bytes are those of a Rust game with the same
/// fields. `name` is for a desync's report, and is null for an item of a list. Once a call has failed
/// so does the callback, so their results need no checking.
pub struct fl_io<'a>(Mode<'a>);

enum Mode<'a> {
    Writing(&'a mut Vec<u8>),
    Reading(&'a [u8]),
    /// The groups that are open, outermost first.
    Describing(Vec<Group>),
}

#[derive(Default)]
struct Group {
    name: Option<String>,
    items: Vec<(Option<String>, Node)>,
}

impl Group {
    fn into_node(self) -> Node {
        if self.items.iter().all(|it| it.0.is_none()) {
            return Node::List(self.items.into_iter().map(|it| it.1).collect());
        }
        let fields = self.items.into_iter().enumerate();
        Node::Struct(
            fields
                .map(|(index, (name, node))| {
                    (name.unwrap_or_else(|| index.to_string()).into(), node)
                })
                .collect(),
        )
    }
}

type Visited<T> = std::result::Result<T, String>;

fn run(mode: Mode<'_>, visit: impl FnOnce(*mut fl_io<'_>)) -> Visited<Mode<'_>> {
    let mut io = fl_io(mode);
    let pointer = &raw mut io;
    scope::call(Kind::Io, pointer.cast(), || visit(pointer)).map(|()| io.0)
}

pub(crate) fn write(out: &mut Vec<u8>, visit: impl FnOnce(*mut fl_io<'_>)) -> Visited<()> {
    run(Mode::Writing(out), visit).map(drop)
}

/// Returns the bytes that follow the value.
pub(crate) fn read(bytes: &[u8], visit: impl FnOnce(*mut fl_io<'_>)) -> Visited<&[u8]> {
    run(Mode::Reading(bytes), visit)
        .map(|mode| if let Mode::Reading(rest) = mode { rest } else { bytes })
}

pub(crate) fn describe(visit: impl FnOnce(*mut fl_io<'_>)) -> Visited<Node> {
    match run(Mode::Describing(vec![Group::default()]), visit)? {
        Mode::Describing(mut open) if open.len() == 1 => Ok(open.remove(0).into_node()),
        _ => Err("fl_io_begin has no fl_io_end".into()),
    }
}

/// The body of each function: an error also fails the callback.
#[inline]
fn visit(io: *mut fl_io<'_>, work: impl FnOnce(&mut Mode<'_>) -> Result) -> fl_result {
    guard(|| {
        let result =
            scope::check(Kind::Io, io.cast(), "io").and_then(|()| work(unsafe { &mut (*io).0 }));
        result.inspect_err(|Error(_, cause)| scope::fail(cause.clone()))
    })
}

impl Mode<'_> {
    unsafe fn add(&mut self, name: *const c_char, node: impl FnOnce() -> Node) -> Result {
        if let Self::Describing(open) = self {
            let name = unsafe { optional_text(name, "name") }?.map(str::to_owned);
            open.last_mut().ok_or_else(|| invalid("no group is open"))?.items.push((name, node()));
        }
        Ok(())
    }

    /// Writes or reads `value`, which has the bytes of the Rust type `R`.
    #[inline]
    unsafe fn code<C, R>(&mut self, value: *mut C) -> Result<R>
    where
        C: Copy + From<R>,
        R: Clone + From<C> + Serialize + DeserializeOwned,
    {
        if value.is_null() {
            return Err(null("value"));
        }
        // C may pass a field of a packed struct.
        let Self::Reading(bytes) = self else {
            let known = R::from(unsafe { value.read_unaligned() });
            if let Self::Writing(out) = self {
                codec::encode_into(&known, out).map_err(invalid)?;
            }
            return Ok(known);
        };
        let (read, rest) = codec::decode::<R>(bytes).map_err(invalid)?;
        *bytes = rest;
        unsafe { value.write_unaligned(read.clone().into()) };
        Ok(read)
    }

    /// A length, which must not be over `most`. It is 0 after a failed read.
    unsafe fn length(&mut self, count: *mut u32, most: u32) -> Result<u32> {
        if count.is_null() {
            return Err(null("count"));
        }
        let is_reading = matches!(self, Self::Reading(_));
        let mut wide = if is_reading { 0 } else { u64::from(unsafe { count.read_unaligned() }) };
        let coded = unsafe { self.code::<u64, u64>(&mut wide) }.and_then(|wide| {
            let length = u32::try_from(wide).ok().filter(|&it| it <= most);
            length.ok_or_else(|| invalid(format!("a length of {wide} is over its limit of {most}")))
        });
        if is_reading {
            unsafe { count.write_unaligned(*coded.as_ref().unwrap_or(&0)) };
        }
        coded
    }

    unsafe fn raw<'a>(&mut self, bytes: *mut u8, size: usize) -> Result<&'a [u8]> {
        let known = || unsafe { slice(bytes, size, "bytes") };
        known()?;
        match self {
            Self::Writing(out) => out.extend(known()?),
            Self::Reading(rest) if size > 0 => {
                let read =
                    rest.split_off(..size).ok_or_else(|| invalid("the bytes end too soon"))?;
                unsafe { bytes.copy_from_nonoverlapping(read.as_ptr(), size) };
            }
            _ => {}
        }
        known()
    }
}

#[inline]
unsafe fn field<C, R>(io: *mut fl_io<'_>, name: *const c_char, value: *mut C) -> fl_result
where
    C: Copy + From<R>,
    R: Clone + From<C> + Serialize + DeserializeOwned,
{
    visit(io, |mode| unsafe {
        let value = mode.code::<C, R>(value)?;
        mode.add(name, || Node::of(&value))
    })
}

/// Whether the fields are being read, so that a list may need memory first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_is_reading(io: *mut fl_io) -> bool {
    scope::check(Kind::Io, io.cast(), "io").is_ok() && matches!(unsafe { &*io }.0, Mode::Reading(_))
}

/// Whether the names are used. That is only so for a report.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_is_describing(io: *mut fl_io) -> bool {
    scope::check(Kind::Io, io.cast(), "io").is_ok()
        && matches!(unsafe { &*io }.0, Mode::Describing(_))
}

/// Writes, reads or describes a bool.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_bool(
    io: *mut fl_io,
    name: *const c_char,
    value: *mut bool,
) -> fl_result {
    unsafe { field::<_, bool>(io, name, value) }
}

/// Writes, reads or describes a uint8_t.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_u8(
    io: *mut fl_io,
    name: *const c_char,
    value: *mut u8,
) -> fl_result {
    unsafe { field::<_, u8>(io, name, value) }
}

/// Writes, reads or describes an int8_t.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_i8(
    io: *mut fl_io,
    name: *const c_char,
    value: *mut i8,
) -> fl_result {
    unsafe { field::<_, i8>(io, name, value) }
}

/// Writes, reads or describes a uint16_t.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_u16(
    io: *mut fl_io,
    name: *const c_char,
    value: *mut u16,
) -> fl_result {
    unsafe { field::<_, u16>(io, name, value) }
}

/// Writes, reads or describes an int16_t.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_i16(
    io: *mut fl_io,
    name: *const c_char,
    value: *mut i16,
) -> fl_result {
    unsafe { field::<_, i16>(io, name, value) }
}

/// Writes, reads or describes a uint32_t.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_u32(
    io: *mut fl_io,
    name: *const c_char,
    value: *mut u32,
) -> fl_result {
    unsafe { field::<_, u32>(io, name, value) }
}

/// Writes, reads or describes an int32_t.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_i32(
    io: *mut fl_io,
    name: *const c_char,
    value: *mut i32,
) -> fl_result {
    unsafe { field::<_, i32>(io, name, value) }
}

/// Writes, reads or describes a uint64_t.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_u64(
    io: *mut fl_io,
    name: *const c_char,
    value: *mut u64,
) -> fl_result {
    unsafe { field::<_, u64>(io, name, value) }
}

/// Writes, reads or describes an int64_t.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_i64(
    io: *mut fl_io,
    name: *const c_char,
    value: *mut i64,
) -> fl_result {
    unsafe { field::<_, i64>(io, name, value) }
}

/// Writes, reads or describes a vector in the plane.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_vec2(
    io: *mut fl_io,
    name: *const c_char,
    value: *mut fl_vec2,
) -> fl_result {
    unsafe { field::<_, Vec2>(io, name, value) }
}

/// Writes, reads or describes a vector in space.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_vec3(
    io: *mut fl_io,
    name: *const c_char,
    value: *mut fl_vec3,
) -> fl_result {
    unsafe { field::<_, Vec3>(io, name, value) }
}

/// Writes, reads or describes a generator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_rng(
    io: *mut fl_io,
    name: *const c_char,
    value: *mut fl_rng,
) -> fl_result {
    unsafe { field::<_, Rng>(io, name, value) }
}

/// Writes, reads or describes a fixed-point number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_fixed(
    io: *mut fl_io,
    name: *const c_char,
    value: *mut fl_fixed,
) -> fl_result {
    visit(io, |mode| unsafe {
        let bits = mode.code::<_, i64>(value)?;
        mode.add(name, || Node::of(&Fixed::from_bits(bits)))
    })
}

/// Writes, reads or describes an angle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_angle(
    io: *mut fl_io,
    name: *const c_char,
    value: *mut fl_angle,
) -> fl_result {
    visit(io, |mode| unsafe {
        let bits = mode.code::<_, u32>(value)?;
        mode.add(name, || Node::of(&Angle::from_bits(bits)))
    })
}

/// Opens a group, for a struct or a list. It adds no bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_begin(io: *mut fl_io, name: *const c_char) -> fl_result {
    visit(io, |mode| match mode {
        Mode::Describing(open) if open.len() > MAX_DEPTH => {
            Err(invalid("groups are nested too deeply"))
        }
        Mode::Describing(open) => {
            let name = unsafe { optional_text(name, "name") }?.map(str::to_owned);
            open.push(Group { name, items: Vec::new() });
            Ok(())
        }
        _ => Ok(()),
    })
}

/// Closes the group that was opened last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_end(io: *mut fl_io) -> fl_result {
    visit(io, |mode| {
        if let Mode::Describing(open) = mode {
            let (Some(mut group), Some(outer)) = (open.pop(), open.last_mut()) else {
                return Err(invalid("fl_io_end has no fl_io_begin"));
            };
            outer.items.push((group.name.take(), group.into_node()));
        }
        Ok(())
    })
}

/// The length of a list, before its items, as for a Rust Vec. Reading one over `most` fails and gives 0.
/// An array of a fixed length has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_length(io: *mut fl_io, count: *mut u32, most: u32) -> fl_result {
    visit(io, |mode| unsafe { mode.length(count, most) }.map(drop))
}

/// Which of `count` variants follows, as for a Rust enum. Reading another fails and gives 0. A Rust
/// Option is a bool, and then its value if that is true.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_variant(
    io: *mut fl_io,
    name: *const c_char,
    index: *mut u32,
    count: u32,
) -> fl_result {
    visit(io, |mode| unsafe {
        let known = mode.code::<u32, u32>(index).and_then(|it| match it < count {
            true => Ok(it),
            false => Err(invalid(format!("there is no variant {it} among {count}"))),
        });
        if known.is_err() && !index.is_null() && matches!(mode, Mode::Reading(_)) {
            index.write_unaligned(0);
        }
        let index = known?;
        mode.add(name, || Node::of(&index))
    })
}

/// Bytes as they are, with no length. A whole struct may go this way only if it has no padding and no
/// pointer, and then only between machines of one byte order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_bytes(
    io: *mut fl_io,
    name: *const c_char,
    bytes: *mut c_void,
    size: usize,
) -> fl_result {
    visit(io, |mode| unsafe {
        let bytes = mode.raw(bytes.cast(), size)?;
        mode.add(name, || Node::Bytes(bytes.to_vec()))
    })
}

/// UTF-8 of `*length` bytes, as for a Rust String. `text` holds `capacity` bytes, and gets no final NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_text(
    io: *mut fl_io,
    name: *const c_char,
    text: *mut c_char,
    length: *mut u32,
    capacity: u32,
) -> fl_result {
    visit(io, |mode| unsafe {
        let length = mode.length(length, capacity)?;
        let text = str::from_utf8(mode.raw(text.cast(), length as usize)?);
        let text = text.map_err(|_| invalid("a text is not UTF-8"))?;
        mode.add(name, || Node::of(&text))
    })
}

/// A target's history. Reading replaces the one that `*history` names, or makes one if that is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_io_history(
    io: *mut fl_io,
    name: *const c_char,
    history: *mut fl_history,
) -> fl_result {
    visit(io, |mode| unsafe {
        let handle = *crate::pointers::read(history, "history")?;
        match mode {
            Mode::Writing(out) => HISTORIES.with(handle, |it| {
                it.encode(out);
                Ok(())
            }),
            Mode::Describing(_) => HISTORIES.with(handle, |it| mode.add(name, || it.describe())),
            Mode::Reading(bytes) => {
                let (read, rest) =
                    History::decode(bytes).ok_or_else(|| invalid("a history is damaged"))?;
                *bytes = rest;
                crate::rewind::assign(&mut *history, read)
            }
        }
    })
}
