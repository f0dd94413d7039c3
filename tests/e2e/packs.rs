//! How many packs to pick, and what they cost.

use serde_json::{Value, json};

use crate::harness::{Service, Site};

const CATALOG: &str = "product_id,title,size,price
kilo,Basmati Rice 1kg,,7.00
quarter,Basmati Rice,2 ud. x 125 g,2.20
half,Basmati Rice 500 g,,2.79
sack,Basmati Rice 5 kg,,20.00
loose,Basmati Rice,,1.00
pan,Steel Saucepan 2 l,,20.00
small-pan,Steel Saucepan 1 l,,15.00
";

fn entry(service: &Service, query: &str, id: &str) -> Value {
    let reply = service.get(&format!("/substitutes/{query}")).ok();
    reply["substitutes"].as_array().unwrap().iter().find(|entry| entry["product_id"] == id).cloned().unwrap_or_default()
}

#[test]
fn quantities_and_totals_cover_what_was_wanted_and_what_is_in_stock() {
    let site = Site::new();
    site.import("products.csv", CATALOG);
    site.import("pairs.csv", "product_id,substitute_id\nhalf,sack\nkilo,half\n");
    site.ok(&["train"]);
    let service = site.serve();
    let picked = |query, id| {
        let found = entry(&service, query, id);
        json!([found["quantity"], found["total_price"]])
    };
    assert_eq!(picked("kilo", "quarter"), json!([4, 8.8]));
    assert_eq!(picked("quarter?quantity=6", "half"), json!([3, 8.37]));
    assert_eq!((picked("kilo", "loose"), picked("kilo?quantity=3", "loose")), (json!([null, 1.0]), json!([3, 3.0])));
    assert_eq!(picked("pan", "small-pan"), json!([null, 15.0]));
    service.get("/substitutes/kilo?quantity=0").is_error(400, "bad_request", "quantity");

    assert_eq!(entry(&service, "kilo?max_price_ratio=0.6", "quarter"), Value::Null);
    assert_eq!(picked("kilo?max_price_ratio=0.8&quantity=2", "half"), json!([4, 11.16]));

    let sack = entry(&service, "half", "sack");
    assert_eq!((&sack["confident"], &sack["warnings"]), (&json!(false), &json!(["pack_size"])));
    assert_eq!(entry(&service, "half?quantity=9", "sack")["confident"], true);

    for (stock, quantity, confident) in [
        (json!({"quantity": 1}), 1, false),
        (json!({"quantity": 2}), 2, true),
        (json!({"quantity": 1}), 1, false),
        (json!({"in_stock": true}), 2, true),
    ] {
        let mut row = stock.clone();
        (row["product_id"], row["store_id"]) = (json!("half"), json!("kiosk"));
        service.post("/stock", json!([row])).ok();
        let found = entry(&service, "kilo?store_id=kiosk", "half");
        assert_eq!((&found["quantity"], &found["confident"]), (&json!(quantity), &json!(confident)), "{stock}");
    }
}
