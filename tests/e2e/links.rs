//! Purchase probabilities.

use itertools::Itertools;
use rand::prelude::*;
use serde_json::{Value, json};

use crate::harness::{Service, Site, ids};

fn all_probabilities(service: &Service, user_id: &str, products: &[String]) -> Vec<f64> {
    let reply = service.post("/score", json!({"user_id": user_id, "product_ids": products})).ok();
    reply["scores"].as_array().unwrap().iter().map(|score| score["probability"].as_f64().unwrap()).collect()
}

#[test]
fn every_route_gives_the_same_probability_and_they_add_up_to_a_basket() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    let products = (1..=300).map(|number| format!("P{number:08}")).collect_vec();
    for user_id in ["shopper-1", "shopper-2", "stranger"] {
        let probabilities = all_probabilities(&service, user_id, &products);
        assert!((1.5..9.0).contains(&probabilities.iter().sum::<f64>()), "{user_id}");
        for entry in service.get(&format!("/recommendations/{user_id}")).ok()["products"].as_array().unwrap() {
            let id = entry["product_id"].as_str().unwrap();
            assert_eq!(entry["probability"], service.probability(user_id, id));
            assert_eq!(entry["probability"], probabilities[products.iter().position(|other| other == id).unwrap()]);
        }
    }
    let everything = service.get("/recommendations/stranger?k=1000&variants=true").ok();
    assert!(ids(&everything["products"]).iter().all_unique() && ids(&everything["products"]).len() > 290);
    let new = service.get("/recommendations/shopper-1?new_only=true").ok();
    assert!(new["products"].as_array().unwrap().iter().all(|entry| entry["bought_before"] == false));

    let report = &service.get("/models").ok()["models"][0]["report"];
    let figure = |method: &str, name: &str| report["figures"][method][name].as_f64().unwrap();
    assert!(figure("model", "new_auc") > figure("buy again", "new_auc") + 0.1);
    assert!((0.85..1.15).contains(&figure("model", "repeat_calibration")));
}

fn train_on(site: &Site, header: &str, rows: impl IntoIterator<Item = String>) -> Value {
    site.import("events.csv", &format!("{header}\n{}", rows.into_iter().join("\n")));
    site.ok(&["train", "links", "--json"]).json()["links"].clone()
}

#[test]
fn short_lists_find_the_catalogs_likeliest_for_light_and_heavy_shoppers() {
    let (site, random) = (Site::new(), &mut StdRng::seed_from_u64(5));
    // Each shopper has favourites, and the later ones order more often.
    let lines = (0..150).flat_map(|shopper| (0..2 + shopper / 5).flat_map(move |order| [(shopper, order); 12]));
    let rows = lines.map(|(shopper, order)| {
        let product = (shopper * 37 + (random.random::<f64>().powi(4) * 800.0) as usize) % 800;
        format!("{shopper},{order},{product}")
    });
    train_on(&site, "user_id,order_number,product_id", rows);
    let service = site.serve();
    let products = site.sql("SELECT product_id FROM products").lines().map(String::from).collect_vec();
    let found = |shopper: usize| {
        let tenth =
            all_probabilities(&service, &shopper.to_string(), &products).into_iter().k_largest_by(10, f64::total_cmp);
        let (bar, reply) = (tenth.last().unwrap(), service.get(&format!("/recommendations/{shopper}")).ok());
        let chances = reply["products"].as_array().unwrap().iter().map(|entry| entry["probability"].as_f64().unwrap());
        assert!(chances.clone().rev().is_sorted());
        chances.filter(|&chance| chance >= bar).count()
    };
    assert!((0..150).step_by(3).map(found).sum::<usize>() >= 490);
}

#[test]
fn one_purchase_of_a_new_product_does_not_let_the_other_new_ones_crowd_out_a_list() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    let priced = |id: String| json!({"product_id": id, "price": 0.01});
    let cheap = (0..6000).map(|number| format!("A{number}")).chain((1..=20).map(|number| format!("P{number:08}")));
    service.post("/products", cheap.map(priced).collect()).ok();
    let purchase = json!([{"user_id": "shopper-1", "product_id": "A999", "timestamp": "2025-05-01"}]);
    service.post("/events", purchase).ok();
    let list = service.get("/recommendations/shopper-1?max_price=0.02&k=3").ok();
    assert!(ids(&list["products"]).iter().any(|id| *id == "A999"), "{list}");
}

/// The held-out AUC of first purchases, where shoppers buy at random for sixteen weeks, and from `craze_week` on only
/// a tenth of the products.
fn auc_with_a_craze_from(craze_week: i64) -> f64 {
    let random = &mut StdRng::seed_from_u64(3);
    let rows = itertools::iproduct!(0..400, 0..16, 0..2).map(|(shopper, week, _)| {
        let product = random.random_range(0..if week >= craze_week { 40 } else { 400 });
        format!("{shopper},{shopper}-{week},{},{product}", 1_735_689_600 + week * 604_800)
    });
    let report = train_on(&Site::new(), "user_id,order_id,timestamp,product_id", rows);
    report["figures"]["model"]["new_auc"].as_f64().unwrap()
}

#[test]
fn the_held_out_orders_do_not_leak_into_the_model_that_is_measured_on_them() {
    // The last two weeks are held out. A model that had seen them would know of the craze.
    let (unseen, seen) = (auc_with_a_craze_from(14), auc_with_a_craze_from(10));
    assert!(unseen < 0.65 && seen > 0.85, "{unseen}, {seen}");
}

#[test]
fn a_log_without_dates_learns_habits_and_ignores_returns() {
    let (site, random) = (Site::new(), &mut StdRng::seed_from_u64(4));
    site.import("products.csv", "product_id\nunsold\n");
    let rows = itertools::iproduct!(0..200, 1..=6).filter(|(shopper, order)| *shopper > 20 || *order == 1).flat_map(
        |(shopper, order)| {
            let habit = random.random_bool(0.8).then(|| format!("{shopper},{order},habit-{},1", shopper % 10));
            [
                format!("{shopper},{order},whim-{},1", random.random_range(0..100)),
                format!("{shopper},{order},returned,-1"),
            ]
            .into_iter()
            .chain(habit)
        },
    );
    train_on(&site, "user_id,order_number,product_id,quantity", rows);
    let service = site.serve();
    let habits = (30..130).map(|shopper| service.probability(&shopper.to_string(), &format!("habit-{}", shopper % 10)));
    assert!((70.0..90.0).contains(&habits.sum::<f64>()));
    assert_eq!(service.get("/score?user_id=50&product_id=returned").ok()["bought_before"], false);
    assert!(["returned", "unsold"].iter().all(|id| service.probability("50", id) < 0.02));
    assert!(
        ids(&service.get("/recommendations/stranger?k=5").ok()["products"]).iter().all(|id| id.starts_with("habit"))
    );
    assert!(
        (0.5..4.0).contains(
            &all_probabilities(
                &service,
                "3",
                &site.sql("SELECT product_id FROM products").lines().map(String::from).collect_vec()
            )
            .iter()
            .sum::<f64>()
        )
    );
}
