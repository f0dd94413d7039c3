//! The synthetic shop as the CSV files that `standin import` reads.

use std::{fs, path::Path};

use chrono::{DateTime, SecondsFormat};
use csv::Writer;
use rand::prelude::*;
use standin_core::input::EventKind;

use crate::SampleShop;

const STORES: [&str; 3] = ["central", "north", "harbour"];
const NOTICE: &str = "This shop is synthetic: `standin sample` made up its products, brands, stores and shoppers.
The folder `truth` lists the true substitutes and complements, for checking answers. An import does not read it.
";

impl SampleShop {
    pub fn wrote(folder: &Path) -> bool {
        fs::read_to_string(folder.join("README.txt")).is_ok_and(|notice| notice == NOTICE)
    }

    pub fn write_files(&self, folder: &Path) -> csv::Result<()> {
        fs::create_dir_all(folder.join("truth"))?;
        fs::write(folder.join("README.txt"), NOTICE)?;
        self.write_products(&folder.join("products.csv"))?;
        self.write_events(&folder.join("events.csv"))?;
        self.write_stock(&folder.join("stock.csv"))?;
        self.write_pairs(&folder.join("truth/substitutes.csv"), "substitute_id", self.true_substitutes())?;
        self.write_pairs(&folder.join("truth/complements.csv"), "complement_id", self.true_complements())
    }

    fn id(&self, product: u32) -> &str {
        &self.products[product as usize].id
    }

    fn write_products(&self, path: &Path) -> csv::Result<()> {
        let mut file = Writer::from_path(path)?;
        file.write_record(["product_id", "title", "brand", "category", "price", "size", "tags", "allergens"])?;
        for product in &self.products {
            let [tags, allergens] =
                [&product.tags, &product.allergens].map(|names| names.as_ref().map(|all| all.join("|")));
            let allergens = allergens.map(|list| if list.is_empty() { "none".into() } else { list });
            let described = (&product.title, &product.brand, &product.category, product.price, &product.size);
            file.serialize((&*product.id, described, tags, allergens))?;
        }
        Ok(file.flush()?)
    }

    fn write_events(&self, path: &Path) -> csv::Result<()> {
        let mut file = Writer::from_path(path)?;
        file.write_record(["user_id", "session_id", "order_id", "timestamp", "event", "product_id"])?;
        for event in self.events() {
            let user_id = format!("shopper-{}", event.shopper + 1);
            let visit = format!("{}-{}", event.shopper + 1, event.visit);
            let order_id = if event.kind == EventKind::Purchase { &visit } else { "" };
            let time = DateTime::from_timestamp_secs(event.time).unwrap_or_default();
            let time = time.to_rfc3339_opts(SecondsFormat::Secs, true);
            file.write_record([&user_id, &visit, order_id, &time, event.kind.into(), self.id(event.product)])?;
        }
        Ok(file.flush()?)
    }

    fn write_stock(&self, path: &Path) -> csv::Result<()> {
        let random = &mut self.random(u64::MAX);
        let mut file = Writer::from_path(path)?;
        file.write_record(["store_id", "product_id", "in_stock", "price"])?;
        for (store, range_carried) in STORES.into_iter().zip([1.0, 0.7, 0.3]) {
            for product in &self.products {
                if random.random_bool(range_carried) {
                    let offer =
                        product.price.filter(|_| random.random_bool(0.1)).map(|price| format!("{:.2}", price * 0.8));
                    file.serialize((store, &*product.id, random.random_bool(0.93), offer))?;
                }
            }
        }
        Ok(file.flush()?)
    }

    fn write_pairs(&self, path: &Path, other: &str, pairs: impl Iterator<Item = (u32, u32)>) -> csv::Result<()> {
        let mut file = Writer::from_path(path)?;
        file.write_record(["product_id", other])?;
        for (a, b) in pairs {
            file.write_record([self.id(a), self.id(b)])?;
        }
        Ok(file.flush()?)
    }
}
