//! What a network knows of each node before it looks at any neighbour.

use tch::Tensor;

use crate::tensors::{padded, weighted_sums, with_ones};

pub struct Inputs {
    /// `[nodes, padded width]`, the last column ones.
    fixed: Tensor,
    width: i64,
    bag: Option<Bag>,
}

/// Learned vectors, of which each node adds a few to its fixed one: those of its words, or just its own.
struct Bag {
    /// `[terms, width]`
    table: Tensor,
    /// `[nodes, most terms]` each. Unused places weigh nothing.
    terms: Tensor,
    weights: Tensor,
}

impl Inputs {
    pub fn fixed(features: &Tensor) -> Self {
        Self { fixed: with_ones(features), width: features.size()[1], bag: None }
    }

    pub fn with_bag(self, table: &Tensor, terms: Tensor, weights: Tensor) -> Self {
        Self { bag: Some(Bag { table: table.shallow_clone(), terms, weights }), ..self }
    }

    pub fn width(&self) -> i64 {
        self.width
    }

    pub(super) fn are_fixed(&self) -> bool {
        self.bag.is_none()
    }

    pub(super) fn of(&self, nodes: &Tensor) -> Tensor {
        self.select(|all| all.index_select(0, nodes))
    }

    pub(super) fn all(&self) -> Tensor {
        self.select(Tensor::shallow_clone)
    }

    fn select(&self, pick: impl Fn(&Tensor) -> Tensor) -> Tensor {
        let Some(bag) = &self.bag else { return pick(&self.fixed) };
        pick(&self.fixed)
            + weighted_sums(&bag.table, &pick(&bag.terms), &pick(&bag.weights))
                .constant_pad_nd([0, padded(self.width) - self.width])
    }
}
