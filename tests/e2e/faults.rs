//! Replicas, outages, crashes and damage.

use std::{
    io::Write,
    process::{Child, Stdio},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use itertools::Itertools;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::harness::{Service, Site, eventually};

fn answers(service: &Service) -> Vec<String> {
    let paths = (1..=20).flat_map(|n| {
        [
            format!("/substitutes/P{n:08}?k=300&user_id=shopper-{n}"),
            format!("/recommendations/shopper-{n}?k=300&store_id=north"),
        ]
    });
    paths.chain(["/substitutes/new-3?k=300".into(), "/rules".into()]).map(|path| service.get(&path).text).collect()
}

/// Four writers at once, each with products, purchases and stock of its own.
fn write_at_once(service: &Service, each: usize) {
    thread::scope(|scope| {
        for writer in 0..4 {
            scope.spawn(move || {
                for (id, number) in (0..each).map(|turn| turn * 4 + writer).map(|number| (format!("new-{number}"), number)) {
                    service.post("/products", json!([{"product_id": id, "title": "Classic Spaghetti", "allergens": []}])).ok();
                    service.post("/events", json!([{"product_id": id, "user_id": format!("shopper-{}", number % 3), "timestamp": "2025-05-01"}])).ok();
                    service.post("/stock", json!([{"product_id": id, "store_id": "north", "in_stock": number % 2 == 0}])).ok();
                }
            });
        }
    });
}

#[test]
fn replicas_and_a_restarted_one_answer_alike() {
    let site = Site::with_trained_sample();
    let (first, second) = (site.serve(), site.serve());
    answers(&second);
    write_at_once(&first, 5);
    first.delete("/products/P00000002").ok();
    first.delete("/users/shopper-4").ok();
    eventually("the second replica catches up", || second.state("revision") == first.state("revision"));
    let expected = answers(&first);
    assert_eq!(answers(&second), expected);
    // Dropping it is a kill -9.
    drop(first);
    assert_eq!(answers(&site.serve()), expected);
}

#[test]
fn reads_outlive_the_database_and_a_replica_catches_up_on_all_that_it_missed() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    let before = answers(&service);
    site.ok(&["db", "stop"]);
    eventually("it notices", || service.state("database_up") == false);
    assert_eq!(answers(&service), before);
    service.post("/products", json!([{"product_id": "lost"}])).is_error(503, "database_unavailable", "Try again");

    service.signal(Signal::SIGSTOP);
    let other = site.serve();
    write_at_once(&other, 5);
    service.signal(Signal::SIGCONT);
    eventually("it catches up", || service.state("revision") == other.state("revision"));
    assert_eq!(answers(&service), answers(&other));
}

/// Holds a lock until it is killed.
fn hold(site: &Site, statement: &str) -> Child {
    let mut session = site.client("psql").arg("-Xq").stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    writeln!(session.stdin.as_mut().unwrap(), "BEGIN; {statement}; SET application_name = holder;").unwrap();
    eventually("the lock is held", || {
        site.sql("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'holder'") == "1"
    });
    session
}

fn kill(mut process: Child) {
    process.kill().and_then(|()| process.wait()).unwrap();
}

fn wait_for_a_blocked_query(site: &Site) {
    eventually("a query waits for the lock", || site.sql("SELECT count(*) FROM pg_locks WHERE NOT granted") != "0");
}

#[test]
fn a_first_load_that_another_writer_overtakes_is_merged_with_it() {
    let site = Site::new();
    site.ok(&["db", "migrate"]);
    let mut holder = hold(&site, "INSERT INTO edges VALUES ('co_view', 'a', 'c', 1), ('co_view', 'x', 'y', 1)");
    site.write("edges.csv", "source,target,type,weight\na,b,co_view,2\na,c,co_view,3\n");
    let mut import = site.command(&["import", "edges.csv"]).stdout(Stdio::null()).spawn().unwrap();
    wait_for_a_blocked_query(&site);
    writeln!(holder.stdin.take().unwrap(), "COMMIT;").unwrap();
    assert!(holder.wait().unwrap().success() && import.wait().unwrap().success());
    assert_eq!(site.sql("SELECT string_agg(target || weight, ' ' ORDER BY target) FROM edges"), "b2 c3 y1");
}

const FIRST_ORDER: &str = "user_id,product_id,order_number\nu,a,1\n";

#[test]
fn a_first_load_keeps_the_schema_and_waits_for_no_reader() {
    let site = Site::new();
    site.ok(&["db", "migrate"]);
    let indexes = || {
        site.sql(
            "SELECT indexdef, contype FROM pg_indexes LEFT JOIN pg_constraint ON conname = indexname
             WHERE schemaname = 'public' ORDER BY 1",
        )
    };
    let before = indexes();
    site.import("events.csv", FIRST_ORDER).says(&["1 events"]);
    site.import("edges.csv", "source,target,type\na,b,co_view\na,b,co_view\n").says(&["1 edges"]);
    assert_eq!(indexes(), before);

    site.sql("DELETE FROM events");
    let reader = hold(&site, "SELECT FROM events");
    site.import("events.csv", FIRST_ORDER).says(&["1 events"]);
    kill(reader);
    assert_eq!(indexes(), before);
}

#[test]
fn a_first_load_locks_out_no_replica_and_reaches_it() {
    for is_running in [true, false] {
        let site = Site::new();
        site.import("events.csv", FIRST_ORDER);
        site.sql("DELETE FROM events");
        let running = is_running.then(|| site.serve());
        if !is_running {
            site.publish_sample_models();
        }
        let holder = hold(&site, "SELECT FROM installation FOR UPDATE");
        let mut import = site.command(&["import", "events.csv"]).stdout(Stdio::null()).spawn().unwrap();
        wait_for_a_blocked_query(&site);
        assert_eq!(site.sql("SET lock_timeout = '10s'; SELECT count(*) FROM events"), "0");
        let service = running.unwrap_or_else(|| site.serve());
        assert_eq!(service.metric("standin_shoppers"), 0.0);
        kill(holder);
        assert!(import.wait().unwrap().success());
        eventually("the purchase shows", || service.metric("standin_shoppers") == 1.0);
    }
}

#[test]
fn a_write_that_started_first_and_commits_last_is_not_missed() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    let holder = hold(&site, "SELECT FROM products WHERE product_id = 'P00000009' FOR UPDATE");
    site.write("slow.csv", "product_id,title\nP00000009,Renamed\nA-slow,Quince\n");
    site.write("orders.csv", "user_id,product_id,order_number\nu,A-slow,1\n");
    let mut import = site.command(&["import", "slow.csv", "orders.csv"]).stdout(Stdio::null()).spawn().unwrap();
    wait_for_a_blocked_query(&site);
    service.post("/products", json!([{"product_id": "quick"}])).ok();
    // This one needs a product and a shopper of the import, and must wait its turn instead of deadlocking.
    thread::scope(|scope| {
        scope.spawn(|| {
            service.post("/events", json!([{"user_id": "u", "product_id": "A-slow", "order_number": 2}])).ok()
        });
        eventually("both wait", || site.sql("SELECT count(*) FROM pg_locks WHERE NOT granted") == "2");
        kill(holder);
    });
    assert!(import.wait().unwrap().success());
    eventually("the slow write shows", || service.get("/substitutes/A-slow").status == 200);
}

#[test]
fn an_import_or_training_that_is_killed_at_its_last_step_leaves_nothing() {
    let site = Site::with_trained_sample();
    site.write("more.csv", "user_id,product_id,order_number\nu,new,1\n");
    let stored = || {
        site.sql("SELECT (SELECT count(*) FROM products), (SELECT count(*) FROM events), count(*), max(version) FROM model_chunks")
    };
    let before = stored();
    for command in [&["import", "more.csv"][..], &["train", "--refresh"]] {
        let holder = hold(&site, "SELECT FROM installation FOR UPDATE");
        let process = site.command(command).stdout(Stdio::null()).spawn().unwrap();
        wait_for_a_blocked_query(&site);
        kill(process);
        kill(holder);
        eventually("both sessions end", || {
            site.sql("SELECT count(*) FROM pg_stat_activity WHERE datname = 'shop' AND backend_xid IS NOT NULL") == "0"
        });
        assert_eq!(stored(), before);
    }
    assert_eq!(site.serve().state("substitutes"), 1);
}

#[test]
fn a_damaged_model_is_refused_and_the_old_one_serves() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    service.signal(Signal::SIGSTOP);
    site.publish_sample_models();
    site.sql("UPDATE model_chunks SET bytes = set_byte(bytes, 999, 255 - get_byte(bytes, 999)) WHERE version = 3");
    site.sql("DELETE FROM model_chunks WHERE version = 4");
    service.signal(Signal::SIGCONT);
    eventually("both are refused", || service.metric("standin_refused_models_total") == 2.0);
    for service in [service, site.serve()] {
        assert_eq!((service.state("substitutes"), service.state("links")), (json!(1), json!(2)));
    }
    site.fails(&["models", "activate", "3"]).says(&["damaged"]);
    let refused = site.run(&["train", "substitutes", "--epochs", "1"]);
    assert_eq!(refused.code, Some(3));
    refused.says(&["the active model cannot be read"]);
    site.ok(&["train", "substitutes", "--epochs", "1", "--force"]).says(&["version 6 is active"]);
}

#[test]
fn two_trainings_at_once_do_no_harm() {
    let site = Site::with_sample();
    let train = || site.ok(&["train", "substitutes", "--preset", "paper", "--epochs", "1", "--force"]);
    thread::scope(|scope| [scope.spawn(train), scope.spawn(train)].map(drop));
    assert_eq!(site.sql("SELECT version, previous FROM active_models"), "2|1");
    assert_eq!(site.serve().substitutes("P00000001", "").len(), 10);
}

#[test]
fn swaps_under_load_fail_nothing_mix_nothing_and_keep_memory_flat() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    let batch = json!({"queries": (1..=40).map(|number| json!({"product_id": format!("P{number:08}")})).collect_vec()});
    let ask = || service.post("/substitutes", batch.clone()).ok();
    let first = ask();
    site.ok(&["train", "substitutes", "--preset", "paper", "--epochs", "1", "--force"]);
    eventually("the second model is served", || service.state("substitutes") == 3);
    let expected: [Value; 2] = [first, ask()];
    assert_ne!(expected[0]["results"], expected[1]["results"]);

    let (done, mut memory) = (AtomicBool::new(false), Vec::new());
    thread::scope(|scope| {
        scope.spawn(|| {
            (0..100_000).take_while(|_| !done.load(Relaxed)).for_each(|_| assert!(expected.contains(&ask())))
        });
        for version in [1, 3].repeat(10) {
            site.ok(&["models", "activate", &version.to_string()]);
            eventually("it swaps", || service.state("substitutes") == version);
            memory.push(service.metric("process_resident_memory_bytes"));
        }
        done.store(true, Relaxed);
    });
    let peak = |samples: &[f64]| samples.iter().copied().fold(0.0, f64::max);
    assert!(peak(&memory[10..]) < 1.3 * peak(&memory[..10]), "{memory:?}");
}
