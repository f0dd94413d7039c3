//! What a caller can ask for, and why a question can fail.

use serde::{Deserialize, Deserializer, Serialize, de::Error};
use standin_core::model::Task;
use utoipa::{IntoParams, ToSchema};

pub const MAX_K: usize = 1000;

#[derive(Clone, Debug, Deserialize, IntoParams, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SubstituteQuery {
    /// The product, or group of variants, to replace. Required in a batch
    #[param(ignore)]
    pub product_id: Option<String>,
    /// How many substitutes to give
    #[serde(deserialize_with = "list_length")]
    #[param(minimum = 1, maximum = 1000, default = 10)]
    pub k: usize,
    /// Only what this store has in stock, at its price
    pub store_id: Option<String>,
    /// All but these products
    #[serde(deserialize_with = "one_or_many")]
    pub exclude: Vec<String>,
    /// Only products with the query product's `category`, its `brand`, or all of its `tags`
    #[serde(deserialize_with = "one_or_many")]
    #[param(inline)]
    pub same: Vec<Same>,
    /// Only products that have these tags
    #[serde(deserialize_with = "one_or_many")]
    pub with_tag: Vec<String>,
    /// Only products that are known not to have these tags
    #[serde(deserialize_with = "one_or_many")]
    pub without_tag: Vec<String>,
    /// Only products that are known to cost this or less
    #[serde(deserialize_with = "bound")]
    pub max_price: Option<f64>,
    /// The same, as a multiple of the query product's price
    #[serde(deserialize_with = "bound")]
    pub max_price_ratio: Option<f64>,
    /// Only answers that score this or more
    #[serde(deserialize_with = "bound")]
    pub min_score: Option<f64>,
    /// Allow several variants of a product, and the query product's own
    pub variants: bool,
    /// Allow products that add an allergen, or whose allergens are unknown
    pub new_allergens: bool,
    /// Reorder the confident answers toward what this shopper buys
    pub user_id: Option<String>,
}

impl Default for SubstituteQuery {
    fn default() -> Self {
        Self {
            product_id: None,
            k: 10,
            store_id: None,
            exclude: Vec::new(),
            same: Vec::new(),
            with_tag: Vec::new(),
            without_tag: Vec::new(),
            max_price: None,
            max_price_ratio: None,
            min_score: None,
            variants: false,
            new_allergens: false,
            user_id: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Same {
    Category,
    Brand,
    Tags,
}

/// The filters mean what they do for substitutes; `min_score` bounds the probability.
#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RecommendationQuery {
    /// How many products to give
    #[serde(deserialize_with = "some_list_length")]
    #[param(minimum = 1, maximum = 1000, default = 10)]
    pub k: Option<usize>,
    /// Only products that the shopper has never bought
    pub new_only: bool,
    pub store_id: Option<String>,
    pub exclude: Vec<String>,
    pub with_tag: Vec<String>,
    pub without_tag: Vec<String>,
    #[serde(deserialize_with = "bound")]
    pub max_price: Option<f64>,
    #[serde(deserialize_with = "bound")]
    pub min_score: Option<f64>,
    pub variants: bool,
}

impl From<RecommendationQuery> for SubstituteQuery {
    fn from(query: RecommendationQuery) -> Self {
        let RecommendationQuery { k, store_id, exclude, with_tag, without_tag, max_price, min_score, variants, .. } =
            query;
        let defaults = Self::default();
        Self {
            k: k.unwrap_or(defaults.k),
            store_id,
            exclude,
            with_tag,
            without_tag,
            max_price,
            min_score,
            variants,
            ..defaults
        }
    }
}

fn list_length<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    let k = usize::deserialize(input).ok().filter(|k| (1..=MAX_K).contains(k));
    k.ok_or_else(|| D::Error::custom(format_args!("must be a whole number from 1 to {MAX_K}")))
}

fn some_list_length<'de, D: Deserializer<'de>>(input: D) -> Result<Option<usize>, D::Error> {
    list_length(input).map(Some)
}

fn bound<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    let bound = Option::<f64>::deserialize(input).ok().filter(|bound| bound.is_none_or(|x| x.is_finite() && x >= 0.0));
    bound.ok_or_else(|| D::Error::custom("must be a number, zero or more"))
}

/// Lets a batch query give `"same": "brand"` for `"same": ["brand"]`.
fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "must be text, or a list of texts")]
    enum Texts {
        One(String),
        Many(Vec<String>),
    }
    let texts = match Texts::deserialize(input)? {
        Texts::One(text) => vec![text],
        Texts::Many(texts) => texts,
    };
    texts.into_iter().map(|text| T::deserialize(serde::de::value::StringDeserializer::new(text))).collect()
}

#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    #[error("there is no product {0:?}. Ids are text and must match exactly; import or post a new product first")]
    UnknownProduct(String),
    #[error("there is no stock for the store {0:?}. Import or post its stock first")]
    UnknownStore(String),
    #[error("no product has the tag {0:?}, so it is probably misspelt")]
    UnknownTag(String),
    #[error("no {0} model is active. Import the shop's data, then run `standin train`")]
    NoModel(Task),
    #[error(
        "there is no links model, because no purchases with a user_id are stored. Import some, then run `standin train`"
    )]
    NoPurchases,
    #[error("the answer must be computed")]
    NotAtHand,
}
