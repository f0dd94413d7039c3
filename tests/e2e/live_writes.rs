//! A write shows in the next request.

use itertools::Itertools;
use serde_json::json;

use crate::harness::{Site, encoded, eventually, ids};

#[test]
fn a_posted_product_is_matched_by_its_content_until_a_refresh_embeds_it() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    let shelf = site.sql(
        "SELECT product_id FROM products WHERE title ~ 'Spaghetti|Linguine|Tagliatelle' AND allergens = '{gluten}'",
    );
    let twin = shelf.lines().next().unwrap();
    let title = site.sql(&format!("SELECT title FROM products WHERE product_id = '{twin}'"));
    service.substitutes(twin, "");
    service.post("/products", json!([{"product_id": "new", "title": title, "category": "Pantry > Italian", "allergens": "Gluten", "size": "4 kg"}])).ok();
    let check = || {
        assert!(service.substitutes("new", "k=3").iter().all(|id| shelf.contains(id)));
        assert!(service.substitutes(twin, "").contains(&"new".into()));
        assert!(service.probability("shopper-1", "new") < 0.05);
    };
    check();
    let first = service.get("/substitutes/new").ok()["substitutes"][0].clone();
    assert_eq!(first["quantity"], if first["title"].as_str().unwrap().ends_with("1 kg") { 4 } else { 8 });

    site.ok(&["train", "--refresh"]).says(&["without training", "version 3 is active"]);
    eventually("the refreshed model is served", || service.state("substitutes") == 3);
    assert_eq!(service.metric("standin_new_products"), 0.0);
    check();

    service.delete("/products/new").ok();
    service.get("/substitutes/new").is_error(404, "unknown_product", "new");
    assert!(!service.substitutes(twin, "k=1000").contains(&"new".into()));
}

#[test]
fn a_purchase_moves_the_score_and_reorders_only_close_substitutes() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    let close = service.substitutes("P00000001", "min_score=0.5");
    let all = service.substitutes("P00000001", "k=100");
    let (liked, unrelated) = (&close[2], all.last().unwrap());
    let before = service.probability("regular", liked);
    let orders = itertools::iproduct!(1..=6, [liked, unrelated]);
    let events = orders
        .map(|(day, id)| json!({"user_id": "regular", "product_id": id, "timestamp": format!("2025-04-2{day}")}))
        .collect_vec();
    assert_eq!(service.post("/events", json!(events)).ok()["changed"], 12);
    assert_eq!(service.post("/events", json!(events)).ok()["changed"], 0);
    assert!(service.probability("regular", liked) > 10.0 * before);

    let personal = service.substitutes("P00000001", "k=100&user_id=regular");
    assert_eq!(&personal[0], liked);
    assert_eq!(personal[close.len()..], all[close.len()..]);
}

#[test]
fn an_erased_shopper_is_gone_and_stays_gone() {
    let site = Site::with_sample();
    site.ok(&["train", "links", "--preset", "paper", "--max-steps", "5", "--force"]);
    let service = site.start(site.command(&["serve"]).env("RUST_LOG", "debug"));
    service
        .post("/feedback", json!([{"product_id": "a", "substitute_id": "b", "accepted": true, "user_id": "shopper-7"}]))
        .ok();
    assert_eq!(service.get("/recommendations/shopper-7").ok()["known_user"], true);
    service.delete("/users/shopper-7").ok();
    let stranger = service.get("/recommendations/stranger").ok();
    let check = || {
        let erased = service.get("/recommendations/shopper-7").ok();
        assert_eq!((&erased["known_user"], &erased["products"]), (&json!(false), &stranger["products"]));
        for table in ["events", "feedback", "shopper_vectors"] {
            assert_eq!(
                site.sql(&format!("SELECT count(*) FROM {table} JOIN shoppers USING (shopper) WHERE erased")),
                "0"
            );
        }
    };
    check();
    let rows = site.read("sample/events.csv").matches("shopper-7,").count();
    site.ok(&["import", "sample"]).says(&[&format!("erased shoppers, skipped: {rows}")]);
    assert_eq!(
        service.post("/events", json!([{"user_id": "shopper-7", "product_id": "a", "order_number": 1}])).ok()["skipped_erased"],
        1
    );
    check();
    assert!(
        !site.dump().contains("shopper-")
            && !site.read("log").contains("shopper-")
            && !service.get("/metrics").text.contains("shopper-")
    );
}

#[test]
fn odd_ids_work_on_every_route() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    let odd = ["0017", "17", "F/4L", "gid://shop/Product/1", "a+b", "50%", "größe 3", "a'; DROP TABLE products; --"];
    for id in odd {
        service.post("/products", json!([{"product_id": id, "title": "Quince Paste"}])).ok();
        service.post("/stock", json!([{"product_id": id, "store_id": id, "in_stock": true}])).ok();
        service.post("/events", json!([{"product_id": id, "user_id": id, "order_number": 1}])).ok();
    }
    for (id, other) in odd.into_iter().circular_tuple_windows() {
        assert_eq!(service.substitutes(id, &format!("store_id={}", encoded(other))), [other]);
        assert_eq!(service.substitutes(id, &format!("k=6&exclude={}", encoded(other))).len(), 6);
        assert_eq!(service.get(&format!("/score?user_id={0}&product_id={0}", encoded(id))).ok()["bought_before"], true);
        assert_eq!(ids(&service.get(&format!("/recommendations/{}?k=1", encoded(id))).ok()["products"]), [id]);
    }
    assert_eq!(service.get("/substitutes/gid://shop/Product/1").ok()["product_id"], odd[3]);
    for id in odd.map(encoded) {
        service.delete(&format!("/products/{id}")).ok();
        service.delete(&format!("/users/{id}")).ok();
        assert_eq!(service.get(&format!("/substitutes/{id}")).status, 404);
        assert_eq!(service.get(&format!("/recommendations/{id}")).ok()["known_user"], false);
    }
}
