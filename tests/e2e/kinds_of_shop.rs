//! Every kind of shop trains with no flags, and gets the answers that its data allows.

use image::{Rgb, RgbImage};
use itertools::Itertools;

use crate::{
    harness::{Ran, Site},
    main_job::shares_of_truth,
};

/// Trains on a part of the sample shop's data.
fn trained_on(prepare: impl FnOnce(&Site)) -> (Site, Ran) {
    let site = Site::new();
    site.ok(&["sample", "sample", "--products", "400", "--shoppers", "600"]);
    prepare(&site);
    let training = site.ok(&["train"]);
    (site, training)
}

fn import_orders(site: &Site) {
    site.import(
        "orders.csv",
        &site.read("sample/events.csv").lines().filter(|line| !line.contains(",view,")).join("\n"),
    );
}

#[track_caller]
fn assert_finds(site: &Site, least: f64, most_complements: f64) {
    let [substitutes, complements] = shares_of_truth(site, &site.serve());
    assert!(substitutes >= least && complements <= most_complements, "{substitutes}, {complements}");
}

#[test]
fn a_catalog_alone() {
    let (site, training) = trained_on(|site| drop(site.ok(&["import", "sample/products.csv"])));
    training.says(&["links: skipped, because there are no purchases"]);
    site.serve().get("/recommendations/u").is_error(503, "no_model", "no purchases");
    assert_finds(&site, 0.6, 0.3);
}

#[test]
fn a_catalog_and_orders() {
    let (site, _) = trained_on(|site| {
        site.ok(&["import", "sample/products.csv"]);
        import_orders(site);
    });
    assert_finds(&site, 0.7, 0.1);
}

#[test]
fn orders_of_ids_without_titles() {
    assert_finds(&trained_on(import_orders).0, 0.5, 0.1);
}

#[test]
fn edges_alone() {
    let (site, _) = trained_on(|site| {
        let edges = |name: &str, edge_type: &str, every: usize| {
            site.read(&format!("sample/truth/{name}.csv"))
                .lines()
                .skip(1)
                .step_by(every)
                .map(|pair| format!("{pair},{edge_type}"))
                .join("\n")
        };
        site.import(
            "edges.csv",
            &format!(
                "source,target,type\n{}\n{}",
                edges("substitutes", "co_view", 4),
                edges("complements", "co_purchase", 7)
            ),
        );
    });
    assert_finds(&site, 0.9, 0.02);
}

#[test]
fn twenty_products_or_one() {
    let site = Site::new();
    site.ok(&["sample", "sample", "--products", "20", "--shoppers", "15"]);
    let service = site.start(&mut site.command(&["run", "sample"]));
    assert_eq!(service.substitutes("P00000001", "k=100&new_allergens=true").len(), 19);
    assert!(shares_of_truth(&site, &service)[0] > 0.6);

    let lonely = Site::new();
    lonely.write("shop/orders.csv", "user_id,order_number,product_id,title\nu,1,a,Tea\n");
    assert!(lonely.start(&mut lonely.command(&["run", "shop"])).substitutes("a", "").is_empty());
}

#[test]
fn a_thousand_products_with_one_title_spoil_nothing() {
    let site = Site::with_sample();
    site.import(
        "twins.csv",
        &format!("product_id,title\n{}", (0..1000).map(|number| format!("twin-{number},Classic Gift Card")).join("\n")),
    );
    let report = site.ok(&["train", "substitutes", "--json"]).json();
    assert!(report["substitutes"]["index_recall"].as_f64().unwrap() > 0.97);
    assert_finds(&site, 0.9, 0.03);
}

#[test]
fn pictures_alone_group_products_and_are_encoded_once() {
    let site = Site::new();
    let mut rows = vec!["product_id,image\nbroken,broken.png\nmissing,missing.png".to_owned()];
    for (pattern, width) in itertools::iproduct!(["stripes", "rings", "checks"], 6..12) {
        let is_dark = |x: u32, y: u32| match pattern {
            "stripes" => x / width,
            "rings" => (x.abs_diff(64).pow(2) + y.abs_diff(64).pow(2)).isqrt() / width,
            _ => x / width + y / width,
        } % 2 == 0;
        RgbImage::from_fn(128, 128, |x, y| Rgb([if is_dark(x, y) { 20 } else { 230 }; 3]))
            .save(site.path(&format!("{pattern}{width}.png")))
            .unwrap();
        rows.push(format!("{pattern}{width},{pattern}{width}.png"));
    }
    site.write("broken.png", "not a picture");
    site.import("products.csv", &rows.join("\n"));
    let train = || Ran::from(site.command(&["train"]).env_remove("STANDIN_ENCODER").output().unwrap());
    train().says(&["18 pictures", "2 pictures are missing or broken"]);
    let service = site.serve();
    for pattern in ["stripes", "rings", "checks"] {
        assert!(
            service.substitutes(&format!("{pattern}8"), "k=3").iter().all(|id| id.starts_with(pattern)),
            "{pattern}"
        );
    }
    assert_eq!(site.sql("SELECT count(*) FROM encodings"), "18");
}

#[test]
fn titles_are_matched_by_meaning_and_cached() {
    let site = Site::new();
    site.import(
        "products.csv",
        "product_id,title\na,Sofa\nb,Couch\nc,Garden hose\nd,Espresso machine\ne,Coffee maker\nf,Sofa\n",
    );
    let encoder = ["train", "--encoder", "sentence-transformers/all-MiniLM-L6-v2"];
    site.ok(&encoder);
    assert_eq!(site.serve().substitutes("d", "k=1"), ["e"]);
    assert_eq!(site.sql("SELECT count(*) FROM encodings"), "5");
    // With every title cached, the encoder's files are not needed.
    let without_files = site.command(&encoder).env("HF_HUB_CACHE", site.path("empty")).output().unwrap();
    assert!(without_files.status.success() && !site.path("empty").exists());
}
