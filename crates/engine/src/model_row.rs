//! How a model names a product.

use bytemuck::TransparentWrapper;

/// A product's row in one model's tables, as opposed to its slot in the live catalog. Inside a model there is only
/// this numbering, and its matrices and graphs take the bare number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, TransparentWrapper)]
#[repr(transparent)]
pub struct ModelRow(pub u32);
