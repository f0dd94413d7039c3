//! The explorer page, built into the binary.

use axum::{
    http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS},
    response::IntoResponse,
};

use super::ApiResult;
use crate::{error::ApiError, extract::PathId};

const POLICY: &str = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'";

macro_rules! embedded {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../explorer/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = &embedded!(
    "index.html",
    "style.css",
    "main.js",
    "api.js",
    "dom.js",
    "substitutes.js",
    "shopper.js",
    "models.js",
    "plots.js"
);

pub async fn page() -> ApiResult {
    file(PathId("index.html".into())).await
}

pub async fn file(PathId(name): PathId) -> ApiResult {
    let (_, content) = FILES.iter().find(|(own, _)| *own == name).ok_or(ApiError::NoRoute)?;
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "text/javascript; charset=utf-8",
    };
    let headers = [
        (CONTENT_TYPE, media_type),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-cache"),
    ];
    Ok((headers, *content).into_response())
}
