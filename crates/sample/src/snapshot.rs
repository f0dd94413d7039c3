//! The synthetic shop as training reads it, for machines without a database.

use std::num::NonZeroU64;

use standin_core::{Activity, Occasion, ShopperKey, Snapshot, input::EventKind};

use crate::{SampleEvent, SampleShop};

impl SampleShop {
    pub fn into_snapshot(self, only_purchases: bool) -> Snapshot {
        let events = self.events().filter(|event| !only_purchases || event.kind == EventKind::Purchase);
        let activity = events.map(activity).collect();
        let shoppers = (0..self.shoppers).map(|shopper| ShopperKey(u128::from(shopper).to_le_bytes())).collect();
        Snapshot { products: self.products, shoppers, activity, ..Snapshot::default() }
    }
}

fn activity(event: SampleEvent) -> Activity {
    let visit = NonZeroU64::new(u64::from(event.shopper) << 32 | u64::from(event.visit));
    let order = visit.filter(|_| event.kind == EventKind::Purchase);
    let occasion = Occasion { order, session: visit, order_number: None, time: Some(event.time) };
    Activity { product: event.product, shopper: Some(event.shopper), kind: event.kind, occasion }
}
