//! What a caller can ask for.

use serde::{Deserialize, Deserializer, Serialize, de::Error};
use utoipa::{IntoParams, ToSchema};

pub const MAX_K: usize = 1000;
const MAX_QUANTITY: u32 = 10_000;

/// Gives each query the fields of `Filters` besides its own. `#[serde(flatten)]` would not do: it reads the numbers of
/// a query string as text, and its errors do not name the parameter.
macro_rules! list_queries {
    (struct Filters $filters:tt $($(#[$doc:meta])* pub struct $query:ident $own:tt)*) => {
        list_queries!(@filters $filters);
        $(list_queries!(@query $(#[$doc])* $query $filters $own);)*
    };
    (@filters { $($(#[$attribute:meta])* $filter:ident: $type:ty,)* }) => {
        pub(super) struct Filters<'a> {
            $(pub $filter: &'a $type,)*
        }
    };
    (@query $(#[$doc:meta])* $query:ident { $($(#[$attribute:meta])* $filter:ident: $type:ty,)* } { $($own:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, Deserialize, IntoParams, ToSchema)]
        #[serde(default, deny_unknown_fields)]
        #[into_params(parameter_in = Query)]
        pub struct $query {
            /// How many entries to give
            #[param(value_type = usize, minimum = 1, maximum = 1000, default = 10)]
            #[schema(value_type = usize, minimum = 1, maximum = 1000, default = 10)]
            pub k: ListLength,
            $($(#[$attribute])* pub $filter: $type,)*
            $($own)*
        }

        impl $query {
            pub(super) fn filters(&self) -> Filters<'_> {
                Filters { $($filter: &self.$filter,)* }
            }
        }
    };
}

list_queries! {
    struct Filters {
        /// Only what this store has in stock, at its price
        store_id: Option<String>,
        /// All but these products
        #[serde(deserialize_with = "one_or_many")]
        exclude: Vec<String>,
        /// Only products that have these tags
        #[serde(deserialize_with = "one_or_many")]
        with_tag: Vec<String>,
        /// Only products that are known not to have these tags
        #[serde(deserialize_with = "one_or_many")]
        without_tag: Vec<String>,
        /// Only products that are known to keep these needs, such as `vegan` or `size=4`
        #[serde(deserialize_with = "one_or_many")]
        need: Vec<String>,
        /// Only products that are known to lack these allergens
        #[serde(deserialize_with = "one_or_many")]
        without_allergen: Vec<String>,
        /// Only products that are known to cost this or less
        #[serde(deserialize_with = "bound")]
        max_price: Option<f64>,
        /// Only entries whose score or probability is this or more
        #[serde(deserialize_with = "bound")]
        min_score: Option<f64>,
        /// Allow several variants of a product, and those of the product to replace
        variants: bool,
    }

    pub struct SubstituteQuery {
        /// The product, or group of variants, to replace. Required in a batch
        #[param(ignore)]
        pub product_id: Option<String>,
        /// Only products with the query product's `category`, its `brand`, or all of its `tags`
        #[serde(deserialize_with = "one_or_many")]
        #[param(inline)]
        pub same: Vec<Same>,
        /// Only products whose total price is known to be at most this multiple of the wanted packs'
        #[serde(deserialize_with = "bound")]
        pub max_price_ratio: Option<f64>,
        /// How many packs of the query product are wanted
        #[serde(deserialize_with = "pack_count")]
        #[param(minimum = 1, maximum = 10000)]
        #[schema(minimum = 1, maximum = 10000)]
        pub quantity: Option<u32>,
        /// Let products that break these needs, or `all`, back in. They are never confident
        #[serde(deserialize_with = "one_or_many")]
        pub relax: Vec<String>,
        /// Allow products that add an allergen, or whose allergens are unknown
        pub new_allergens: bool,
        /// Reorder the confident answers toward what this shopper buys
        pub user_id: Option<String>,
    }

    pub struct RecommendationQuery {
        /// Only products that the shopper has never bought
        pub new_only: bool,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Same {
    Category,
    Brand,
    Tags,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct ListLength(pub usize);

impl Default for ListLength {
    fn default() -> Self {
        Self(10)
    }
}

impl<'de> Deserialize<'de> for ListLength {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match usize::deserialize(input) {
            Ok(k @ 1..=MAX_K) => Ok(Self(k)),
            _ => Err(D::Error::custom(format_args!("must be a whole number from 1 to {MAX_K}"))),
        }
    }
}

fn pack_count<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u32>, D::Error> {
    match Option::<u32>::deserialize(input) {
        Ok(count @ (None | Some(1..=MAX_QUANTITY))) => Ok(count),
        _ => Err(D::Error::custom(format_args!("must be a whole number from 1 to {MAX_QUANTITY}"))),
    }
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
