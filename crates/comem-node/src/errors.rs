//! The core's errors as the API gives them.

use comem_client::ApiError;
use comem_core::{DiskError, NameError, WriteError};

const QUOTED_CHARS: usize = 80;

/// An error of the core that has a place in the API.
pub trait IntoApiError {
    fn into_api_error(self) -> ApiError;
}

/// `result.api()?` passes one of the core's errors on to the client.
pub trait OrApiError<T> {
    fn api(self) -> Result<T, ApiError>;
}

impl<T, E: IntoApiError> OrApiError<T> for Result<T, E> {
    fn api(self) -> Result<T, ApiError> {
        self.map_err(E::into_api_error)
    }
}

impl IntoApiError for DiskError {
    fn into_api_error(self) -> ApiError {
        ApiError::failed(self.to_string())
    }
}

impl IntoApiError for NameError {
    fn into_api_error(self) -> ApiError {
        ApiError::invalid(self.to_string())
    }
}

impl IntoApiError for WriteError {
    fn into_api_error(self) -> ApiError {
        let make = match self {
            Self::UnknownTeam
            | Self::UnknownEntry(_)
            | Self::UnknownRecord(_)
            | Self::NotFound(_) => ApiError::not_found,
            Self::NotPermitted(_) => ApiError::forbidden,
            Self::Invalid(_) | Self::Name(_) => ApiError::invalid,
            Self::TooLarge { .. } => ApiError::too_large,
            Self::Disk(_) => ApiError::failed,
        };
        make(self.to_string())
    }
}

/// Somebody's text for an error message: in quotes, escaped, and cut if it is long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// What a client is told after a panic.
pub fn bug() -> ApiError {
    ApiError::failed("the node hit a bug; try again, and report it with the node's log")
}

pub fn stopping() -> ApiError {
    ApiError::unavailable("the node is stopping; try again")
}
