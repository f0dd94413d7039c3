//! What a released version stored must open in every later one. A fixture is never changed: a new format adds one.

use std::fs::{self, File};

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::harness::{Site, fixture, ids};

/// Numbers may differ in their last digits between processors.
fn is_close(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-4,
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_close(a, b)),
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(name, then)| now.get(name).is_some_and(|now| is_close(now, then)))
        }
        _ => a == b,
    }
}

fn unpack(site: &Site, packed: &str, name: &str) {
    let mut bytes = GzDecoder::new(File::open(fixture(packed)).unwrap());
    std::io::copy(&mut bytes, &mut File::create(site.path(name)).unwrap()).unwrap();
}

/// The default preset's substitutes are scored by the running release's prior, so only their kinds must stay.
fn assert_answers(site: &Site, answers: &str) {
    let service = site.serve();
    let expected: Value = serde_json::from_slice(&fs::read(fixture(answers)).unwrap()).unwrap();
    for (path, then) in expected.as_object().unwrap() {
        let now = service.get(path).ok();
        if path.starts_with("/substitutes") && !answers.ends_with("paper.json") {
            let [now, then] = [&now, then].map(|reply| ids(&reply["substitutes"]));
            let kinds = |ids: &[String]| {
                site.sql(&format!(
                    "SELECT category FROM products WHERE product_id IN ('{}') ORDER BY 1",
                    ids.join("','")
                ))
            };
            assert_eq!((now.len(), kinds(&now[..2])), (then.len(), kinds(&then[..2])), "{path}");
        } else {
            assert!(is_close(&now, then), "{path}: {now}");
        }
    }
}

#[test]
fn files_of_format_1_publish_train_and_answer_as_before() {
    for kind in ["catalog-only", "paper"] {
        let site = Site::new();
        site.ok(&["import", &fixture("format-1/files/products.csv")]);
        unpack(&site, &format!("format-1/files/{kind}.models.gz"), "old.models");
        site.ok(&["models", "publish", "old.models", "--force"]);
        assert_answers(&site, &format!("format-1/files/{kind}.json"));
        site.ok(&["train", "--refresh"]).says(&["is active"]);
    }
    let site = Site::new();
    unpack(&site, "format-1/files/shop.snapshot.gz", "shop.snapshot");
    site.ok(&["train", "--snapshot", "shop.snapshot", "--output", "new.models"]).says(&["60 products", "30 shoppers"]);
}

#[test]
fn a_database_of_format_1_migrates_and_answers_as_before() {
    let site = Site::new();
    site.ok(&["db", "migrate"]);
    site.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    unpack(&site, "format-1/dump.sql.gz", "dump.sql");
    assert!(
        site.client("psql")
            .args(["-Xq", "-v", "ON_ERROR_STOP=1", "-o", "/dev/null", "-f"])
            .arg(site.path("dump.sql"))
            .status()
            .unwrap()
            .success()
    );
    site.ok(&["db", "migrate"]);

    assert_answers(&site, "format-1/answers.json");
    site.ok(&["import", &fixture("format-1/events.csv")]).says(&["0 events"]);
    site.ok(&["train", "--refresh"]).says(&["is active"]);
}
