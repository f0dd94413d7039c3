//! The live shop: catalog, stock, rules and purchases, with the active models bound to them.

mod assessment;
mod binding;
mod browse;
mod cache_policy;
mod catalog;
mod cold_start;
mod error;
mod filter;
mod keepers;
mod live_links;
mod live_substitutes;
mod models;
mod needs_index;
mod packs;
mod query;
mod recommend;
mod selection;
mod slot;
mod state;
mod stock;
mod substitute;

pub use browse::Listing;
pub use cache_policy::CachePolicy;
pub use error::QueryError;
pub use live_links::LiveLinks;
pub use live_substitutes::LiveSubstitutes;
pub use models::{BoundModel, LoadedModel, check_features};
pub use query::{ListLength, MAX_K, RecommendationQuery, Same, SubstituteQuery};
pub use recommend::{Forecast, Prediction};
use slot::Slot;
pub use state::{AnswerVersion, Shop};
pub use substitute::{Substitute, SubstituteList};
