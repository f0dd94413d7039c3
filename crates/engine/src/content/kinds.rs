//! Which word of a title says what the thing is: "teapot" in "Regency Teapot Roses".
//!
//! Such a word tends to start or end titles, depending on the language, and the products that have it cost about the
//! same. A word for a design, a colour or a brand is spread over products of every price.

use foldhash::HashMap;
use standin_core::{PackSize, Product};

use super::{kind_weights::price_variance, terms::Terms};

#[derive(Default)]
struct Usage {
    titles: f32,
    /// The titles that start with it, and those that end with it.
    starts: f32,
    endings: f32,
    /// Of the log prices.
    priced: f32,
    price_sum: f32,
    price_squares: f32,
}

impl Usage {
    fn kind_score(&self) -> f32 {
        let Self { priced: count, price_sum: sum, price_squares: squares, .. } = *self;
        let variance = price_variance(squares - sum * sum / count.max(1.0), count);
        (self.starts.max(self.endings) + 0.3) / (self.titles + 3.0) / (0.1 + variance)
    }
}

fn candidates(terms: &Terms) -> Vec<&str> {
    let is_noun =
        |word: &&str| !word.contains(char::is_numeric) && !PackSize::is_unit(word) && !terms.is_of_brand(word);
    terms.words.iter().map(|word| word.as_str()).filter(is_noun).collect()
}

pub(super) fn kind_words<'a>(products: &[Product], all_terms: &'a [Terms]) -> Vec<Option<&'a str>> {
    let mut usages = HashMap::<&str, Usage>::default();
    for (product, words) in products.iter().zip(all_terms.iter().map(candidates)) {
        let price = product.price.filter(|&price| price > 0.0).map(|price| price.ln() as f32);
        for word in &words {
            let usage = usages.entry(word).or_default();
            usage.titles += 1.0;
            usage.starts += f32::from(Some(word) == words.first());
            usage.endings += f32::from(Some(word) == words.last());
            if let Some(price) = price {
                usage.priced += 1.0;
                usage.price_sum += price;
                usage.price_squares += price * price;
            }
        }
    }
    let best =
        |terms| candidates(terms).into_iter().max_by(|a, b| usages[a].kind_score().total_cmp(&usages[b].kind_score()));
    all_terms.iter().map(best).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_thing_is_told_from_its_design() {
        let catalog = [
            ("Regency Teapot Roses", 10.0),
            ("Spotted Teapot", 9.0),
            ("Enamel Teapot Red", 11.0),
            ("Glass Teapot 1 l", 12.0),
            ("Napkins Roses", 0.8),
            ("Roses Doormat", 25.0),
        ];
        let products = catalog.map(|(title, price)| Product {
            title: Some(title.into()),
            price: Some(price),
            ..Product::default()
        });
        let terms = products.each_ref().map(Terms::of);
        let kinds = kind_words(&products, &terms);
        assert_eq!([kinds[0], kinds[2]], [Some("teapot"); 2]);
    }
}
