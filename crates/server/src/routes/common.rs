//! What the handlers share.

use std::sync::Arc;

use axum::{extract::State, response::Response};
use serde::Serialize;
use standin_core::Product;
use utoipa::ToSchema;

use crate::{error::ApiError, replica::Replica};

pub type Shared = State<Arc<Replica>>;
pub type ApiResult = Result<Response, ApiError>;

/// What any entry of a list says of its product, as far as that is known.
#[derive(Serialize, ToSchema)]
pub struct ProductView<'a> {
    product_id: &'a str,
    title: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    price: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group_id: Option<&'a str>,
}

impl<'a> ProductView<'a> {
    pub fn new(product: &'a Product, price: Option<f64>) -> Self {
        Self {
            product_id: &product.id,
            title: product.title.as_deref(),
            price,
            image: product.image.as_deref(),
            url: product.url.as_deref(),
            group_id: product.group_id.as_deref(),
        }
    }
}
