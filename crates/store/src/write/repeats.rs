//! Finds the events of a write that may share an identity. Only those few need the sort that merges them.

use fastbloom::BloomFilter;
use sqlx::PgConnection;
use standin_core::Digest;

use super::CopyRows;
use crate::StoreError;

const BATCH: usize = 1 << 20;
/// The first batch sets the size of `seen`, which so takes at most 128 MiB.
const BITS_PER_EVENT: usize = 1024;
/// With fewer, a large import has a false repeat, and so takes the slower merge.
const HASHES: u32 = 8;

#[derive(Default)]
pub(super) struct Repeats {
    batch: Vec<Digest>,
    /// An identity that it wrongly takes for seen only costs a needless sort.
    seen: Option<BloomFilter>,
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
        self.keep_repeats();
        if self.staged.is_none() && !self.batch.is_empty() {
            self.staged = Some(CopyRows::create(connection, "staged_repeats", "identity bytea").await?);
        }
        let Some(rows) = &mut self.staged else { return Ok(()) };
        for identity in self.batch.drain(..) {
            rows.row().with(identity);
        }
        rows.send_if_full(connection).await
    }

    /// Leaves in the batch the identities that may have come before.
    fn keep_repeats(&mut self) {
        let bits = self.batch.len().max(1) * BITS_PER_EVENT;
        let seen = self.seen.get_or_insert_with(|| BloomFilter::with_num_bits(bits).hashes(HASHES));
        // An identity is a digest, so its bytes serve as the hash.
        self.batch.retain(|identity| seen.insert_hash(u128::from_le_bytes(*identity) as u64));
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use standin_core::digest;

    use super::*;

    #[test]
    fn every_repeat_is_found_within_and_across_batches_and_nothing_else() {
        let (random, mut repeats) = (&mut StdRng::seed_from_u64(0), Repeats::default());
        let mut seen = std::collections::HashSet::new();
        for _ in 0..4 {
            let batch: Vec<_> = (0..2000).map(|_| digest(&[&random.random_range(0..9000u32).to_le_bytes()])).collect();
            batch.iter().for_each(|&identity| repeats.note(identity));
            repeats.keep_repeats();
            let expected: Vec<_> = batch.into_iter().filter(|&identity| !seen.insert(identity)).collect();
            assert!(expected.len() > 100);
            assert_eq!(std::mem::take(&mut repeats.batch), expected);
        }
    }
}
