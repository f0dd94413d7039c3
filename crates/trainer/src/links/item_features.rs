//! The link ranker's item features. They need all shoppers' orders, so the model stores their values.

use standin_engine::features;

use super::{catalog::CatalogFeatures, purchases::Sales};
use crate::figures::mean;

features! {
    /// Counts are logarithms against their mean, so that a longer log's look like those that the ranker trained on.
    pub struct ItemFeatures;
    fn compute(product: u32, sales: &[Sales], catalog: &CatalogFeatures, shop: &ShopTotals) {
        let (own, facts, usual) = (&sales[product as usize], &catalog.facts[product as usize], &shop.mean);
        let category = facts.category.map_or(Totals::default(), |category| shop.categories[category as usize]);
        let category_repeat_rate = (category.repeats + 20.0 * shop.all.repeats / shop.all.chances) / (category.chances + 20.0);
    } => {
        /// How many shoppers lately tried it.
        trend: f32 = level(own.first_purchases_medium, usual.first_purchases_medium),
        short_trend: f32 = level(own.first_purchases_short, usual.first_purchases_short),
        long_trend: f32 = level(own.first_purchases_long, usual.first_purchases_long),
        short_sales: f32 = level(own.purchases_short, usual.purchases_short),
        recent_sales: f32 = level(own.purchases_medium, usual.purchases_medium),
        selective_buyers: f32 = level(own.selective_buyers, usual.selective_buyers),
        buyers: f32 = level(own.buyers, usual.buyers),
        sales: f32 = level(own.lines, usual.lines),
        category_repeat_rate: f32 = category_repeat_rate.ln(),
        repeat_rate: f32 = ((own.repeats + 5.0 * category_repeat_rate) / (own.chances + 5.0)).ln(),
        repeat_share: f32 = (own.lines - own.buyers + 1.0 - usual.buyers / usual.lines) / (own.lines + 1.0),
        category_popularity: f32 = facts.category.map_or(0.0, |_| level(category.buyers / category.products, usual.buyers)),
        relative_price: f32 = facts.log_price.map_or(0.0, |price| price - shop.log_price),
        /// The popularity of its content neighbours.
        similar_popularity: f32 = {
            let (mut total, mut sum) = (0.3, 0.3 * level(0.0, usual.buyers));
            for &(other, weight) in &catalog.similar[product] {
                total += weight;
                sum += weight * level(sales[other as usize].buyers, usual.buyers);
            }
            sum / total
        },
        has_sold: f32 = f32::from(own.buyers > 0.0),
    }
}

pub fn of_all(sales: &[Sales], catalog: &CatalogFeatures) -> Vec<ItemFeatures> {
    let shop = ShopTotals::new(sales, catalog);
    (0..sales.len() as u32).map(|product| ItemFeatures::compute(product, sales, catalog, &shop)).collect()
}

fn level(count: f32, mean: f32) -> f32 {
    ((count + 0.3) / mean).ln()
}

#[derive(Clone, Copy, Default)]
struct Totals {
    products: f32,
    buyers: f32,
    chances: f32,
    repeats: f32,
}

impl Totals {
    fn add(&mut self, sales: &Sales) {
        self.products += 1.0;
        self.buyers += sales.buyers;
        self.chances += sales.chances;
        self.repeats += sales.repeats;
    }
}

struct ShopTotals {
    /// Over the products that have sold.
    mean: Sales,
    all: Totals,
    categories: Vec<Totals>,
    log_price: f32,
}

impl ShopTotals {
    fn new(sales: &[Sales], catalog: &CatalogFeatures) -> Self {
        let mut all = Totals { chances: 1.0, repeats: 0.1, ..Totals::default() };
        let mut categories = vec![Totals::default(); catalog.categories];
        for (facts, sales) in catalog.facts.iter().zip(sales) {
            all.add(sales);
            if let Some(category) = facts.category {
                categories[category as usize].add(sales);
            }
        }
        let share = 1.0 / sales.iter().filter(|sales| sales.buyers > 0.0).count().max(1) as f32;
        let mean_of = |count: fn(&Sales) -> f32| sales.iter().fold(1e-3, |mean, sales| mean + share * count(sales));
        Self {
            mean: Sales {
                first_purchases_short: mean_of(|sales| sales.first_purchases_short),
                first_purchases_medium: mean_of(|sales| sales.first_purchases_medium),
                first_purchases_long: mean_of(|sales| sales.first_purchases_long),
                purchases_short: mean_of(|sales| sales.purchases_short),
                purchases_medium: mean_of(|sales| sales.purchases_medium),
                buyers: mean_of(|sales| sales.buyers),
                selective_buyers: mean_of(|sales| sales.selective_buyers),
                lines: mean_of(|sales| sales.lines),
                ..Sales::default()
            },
            all,
            categories,
            log_price: mean(catalog.facts.iter().filter_map(|facts| facts.log_price).map(f64::from)).unwrap_or(0.0)
                as f32,
        }
    }
}
