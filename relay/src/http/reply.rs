//! Every error as `{"error": "..."}`, and headers that keep users' text from being run.

use std::io;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use framelock_protocol::InvalidValue;
use serde_json::{Value, json};

use crate::control::ControlError;

/// More than any of the framework's own messages takes.
const MAX_MESSAGE: usize = 128 * 1024;

pub(super) type Reply = Result<Json<Value>, Failure>;

pub(super) struct Failure {
    status: StatusCode,
    pub(super) cause: String,
    declined: Option<Declined>,
}

/// An extension of the response to a booking that another relay could take.
#[derive(Clone)]
pub(super) struct Declined;

impl Failure {
    pub(super) fn new(status: StatusCode, cause: impl ToString) -> Self {
        Self { status, cause: cause.to_string(), declined: None }
    }

    pub(super) fn unavailable(cause: impl ToString) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, cause)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, self.declined.map(Extension), Json(json!({ "error": self.cause })))
            .into_response()
    }
}

impl From<ControlError> for Failure {
    fn from(error: ControlError) -> Self {
        let status = match error {
            ControlError::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
            ControlError::NotFound(_) => StatusCode::NOT_FOUND,
            ControlError::Conflict(_) => StatusCode::CONFLICT,
            ControlError::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            // A fleet's database or archive is out of reach.
            ControlError::Storage(ref error) if error.kind() == io::ErrorKind::NotConnected => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            ControlError::Storage(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let declined = matches!(error, ControlError::Unavailable(_)).then_some(Declined);
        Self { declined, ..Self::new(status, error) }
    }
}

impl From<InvalidValue> for Failure {
    fn from(cause: InvalidValue) -> Self {
        ControlError::from(cause).into()
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        ControlError::from(error).into()
    }
}

/// The framework refuses a bad path, query or body in plain text.
pub(super) async fn finish(response: Response) -> Response {
    let (mut head, mut body) = response.into_parts();
    let json = HeaderValue::from_static("application/json");
    if head.status.is_client_error() && head.headers.get(header::CONTENT_TYPE) != Some(&json) {
        let text = axum::body::to_bytes(body, MAX_MESSAGE).await.unwrap_or_default();
        let cause = match String::from_utf8_lossy(&text) {
            text if text.is_empty() => head.status.canonical_reason().unwrap_or_default().into(),
            text => text,
        };
        body = json!({ "error": cause }).to_string().into();
        head.headers.remove(header::CONTENT_LENGTH);
        head.headers.insert(header::CONTENT_TYPE, json);
    }
    if head.status == StatusCode::UNAUTHORIZED {
        head.headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    head.headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    Response::from_parts(head, body)
}
