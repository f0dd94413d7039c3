//! No answer breaks a filter or comes up short.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rand::prelude::*;
use serde_json::{Value, json};

use crate::harness::{Service, Site, ids};

const STORES: [(&str, f64); 3] = [("large", 0.9), ("small", 0.2), ("kiosk", 0.01)];

/// The shop as the test knows it, and the design's table of filters written out plainly.
#[derive(Default)]
struct Oracle {
    products: BTreeMap<String, Value>,
    stock: BTreeMap<(String, String), Value>,
    rules: BTreeMap<(String, String), Value>,
}

fn within(some: &Value, all: &Value) -> bool {
    some.as_array().zip(all.as_array()).is_some_and(|(some, all)| some.iter().all(|name| all.contains(name)))
}

impl Oracle {
    fn price(&self, id: &str, store: Option<&str>) -> Option<f64> {
        store
            .and_then(|store| self.stock.get(&(store.into(), id.into()))?["price"].as_f64())
            .or(self.products[id]["price"].as_f64())
    }

    fn allows(&self, query: &Value, id: &str) -> bool {
        let (product, store) = (&self.products[id], query["store_id"].as_str());
        let rows = STORES
            .iter()
            .filter(|(name, _)| store.is_none_or(|store| store == *name))
            .filter_map(|(name, _)| self.stock.get(&(name.to_string(), id.into())));
        let price = self.price(id, store);
        let general = (rows.clone().any(|row| row["in_stock"] == true) || (store.is_none() && rows.count() == 0))
            && product["published"] == true
            && query["exclude"] != id
            && (query["with_tag"].is_null() || within(&json!([query["with_tag"]]), &product["tags"]))
            && (query["without_tag"].is_null()
                || product["tags"].as_array().is_some_and(|tags| !tags.contains(&query["without_tag"])))
            && query["max_price"].as_f64().is_none_or(|most| price.is_some_and(|price| price <= most));
        let Some(original_id) = query["product_id"].as_str() else { return general };
        let original = &self.products[original_id];
        let shares = |field: &str| !original[field].is_null() && original[field] == product[field];
        general
            && id != original_id
            && self.rules.get(&(original_id.into(), id.into())).is_none_or(|rule| rule != "block")
            && (query["variants"] == true || !shares("group_id"))
            && (query["new_allergens"] == true
                || original["allergens"].is_null()
                || within(&product["allergens"], &original["allergens"]))
            && query["same"].as_str().is_none_or(|field| {
                if field == "tags" {
                    original["tags"] == json!([]) || within(&original["tags"], &product["tags"])
                } else {
                    shares(field)
                }
            })
            && query["max_price_ratio"].as_f64().is_none_or(|ratio| {
                price.zip(self.price(original_id, store)).is_some_and(|(own, of)| own <= ratio * of)
            })
    }

    #[track_caller]
    fn check(&self, query: &Value, list: &Value) {
        let unit = |id: &String| {
            if query["variants"] == true {
                id.clone()
            } else {
                self.products[id]["group_id"].as_str().unwrap_or(id).to_owned()
            }
        };
        let eligible: BTreeSet<_> = self.products.keys().filter(|id| self.allows(query, id)).map(unit).collect();
        let given = ids(list);
        assert_eq!(given.len(), eligible.len().min(query["k"].as_u64().unwrap() as usize), "{query}");
        assert!(
            given.iter().all(|id| self.allows(query, id)) && given.iter().map(unit).all_unique(),
            "{query}: {given:?}"
        );
        for (id, entry) in given.iter().zip(list.as_array().unwrap()) {
            assert_eq!(entry["price"].as_f64(), self.price(id, query["store_id"].as_str()), "{query}: {id}");
        }
    }

    /// Changes some products, adds new ones, and moves stock and rules.
    fn stir(&mut self, service: &Service, ids: &[String], random: &mut StdRng) {
        let mut products = Vec::new();
        for id in ids {
            let mut any = |choices: Value| choices.as_array().unwrap().choose(random).unwrap().clone();
            products.push(json!({
                "product_id": id, "published": any(json!([true, true, true, true, true, false])), "title": "Organic Spaghetti",
                "brand": any(json!(["A", "B", null])), "category": any(json!(["x > y", "x > z", null])), "price": any(json!([1.0, 2.0, 4.5, null])),
                "tags": any(json!([[], ["bio"], ["bio", "vegan"], null])), "allergens": any(json!([[], ["nuts"], ["milk", "nuts"], null])),
                "group_id": any(json!([null, null, null, null, null, "g1", "g2", "g3"])), "size": null,
            }));
        }
        service.post("/products", json!(products)).ok();
        self.products.extend(ids.iter().cloned().zip(products));
        let (mut stock, mut rules) = (Vec::new(), Vec::new());
        for (id, (store, share)) in itertools::iproduct!(ids, STORES) {
            if random.random_bool(share) || id == &ids[0] {
                stock.push(json!({"store_id": store, "product_id": id, "in_stock": random.random_bool(0.8), "price": random.random_bool(0.3).then_some(3.0)}));
                self.stock.insert((store.into(), id.clone()), stock[stock.len() - 1].clone());
            }
            let (other, rule) =
                (self.products.keys().choose(random).unwrap().clone(), json!(["pin", "block", "none"].choose(random)));
            rules.push(json!({"product_id": id, "substitute_id": other, "rule": rule}));
            self.rules.insert((id.clone(), other), rule);
        }
        service.post("/stock", json!(stock)).ok();
        service.post("/rules", json!(rules)).ok();
    }
}

fn random_query(oracle: &Oracle, random: &mut StdRng) -> Value {
    let ids = oracle.products.keys().collect_vec();
    let mut query = json!({"product_id": ids.choose(random), "k": ([10, 40, 1000].choose(random))});
    let filters = json!({
        "store_id": STORES.map(|store| store.0), "exclude": ids, "same": ["category", "brand", "tags"], "with_tag": ["bio"], "without_tag": ["vegan"],
        "max_price": [2.0, 3.0], "max_price_ratio": [1.0, 2.0], "variants": [true], "new_allergens": [true], "user_id": ["shopper-1", "stranger"],
    });
    for (name, choices) in filters.as_object().unwrap() {
        if random.random_bool(0.25) {
            query[name] = choices.as_array().unwrap().choose(random).unwrap().clone();
        }
    }
    query
}

fn query_string(query: &Value) -> String {
    let sent = query.as_object().unwrap().iter().filter(|(name, _)| !["product_id", "k"].contains(&name.as_str()));
    sent.map(|(name, value)| format!("{name}={}", value.to_string().trim_matches('"'))).join("&")
}

#[test]
fn random_filters_and_stock_changes_never_give_a_wrong_or_short_list() {
    let site = Site::with_trained_sample();
    site.sql("TRUNCATE stock");
    let (service, mut oracle, random) = (site.serve(), Oracle::default(), &mut StdRng::seed_from_u64(7));
    oracle.stir(&service, &(1..=300).map(|number| format!("P{number:08}")).collect_vec(), random);
    for round in 0..6 {
        let changed = oracle
            .products
            .keys()
            .cloned()
            .sample(random, 30)
            .into_iter()
            .chain((0..5).map(|new| format!("new-{round}-{new}")));
        oracle.stir(&service, &changed.collect_vec(), random);
        let queries = (0..40).map(|_| random_query(&oracle, random)).collect_vec();
        let results = service.post("/substitutes", json!({"queries": queries})).ok();
        for (mut query, result) in queries.into_iter().zip(results["results"].as_array().unwrap()) {
            oracle.check(&query, &result["substitutes"]);
            let top =
                service.substitutes(query["product_id"].as_str().unwrap(), &format!("k=5&{}", query_string(&query)));
            assert_eq!(top, ids(&result["substitutes"]).into_iter().take(5).collect_vec(), "{query}");

            query.as_object_mut().unwrap().retain(|name, _| {
                !["product_id", "same", "max_price_ratio", "new_allergens", "user_id"].contains(&name.as_str())
            });
            let recommended = |k: &Value| {
                service.get(&format!("/recommendations/shopper-2?k={k}&{}", query_string(&query))).ok()["products"]
                    .clone()
            };
            oracle.check(&query, &recommended(&query["k"]));
            assert!(ids(&recommended(&query["k"])).starts_with(&ids(&recommended(&json!(5)))), "{query}");
        }
    }
}

#[test]
fn pins_lead_but_obey_the_filters() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    let all = service.substitutes("P00000001", "k=200");
    let (best, far) = (&all[0], all.last().unwrap());
    let rule = |other: &str, rule: &str| {
        service.post("/rules", json!([{"product_id": "P00000001", "substitute_id": other, "rule": rule}])).ok()
    };
    rule(far, "pin");
    rule(best, "block");
    assert_eq!(service.substitutes("P00000001", "k=2"), [far.as_str(), &all[1]]);
    assert_eq!(service.substitutes("P00000001", &format!("k=1&exclude={far}")), all[1..2]);
    assert_eq!(service.get("/rules").ok()["rules"].as_array().unwrap().len(), 2);
    rule(far, "none");
    rule(best, "none");
    assert_eq!(service.substitutes("P00000001", "k=200"), all);
}

#[test]
fn one_min_score_separates_substitutes_from_the_rest() {
    let site = Site::with_trained_sample();
    let (service, truth) = (site.serve(), site.read("sample/truth/substitutes.csv"));
    let (mut confident, mut right) = (0.0, 0.0);
    for id in (1..=100).map(|number| format!("P{number:08}")) {
        let list = service.get(&format!("/substitutes/{id}?k=300")).ok()["substitutes"].as_array().unwrap().clone();
        assert!(list.iter().is_sorted_by(|a, b| a["score"].as_f64() >= b["score"].as_f64()));
        let good = ids(&list.into_iter().filter(|entry| entry["confident"] == true).collect());
        assert_eq!(service.substitutes(&id, "k=300&min_score=0.5"), good);
        confident += good.len() as f64;
        right += good.iter().filter(|other| truth.contains(&format!("{id},{other}"))).count() as f64;
    }
    assert!(confident > 300.0 && right / confident > 0.85, "{right} of {confident}");
}

#[test]
fn a_group_id_stands_for_its_variants_even_once_an_event_has_named_it() {
    let site = Site::new();
    let catalog = "product_id,group_id,title,allergens,price\nbar-s,bar,Oat Bar,oats,1\nbar-l,bar,Oat Bar,oats,2\n\
                   rice-s,rice,Rice Bar,none,1\nrice-l,rice,Rice Bar,none,2\nnut,,Nut Bar,nuts,1\n\
                   corn,,Corn Snack,none,1\n";
    site.import("products.csv", catalog);
    site.import("views.csv", "user_id,product_id,timestamp,event\nu,bar,1,view\nu,rice,2,view\n");
    site.ok(&["train"]);
    let service = site.serve();
    service.post("/stock", json!([{"product_id": "rice-l", "in_stock": false}, {"product_id": "corn", "in_stock": true, "price": 0.5}])).ok();
    assert_eq!(service.substitutes("bar", ""), ["rice-s", "corn"]);
    assert_eq!(service.substitutes("nut", "new_allergens=true").len(), 3);
    service.post("/rules", json!([{"product_id": "bar", "substitute_id": "rice", "rule": "block"}])).ok();
    assert_eq!(service.substitutes("bar-s", "max_price=0.5"), ["corn"]);
    service.post("/products", json!([{"product_id": "corn", "price": 9}])).ok();
    assert!(service.substitutes("bar-s", "max_price=5").is_empty());
}
