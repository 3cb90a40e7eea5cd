//! An orders API that lives in memory, to try the tools against.

use std::process::ExitCode;
use std::sync::Mutex;

use actix_web::http::StatusCode;
use actix_web::web::{self, Data, Path, Query};
use actix_web::{HttpResponse, Scope};
use serde_json::json;

use crate::{ListInput, Order, Status};
use host::refuse;

#[path = "../projects/host.rs"]
mod host;

type Store = Data<Mutex<Vec<Order>>>;

pub fn run() -> ExitCode {
    let orders = [
        ("ord_1a2b3c", Status::Processing, "Desk lamp", 4900),
        ("ord_4d5e6f", Status::Shipped, "Keyboard", 12900),
        ("ord_7a8b9c", Status::Delivered, "Notebook", 650),
    ];
    let orders = orders.map(|(id, status, item, total_cents)| Order {
        id: id.into(),
        status,
        item: item.into(),
        total_cents,
    });
    let store: Store = Data::new(Mutex::new(orders.into()));
    host::serve("ORDERS_API_KEY", std::env::args().nth(2), move || {
        routes(store.clone())
    })
}

fn routes(store: Store) -> Scope {
    web::scope("/orders")
        .app_data(store)
        .route("", web::get().to(list))
        .route("/{id}", web::get().to(get))
        .route("/{id}/cancel", web::post().to(cancel))
}

async fn list(store: Store, filter: Query<ListInput>) -> HttpResponse {
    let mut orders = store.lock().unwrap().clone();
    orders.retain(|order| filter.status.is_none_or(|status| status == order.status));
    HttpResponse::Ok().json(json!({ "orders": orders }))
}

async fn get(store: Store, id: Path<String>) -> HttpResponse {
    with_order(&store, &id, |order| HttpResponse::Ok().json(order))
}

async fn cancel(store: Store, id: Path<String>) -> HttpResponse {
    with_order(&store, &id, |order| {
        if matches!(order.status, Status::Shipped | Status::Delivered) {
            return refuse(
                StatusCode::CONFLICT,
                "This order has already shipped; start a return instead.",
            );
        }
        order.status = Status::Cancelled;
        HttpResponse::Ok().json(order)
    })
}

fn with_order(
    store: &Store,
    id: &str,
    answer: impl FnOnce(&mut Order) -> HttpResponse,
) -> HttpResponse {
    let mut orders = store.lock().unwrap();
    let order = orders.iter_mut().find(|order| order.id == id);
    order.map_or_else(
        || refuse(StatusCode::NOT_FOUND, "There is no such order."),
        answer,
    )
}
