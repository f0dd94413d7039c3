//! Import, train and serve, on the sample shop.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::harness::{Service, Site, eventually, ids};

/// The shares of the top five that are true substitutes, and that are true complements.
pub fn shares_of_truth(site: &Site, service: &Service) -> [f64; 2] {
    let truth = ["substitutes", "complements"].map(|name| site.read(&format!("sample/truth/{name}.csv")));
    let products: HashSet<_> = truth[0].lines().skip(1).map(|line| line.split(',').next().unwrap()).collect();
    let top = |id: &&str| {
        service
            .substitutes(id, "k=5&new_allergens=true&relax=all")
            .into_iter()
            .map(|other| format!("{id},{other}"))
            .collect::<Vec<_>>()
    };
    let pairs: Vec<_> = products.iter().flat_map(top).collect();
    assert_eq!(pairs.len(), 5 * products.len());
    truth.each_ref().map(|file| {
        let listed: HashSet<_> = file.lines().collect();
        pairs.iter().filter(|pair| listed.contains(pair.as_str())).count() as f64 / pairs.len() as f64
    })
}

#[test]
fn one_command_finds_true_substitutes_and_not_complements() {
    let site = Site::new();
    site.ok(&["sample", "sample"]).says(&["synthetic"]);
    let service = site.start(&mut site.command(&["run"]));
    let [substitutes, complements] = shares_of_truth(&site, &service);
    assert!(substitutes > 0.95 && complements < 0.02, "{substitutes}, {complements}");
    assert_eq!(service.get("/recommendations/shopper-1").ok()["known_user"], true);
    // The sample has a database of its own.
    site.fails(&["train"]).says(&["nothing to train on"]);
}

#[test]
fn a_trained_model_goes_live_without_a_restart() {
    let site = Site::with_sample();
    let service = site.serve();
    service.get("/healthz").ok();
    for path in ["/readyz", "/substitutes/P00000001", "/score?user_id=u&product_id=P00000001", "/recommendations/u"] {
        service.get(path).is_error(503, "no_model", "standin train");
    }
    let result = site.ok(&["train", "substitutes", "--preset", "paper", "--json"]).json();
    assert!(result["pairs_per_second"].as_f64().unwrap() > 0.0);
    eventually("the model is served", || service.state("substitutes") == 1);
    assert!(shares_of_truth(&site, &service)[0] > 0.6);
    assert_eq!(service.metric("standin_model_version{task=\"substitutes\"}"), 1.0);
}

#[test]
fn a_batch_answers_as_single_queries_do() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    let top = service.substitutes("P00000001", "k=4");
    let mut queries =
        vec![json!({"product_id": "P00000001", "k": 3, "exclude": [top[0], "unknown"]}), json!({"product_id": "nope"})];
    queries.extend((10..40).map(|number| json!({"product_id": format!("P000000{number}")})));
    let results = service.post("/substitutes", json!({"queries": queries})).ok()["results"].clone();
    assert_eq!(ids(&results[0]["substitutes"]), top[1..]);
    assert_eq!(results[1]["error"]["code"], "unknown_product");
    assert_eq!(results[31]["substitutes"], service.get("/substitutes/P00000039").ok()["substitutes"]);
}

#[test]
fn exports_hold_what_is_served_and_no_formula() {
    let site = Site::with_trained_sample();
    let best = site.serve().substitutes("P00000001", "k=1").remove(0);
    site.import("title.csv", &format!("product_id,title\n{best},=SUM(A1:A9)\n"));
    site.ok(&["export", "substitutes", "out.csv", "-k", "2"]);
    let csv = site.read("out.csv");
    assert_eq!(csv.lines().count(), 1 + 2 * 300);
    assert!(csv.lines().nth(1).unwrap().starts_with(&format!("P00000001,1,{best},'=SUM(A1:A9),")), "{csv}");

    site.ok(&["export", "embeddings", "out.jsonl"]);
    let first: Value = serde_json::from_str(site.read("out.jsonl").lines().next().unwrap()).unwrap();
    let squares: f64 = first["embedding"].as_array().unwrap().iter().map(|value| value.as_f64().unwrap().powi(2)).sum();
    assert!(first["product_id"] == "P00000001" && (squares - 1.0).abs() < 1e-4);
}

#[test]
fn a_snapshot_trains_without_the_database() {
    let site = Site::with_sample();
    site.ok(&["export", "snapshot", "shop.snapshot"]);
    site.ok(&["db", "stop"]);
    site.ok(&["train", "substitutes", "--snapshot", "shop.snapshot", "--output", "shop.models", "--epochs", "2"]);
    site.ok(&["db", "stop"]).says(&["was not running"]);
    site.fails(&["models", "publish", "shop.snapshot"]).says(&["not a Standin file of models"]);
    site.ok(&["models", "publish", "shop.models"]).says(&["version 1 is active"]);
    assert!(shares_of_truth(&site, &site.serve())[0] > 0.9);
}

#[test]
fn comparisons_have_a_row_for_each_variant_and_baseline() {
    let site = Site::new();
    let small = ["--synthetic", "100", "--shoppers", "60", "--max-steps", "5", "--batch-size", "64", "--json"];
    let rows = |task| site.ok(&[&["compare", task], &small[..]].concat()).json()["figures"].clone();
    let substitutes = rows("substitutes");
    for name in [
        "default",
        "shared neighbours",
        "no graph",
        "GraphSAGE, merged",
        "HetGNN",
        "HetSAGE, max",
        "Neighbor-SIM, fan-out 20",
    ] {
        assert!(substitutes[name]["map@30"].as_f64().unwrap() > 0.0, "{name}");
    }
    let links = rows("links");
    for name in [
        "default",
        "buy again",
        "matrix factorisation",
        "node2vec and MLP",
        "GraphSAGE, id embeddings",
        "GATv2, width 128, heads 8",
    ] {
        assert!(links[name]["f1"].as_f64().unwrap() > 0.0, "{name}");
    }
}
