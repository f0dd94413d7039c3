//! Lets a caller that must not be held up ask for an answer only if it is cached.

use std::sync::OnceLock;

use super::QueryError;

/// A longer list takes as long to filter and write out as a short one does to rank.
const MAX_LOOKED_UP: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CachePolicy {
    /// Whatever needs more than the caches fails with [`QueryError::CacheMiss`].
    CachedOnly,
    Compute,
}

impl CachePolicy {
    pub(super) fn allow_work(self) -> Result<(), QueryError> {
        if self == Self::Compute { Ok(()) } else { Err(QueryError::CacheMiss) }
    }

    pub(super) fn get_or_compute<T>(
        self,
        cached: &OnceLock<Box<[T]>>,
        compute: impl FnOnce() -> Box<[T]>,
    ) -> Result<&[T], QueryError> {
        if cached.get().is_none() {
            self.allow_work()?;
        }
        Ok(cached.get_or_init(compute))
    }

    pub(super) fn allow_list_of(self, length: usize) -> Result<(), QueryError> {
        if length <= MAX_LOOKED_UP { Ok(()) } else { self.allow_work() }
    }
}
