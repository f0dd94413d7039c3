//! A product's substitutes by a model alone: candidates from the index, the graph and the content, then a ranker.

mod candidates;
mod features;
mod formula;
mod metapaths;
mod profiles;
mod ranker;
mod retrieval;
mod scorer;
mod source;

pub use candidates::Candidates;
pub use features::{PairFeatures, PathCounts};
pub use profiles::ProductProfiles;
pub use ranker::{CONFIDENT_FROM, Ranked, Reason, SubstituteRanker};
pub use retrieval::NEAREST_EMBEDDINGS;
pub use scorer::PairScorer;
pub use source::FeatureSource;
