//! The log: its formats, its filter and its spans.

use serde_json::Value;

use crate::harness::{Ran, Site};

const JSON_DEBUG: [(&str, &str); 2] = [("STANDIN_LOG_FORMAT", "json"), ("RUST_LOG", "standin=debug")];

fn events(log: &str) -> Vec<Value> {
    log.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"))).collect()
}

/// Whether one event lies in spans that have all of these fields.
fn has_spans(events: &[Value], fields: &[(&str, &str)]) -> bool {
    let has = |event: &Value, (name, value): &(&str, &str)| {
        event["spans"].as_array().into_iter().flatten().any(|span| span[name] == *value)
    };
    events.iter().any(|event| fields.iter().all(|field| has(event, field)))
}

#[test]
fn imports_trainings_and_failures_log_json_with_their_spans() {
    let site = Site::new();
    site.ok(&["sample", "sample", "--products", "40", "--shoppers", "20"]);
    let log_of = |arguments: &[&str]| {
        let ran = Ran::from(site.command(arguments).envs(JSON_DEBUG).output().unwrap());
        events(&ran.text[ran.stdout.len()..])
    };
    assert!(has_spans(&log_of(&["import", "sample"]), &[("name", "import"), ("file", "sample/events.csv")]));
    let training = log_of(&["train", "--json"]);
    assert!(has_spans(&training, &[("task", "substitutes"), ("stage", "Building the index")]));
    assert!(has_spans(&training, &[("task", "links"), ("stage", "Training the ranker")]));
    let failure = log_of(&["import", "missing.csv"]).pop().unwrap();
    assert!(failure["level"] == "ERROR" && failure["message"].as_str().unwrap().contains("missing.csv"));

    let quiet = site.ok(&["import", "sample"]);
    assert!(!quiet.text.contains("DEBUG"), "{}", quiet.text);
}

#[test]
fn each_request_is_logged_under_its_id_and_without_its_shopper() {
    let site = Site::with_trained_sample();
    let service = site.start(site.command(&["serve"]).envs(JSON_DEBUG));
    for id in ["first", "cached"] {
        service.send("GET", "/substitutes/P00000001", &[("x-request-id", id)], "").ok();
    }
    let given = service.get("/recommendations/shopper-1").headers["x-request-id"].to_str().unwrap().to_owned();
    let log = site.read("log");
    assert!(has_spans(&events(&log), &[("id", "cached"), ("route", "/substitutes/{*id}")]));
    assert!(has_spans(&events(&log), &[("id", &given), ("route", "/recommendations/{*user_id}")]));
    assert!(!log.contains("shopper-1"));
    assert!(
        service.send("GET", "/healthz", &[("x-request-id", &"x".repeat(200))], "").headers["x-request-id"].len() < 30
    );
}
