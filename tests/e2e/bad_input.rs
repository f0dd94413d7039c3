//! Each mistake gets one message that names its cause, and changes nothing.

use std::{io::Write, net::TcpListener};

use flate2::{Compression, write::GzEncoder};
use serde_json::json;

use crate::harness::{Ran, Site};

#[test]
fn a_bad_file_is_named_with_its_line_and_nothing_is_stored() {
    let site = Site::new();
    site.import("first.csv", "product_id,title\na,Tea\n");
    site.write("good.csv", "product_id,title\nb,Coffee\n");
    let before = site.dump();
    let cases: &[(&[u8], &[&str])] = &[
        (b"", &["is empty"]),
        (b"user_id,product_id\nu,a\n", &["needs the column timestamp or order_number", "--column"]),
        (b"title,price\nTea,1\n", &["needs the column product_id"]),
        (b"product_id,price\na,1\n\nb,cheap\n", &["line 4", "price is \"cheap\""]),
        (b"sku,Unit Price\r\na,1\r\nb,-2\r\n", &["line 3", "\"Unit Price\"", "\"-2\""]),
        (b"product_id,price\na,NaN1\n", &["line 2", "price"]),
        (b"product_id,title\n,Tea\n", &["line 2", "product_id is missing or blank"]),
        (b"product_id,title\na,Tea, green\n", &["line 2", "3 cells and the header 2"]),
        (b"product_id,title\na,\"Tea\nb,Coffee\n", &["line 2", "never closed"]),
        (b"product_id,title\na,Caf\xe9\n", &["line 2", "not valid text in UTF-8", "--encoding"]),
        (b"sku,item_id,title\na,b,Tea\n", &["both sku and item_id could be the product_id"]),
        (b"product_id,title,title\na,b,c\n", &["title twice"]),
        (b"product_id,title\n1.23457E+12,Tea\n", &["a spreadsheet has rounded it"]),
        (b"product_id,price\na,\"1,299\"\n", &["thousands or decimals", "--decimal-mark"]),
        (b"Date,SKU,Name,Qty\n2025-06-01,a,Tea,-1\n", &["a file of events needs the column user_id", "--as"]),
        (b"product_id,price\na,$1.299\n", &["thousands or decimals"]),
        (b"product_id;price\na;1.299\n", &["thousands or decimals"]),
        (b"user_id,product_id,timestamp\nu,a,01/02/2025\n", &["the day or the month", "--date-order"]),
        (b"user_id,product_id,timestamp,event\nu,a,1,7\nu,a,2,9\n", &["codes 7, 9", "--event"]),
        (b"product_id,in_stock,updated_at\na,1,2999-01-01\n", &["in the past"]),
    ];
    for (content, message) in cases {
        site.write("bad.csv", content);
        site.fails(&["import", "good.csv", "bad.csv"]).says(&["bad.csv"]).says(message);
    }
    site.write("bad.csv", "product_id,title\n");
    site.fails(&["import", "bad.csv"]).says(&["only a header"]);
    site.fails(&["import", "missing.csv"]).says(&["missing.csv", "No such file"]);
    site.ok(&["import", "good.csv", "--dry-run"]).says(&["1 rows read", "nothing was stored"]);
    assert_eq!(site.dump(), before);
}

#[test]
fn long_fields_and_bombs_are_refused() {
    let site = Site::new();
    let gzipped = |start: &str, repeated: &str| {
        let member = |text: &str| {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
            encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).unwrap()
        };
        [member(start), member(&repeated.repeat((1 << 20) / repeated.len())).repeat(200)].concat()
    };
    site.write("field.csv.gz", gzipped("product_id,title\na,", "x"));
    site.write("blank.csv.gz", gzipped("product_id,title\n", "\n"));
    site.write("field.jsonl.gz", gzipped("{\"product_id\": \"", "x"));
    site.write("field.xml.gz", gzipped("<rss><item><id>", "x"));
    for name in ["field.csv.gz", "blank.csv.gz", "field.jsonl.gz", "field.xml.gz"] {
        site.fails(&["import", "--dry-run", name]).says(&["4 MiB"]);
    }
    site.write("rows.csv.gz", gzipped("product_id,title\n", &format!("a,{}\n", "x".repeat(1000))));
    let mut workbook = zip::ZipWriter::new(std::fs::File::create(site.path("strings.xlsx")).unwrap());
    workbook.start_file("xl/sharedStrings.xml", zip::write::SimpleFileOptions::default()).unwrap();
    workbook.write_all(&vec![b' '; 70 << 20]).unwrap();
    workbook.finish().unwrap();
    for name in ["rows.csv.gz", "strings.xlsx"] {
        site.fails(&["import", "--dry-run", name]).says(&["expands to more than"]);
    }
}

#[test]
fn an_unusable_database_is_explained_without_its_password() {
    let site = Site::new();
    let free_port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for command in ["serve", "train"] {
        let mut command = site.command(&[command]);
        command
            .env("DATABASE_URL", format!("postgres://shop:sesame@{free_port}/shop"))
            .env("STANDIN_LISTEN", "127.0.0.1:0");
        let ran = Ran::from(command.output().unwrap());
        assert!(
            ran.code == Some(1) && !ran.says(&["cannot reach the database", "DATABASE_URL"]).text.contains("sesame")
        );
    }

    site.ok(&["db", "migrate"]);
    site.sql("CREATE DATABASE external");
    let url = format!(
        "postgres://standin@{}/external",
        crate::harness::encoded(site.path("home/postgres").to_str().unwrap())
    );
    site.fails(&["serve", "--listen", "127.0.0.1:0", "--database-url", &url]).says(&["standin db migrate"]);

    site.ok(&["db", "stop"]);
    std::fs::write(site.path("home/postgres/data/PG_VERSION"), "9\n").unwrap();
    site.fails(&["db", "migrate"]).says(&["made by Postgres 9", "untouched"]);
}

#[test]
fn a_failed_training_stores_nothing() {
    let site = Site::with_sample();
    let before = site.dump();
    site.fails(&["train", "--encoder", "./no-such-folder"]).says(&["--encoder none"]);
    site.fails(&["train", "--edges", "nonsense"]).says(&["co_view"]);
    site.fails(&["train", "--refresh"]).says(&["none to refresh"]);
    let without_gpu = site.command(&["train", "--device", "cuda"]).env("CUDA_VISIBLE_DEVICES", "").output().unwrap();
    assert_eq!(Ran::from(without_gpu).says(&["needs an NVIDIA GPU"]).code, Some(1));
    site.fails(&["sample", "home"]).says(&["other files"]);
    assert_eq!(site.dump(), before);
}

#[test]
fn a_bad_request_names_what_is_wrong() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    for (path, status, code, part) in [
        ("/substitutes/nope", 404, "unknown_product", "\"nope\""),
        ("/substitutes/P00000001?store_id=moon", 404, "unknown_store", "moon"),
        ("/substitutes/P00000001?without_tag=glutten", 400, "unknown_tag", "glutten"),
        ("/substitutes/P00000001?colour=red", 400, "bad_request", "colour"),
        ("/substitutes/P00000001?k=1001", 400, "bad_request", "1 to 1000"),
        ("/substitutes/P00000001?max_price=NaN", 400, "bad_request", "max_price"),
        ("/substitutes/P00000001?same=size", 400, "bad_request", "category"),
        ("/score?user_id=u", 400, "bad_request", "product_id"),
        ("/score?user_id=u&product_id=nope", 404, "unknown_product", "nope"),
        ("/models?all=1", 400, "bad_request", "all"),
        ("/nowhere", 404, "unknown_route", "openapi"),
        ("/events", 405, "wrong_method", "openapi"),
        ("/substitutes", 405, "wrong_method", "openapi"),
    ] {
        service.get(path).is_error(status, code, part);
    }
    for (path, body, part) in [
        ("/substitutes", json!({"queries": vec![json!({"product_id": "a"}); 1001]}), "limit is 1000"),
        ("/substitutes", json!({"queries": [{"k": 3}]}), "product_id"),
        ("/score", json!({"user_id": "u", "product_ids": vec!["a"; 50_001]}), "limit is 50000"),
        ("/products", json!([{"product_id": "a"}, {"product_id": "b", "price": "cheap"}]), "record [1]: price"),
        ("/products", json!([{"product_id": "a", "colour": "red"}]), "colour"),
        ("/products", json!([{"product_id": "a", "title": "\u{0}"}]), "NUL"),
        ("/products", json!({"product_id": "a"}), "sequence"),
        ("/stock", json!([{"product_id": "a", "in_stock": true, "updated_at": "2999-01-01"}]), "future"),
    ] {
        service.post(path, body).is_error(400, "bad_request", part);
    }
    service.send("POST", "/events", &[], &" ".repeat((16 << 20) + 1)).is_error(413, "body_too_large", "16 MiB");
    assert_eq!(site.sql("SELECT count(*) FROM products"), "300");
}
