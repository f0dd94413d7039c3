//! It counts every allocation of the process, so it is a test program of its own.

use std::alloc::System;

use standin_core::{Change, Product, ProductId, StoreId};
use standin_engine::Shop;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

#[test]
fn five_hundred_stores_of_fifty_thousand_priced_products_fit_in_200_mb() {
    let ids: Vec<ProductId> = (0..50_000).map(|number| number.to_string().as_str().into()).collect();
    let mut shop = Shop::default();
    for id in &ids {
        shop.apply(Change::Product(Product { id: id.clone(), ..Product::default() }.into()));
    }
    let region = Region::new(ALLOCATOR);
    for store_id in (0..500).map(|number| StoreId::from(number.to_string().as_str())) {
        for (id, cents) in ids.iter().zip(0..) {
            let (in_stock, price) = (cents % 3 > 0, Some(f64::from(cents) / 100.0));
            shop.apply(Change::Stock {
                store_id: store_id.clone(),
                product_id: id.clone(),
                in_stock,
                packs: Some(cents % 9),
                price,
            });
        }
    }
    let bytes = region.change().bytes_allocated - region.change().bytes_deallocated;
    assert!((100_000_000..200_000_000).contains(&bytes), "{bytes}");
    let listing = |id| shop.search(id, Some("499"), 1).unwrap().remove(0);
    assert_eq!(
        (listing("49999").available, listing("49999").price, listing("3").available),
        (true, Some(499.99), false)
    );
}
