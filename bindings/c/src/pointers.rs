//! Reading a caller's pointers, and writing through them.

use std::ffi::{CStr, c_char};

use crate::error::{Error, Result, fl_result, invalid};

pub(crate) fn null(name: &str) -> Error {
    Error(fl_result::FL_ERROR_NULL, format!("`{name}` is null"))
}

/// A place for a result. It is checked before the work is done, and may be uninitialized.
pub(crate) struct Out<T>(*mut T);

impl<T> Out<T> {
    pub(crate) unsafe fn new(pointer: *mut T, name: &str) -> Result<Self> {
        if pointer.is_null() { Err(null(name)) } else { Ok(Self(pointer)) }
    }

    /// For a struct that begins with its size.
    pub(crate) unsafe fn sized(pointer: *mut T, name: &str) -> Result<Self> {
        unsafe { check_size(pointer, name) }.map(|()| Self(pointer))
    }

    #[allow(clippy::unnecessary_wraps, reason = "it ends a function's work")]
    pub(crate) fn set(self, value: T) -> Result {
        unsafe { self.0.write(value) };
        Ok(())
    }
}

pub(crate) unsafe fn read<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    unsafe { pointer.as_ref() }.ok_or_else(|| null(name))
}

/// For a struct that begins with its size.
pub(crate) unsafe fn read_sized<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    unsafe { check_size(pointer, name).map(|()| &*pointer) }
}

unsafe fn check_size<T>(pointer: *const T, name: &str) -> Result {
    match (*unsafe { read(pointer.cast::<usize>(), name) }?, size_of::<T>()) {
        (given, size) if given == size => Ok(()),
        (given, size) => Err(invalid(format!(
            "`{name}->size` is {given}, and must be {size}: set it to the struct's sizeof, with this library's header"
        ))),
    }
}

/// An empty one may be null.
pub(crate) unsafe fn slice<'a, T>(items: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if items.is_null() => Err(null(name)),
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(invalid(format!("`{name}` is too long")))
        }
        _ => Ok(unsafe { std::slice::from_raw_parts(items, count) }),
    }
}

pub(crate) unsafe fn optional_text<'a>(text: *const c_char, name: &str) -> Result<Option<&'a str>> {
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str());
    text.transpose().map_err(|_| invalid(format!("`{name}` is not UTF-8")))
}

pub(crate) unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    unsafe { optional_text(text, name) }?.ok_or_else(|| null(name))
}

/// A caller's array, with the place for how many items there are.
pub(crate) struct Buffer<T> {
    items: *mut T,
    capacity: usize,
    count: Out<usize>,
}

impl<T> Buffer<T> {
    pub(crate) unsafe fn new(items: *mut T, capacity: usize, count: *mut usize) -> Result<Self> {
        match items.is_null() && capacity > 0 {
            true => Err(null("the buffer")),
            false => Ok(Self {
                items,
                capacity,
                count: unsafe { Out::new(count, "the place for the length") }?,
            }),
        }
    }

    /// If they do not all fit, it writes none.
    pub(crate) fn fill(self, items: impl ExactSizeIterator<Item = T>) -> Result {
        let (needed, capacity) = (items.len(), self.capacity);
        self.count.set(needed)?;
        if needed > capacity {
            let cause = format!("the buffer holds {capacity}, and needs {needed}");
            return Err(Error(fl_result::FL_ERROR_BUFFER, cause));
        }
        (0..capacity)
            .zip(items)
            .for_each(|(index, item)| unsafe { self.items.add(index).write(item) });
        Ok(())
    }
}

impl Buffer<c_char> {
    /// The length counts the final NUL.
    pub(crate) fn fill_text(self, text: &str) -> Result {
        self.fill(
            crate::error::c_string(text).as_bytes_with_nul().iter().map(|&byte| byte as c_char),
        )
    }
}
