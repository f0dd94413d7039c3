//! How many packs of a substitute replace the wanted ones.

use standin_core::PackContents;

/// A substitute that gives more than this many times the wanted amount is not confident.
const MAX_SURPLUS: f32 = 5.0;
/// Nor is one of which a picker must take more than this many for each wanted pack.
const MAX_PACKS_FOR_ONE: f32 = 12.0;

#[derive(Clone, Copy)]
pub(super) struct WantedPacks {
    pub contents: PackContents,
    /// As the request gives it.
    pub quantity: Option<u32>,
}

impl WantedPacks {
    pub fn count(self) -> u32 {
        self.quantity.unwrap_or(1)
    }

    /// The whole number that comes nearest. Where sizes are unknown, it is as many as the request names.
    pub fn in_packs_of(self, offered: PackContents) -> Option<u32> {
        let exact = self.contents.ratio_to(offered).map(|ratio| ratio * self.count() as f32);
        exact.map(|exact| (exact.round() as u32).max(1)).or(self.quantity)
    }

    pub fn is_far_from(self, offered: PackContents) -> bool {
        let is_far = |ratio: f32| ratio * self.count() as f32 * MAX_SURPLUS < 1.0 || ratio > MAX_PACKS_FOR_ONE;
        self.contents.ratio_to(offered).is_some_and(is_far)
    }
}
