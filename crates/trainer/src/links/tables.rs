//! What a log says of each product, in the tables that the engine reads.

use anyhow::Result;
use foldhash::HashMap;
use itertools::Itertools;
use standin_core::{
    Matrix, Rows,
    model::{ProductFacts, ProductTables},
};
use standin_engine::{
    links::{STATISTICS, TREND},
    math::{add_scaled, keep_best},
};

use super::{factors, log::Log, neighbours, tastes};
use crate::{Job, TrainOptions, fit::Curve, tensors::to_matrix};

const TITLE_WIDTH: i64 = 48;
const TRENDING: usize = 300;

/// What the catalog says, whatever the cut. Like the tables, it has a last row for products newer than the model.
pub struct Shelves {
    pub rows: usize,
    pub titles: Matrix,
    pub facts: Vec<ProductFacts>,
    pub categories: usize,
    similar: Rows<(u32, f32)>,
}

impl Shelves {
    pub fn of(job: &Job) -> Self {
        let mut categories = HashMap::default();
        let facts = job.snapshot.products.iter().map(|product| {
            let next = categories.len() as u32;
            let category = product.category.as_ref().map(|path| *categories.entry(path).or_insert(next));
            ProductFacts {
                category,
                category_share: 0.0,
                log_price: product.price.filter(|&price| price > 0.0).map(|price| price.ln() as f32),
            }
        });
        let facts = facts.chain([ProductFacts::default()]).collect_vec();
        let similar = job
            .content()
            .similar
            .iter()
            .chain([&[][..]])
            .map(|row| row.iter().map(|&(other, similarity)| (other, similarity.powi(4))));
        let titles = to_matrix(&job.narrow_titles(TITLE_WIDTH).constant_pad_nd([0, 0, 0, 1]));
        Self { rows: facts.len(), titles, facts, categories: categories.len(), similar: similar.collect() }
    }
}

/// One product of one shopper.
#[derive(Clone, Copy, Default)]
pub struct Bought {
    pub product: u32,
    /// Its weight in the shopper's lasting taste, as the engine gives it.
    pub weight: f32,
    pub last_age: f32,
}

/// Sums over a product's purchases.
#[derive(Clone, Copy, Default)]
struct Sales {
    /// First purchases at three half-lives, the one for trends first.
    tried: [f32; 3],
    /// All purchases at two half-lives.
    recent: [f32; 2],
    buyers: f32,
    /// Buyers count the less, the more products they buy.
    choosy_buyers: f32,
    lines: f32,
    /// The orders that followed a purchase of it, and how many of those had it again.
    chances: f32,
    repeats: f32,
}

pub fn build(job: &Job, shelves: &Shelves, log: &Log, options: &TrainOptions) -> Result<(ProductTables, Curve)> {
    let (purchases, sales) = count_purchases(log, shelves.rows);
    let lines = sales.iter().map(|sales| sales.lines).collect_vec();
    let all_lines = lines.iter().sum::<f32>().max(1.0);
    let mut category_lines = vec![0.0; shelves.categories];
    let mut average_title = vec![0.0; shelves.titles.width()];
    for (product, (facts, lines)) in (0..).zip(shelves.facts.iter().zip(&lines)) {
        facts.category.into_iter().for_each(|category| category_lines[category as usize] += lines);
        add_scaled(&mut average_title, &shelves.titles[product], lines / all_lines);
    }
    let with_share = |&facts: &ProductFacts| ProductFacts {
        category_share: facts.category.map_or(0.0, |at| category_lines[at as usize] / all_lines),
        ..facts
    };

    let statistics = statistics(&sales, shelves);
    let mut trending =
        (0..).zip(statistics.iter().take(shelves.rows - 1)).map(|(product, row)| (product, row[TREND])).collect();
    keep_best(&mut trending, TRENDING);
    let [by_shopper, by_basket, by_sequence] = neighbours::tables(log, &purchases, shelves.rows);
    let buyers = sales.iter().map(|sales| sales.buyers).collect_vec();
    let factors = factors::of(&purchases, &buyers);
    let tastes = tastes::train(
        job,
        shelves,
        tastes::Evidence { purchases: &purchases, neighbours: &by_shopper, factors: &factors },
        options,
    )?;
    let tables = ProductTables {
        clock: log.clock,
        facts: shelves.facts.iter().map(with_share).collect(),
        statistics,
        neighbours: [&by_shopper, &by_basket, &by_sequence, &shelves.similar].map(with_mean_of_one),
        factors,
        tastes: tastes.tastes,
        appeals: tastes.appeals,
        titles: shelves.titles.clone(),
        average_title,
        trending: trending.into_iter().map(|(product, _)| product).collect(),
    };
    Ok((tables, tastes.curve))
}

/// Gives the products of each shopper who has any, and each product's sales.
fn count_purchases(log: &Log, products: usize) -> (Rows<Bought>, Vec<Sales>) {
    let (mut purchases, mut sales) = (Rows::default(), vec![Sales::default(); products]);
    for history in log.histories.iter().filter(|history| !history.is_empty()) {
        let ages = (0..history.len()).map(|order| log.age(history, order)).collect_vec();
        let lines =
            history.orders.entries().map(|(order, &product)| (product, order as usize)).sorted_unstable().collect_vec();
        let by_product = lines.chunk_by(|a, b| a.0 == b.0).collect_vec();
        purchases.push(by_product.iter().map(|lines| {
            let (product, sales) = (lines[0].0, &mut sales[lines[0].0 as usize]);
            let decayed = |order: usize, half_life: f32| (-ages[order] / half_life).exp2();
            add_scaled(&mut sales.tried, &[2.0, 0.5, 8.0].map(|half_life| decayed(lines[0].1, half_life)), 1.0);
            lines.iter().for_each(|line| {
                add_scaled(&mut sales.recent, &[0.5, 2.0].map(|half_life| decayed(line.1, half_life)), 1.0)
            });
            sales.buyers += 1.0;
            sales.choosy_buyers += 50.0 / (by_product.len() as f32 + 10.0);
            sales.lines += lines.len() as f32;
            // Each buyer counts once, however loyal.
            sales.chances += lines.iter().filter(|line| line.1 + 1 < history.len()).count() as f32 / lines.len() as f32;
            sales.repeats +=
                lines.windows(2).filter(|pair| pair[1].1 == pair[0].1 + 1).count() as f32 / lines.len() as f32;
            let lasting: f32 = lines.iter().map(|line| 0.95f32.powi((history.len() - 1 - line.1) as i32)).sum();
            Bought { product, weight: lasting.sqrt(), last_age: ages[lines[lines.len() - 1].1] }
        }));
    }
    (purchases, sales)
}

/// Counts are taken against their mean, so that tables of a longer log look like those that the ranker trained on.
fn statistics(sales: &[Sales], shelves: &Shelves) -> Matrix {
    let counts = |sales: &Sales| {
        [
            sales.tried[0],
            sales.tried[1],
            sales.tried[2],
            sales.recent[0],
            sales.recent[1],
            sales.choosy_buyers,
            sales.buyers,
            sales.lines,
        ]
    };
    let sold = sales.iter().filter(|sales| sales.buyers > 0.0).count().max(1) as f32;
    let mut means = [1e-3; 8];
    sales.iter().for_each(|sales| add_scaled(&mut means, &counts(sales), 1.0 / sold));
    let [.., mean_buyers, mean_lines] = means;
    let level = |count: f32, mean: f32| ((count + 0.3) / mean).ln();

    // For each category: its products, and their buyers, chances and repeats.
    let (mut categories, mut overall) = (vec![[0.0; 4]; shelves.categories], [0.0, 0.0, 1.0, 0.1]);
    for (facts, sales) in shelves.facts.iter().zip(sales) {
        let category = facts.category.map(|category| &mut categories[category as usize]);
        category
            .into_iter()
            .chain([&mut overall])
            .for_each(|sums| add_scaled(sums, &[1.0, sales.buyers, sales.chances, sales.repeats], 1.0));
    }
    let prices = shelves.facts.iter().filter_map(|facts| facts.log_price).map(f64::from);
    let usual_price = crate::figures::mean(prices).unwrap_or(0.0) as f32;
    let row = |(product, (own, facts)): (u32, (&Sales, &ProductFacts))| {
        let like_it = shelves.similar[product]
            .iter()
            .map(|&(other, weight)| (weight, level(sales[other as usize].buyers, mean_buyers)));
        let (weight, sum) = like_it.fold((0.3, 0.3 * level(0.0, mean_buyers)), |sums, (weight, level)| {
            (sums.0 + weight, sums.1 + weight * level)
        });
        let [products, buyers, chances, repeats] =
            facts.category.map_or([0.0; 4], |category| categories[category as usize]);
        let category_loyalty = (repeats + 20.0 * overall[3] / overall[2]) / (chances + 20.0);
        let others = [
            category_loyalty.ln(),
            ((own.repeats + 5.0 * category_loyalty) / (own.chances + 5.0)).ln(),
            (own.lines - own.buyers + 1.0 - mean_buyers / mean_lines) / (own.lines + 1.0),
            facts.category.map_or(0.0, |_| level(buyers / products, mean_buyers)),
            facts.log_price.map_or(0.0, |price| price - usual_price),
            sum / weight,
            f32::from(own.buyers > 0.0),
        ];
        counts(own).into_iter().zip(means).map(|(count, mean)| level(count, mean)).chain(others)
    };
    Matrix::new(STATISTICS, (0..).zip(sales.iter().zip(&shelves.facts)).flat_map(row).collect())
}

fn with_mean_of_one(table: &Rows<(u32, f32)>) -> Rows<(u32, f32)> {
    let mean = crate::figures::mean(table.values().iter().map(|entry| entry.1.into())).unwrap_or(1.0).max(1e-12) as f32;
    table.iter().map(|row| row.iter().map(|&(other, closeness)| (other, closeness / mean))).collect()
}
