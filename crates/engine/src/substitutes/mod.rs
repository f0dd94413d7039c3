//! A product's substitutes by a model alone: candidates from the index, the graph and the content, then a ranker.

mod candidates;
mod features;
mod metapaths;
mod new_products;
mod prior;
mod profiles;
mod ranker;
mod retrieval;
mod scorer;
mod signals;
mod source;
mod votes;

pub use candidates::Candidates;
pub use features::{PairFeatures, PathCounts};
pub use new_products::described_signals;
pub use prior::{Evidence, GENERAL_COEFFICIENTS, GENERAL_PRIOR};
pub use profiles::ProductProfiles;
pub use ranker::{CONFIDENT_FROM, Ranked, Reason, SubstituteRanker};
pub use retrieval::NEAREST_EMBEDDINGS;
pub use scorer::PairScorer;
pub use signals::Signals;
pub use source::FeatureSource;
