//! Results, their messages, and the guard that keeps a panic from reaching C.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

/// How a call went.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum fl_result {
    /// It worked.
    FL_OK = 0,
    /// A pointer that is needed was null.
    FL_ERROR_NULL = 1,
    /// A handle is 0, was freed or is of another kind, or a callback's argument was used outside it.
    FL_ERROR_HANDLE = 2,
    /// A buffer is too short. The length that it needs has been given.
    FL_ERROR_BUFFER = 3,
    /// The handle is in use: by the call that runs this callback, or by another thread.
    FL_ERROR_BUSY = 4,
    /// A value is outside its limits, or a file or an address cannot be used.
    FL_ERROR_INVALID = 5,
    /// It cannot be done now or in this mode, as with a command after the match has ended.
    FL_ERROR_STATE = 6,
    /// One of the game's callbacks failed, or the game is not deterministic.
    FL_ERROR_GAME = 7,
    /// A bug in Framelock. The handle can only be freed.
    FL_ERROR_INTERNAL = 8,
}

pub(crate) struct Error(pub(crate) fl_result, pub(crate) String);

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

pub(crate) fn invalid(cause: impl Display) -> Error {
    Error(fl_result::FL_ERROR_INVALID, cause.to_string())
}

pub(crate) fn wrong_state(cause: impl Display) -> Error {
    Error(fl_result::FL_ERROR_STATE, cause.to_string())
}

pub(crate) fn game_failed(cause: impl Display) -> Error {
    Error(fl_result::FL_ERROR_GAME, cause.to_string())
}

/// A NUL would cut the text short, so it becomes a space.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

thread_local! {
    static LAST: RefCell<CString> = RefCell::default();
}

/// The body of each function that can fail.
#[inline]
pub(crate) fn guard(work: impl FnOnce() -> Result) -> fl_result {
    let Error(code, cause) = match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return fl_result::FL_OK,
        Ok(Err(error)) => error,
        Err(_) => {
            Error(fl_result::FL_ERROR_INTERNAL, "Framelock panicked; see the standard error".into())
        }
    };
    // A destructor of the game's may run after the thread's own.
    _ = LAST.try_with(|last| last.replace(c_string(&cause)));
    code
}

/// Why this thread's last call that failed did so. It is never null, and lasts until the next fails.
#[unsafe(no_mangle)]
pub extern "C" fn fl_last_error() -> *const c_char {
    LAST.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
