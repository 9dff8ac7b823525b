//! Which web pages may call the HTTP endpoint.

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};

pub(super) struct Origins {
    /// Those of the server itself.
    pub own: Vec<String>,
    /// Those that the app allows.
    pub foreign: Vec<String>,
}

impl Origins {
    /// The CORS headers for the response. An error is the whole response: a refusal, or the answer to a preflight.
    pub fn check(&self, request: &Request) -> Result<HeaderMap, Box<Response>> {
        let mut cors = HeaderMap::new();
        let Some(origin) = request.headers().get(header::ORIGIN) else {
            return Ok(cors);
        };
        let is_it = |allowed: &String| {
            allowed
                .trim_end_matches('/')
                .as_bytes()
                .eq_ignore_ascii_case(origin.as_bytes())
        };
        if self.own.iter().any(is_it) {
            return Ok(cors);
        }
        if !self.foreign.iter().any(is_it) {
            return Err(Box::new(
                (StatusCode::FORBIDDEN, "This origin is not allowed").into_response(),
            ));
        }
        cors.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
        cors.insert(header::VARY, HeaderValue::from_static("origin"));
        cors.insert(
            header::ACCESS_CONTROL_EXPOSE_HEADERS,
            HeaderValue::from_static("mcp-session-id, www-authenticate"),
        );
        if request.method() != Method::OPTIONS {
            return Ok(cors);
        }
        cors.insert(
            header::ACCESS_CONTROL_ALLOW_METHODS,
            HeaderValue::from_static("GET, POST, DELETE"),
        );
        if let Some(asked) = request
            .headers()
            .get(header::ACCESS_CONTROL_REQUEST_HEADERS)
        {
            cors.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, asked.clone());
        }
        Err(Box::new((StatusCode::NO_CONTENT, cors).into_response()))
    }
}
