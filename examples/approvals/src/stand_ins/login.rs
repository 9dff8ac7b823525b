//! A login that believes the cookie `user=NAME`. A real one checks a session.

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use toolwire::Principal;

pub async fn require(mut request: Request, next: Next) -> Result<Response, StatusCode> {
    let user = match request
        .headers()
        .get(header::COOKIE)
        .and_then(|cookie| cookie.to_str().ok())
    {
        Some("user=clerk") => Principal::new("clerk"),
        Some("user=colleague") => Principal::new("colleague"),
        Some("user=manager") => Principal::new("manager").with_attribute("role", "manager"),
        _ => return Err(StatusCode::UNAUTHORIZED),
    };
    request.extensions_mut().insert(user);
    Ok(next.run(request).await)
}
