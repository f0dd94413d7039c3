//! Every ordinary way of saving a file gives the clean file's result.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};

use crate::harness::{Site, fixture};

const CATALOG: &str = "0017|Café & Tea|1299\nb|Milk, whole|1.99";
const EVENTS: &str = "0017|purchase|2025-06-01 15:30:00+00|2\nb|view|2025-06-13 00:00:00+00|1";

#[track_caller]
fn assert_gives(site: &Site, arguments: &[&str], table: &str, expected: &str) {
    site.sql("TRUNCATE products, events");
    site.ok(&[&["import"], arguments].concat());
    let columns = if table == "products" { "title, price" } else { "kind, occurred_at, quantity" };
    assert_eq!(site.sql(&format!("SELECT product_id, {columns} FROM {table} ORDER BY 1")), expected, "{arguments:?}");
}

#[test]
fn a_catalog_reads_alike_in_every_form() {
    let site = Site::new();
    site.ok(&["db", "migrate"]);
    let clean = "product_id,title,price\n0017,Café & Tea,1299\nb,\"Milk, whole\",1.99\n";
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(clean.as_bytes()).unwrap();
    let forms: Vec<(&str, Vec<u8>)> = vec![
        ("clean.csv", clean.into()),
        ("packed.csv.gz", gzip.finish().unwrap()),
        ("windows.csv", format!("\u{feff}{}", clean.replace('\n', "\r\n")).into()),
        ("mac.csv", clean.replace('\n', "\r").into()),
        ("unicode.txt", format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("report.csv", format!("Products, June\n\n{}\n,,\nTotal,,1300.99\n", clean.replace("\nb", "\n\nproduct_id,title,price\nb")).into()),
        ("german.csv", "sep=;\nSKU;Product Name;Unit-Price\n0017;Café & Tea;1.299\nb;Milk, whole;1,99 €".into()),
        ("money.tsv", "Item ID\t NAME \tprice\n=\"0017\"\t<b>Caf&eacute;</b> &amp; Tea\t$1,299.00\n b \tMilk, whole\t1.99 USD\n".into()),
        ("lines.jsonl", "{\"sku\": \"0017\", \"title\": \"Café & Tea\"}\n\n{\"sku\": \"b\", \"title\": \"Milk, whole\", \"price\": 1.99}\n{\"sku\": \"0017\", \"price\": 1299}".into()),
    ];
    for (name, content) in forms {
        site.write(name, content);
        assert_gives(&site, &[name], "products", CATALOG);
    }
    site.write("latin.csv", clean.chars().map(|letter| letter as u8).collect::<Vec<_>>());
    assert_gives(&site, &["latin.csv", "--encoding", "windows-1252"], "products", CATALOG);
    site.write("renamed.csv", clean.replace("product_id,title", "Artikel,Bezeichnung"));
    assert_gives(
        &site,
        &["renamed.csv", "--column", "product_id=Artikel", "--column", "title=bezeichnung"],
        "products",
        CATALOG,
    );
    assert_gives(&site, &[&fixture("shop.xlsx")], "products", CATALOG);
}

#[test]
fn events_read_alike_in_every_form() {
    let site = Site::new();
    site.ok(&["db", "migrate"]);
    for (first, second) in [
        ("2025-06-01T15:30:00Z", "2025-06-13"),
        ("2025-06-01 11:30:00 -0400", "2025-06-13 00:00:00 UTC"),
        ("1748791800", "1749772800000"),
        ("45809.6458333", "45821"),
        ("01/06/2025 15:30", "13/06/2025"),
        ("6/1/25 3:30 PM", "6/13/25"),
        ("01.06.2025 15:30:00", "13 Jun 2025"),
        ("2025/06/01 15:30", "\"June 13, 2025\""),
    ] {
        site.write(
            "events.csv",
            format!("visitorid,itemid,event_time,event_type,qty\nu,0017,{first},transaction,2\nu,b,{second},View,\n"),
        );
        assert_gives(&site, &["events.csv"], "events", EVENTS);
    }
    site.write(
        "codes.csv",
        "user_id,sku_id,action_time,type,quantity\nu,0017,1748791800,2,2\nu,b,1749772800,1,1\nu,c,1,5,1\n",
    );
    assert_gives(&site, &["codes.csv", "--event", "view=1", "--event", "purchase=2"], "events", EVENTS);
    assert_gives(&site, &[&fixture("shop.xlsx")], "events", EVENTS);
    assert_gives(&site, &[&fixture("events.parquet")], "events", EVENTS);
}

#[test]
fn the_summary_says_what_was_read_skipped_and_nearly_joined() {
    let site = Site::new();
    site.write("shop/products.csv", "sku,name,supplier\n0017,Tea,Acme\n");
    site.write(
        "shop/orders.csv",
        "CustomerID,StockCode,InvoiceDate,Quantity\n17850.0,17,2025-06-01,1\n1,17,yesterday,1\n",
    );
    site.write(
        "shop/views.csv",
        "user_id,product_id,timestamp,event\n17850,0017,2025-06-01,view\n17850,0017,2025-06-01,remove_from_cart\n",
    );
    site.write("shop/README.txt", "Exported on Monday.");
    site.ok(&["import", "shop", "--skip-bad-rows"]).says(&[
        "product_id = sku",
        "not read: supplier",
        "2 rows read, 1 stored, 1 skipped",
        "malformed: 1",
        "event remove_from_cart: 1",
        "leading zeros, such as 0017 and 17",
        "a .0 suffix, such as 17850.0 and 17850",
    ]);
}
