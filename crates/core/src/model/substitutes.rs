//! The substitute model. Products are named by their position in `products`.

use compact_str::CompactString;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Checkpoint, Ranker};
use crate::{Adjacency, Matrix, PackSize, ProductId, Rows, Votes};

#[derive(Serialize, Deserialize)]
pub struct SubstituteModel {
    /// Ascending.
    pub products: Vec<ProductId>,
    pub index: VectorIndex,
    pub content: Content,
    /// Without one, as in the paper, products rank by the cosine of their embeddings.
    pub ranker: Option<PairRanker>,
    /// For each product, the votes on what was offered for it, ascending by that.
    pub votes: Rows<(u32, Votes)>,
    /// The service reads none of the rest. A refresh needs the first two, and the next training the third.
    pub checkpoint: Checkpoint,
    pub encoders: Encoders,
    pub evaluation: Evaluation,
}

impl SubstituteModel {
    pub fn learned_ranker(&self) -> Option<&LearnedRanker> {
        self.ranker.as_ref()?.learned.as_ref()
    }
}

/// The pretrained encoders whose vectors the network was trained on, as the options named them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Encoders {
    pub titles: String,
    pub pictures: Option<String>,
}

/// For each method, its figures by name.
pub type FigureTable = IndexMap<String, IndexMap<String, f64>>;

/// How a version did on its held-out pairs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Evaluation {
    pub figures: FigureTable,
    /// Each query's top five. The next version is compared with this one on them.
    pub top_answers: Vec<(ProductId, Vec<ProductId>)>,
}

/// Unit vectors, and the links of an HNSW graph over them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct VectorIndex {
    pub vectors: Matrix,
    pub links: Adjacency,
    /// Equal vectors are indexed once, under the first of them. This names that one for each vector.
    pub first_equal: Vec<u32>,
    /// How many nearest a search keeps in hand at the least. Vectors with less structure need more.
    pub breadth: usize,
}

/// A term's number and its weight.
pub type Term = (u32, f32);

/// What the catalog says of each product, in comparable form.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Content {
    /// Each word, category and brand, with its inverse document frequency.
    pub vocabulary: IndexMap<CompactString, f32, foldhash::fast::RandomState>,
    /// Unit vectors, ascending by term.
    pub words: Rows<Term>,
    pub categories: Rows<Term>,
    /// Runs of three letters.
    pub trigrams: Shingles,
    /// Neighbouring words, with a title's start and end as words.
    pub word_pairs: Shingles,
    pub facts: Vec<Facts>,
    pub titles: QuantisedVectors,
    pub pictures: QuantisedVectors,
    /// Each product's nearest by content, nearest first, with their similarity.
    pub similar: Rows<(u32, f32)>,
}

/// Each title's distinct hashes, ascending, and each hash's squared inverse document frequency.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Shingles {
    pub rows: Rows<u16>,
    pub weights: Vec<f32>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    pub brand: Option<u32>,
    /// The title's word that most likely says what the thing is.
    pub kind_word: Option<u32>,
    pub group: Option<u32>,
    pub price: Option<f32>,
    pub size: Option<PackSize>,
}

/// Unit vectors at a byte a dimension: a vector is its row times its scale, which is zero where there is none.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct QuantisedVectors {
    pub rows: Matrix<i8>,
    pub scales: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
pub struct PairRanker {
    pub relations: Relations,
    /// The pairs that the shop named, both ways. They lead their lists.
    pub declared: Adjacency,
    /// The pairs that are viewed together but bought together too, as the parts of one meal are.
    pub viewed_complements: Adjacency,
    /// `None` if the shop had no known substitutes to learn from.
    pub learned: Option<LearnedRanker>,
}

/// By the name of each signal, its coefficient for each amount of evidence.
pub type Coefficients = IndexMap<String, [f32; 4]>;

#[derive(Clone, Serialize, Deserialize)]
pub struct LearnedRanker {
    /// The prior that the network's output is added to.
    pub start: Coefficients,
    /// By the name of each count of paths, what it is multiplied by before its logarithm is taken.
    pub path_scales: IndexMap<String, f32>,
    pub ranker: Ranker,
}

/// Three rows for each product, each ascending and none overlapping: its known substitutes, the other products that
/// are viewed with it, and the rest of its neighbours, which are mostly bought with it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Relations(pub Rows<u32>);

impl Relations {
    /// Where the product's three rows start, and where the last one ends.
    #[inline]
    pub fn offsets(&self, product: u32) -> &[u32] {
        &self.0.offsets()[3 * product as usize..][..4]
    }

    #[inline]
    fn span(&self, product: u32, first: usize, end: usize) -> &[u32] {
        let offsets = self.offsets(product);
        &self.0.values()[offsets[first] as usize..offsets[end] as usize]
    }

    #[inline]
    pub fn known(&self, product: u32) -> &[u32] {
        self.span(product, 0, 1)
    }

    #[inline]
    pub fn only_viewed(&self, product: u32) -> &[u32] {
        self.span(product, 1, 2)
    }

    #[inline]
    pub fn only_bought(&self, product: u32) -> &[u32] {
        self.span(product, 2, 3)
    }

    /// Known, or viewed with it.
    #[inline]
    pub fn viewed(&self, product: u32) -> &[u32] {
        self.span(product, 0, 2)
    }

    #[inline]
    pub fn all(&self, product: u32) -> &[u32] {
        self.span(product, 0, 3)
    }
}
