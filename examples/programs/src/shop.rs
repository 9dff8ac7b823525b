//! A shop on loopback with 100 orders, of which every fifth is late. It stands in for someone else's service.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use toolwire::{Value, json};

const ORDERS: usize = 100;
const PAGE: usize = 25;

pub struct Shop {
    pub url: String,
    refunded: Arc<Mutex<Vec<usize>>>,
}

impl Shop {
    pub async fn start() -> std::io::Result<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let shop = Self {
            url: format!("http://{}", listener.local_addr()?),
            refunded: Arc::default(),
        };
        let refunded = shop.refunded.clone();
        let refund = async move |Path(id): Path<usize>| {
            refunded.lock().unwrap().push(id);
            (
                StatusCode::CREATED,
                Json(json!({ "order_id": id, "cents": order(id)["cents"] })),
            )
        };
        let app = Router::new()
            .route("/orders", get(list))
            .route("/orders/{id}/refunds", post(refund));
        tokio::spawn(axum::serve(listener, app).into_future());
        Ok(shop)
    }

    pub fn refunds(&self) -> usize {
        self.refunded.lock().unwrap().len()
    }
}

async fn list(Query(query): Query<HashMap<String, usize>>) -> Json<Value> {
    let before = query
        .get("page")
        .map_or(0, |page| page.saturating_sub(1).saturating_mul(PAGE));
    Json((1..=ORDERS).skip(before).take(PAGE).map(order).collect())
}

fn order(id: usize) -> Value {
    json!({
        "id": id,
        "customer": format!("customer-{id}@example.com"),
        "item": "A kettle, in blue",
        "cents": 1000 + 10 * id,
        "days_late": if id.is_multiple_of(5) { 3 } else { 0 },
    })
}
