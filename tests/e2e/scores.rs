//! One scale for every entry: new products, votes, groups and shops without labels.

use itertools::{Itertools, iproduct};
use serde_json::{Value, json};

use crate::harness::{Service, Site, eventually};

fn list(service: &Service, id: &str) -> Vec<Value> {
    let reply = service.get(&format!("/substitutes/{id}?k=1000&new_allergens=true")).ok();
    reply["substitutes"].as_array().unwrap().clone()
}

fn score(service: &Service, id: &str, other: &str) -> f64 {
    list(service, id).iter().find(|entry| entry["product_id"] == other).unwrap()["score"].as_f64().unwrap()
}

fn retrain(site: &Site, service: &Service) {
    let version = site.ok(&["train", "substitutes", "--json"]).json()["substitutes"]["version"].clone();
    eventually("the new model is served", || service.state("substitutes") == version);
}

#[test]
fn a_new_product_keeps_its_confidence_when_it_is_trained_on_and_follows_declared_substitutes() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    let catalog = site.sql(
        "SELECT json_agg(json_build_object('product_id', 'copy-' || product_id, 'title', title, 'brand', brand,
                                           'category', category, 'price', price, 'tags', tags))
         FROM products WHERE product_id <= 'P00000040'",
    );
    service.post("/products", serde_json::from_str(&catalog).unwrap()).ok();
    let best =
        || (1..=40).map(|n| list(&service, &format!("copy-P{n:08}"))[0]["score"].as_f64().unwrap()).collect_vec();
    let before = best();
    site.import("declared.csv", "product_id,substitute_id\nP00000001,P00000382\n");
    retrain(&site, &service);
    let after = best();
    assert!(before.iter().zip(&after).all(|(a, b)| a.min(*b) >= 0.5 && (a - b).abs() < 0.2), "{before:?} {after:?}");

    let mut twin = serde_json::from_str::<Value>(&catalog).unwrap()[0].clone();
    twin["product_id"] = json!("twin");
    service.post("/products", json!([twin])).ok();
    assert!(score(&service, "P00000001", "twin") <= 0.9);
}

#[test]
fn without_labels_one_kind_is_confident_and_another_is_not() {
    let site = Site::new();
    let others = ["Aceite de oliva virgen", "Arroz redondo", "Detergente líquido", "Leche entera", "Tomate frito"];
    let others =
        iproduct!(others, ["Sol", "Casa Blanca"]).zip(0..).map(|((kind, brand), n)| format!("{n},{kind} {brand},\n"));
    let catalog = "product_id,title,price\nm,Huevos medianos M,2.1\nl,Huevos grandes L,2.3\n\
                   a,Oakridge Chardonnay,9\nb,Two Hills Chardonnay,10\n";
    site.import("products.csv", &format!("{catalog}{}", others.format("")));
    site.ok(&["train", "substitutes"]).says(&["confident_share", "was not checked"]);
    let service = site.serve();
    for (id, other) in [("m", "l"), ("a", "b"), ("0", "1")] {
        let entries = list(&service, id);
        assert_eq!(entries[0]["product_id"], other);
        assert!(entries[0]["score"].as_f64() > Some(0.35) && entries[1]["score"].as_f64() < Some(0.2), "{entries:?}");
    }
}

#[test]
fn votes_count_by_their_number_once_for_each_shopper_and_in_one_direction() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    retrain(&site, &service);
    let entries = list(&service, "P00000001").into_iter().filter(|entry| entry["warnings"].is_null()).collect_vec();
    let id = |position: usize| entries[position]["product_id"].as_str().unwrap();
    // Each pair's votes, as acceptances, rejections and the shoppers who cast them.
    let ballots = [
        (0, 0, 1, 1),
        (1, 0, 20, 20),
        (100, 1, 0, 1),
        (101, 20, 0, 1),
        (102, 20, 0, 20),
        (103, 11, 9, 20),
        (104, 9, 11, 20),
    ];
    let votes = ballots.iter().flat_map(|&(position, accepted, rejected, shoppers)| {
        (0..accepted + rejected).map(move |n| {
            let shopper = format!("voter-{}", n % shoppers);
            json!({"product_id": "P00000001", "substitute_id": id(position), "accepted": n < accepted, "user_id": shopper})
        })
    });
    service.post("/feedback", votes.collect()).ok();
    retrain(&site, &service);
    let after = |position| score(&service, "P00000001", id(position));
    assert!(after(0) > 0.6 && after(1) < 0.2);
    assert!(after(100) < 0.3 && after(101) < 0.3 && after(102) > 0.8);
    assert!((0.0..0.15).contains(&(after(103) - after(104))));
    assert!(score(&service, id(102), "P00000001") < 0.1);
}

#[test]
fn a_model_whose_confidence_collapsed_is_not_activated() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    let rejections = (1..=300).flat_map(|n| {
        let query = format!("P{n:08}");
        let reply = service.get(&format!("/substitutes/{query}?k=30&new_allergens=true&variants=true&relax=all")).ok();
        let offers = crate::harness::ids(&reply["substitutes"]);
        iproduct!(offers, 0..5).map(move |(offer, shopper)| format!("{query},{offer},false,u{shopper}\n"))
    });
    site.import("feedback.csv", &format!("product_id,substitute_id,accepted,user_id\n{}", rejections.format("")));
    let refused = site.run(&["train", "substitutes"]);
    assert_eq!(refused.code, Some(3));
    refused.says(&["of its first answers are confident"]);
}

#[test]
fn views_that_name_a_group_reach_its_variants() {
    let site = Site::new();
    let variants =
        iproduct!(0..40, ["red", "blue"]).map(|(n, colour)| format!("g{n}-{colour},g{n},Shirt {n} {colour}\n"));
    site.import("products.csv", &format!("product_id,group_id,title\n{}", variants.format("")));
    let views = iproduct!(0..40, 0..3).map(|(n, shopper)| format!("u{}-{shopper},g{n},2025-06-01,view\n", n % 20));
    site.import("views.csv", &format!("user_id,product_id,timestamp,event\n{}", views.format("")));
    site.ok(&["train", "substitutes"]);
    let service = site.serve();
    for (n, colour) in iproduct!(0..40, ["red", "blue"]) {
        let first = &list(&service, &format!("g{n}-{colour}"))[0];
        assert_eq!(first["group_id"], format!("g{}", (n + 20) % 40));
    }
}

#[test]
fn an_id_that_only_old_orders_name_is_a_query_but_no_offer() {
    let site = Site::new();
    let lines = [("gone", "01"), ("tea", "06"), ("coffee", "06"), ("cocoa", "06"), ("unlisted", "06")];
    let orders = iproduct!(lines, 0..3).map(|((id, month), shopper)| format!("u{shopper},{id},2025-{month}-01\n"));
    site.import("orders.csv", &format!("user_id,product_id,timestamp\n{}", orders.format("")));
    site.import("products.csv", "product_id,title\ntea,Tea\ncoffee,Coffee\ncocoa,Cocoa\n")
        .says(&["Products retired: 1"]);
    site.ok(&["train", "substitutes"]);
    let service = site.serve();
    assert_eq!(service.substitutes("tea", "").iter().sorted().collect_vec(), ["cocoa", "coffee", "unlisted"]);
    assert_eq!(service.substitutes("gone", "").len(), 4);
    service.post("/products", json!([{"product_id": "gone", "title": "Chai"}])).ok();
    assert!(service.substitutes("tea", "").contains(&"gone".into()));
}
