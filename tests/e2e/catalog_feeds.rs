//! Imports that are repeated, that overlap, and that replace.

use itertools::Itertools;

use crate::harness::Site;

#[test]
fn repeating_an_import_changes_nothing() {
    let site = Site::with_sample();
    site.write("sample/edges.csv", "source,target,type\nP00000001,x,co_view\n");
    site.write("sample/pairs.csv", "product_id,substitute_id\nP00000001,y\n");
    site.ok(&["import", "sample"]);
    let before = site.dump();
    site.ok(&["import", "sample"]).says(&["0 products, 0 events, 0 edges, 0 substitutes, 0 stock"]);
    assert_eq!(site.dump(), before);
}

#[test]
fn an_absent_column_keeps_its_value_and_a_blank_cell_clears_it() {
    let site = Site::new();
    site.import("a.csv", "product_id,title,brand,price,tags\na,Tea,Alder,2,Hot|BIO\n");
    site.import("b.csv", "product_id,brand,price\na,,3\n");
    assert_eq!(
        site.sql("SELECT title, brand IS NULL, price, tags, allergens IS NULL FROM products"),
        "Tea|t|3|{bio,hot}|t"
    );
}

#[test]
fn lines_add_up_within_a_file_and_overlapping_files_count_once() {
    let site = Site::new();
    let header = "user_id,order_id,timestamp,product_id,quantity\n";
    site.write("may.csv", format!("{header}u,1,2025-05-01,a,1\nu,2,2025-05-31,a,1\nu,2,2025-05-31,a,2\n"));
    site.write("june.csv", format!("{header}u,2,2025-05-31,a,1\nu,2,2025-05-31,a,2\n,3,2025-06-01,a,5\n"));
    for files in [&["may.csv", "june.csv"][..], &["june.csv"], &["june.csv", "may.csv"]] {
        site.ok(&[&["import"], files].concat());
        assert_eq!(site.sql("SELECT order_id, quantity FROM events ORDER BY 1"), "1|1\n2|3\n3|5");
    }
    site.import("later.csv", "user_id,order_id,timestamp,product_id,status\nu,2,2025-05-31,a,Cancelled\n");
    site.import("refunds.csv", "order_id,timestamp,product_id,event,quantity\n3,2025-06-09,a,refund,1\n");
    site.ok(&["import", "may.csv", "june.csv"]);
    assert_eq!(
        site.sql("SELECT order_id, quantity - returned FROM events WHERE quantity > returned ORDER BY 1"),
        "1|1\n3|4"
    );
}

#[test]
fn lines_add_up_though_over_a_million_others_lie_between_them() {
    let site = Site::new();
    let others = (0..1_100_000).map(|order| format!("{order},1,b\n")).join("");
    site.import("orders.csv", &format!("order_id,order_number,product_id\nx,1,a\n{others}x,1,a\n"));
    let totals = site.sql("SELECT product_id, count(*), sum(quantity) FROM events GROUP BY 1 ORDER BY 1");
    assert_eq!(totals, "a|1|2\nb|1100000|1100000");
}

#[test]
fn a_nightly_catalog_retires_what_it_lacks_unless_it_is_cut_short() {
    let site = Site::new();
    let catalog = |first: u32, extra: &str| {
        site.write(
            "catalog.csv",
            format!("product_id,price\n{}\n{extra}", (first..20).map(|id| format!("{id},1")).join("\n")),
        )
    };
    let retired = || site.sql("SELECT product_id FROM products WHERE status = 'retired' ORDER BY 1");
    catalog(0, "");
    site.ok(&["import", "catalog.csv", "--replace"]);
    catalog(2, "1,cheap\n");
    site.ok(&["import", "catalog.csv", "--replace", "--skip-bad-rows"]).says(&["Products retired: 1"]);
    assert_eq!(retired(), "0");
    catalog(2, "1,1,1\n");
    site.ok(&["import", "catalog.csv", "--replace", "--skip-bad-rows"]).says(&["retired no product"]);
    site.write("orders.csv", "order_id,timestamp,product_id,title\n1,2025-01-01,0,Tea\n");
    site.ok(&["import", "orders.csv", "--replace"]);
    catalog(5, "");
    site.fails(&["import", "catalog.csv", "--replace"]).says(&["4 of 19", "--force"]);
    assert_eq!(retired(), "0");
    site.ok(&["import", "catalog.csv", "--replace", "--force"]);
    assert_eq!(retired(), "0\n1\n2\n3\n4");
    catalog(0, "");
    site.ok(&["import", "catalog.csv", "--replace"]);
    assert_eq!(retired(), "");
}

#[test]
fn newer_stock_wins_and_a_full_feed_unstocks_what_it_lacks() {
    let site = Site::new();
    let stocked = || {
        site.sql(
            "SELECT string_agg(store_id || product_id, ' ' ORDER BY store_id, product_id) FROM stock WHERE in_stock",
        )
    };
    site.write("night.csv", "store_id,product_id,quantity,price\nn,a,5,2\nn,b,5,2\nn,c,5,2\ns,c,5,2\n");
    site.ok(&["import", "night.csv", "--as-of", "2025-06-01T02:00:00Z"]);
    site.import(
        "picker.csv",
        "store_id,product_id,in_stock,updated_at\nn,a,no,2025-06-02T09:00:00Z\nn,d,yes,2025-06-02T09:00:00Z\n",
    );
    site.write("night.csv", "store_id,product_id,quantity\nn,a,5\nn,b,5\n");
    site.ok(&["import", "night.csv", "--replace", "--as-of", "2025-06-02T02:00:00Z"]);
    assert_eq!(stocked(), "nb nd sc");
    site.write("torn.csv", "store_id,product_id,quantity\nn,b,5\nn,d,many\n");
    site.ok(&["import", "torn.csv", "--replace", "--skip-bad-rows"]).says(&["nothing out of stock"]);
    assert_eq!(stocked(), "nb nd sc");
    site.write("night.csv", site.read("night.csv"));
    site.ok(&["import", "night.csv", "--replace"]);
    assert_eq!(stocked(), "na nb sc");
    assert_eq!(site.sql("SELECT price FROM stock WHERE product_id = 'a'"), "2");
}
