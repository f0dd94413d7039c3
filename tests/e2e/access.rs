//! Keys, web pages of other origins, and limits on load and time.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use nix::sys::signal::Signal;

use crate::harness::{Service, Site, eventually};

const KEYS: [(&str, &str); 3] = [
    ("STANDIN_PUBLIC_KEY", "widget-secret"),
    ("STANDIN_READ_KEY", "read-secret"),
    ("STANDIN_WRITE_KEY", "write-secret"),
];

#[test]
fn each_key_opens_its_own_routes_and_is_never_logged() {
    let site = Site::with_trained_sample();
    let service = site
        .start(site.command(&["serve", "--allow-origin", "https://shop.example"]).envs(KEYS).env("RUST_LOG", "trace"));
    let personal = r#"{"queries": [{"product_id": "P00000001", "user_id": "u"}]}"#;
    let routes = [
        (0, "GET", "/healthz", ""),
        (0, "GET", "/readyz", ""),
        (0, "GET", "/", ""),
        (1, "GET", "/substitutes/P00000001", ""),
        (1, "POST", "/substitutes", r#"{"queries": []}"#),
        (2, "GET", "/substitutes/P00000001?user_id=u", ""),
        (2, "POST", "/substitutes", personal),
        (2, "GET", "/score?user_id=u&product_id=P00000001", ""),
        (3, "DELETE", "/users/u", ""),
    ];
    let reads = ["/recommendations/u", "/rules", "/products", "/stores", "/models", "/metrics", "/openapi.json"]
        .map(|path| (2, "GET", path, ""));
    let writes = ["/products", "/events", "/stock", "/feedback", "/rules"].map(|path| (3, "POST", path, "[]"));
    for (needed, method, path, body) in routes.into_iter().chain(reads).chain(writes) {
        for (level, key) in ["wrong"].into_iter().chain(KEYS.map(|key| key.1)).enumerate() {
            let refusal = if level == 0 { 401 } else { 403 };
            let status = service.send(method, path, &[("authorization", &format!("Bearer {key}"))], body).status;
            assert_eq!(status, if level >= needed { 200 } else { refusal }, "{method} {path} with {key}");
        }
    }
    let preflight = |origin| {
        service.send(
            "OPTIONS",
            "/substitutes/P00000001",
            &[("origin", origin), ("access-control-request-method", "GET")],
            "",
        )
    };
    assert_eq!(preflight("https://shop.example").headers["access-control-allow-origin"], "https://shop.example");
    assert!(!preflight("https://other.example").headers.contains_key("access-control-allow-origin"));
    assert!(!site.read("log").contains("-secret"));
}

#[test]
fn without_keys_it_serves_this_machine_and_no_foreign_page() {
    let site = Site::with_trained_sample();
    site.fails(&["serve", "--listen", "0.0.0.0:0"]).says(&["no key is set", "--allow-anyone-without-keys"]);
    let service = site.serve();
    for foreign in [
        ("origin", "https://other.example"),
        ("origin", "null"),
        ("host", "rebound.example"),
        ("sec-fetch-site", "cross-site"),
    ] {
        service.send("GET", "/recommendations/shopper-1", &[foreign], "").is_error(403, "forbidden", "without keys");
        service.send("POST", "/rules", &[foreign], "[]").is_error(403, "forbidden", "without keys");
    }
    let own = service.send("POST", "/rules", &[("origin", &service.url), ("x-request-id", "mine")], "[]");
    assert_eq!((own.status, own.headers["x-request-id"].to_str().unwrap()), (200, "mine"));
    assert_ne!(service.get("/nowhere").headers["x-request-id"], service.get("/nowhere").headers["x-request-id"]);
}

/// A request that the service has taken up, and whose body lacks its last byte.
fn unfinished_request(service: &Service) -> TcpStream {
    let mut stream = TcpStream::connect(service.url.trim_start_matches("http://")).unwrap();
    let head = "POST /rules HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\nexpect: 100-continue\r\ncontent-length: 2\r\n\r\n";
    stream.write_all(head.as_bytes()).unwrap();
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).and_then(|()| stream.write_all(b"[")).unwrap();
    stream
}

#[test]
fn overload_and_slow_requests_get_503() {
    let site = Site::with_trained_sample();
    let service = site.start(&mut site.command(&["serve", "--max-in-flight", "1", "--timeout", "3"]));
    let slow = unfinished_request(&service);
    service.get("/substitutes/P00000001").is_error(503, "overloaded", "Try again");
    service.get("/healthz").ok();
    assert!(std::io::read_to_string(slow).unwrap().contains("\"timeout\""));
    service.get("/substitutes/P00000001").ok();
}

#[test]
fn a_burst_of_reads_that_must_be_computed_is_no_overload() {
    let site = Site::with_trained_sample();
    let service = site.start(&mut site.command(&["serve", "--max-in-flight", "1"]));
    let connect = |_| TcpStream::connect(service.url.trim_start_matches("http://")).unwrap();
    let mut streams: Vec<_> = (0..100).map(connect).collect();
    for (stream, number) in streams.iter_mut().zip(1..) {
        let head =
            format!("GET /substitutes/P{number:08}?k=300 HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n");
        stream.write_all(head.as_bytes()).unwrap();
    }
    for stream in streams {
        assert!(std::io::read_to_string(stream).unwrap().starts_with("HTTP/1.1 200"));
    }
}

#[test]
fn stopping_finishes_the_requests_in_progress() {
    let site = Site::with_trained_sample();
    let mut service = site.serve();
    let mut request = unfinished_request(&service);
    service.signal(Signal::SIGTERM);
    eventually("it stops", || site.read("log").contains("stopping"));
    request.write_all(b"]").unwrap();
    assert!(std::io::read_to_string(request).unwrap().starts_with("HTTP/1.1 200"));
    assert!(service.process.wait().unwrap().success());
}
