//! Reads format 1, whose rankers did not name their features. The lists here give those names, and never change.

use compact_str::CompactString;
use indexmap::IndexMap;
use serde::Deserialize;

use super::{
    Checkpoint, Clock, Content, Encoders, Evaluation, Facts, Intercepts, ItemFacts, ItemNeighbours, ItemTables,
    LearnedRanker, LinkModel, LinkScorer, Mlp, Model, PairRanker, QuantisedVectors, Ranker, Relations, Shingles,
    SubstituteModel, Term, Trained, VectorIndex,
};
use crate::{
    Activity, Adjacency, ImportedEdges, Matrix, Product, ProductId, Revision, Rows, ShopperKey, Snapshot, Votes,
};

/// Format 1 knew only that a pair was mostly turned down. These votes keep it from being confident.
const MOSTLY_REJECTED: Votes = Votes { accepted: 0.0, rejected: 20.0 };

const LAST_STEPS: &str = "then_known then_viewed then_bought then_similar";
const METAPATHS: &str = "known viewed bought similar is_viewed is_linked viewed_twice similar_then_viewed linked_twice \
    known_twice similar_twice similar_then_bought";
const SIMILARITIES: &str = "content trigrams neighbourhoods query_neighbourhood candidate_neighbourhood title words \
    category picture same_brand neighbourhood_words neighbourhood_category neighbourhood_brand embedding";
const PAIR_FACTS: &str = "same_kind price_gap size_gap price_ratio content_rank reverse_content_rank";
const PRODUCT_FEATURES: &str = "known_degree only_viewed_degree only_bought_degree viewed_degree degree hubness \
    brand_size known_share similar_known_share similar_degree viewed_known_share viewed_neighbour_degree \
    viewed_similarity clustering inbound_views";

const USER_ITEM: &str = "bought_before order_share share_since_first overdue count orders_since_first \
    orders_since_last days_since_last fast_decay medium_decay slow_decay basket_share short_time_decay long_time_decay";
const USER: &str = "orders basket_size repeat_share new_per_order repeats_per_order days_since_last_order \
    days_between_orders";
const ITEM: &str = "trend short_trend long_trend short_sales recent_sales selective_buyers buyers sales \
    category_repeat_rate repeat_rate repeat_share category_popularity relative_price similar_popularity has_sold";
const CROSS: &str = "by_user.long_term by_user.recent by_basket.long_term by_basket.recent by_sequence.long_term \
    by_sequence.recent by_content.long_term by_content.recent first_4_factors first_12_factors factors recent_factors \
    graphsage recent_graphsage title nearest_title category_share share_of_category category_lift price_gap";

fn names(prefix: &str, list: &str) -> Vec<String> {
    list.split_whitespace().map(|name| format!("{prefix}{name}")).collect()
}

fn path_counts(prefix: &str) -> Vec<String> {
    LAST_STEPS.split_whitespace().flat_map(|step| names(&format!("{prefix}{step}."), METAPATHS)).collect()
}

#[derive(Deserialize)]
pub struct SnapshotV1 {
    revision: Revision,
    products: Vec<Product>,
    shoppers: Vec<ShopperKey>,
    activity: Vec<Activity>,
    edges: Vec<ImportedEdges>,
    substitutes: Vec<(u32, u32)>,
    rejected: Vec<(u32, u32)>,
}

impl SnapshotV1 {
    pub fn convert(self) -> Snapshot {
        let Self { revision, products, shoppers, activity, edges, substitutes, rejected } = self;
        let votes = rejected.into_iter().map(|(query, offer)| (query, offer, MOSTLY_REJECTED)).collect();
        Snapshot { revision, products, shoppers, activity, edges, substitutes, votes }
    }
}

#[derive(Deserialize)]
pub struct TrainedV1 {
    model: ModelV1,
    revision: Revision,
    report: String,
    failed_checks: Vec<String>,
    shopper_vectors: Vec<(ShopperKey, Vec<f32>)>,
}

impl TrainedV1 {
    pub fn convert(self) -> postcard::Result<Trained> {
        let Self { model, revision, report, failed_checks, shopper_vectors } = self;
        Ok(Trained { model: model.convert()?, revision, report, failed_checks, shopper_vectors })
    }
}

#[derive(Deserialize)]
pub enum ModelV1 {
    Substitutes(Box<SubstituteModelV1>),
    Links { products: Vec<ProductId>, scorer: LinkScorerV1 },
}

impl ModelV1 {
    pub fn convert(self) -> postcard::Result<Model> {
        Ok(match self {
            Self::Substitutes(model) => Model::Substitutes(model.convert()?.into()),
            Self::Links { products, scorer } => Model::Links(LinkModel { products, scorer: scorer.convert() }.into()),
        })
    }
}

#[derive(Deserialize)]
pub struct SubstituteModelV1 {
    products: Vec<ProductId>,
    index: VectorIndex,
    content: ContentV1,
    ranker: Option<PairRankerV1>,
    /// The checkpoint, the encoders and the evaluation, encoded once more.
    network: Vec<u8>,
}

impl SubstituteModelV1 {
    fn convert(self) -> postcard::Result<SubstituteModel> {
        let Self { products, index, content, ranker, network } = self;
        let (checkpoint, encoders, evaluation): (Checkpoint, Encoders, Evaluation) = postcard::from_bytes(&network)?;
        let rejected = ranker.iter().flat_map(|ranker| ranker.rejected.pairs());
        let votes = Rows::grouped(products.len(), rejected.map(|(query, offer)| (query, (offer, MOSTLY_REJECTED))));
        let ranker = ranker.map(PairRankerV1::convert);
        Ok(SubstituteModel {
            products,
            index,
            content: content.convert(),
            ranker,
            votes,
            checkpoint,
            encoders,
            evaluation,
        })
    }
}

#[derive(Deserialize)]
struct ContentV1 {
    vocabulary: IndexMap<CompactString, f32, foldhash::fast::RandomState>,
    words: Rows<Term>,
    categories: Rows<Term>,
    trigrams: Shingles,
    facts: Vec<Facts>,
    titles: QuantisedVectors,
    pictures: QuantisedVectors,
    similar: Rows<(u32, f32)>,
}

impl ContentV1 {
    fn convert(self) -> Content {
        let Self { vocabulary, words, categories, trigrams, facts, titles, pictures, similar } = self;
        // It kept no word order.
        let word_pairs = Shingles { rows: facts.iter().map(|_| []).collect(), weights: vec![0.0; 1 << u16::BITS] };
        Content { vocabulary, words, categories, trigrams, word_pairs, facts, titles, pictures, similar }
    }
}

#[derive(Deserialize)]
struct PairRankerV1 {
    relations: Relations,
    declared: Adjacency,
    rejected: Adjacency,
    viewed_complements: Adjacency,
    /// The path counts' scales, and the network.
    learned: Option<(Vec<f32>, Mlp)>,
}

impl PairRankerV1 {
    fn convert(self) -> PairRanker {
        let Self { relations, declared, viewed_complements, learned, .. } = self;
        let features = [
            path_counts("absolute.paths."),
            names("absolute.similarity.", SIMILARITIES),
            path_counts("relative.paths."),
            names("relative.similarity.", SIMILARITIES),
            names("pair.", PAIR_FACTS),
            names("query.", PRODUCT_FEATURES),
            names("candidate.", PRODUCT_FEATURES),
        ];
        let learned = learned.map(|(scales, mlp)| LearnedRanker {
            start: Default::default(),
            path_scales: path_counts("").into_iter().zip(scales).collect(),
            ranker: Ranker { features: features.concat(), mlp },
        });
        PairRanker { relations, declared, viewed_complements, learned }
    }
}

#[derive(Deserialize)]
pub enum LinkScorerV1 {
    Ranker { tables: Box<ItemTablesV1>, mlp: Mlp, intercepts: [f32; 2] },
    DotProduct { vectors: Matrix, average_shopper: Vec<f32>, intercept: f32 },
}

impl LinkScorerV1 {
    fn convert(self) -> LinkScorer {
        match self {
            Self::Ranker { tables, mlp, intercepts: [new, repeat] } => {
                let features = [
                    names("user_item.", USER_ITEM),
                    names("user.", USER),
                    names("item.", ITEM),
                    names("cross.", CROSS),
                ];
                LinkScorer::Ranker {
                    tables: tables.convert().into(),
                    ranker: Ranker { features: features.concat(), mlp },
                    intercepts: Intercepts { new, repeat },
                }
            }
            Self::DotProduct { vectors, average_shopper, intercept } => {
                LinkScorer::DotProduct { vectors, average_shopper, intercept }
            }
        }
    }
}

#[derive(Deserialize)]
pub struct ItemTablesV1 {
    clock: Option<Clock>,
    facts: Vec<ItemFacts>,
    features: Matrix,
    neighbours: ItemNeighbours,
    factors: Matrix,
    context_embeddings: Matrix,
    target_embeddings: Matrix,
    titles: Matrix,
    average_title: Vec<f32>,
    trending: Vec<u32>,
}

impl ItemTablesV1 {
    fn convert(self) -> ItemTables {
        ItemTables {
            clock: self.clock,
            facts: self.facts,
            feature_names: names("", ITEM),
            trends: self.features.iter().map(|row| row[0]).collect(),
            features: self.features,
            neighbours: self.neighbours,
            factors: self.factors,
            context_embeddings: self.context_embeddings,
            target_embeddings: self.target_embeddings,
            titles: self.titles,
            average_title: self.average_title,
            trending: self.trending,
        }
    }
}
