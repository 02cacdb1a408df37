//! Why a request was refused.

use std::{fmt, io};

use framelock_protocol::InvalidValue;
use framelock_protocol::message::Refusal;

use crate::booking::BookingError;
use crate::room::OrderError;

#[derive(Debug)]
pub(crate) enum ControlError {
    /// The request is wrong, whatever the relay's state.
    Invalid(String),
    NotFound(Refusal),
    Conflict(&'static str),
    /// The relay is full or draining.
    Unavailable(Refusal),
    Storage(io::Error),
}

impl ControlError {
    pub(crate) fn invalid(cause: impl Into<String>) -> Self {
        Self::Invalid(cause.into())
    }
}

impl fmt::Display for ControlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(cause) => cause.fmt(f),
            Self::NotFound(refusal) | Self::Unavailable(refusal) => refusal.fmt(f),
            Self::Conflict(cause) => cause.fmt(f),
            Self::Storage(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for ControlError {}

impl From<InvalidValue> for ControlError {
    fn from(cause: InvalidValue) -> Self {
        Self::Invalid(cause.to_string())
    }
}

impl From<io::Error> for ControlError {
    fn from(error: io::Error) -> Self {
        Self::Storage(error)
    }
}

impl From<BookingError> for ControlError {
    fn from(error: BookingError) -> Self {
        match error {
            BookingError::Invalid(cause) => Self::Invalid(cause),
            BookingError::NoSuchOrigin => Self::NotFound(Refusal::Invalid(error.to_string())),
            BookingError::Storage(error) => Self::Storage(error),
        }
    }
}

impl From<OrderError> for ControlError {
    fn from(error: OrderError) -> Self {
        match error {
            OrderError::NoSuchRoom => Self::NotFound(Refusal::NoSuchRoom),
            OrderError::Conflict(cause) => Self::Conflict(cause),
            OrderError::Unavailable(refusal) => Self::Unavailable(refusal),
        }
    }
}
