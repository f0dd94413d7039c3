//! Finds the events of a write that may share an identity. Only those few need the sort that merges them.

use fixedbitset::FixedBitSet;
use sqlx::PgConnection;
use standin_core::Digest;

use super::CopyRows;
use crate::StoreError;

const BATCH: usize = 1 << 20;
/// The first batch sets the size of `seen`, which so takes at most 128 MiB.
const BITS_PER_EVENT: usize = 1024;
/// An identity's marks lie close together, so that they cost one wait for memory.
const BITS_PER_BLOCK: usize = 256;

#[derive(Default)]
pub(super) struct Repeats {
    batch: Vec<Digest>,
    /// A Bloom filter. An identity that it wrongly takes for seen only costs a needless sort.
    seen: FixedBitSet,
    staged: Option<CopyRows>,
}

impl Repeats {
    pub fn note(&mut self, identity: Digest) {
        self.batch.push(identity);
    }

    pub async fn sift_if_full(&mut self, connection: &mut PgConnection) -> Result<(), StoreError> {
        if self.batch.len() >= BATCH { self.sift(connection).await } else { Ok(()) }
    }

    /// Says whether there are any. They are then in `staged_repeats`.
    pub async fn finish(&mut self, connection: &mut PgConnection) -> Result<bool, StoreError> {
        self.sift(connection).await?;
        let Some(rows) = &mut self.staged else { return Ok(false) };
        rows.finish(connection).await.map(|()| true)
    }

    async fn sift(&mut self, connection: &mut PgConnection) -> Result<(), StoreError> {
        if self.seen.is_empty() {
            self.seen = FixedBitSet::with_capacity(self.batch.len() * BITS_PER_EVENT);
        }
        self.batch.retain(|identity| mark(&mut self.seen, identity));
        if self.staged.is_none() && !self.batch.is_empty() {
            self.staged = Some(CopyRows::create(connection, "staged_repeats", "identity bytea").await?);
        }
        let Some(rows) = &mut self.staged else { return Ok(()) };
        self.batch.drain(..).for_each(|identity| _ = rows.row().with(identity));
        rows.send_if_full(connection).await
    }
}

/// Says whether all of its marks were there. An identity is a digest, so its bytes serve as the hashes.
fn mark(seen: &mut FixedBitSet, identity: &Digest) -> bool {
    let block = u128::from_le_bytes(*identity) as usize % (seen.len() / BITS_PER_BLOCK) * BITS_PER_BLOCK;
    identity[8..].iter().fold(true, |were_there, &bit| seen.put(block + usize::from(bit)) & were_there)
}
