//! Finished replies to substitute queries, kept for as long as nothing has changed that they depend on.

use axum::body::Bytes;
use compact_str::CompactString;
use quick_cache::{Weighter, sync::Cache};
use standin_engine::{AnswerVersion, Shop, SubstituteQuery};

use crate::metrics::AnswerStats;

const CACHE_BYTES: u64 = 256 << 20;
const USUAL_REPLY_BYTES: u64 = 2048;

pub struct ResponseCache(Cache<CompactString, CacheEntry, EntryBytes>);

#[derive(Clone)]
pub struct CachedResponse {
    pub body: Bytes,
    pub stats: AnswerStats,
}

#[derive(Clone)]
struct CacheEntry {
    response: CachedResponse,
    store_id: Option<CompactString>,
    version: AnswerVersion,
}

#[derive(Clone)]
struct EntryBytes;

impl Weighter<CompactString, CacheEntry> for EntryBytes {
    fn weight(&self, request: &CompactString, entry: &CacheEntry) -> u64 {
        // The store's id is part of the request, and is held twice.
        (2 * request.len() + entry.response.body.len() + 2 * size_of::<CacheEntry>()) as u64
    }
}

impl ResponseCache {
    pub fn new() -> Self {
        Self(Cache::with_weighter((CACHE_BYTES / USUAL_REPLY_BYTES) as usize, CACHE_BYTES, EntryBytes))
    }

    /// What was cached for `request`, if the shop would give the same now.
    pub fn get(&self, shop: &Shop, request: &str) -> Option<CachedResponse> {
        let entry = self.0.get(request)?;
        (shop.answer_version(entry.store_id.as_deref()) == Some(entry.version)).then_some(entry.response)
    }

    /// `request` is any text that stands for the product and the whole of `query`.
    pub fn insert(&self, shop: &Shop, request: &str, query: &SubstituteQuery, response: CachedResponse) {
        let store_id = query.store_id.as_deref();
        // A list for a shopper changes with their purchases, and their id must not outlive an erasure.
        if query.user_id.is_none()
            && let Some(version) = shop.answer_version(store_id)
        {
            // A copy, so that the cache does not hold the buffer's spare capacity.
            let response = CachedResponse { body: Bytes::copy_from_slice(&response.body), ..response };
            self.0.insert(request.into(), CacheEntry { response, store_id: store_id.map(Into::into), version });
        }
    }
}
