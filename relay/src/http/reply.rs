//! Every error as `{"error": "..."}`, and headers that keep users' text from being run.

use std::io;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use framelock_protocol::InvalidValue;
use serde_json::{Value, json};

use crate::room::OrderError;

/// More than any of the framework's own messages takes.
const MAX_MESSAGE: usize = 128 * 1024;

pub(super) type Reply = Result<Json<Value>, Failure>;

pub(super) struct Failure(pub(super) StatusCode, pub(super) String);

impl Failure {
    pub(super) fn invalid(cause: impl Into<String>) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, cause.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

impl From<InvalidValue> for Failure {
    fn from(cause: InvalidValue) -> Self {
        Self::invalid(cause.to_string())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
    }
}

impl From<OrderError> for Failure {
    fn from(error: OrderError) -> Self {
        let status = match error {
            OrderError::NoSuchRoom => StatusCode::NOT_FOUND,
            OrderError::Conflict(_) => StatusCode::CONFLICT,
            OrderError::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self(status, error.to_string())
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
