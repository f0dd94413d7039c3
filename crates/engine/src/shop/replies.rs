//! Finished replies to substitute queries, kept for as long as nothing has changed that they depend on.

use bytes::Bytes;
use compact_str::CompactString;
use quick_cache::{Weighter, sync::Cache};

use super::{Shop, Substitute, SubstituteQuery};
use crate::prefetch::prefetch;

const CACHE_BYTES: u64 = 256 << 20;
const USUAL_REPLY_BYTES: u64 = 2048;

#[derive(Clone)]
pub struct KeptReply {
    pub body: Bytes,
    pub outcome: Outcome,
}

/// How well a query was answered.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub is_short: bool,
    /// `None` for an empty list.
    pub top_score: Option<f32>,
}

impl Outcome {
    pub fn of(substitutes: &[Substitute], query: &SubstituteQuery) -> Self {
        Self { is_short: substitutes.len() < query.k, top_score: substitutes.first().map(|first| first.score) }
    }
}

pub(super) struct Replies(Cache<CompactString, Entry, EntryBytes>);

#[derive(Clone)]
struct Entry {
    reply: KeptReply,
    store_id: Option<CompactString>,
    edits: u64,
}

#[derive(Clone)]
struct EntryBytes;

impl Weighter<CompactString, Entry> for EntryBytes {
    fn weight(&self, request: &CompactString, entry: &Entry) -> u64 {
        // The store's id is part of the request, and is held twice.
        (2 * request.len() + entry.reply.body.len() + 2 * size_of::<Entry>()) as u64
    }
}

impl Replies {
    pub fn new() -> Self {
        Self(Cache::with_weighter((CACHE_BYTES / USUAL_REPLY_BYTES) as usize, CACHE_BYTES, EntryBytes))
    }
}

impl Shop {
    /// What was kept for `request`, if the shop would give the same now.
    pub fn kept_reply(&self, request: &str) -> Option<KeptReply> {
        let live = self.substitutes.as_ref()?;
        let entry = live.replies.0.get(request).filter(|entry| entry.edits == self.edits(entry.store_id.as_deref()))?;
        prefetch(&*entry.reply.body);
        live.count_lookup(true);
        Some(entry.reply)
    }

    /// `request` is any text that stands for the product and the whole of `query`.
    pub fn keep_reply(&self, request: &str, query: &SubstituteQuery, reply: KeptReply) {
        // A list for a shopper changes with their purchases, and their id must not outlive an erasure.
        if let (Some(live), None) = (&self.substitutes, &query.user_id) {
            let store_id = query.store_id.as_deref();
            let entry = Entry { reply, store_id: store_id.map(Into::into), edits: self.edits(store_id) };
            live.replies.0.insert(request.into(), entry);
        }
    }

    /// Counts the changes that can alter a list in this store, or else one that names no store.
    fn edits(&self, store_id: Option<&str>) -> u64 {
        self.product_and_rule_edits + self.stock.edits(store_id)
    }
}
