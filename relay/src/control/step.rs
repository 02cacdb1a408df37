//! A request in steps, so that the caller can run those that may block apart from the rest.

use super::error::ControlError;

pub(crate) type StepResult<T> = Result<Step<T>, ControlError>;

pub(crate) enum Step<T> {
    Done(T),
    /// The rest of the request, and what it needs.
    Next(Needs, Box<dyn FnOnce() -> StepResult<T> + Send>),
}

#[derive(Clone, Copy)]
pub(crate) enum Needs {
    /// It reads from the disk.
    Read,
    /// It writes to the disk.
    Write,
    /// It does not block, but looks for something that takes time. Pause briefly first.
    Pause,
}

impl<T> Step<T> {
    pub(super) fn next(
        needs: Needs,
        rest: impl FnOnce() -> StepResult<T> + Send + 'static,
    ) -> StepResult<T> {
        Ok(Self::Next(needs, Box::new(rest)))
    }

    pub(super) fn last(
        needs: Needs,
        rest: impl FnOnce() -> Result<T, ControlError> + Send + 'static,
    ) -> StepResult<T> {
        Self::next(needs, || rest().map(Self::Done))
    }
}
