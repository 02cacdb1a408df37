//! The callback that is running on this thread: what it was lent, and whether it has failed.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use crate::error::{Error, Result, fl_result};

/// What a callback's opaque argument leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Other,
    Io,
    Frame,
}

struct Scope {
    kind: Kind,
    lent: *mut c_void,
    failure: Cell<Option<String>>,
}

thread_local! {
    static CURRENT: Cell<*const Scope> = const { Cell::new(ptr::null()) };
}

/// Runs one of the game's callbacks. An error is what it gave to `fl_fail`.
#[inline]
pub(crate) fn call<T>(
    kind: Kind,
    lent: *mut c_void,
    callback: impl FnOnce() -> T,
) -> std::result::Result<T, String> {
    let scope = Scope { kind, lent, failure: Cell::new(None) };
    let result = CURRENT.with(|current| {
        let outer = current.replace(&scope);
        let result = callback();
        current.set(outer);
        result
    });
    scope.failure.into_inner().map_or(Ok(result), Err)
}

/// The same for one that is lent nothing.
#[inline]
pub(crate) fn call_plain<T>(callback: impl FnOnce() -> T) -> std::result::Result<T, String> {
    call(Kind::Other, ptr::null_mut(), callback)
}

/// Whether `pointer` is what the running callback was lent.
#[inline]
pub(crate) fn check(kind: Kind, pointer: *const c_void, name: &str) -> Result {
    // `call` keeps the scope alive for as long as it is the current one.
    match unsafe { CURRENT.get().as_ref() } {
        _ if pointer.is_null() => Err(crate::pointers::null(name)),
        Some(scope) if scope.kind == kind && ptr::eq(scope.lent, pointer) => Ok(()),
        _ => Err(Error(
            fl_result::FL_ERROR_HANDLE,
            format!("`{name}` is only valid in the callback that was given it"),
        )),
    }
}

/// The first failure counts.
pub(crate) fn fail(cause: String) {
    if let Some(scope) = unsafe { CURRENT.get().as_ref() } {
        scope.failure.set(scope.failure.take().or(Some(cause)));
    }
}

/// Makes the running callback fail with this cause, once it returns. If that is `step`, the client
/// ends with FL_ENDING_GAME_FAILED. It does nothing outside a callback.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_fail(cause: *const c_char) {
    let cause =
        if cause.is_null() { c"no cause was given" } else { unsafe { CStr::from_ptr(cause) } };
    fail(cause.to_string_lossy().into_owned());
}
