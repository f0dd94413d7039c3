//! A repeated request may be answered with a cached response, and nobody must be able to tell.

use itertools::{Itertools, iproduct};
use rand::prelude::*;
use serde_json::{Value, json};

use crate::harness::{Service, Site, eventually};

const PRODUCT: &str = "P00000001";

/// Compares each GET with the same query in a batch, whose replies are never cached. Gives the lists.
#[track_caller]
fn checked_lists(service: &Service, after: &Value) -> Vec<Value> {
    let queries = iproduct!([None, Some("north"), Some("harbour")], [None, Some("regular")]);
    let check = |(store, user): (Option<&str>, Option<&str>)| {
        let filters =
            store.map(|id| format!("store_id={id}")).into_iter().chain(user.map(|id| format!("user_id={id}")));
        let path = format!("/substitutes/{PRODUCT}?{}", filters.format("&"));
        let query = json!({"product_id": PRODUCT, "store_id": store, "user_id": user});
        let (reply, batch) = (service.get(&path).ok(), service.post("/substitutes", json!({"queries": [query]})).ok());
        assert_eq!(reply["substitutes"], batch["results"][0]["substitutes"], "{path} after {after}");
        assert_eq!((&reply["model"], &reply), (&batch["model"], &service.get(&path).ok()));
        reply["substitutes"].clone()
    };
    queries.map(check).collect()
}

#[test]
fn no_write_leaves_a_stale_reply() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    let close = service.substitutes(PRODUCT, "k=4");
    let mut random = StdRng::seed_from_u64(1);
    let mut states = vec![checked_lists(&service, &Value::Null)];
    for turn in 1..=120 {
        let id = close.choose(&mut random).unwrap();
        let store = ["north", "harbour", ""].choose(&mut random);
        let rule = ["pin", "block", "none", "none"].choose(&mut random);
        let (path, record) = match random.random_range(0..7) {
            0 => ("/products", json!({"product_id": id, "title": format!("Title {turn}")})),
            1 => ("/rules", json!({"product_id": PRODUCT, "substitute_id": id, "rule": rule})),
            2 => ("/events", json!({"product_id": id, "user_id": "regular", "order_number": turn})),
            3 => ("/stock", json!({"product_id": id, "store_id": store, "in_stock": true, "price": turn})),
            _ => ("/stock", json!({"product_id": id, "store_id": store, "in_stock": false})),
        };
        service.post(path, json!([record])).ok();
        states.push(checked_lists(&service, &record));
    }
    assert!(states.iter().dedup().count() > 30, "the writes changed too little to show anything");

    site.publish_sample_models();
    eventually("the new model is served", || service.state("substitutes") == 3);
    checked_lists(&service, &json!("a swap"));
}

#[test]
fn a_cached_response_needs_a_key_and_counts_in_the_metrics() {
    let site = Site::with_trained_sample();
    let path = format!("/substitutes/{PRODUCT}");
    for flags in [&[][..], &["--allow-origin", "https://shop.example"]] {
        let service = site.start(site.command(&["serve", "--public-key", "key", "--read-key", "own"]).args(flags));
        let headers = [("authorization", "Bearer key"), ("origin", "https://shop.example")];
        let [first, again] = [(); 2].map(|()| service.send("GET", &path, &headers, ""));
        assert_eq!(first.ok(), again.ok());
        assert_eq!(again.headers.contains_key("access-control-allow-origin"), !flags.is_empty());
        assert_ne!(first.headers["x-request-id"], again.headers["x-request-id"]);

        let metrics = service.send("GET", "/metrics", &[("authorization", "Bearer own")], "").text;
        for line in [
            r#"standin_answers_total{length="full"} 2"#,
            r#"standin_requests_total{route="/substitutes/{*id}",status="200"} 2"#,
        ] {
            assert!(metrics.lines().contains(&line), "{line} is not in:\n{metrics}");
        }
        service.get(&path).is_error(401, "unauthorized", "key");
        assert_eq!(service.send("DELETE", &path, &headers, "").status, 405);
    }
}

#[test]
fn each_answer_counts_as_one_lookup() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    let lookups =
        || ["hit", "miss"].map(|result| service.metric(&format!("standin_cache_lookups_total{{result=\"{result}\"}}")));
    let [hits, misses] = lookups();
    for filters in ["k=5", "k=5", "k=6", "k=100", "k=1000"] {
        service.substitutes("P00000200", filters);
    }
    assert_eq!(lookups(), [hits + 4.0, misses + 1.0]);
}
