//! A substitute keeps the wanted product's needs, on every path.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::harness::{Service, Site, eventually, ids};

const CATALOG: &str = "product_id,title,category,tags,allergens
free,Creamy Peanut Free Spread,Spreads,,
sunflower,Nut Free Sunflower Spread,Spreads,,
peanut,Creamy Peanut Spread,Spreads,,
coconut,Creamy Coconut Spread,Spreads,,
tagged,Smooth Cocoa Spread,Spreads,vegan,none
cocoa,Smooth Cocoa Spread Jar,Spreads,,none
declared,Smooth Cocoa Spread Pot,Spreads,,en:Peanuts
9v,Alkaline 9V Batteries,Power,,
9v-other,Lithium 9 Volt Battery,Power,,
aa,Alkaline AA Batteries,Power,,
cells,Alkaline Batteries,Power,,
";

fn shop(catalog: &str, preset: &str) -> (Site, Service) {
    let site = Site::new();
    site.import("products.csv", catalog);
    if preset == "paper" {
        site.import(
            "pairs.csv",
            "product_id,substitute_id\nfree,peanut\nfree,coconut\n9v,aa\n9v,cells\ncocoa,tagged\n",
        );
    }
    site.ok(&["train", "substitutes", "--preset", preset]);
    let service = site.serve();
    (site, service)
}

/// Checks what holds for any list, and gives it.
#[track_caller]
fn list(service: &Service, query: &str) -> Vec<Value> {
    let entries = service.get(&format!("/substitutes/{query}")).ok()["substitutes"].as_array().unwrap().clone();
    assert!(entries.iter().is_sorted_by(|a, b| a["score"].as_f64() >= b["score"].as_f64()), "{query}");
    assert!(entries.iter().all(|entry| entry["confident"] == (entry["score"].as_f64().unwrap() >= 0.5)), "{query}");
    entries
}

#[track_caller]
fn entry(service: &Service, query: &str, id: &str) -> Value {
    list(service, query)
        .into_iter()
        .find(|entry| entry["product_id"] == id)
        .unwrap_or_else(|| panic!("no {id} in {query}"))
}

#[test]
fn what_breaks_a_need_is_left_out_on_every_path_until_it_is_relaxed() {
    for preset in ["default", "paper"] {
        let (site, service) = shop(CATALOG, preset);
        assert_eq!(service.get("/substitutes/free").ok()["needs"], json!(["peanut-free"]));
        assert_eq!(service.substitutes("free", "k=1000"), ["sunflower"]);
        let batch = service.post("/substitutes", json!({"queries": [{"product_id": "9v", "k": 1000}]})).ok();
        assert_eq!(batch["results"][0]["needs"], json!(["battery=9v"]));
        assert!(!ids(&batch["results"][0]["substitutes"]).contains(&"aa".into()));
        site.ok(&["export", "substitutes", "all.csv", "-k", "100"]);
        assert_eq!(site.read("all.csv").lines().filter(|line| line.starts_with("free,")).count(), 1);

        for relax in ["peanut-free", "Peanut%20Free", "all"] {
            let peanut = entry(&service, &format!("free?relax={relax}"), "peanut");
            assert_eq!((&peanut["breaks"], &peanut["confident"]), (&json!(["peanut-free"]), &json!(false)));
        }
        assert_eq!(entry(&service, "9v?relax=battery", "aa")["breaks"], json!(["battery=9v"]));
        assert_eq!(service.substitutes("free", "relax=vegan"), ["sunflower"]);
        service.get("/substitutes/free?relax=penut-free").is_error(400, "unknown_need", "penut-free");

        let posted = json!([
            {"product_id": "new-free", "title": "Creamy Peanut Free Spread Jar", "category": "Spreads"},
            {"product_id": "new-peanut", "title": "Creamy Spread Peanut", "category": "Spreads"},
        ]);
        service.post("/products", posted).ok();
        assert_eq!(service.substitutes("free", "").iter().sorted().collect_vec(), ["new-free", "sunflower"]);
        assert_eq!(service.substitutes("new-free", ""), ["free", "sunflower"]);
        service.post("/products", json!([{"product_id": "sunflower", "title": "Sunflower Spread"}])).ok();
        assert_eq!(service.substitutes("free", ""), ["new-free"]);
    }
}

#[test]
fn what_is_in_doubt_is_offered_but_never_confident() {
    let (_site, service) = shop(CATALOG, "default");
    assert!(entry(&service, "cocoa", "tagged")["warnings"].is_null());
    for (query, id, warning) in [
        ("tagged", "cocoa", "unconfirmed:vegan"),
        ("9v", "cells", "unconfirmed:battery=9v"),
        ("coconut", "peanut", "adds:peanut"),
        ("coconut", "declared", "adds:peanut"),
    ] {
        let found = entry(&service, query, id);
        assert_eq!((&found["warnings"], &found["confident"]), (&json!([warning]), &json!(false)), "{query}: {found}");
    }
}

#[test]
fn a_pin_may_break_a_need_read_from_text_and_says_so() {
    let (_site, service) = shop(CATALOG, "default");
    let pin = |id| json!({"product_id": "free", "substitute_id": id, "rule": "pin"});
    service.post("/rules", json!([pin("coconut"), pin("declared")])).ok();
    let entries = list(&service, "free");
    assert_eq!(ids(&entries.clone().into()), ["coconut", "sunflower"]);
    assert_eq!((&entries[0]["reason"], &entries[0]["breaks"]), (&json!("pinned"), &json!(["peanut-free"])));
}

#[test]
fn keepers_are_ranked_though_a_crowd_of_look_alikes_is_nearer() {
    let look_alikes = (0..400).map(|number| format!("a{number},Crispy Salted Rice Cracker Thins {number}\n")).join("");
    let others = (0..700).map(|number| format!("b{number},Gluten Free Shampoo {number}\n")).join("");
    let catalog = format!(
        "product_id,title\nwanted,Crispy Salted Rice Cracker Thins Gluten Free\nkeeper,Crispy Corn Cracker Thins glutenfrei\n\
         vegan,Vegan Seed Cracker\n{look_alikes}{others}"
    );
    let (_site, service) = shop(&catalog, "default");
    assert_ne!(entry(&service, "wanted?k=300", "keeper")["reason"], "fallback");
    assert_ne!(entry(&service, "a7?need=vegan", "vegan")["reason"], "fallback");
}

#[test]
fn requested_needs_and_allergens_are_strict_on_both_lists() {
    let site = Site::with_trained_sample();
    site.import("more.csv", CATALOG);
    let service = site.serve();
    for path in ["/substitutes/coconut", "/recommendations/shopper-1"] {
        let found = |filters: &str| {
            let reply = service.get(&format!("{path}?k=1000&{filters}")).ok();
            let found = ids(reply.get("substitutes").unwrap_or(&reply["products"])).into_iter();
            found.filter(|id| !id.starts_with('P')).sorted().collect_vec()
        };
        assert_eq!(found("need=dairy-free"), ["tagged"]);
        assert_eq!(found("need=battery=9V"), ["9v", "9v-other"]);
        assert_eq!(found("without_allergen=Peanuts"), ["cocoa", "free", "sunflower", "tagged"]);
        service.get(&format!("{path}?need=vegen")).is_error(400, "unknown_need", "vegen");
        service.get(&format!("{path}?without_allergen=penut")).is_error(400, "unknown_allergen", "penut");
    }
}

#[test]
fn a_blank_allergen_cell_is_unknown_unless_the_shop_says_otherwise() {
    let catalog = "product_id,title,allergens\noat,Oat Bar,None\nblank,Oat Bar Mini,\nodd,Oat Bar Big,n/a\n\
                   one,Oat Bar Crunch,Peanuts\ntwo,Oat Bar Chewy,en:peanuts\n";
    let (site, service) = shop(catalog, "default");
    assert_eq!(service.substitutes("oat", ""), [""; 0]);
    assert_eq!(service.substitutes("one", "").iter().sorted().collect_vec(), ["oat", "two"]);
    let shown = |id: &str| service.get(&format!("/products?q={id}")).ok()["products"][0]["allergens"].clone();
    assert_eq!([shown("oat"), shown("blank"), shown("odd")], [json!([]), Value::Null, Value::Null]);

    site.ok(&["import", "products.csv", "--blank-allergens", "none"]);
    eventually("the import shows", || service.substitutes("oat", "") == ["blank"]);
    service
        .post("/products", json!([{"product_id": "blank", "allergens": ""}, {"product_id": "odd", "allergens": []}]))
        .ok();
    assert_eq!(service.substitutes("oat", ""), ["odd"]);
}

#[test]
fn the_variant_that_fits_is_chosen() {
    let variants = itertools::iproduct!(["Ridge", "Summit", "Glacier"], ["5", "8.5", "11"], ["Black", "Red"]);
    let rows = variants.map(|(name, size, colour)| {
        format!("{name},{name} Snow Boot,Boots,Size,{size},Color,{colour},{name}-{size}-{colour},99")
    });
    let header = "Handle,Title,Type,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant SKU,Variant Price";
    let (_site, service) = shop(&format!("{header}\n{}", rows.format("\n")), "default");
    let sorted = |id, filters| service.substitutes(id, filters).into_iter().sorted().collect_vec();
    assert_eq!(sorted("Ridge-8.5-Red", ""), ["Glacier-8.5-Red", "Summit-8.5-Red"]);
    let all = service.substitutes("Ridge-8.5-Red", "variants=true");
    assert!(all.len() == 5 && all[0] == "Ridge-8.5-Black" && all.iter().all(|id| id.contains("8.5")), "{all:?}");
    assert_eq!(
        entry(&service, "Ridge-8.5-Red?variants=true&relax=size&k=99", "Ridge-5-Red")["breaks"],
        json!(["size=8.5"])
    );
    assert_eq!(service.get("/substitutes/Ridge").ok()["needs"], json!([]));

    service.post("/rules", json!([{"product_id": "Ridge", "substitute_id": "Summit", "rule": "pin"}])).ok();
    assert_eq!(service.substitutes("Ridge-8.5-Red", "k=1"), ["Summit-8.5-Black"]);
    let sold_out =
        ["Black", "Red"].map(|colour| json!({"product_id": format!("Summit-8.5-{colour}"), "in_stock": false}));
    service.post("/stock", json!(sold_out)).ok();
    assert_eq!(sorted("Ridge-8.5-Red", ""), ["Glacier-8.5-Red"]);

    service
        .post("/products", json!([{"product_id": "new", "title": "Snow Boot", "attributes": {"Shoe Size": 11}}]))
        .ok();
    let shown = service.get("/products?q=new").ok()["products"][0].clone();
    assert_eq!((&shown["needs"], &shown["attributes"]), (&json!(["size=11"]), &json!(["shoe size=11"])));
    assert_eq!(service.substitutes("new", "").iter().filter(|id| id.contains("-11-")).count(), 3);
}

#[test]
fn a_shops_own_needs_take_effect_without_a_training() {
    let (site, service) = shop(CATALOG, "default");
    let needs = |id: &str| service.get(&format!("/substitutes/{id}")).ok()["needs"].clone();
    let rules =
        "need,sort,value,phrase,category\nsmooth,claim,,smooth|creamy,Spreads\nbattery,off,,,\nvegan,strict,,,\n";
    site.import("needs.csv", rules).says(&["3 needs"]);
    site.ok(&["import", "needs.csv"]).says(&["0 needs"]);
    eventually("they show", || needs("9v") == json!([]));
    assert_eq!(needs("free"), json!(["peanut-free", "smooth"]));
    assert_eq!(service.substitutes("tagged", ""), [""; 0]);
    assert_eq!(site.serve().get("/substitutes/cocoa").ok(), service.get("/substitutes/cocoa").ok());

    site.import("undo.csv", "need,sort\nbattery,none\n");
    eventually("it is undone", || needs("9v") == json!(["battery=9v"]));
    assert_eq!(needs("cocoa"), json!(["smooth"]));
    for (row, complaint) in [("organic,claim,,,", "phrase or category"), ("organic,wish,,bio,", "claim, fit, caution")]
    {
        site.write("bad.csv", format!("need,sort,value,phrase,category\n{row}\n"));
        site.fails(&["import", "bad.csv"]).says(&["line 2", complaint]);
    }
}
