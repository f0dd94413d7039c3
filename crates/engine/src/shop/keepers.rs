//! Retrieval by needs. The products that are most like "Peanut Free Spread" hold peanuts, so the ones that keep its
//! needs are looked for apart.

use foldhash::HashSet;
use standin_needs::{Name, Needs};

use super::{Slot, needs_index::NeedsIndex};

/// Of this many likeliest products, so many must keep every need. If they do not, a list gets more that do.
const LIKELIEST: usize = 40;
const ENOUGH_KEEPERS: usize = 8;
pub(super) const ADDED_KEEPERS: usize = 16;

/// What a query product's substitutes should keep: its own needs, and those of the request.
pub(super) struct Demand<'a> {
    index: &'a NeedsIndex,
    query: Slot,
    wanted: &'a Needs,
    requested: &'a [Name],
    labels: Vec<Name>,
}

impl<'a> Demand<'a> {
    pub fn new(index: &'a NeedsIndex, query: Slot, requested: &'a [Name]) -> Self {
        let wanted = index.of(query);
        Self { index, query, wanted, requested, labels: wanted.labels().chain(requested.iter().cloned()).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    /// Only the likeliest count. Further down, keepers are often other things that make the same claim.
    pub fn is_met_by(&self, retrieved: impl Iterator<Item = Slot>) -> bool {
        let keeps_all = |&slot: &Slot| self.labels.iter().all(|label| self.index.of(slot).keeps(label));
        self.is_empty() || retrieved.take(LIKELIEST).filter(keeps_all).nth(ENOUGH_KEEPERS - 1).is_some()
    }

    /// Whether a product breaks none of the needs.
    pub fn allows(&self, slot: Slot) -> bool {
        let (offered, mut breaks) = (self.index.of(slot), false);
        self.wanted.check(offered, true, &mut |conflict| breaks |= conflict.is_break());
        !breaks && self.requested.iter().all(|label| offered.keeps(label))
    }

    /// The products that keep the rarest of the needs that others keep too.
    pub fn rarest_keepers(&self) -> Option<&'a HashSet<Slot>> {
        let keepers = self.labels.iter().filter_map(|label| self.index.keepers(label));
        keepers.filter(|keepers| keepers.iter().any(|&slot| slot != self.query)).min_by_key(|keepers| keepers.len())
    }
}
