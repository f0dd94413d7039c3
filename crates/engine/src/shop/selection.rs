//! An answer as it fills. It is offered products best first, and reads no further than it must.

use std::collections::VecDeque;

use foldhash::{HashSet, HashSetExt};

use super::{
    Slot,
    assessment::{Assessor, Verdict},
    filter::Filter,
};
use crate::substitutes::{Ranked, Reason};

pub(super) struct Selection<'a> {
    pub entries: Vec<Ranked<Slot>>,
    pub filter: Filter<'a>,
    assessor: &'a Assessor<'a>,
    k: usize,
    seen: HashSet<Slot>,
    /// Best first. Each waits until all that now outscore it have been offered.
    demoted: VecDeque<Ranked<Slot>>,
    /// Nothing is demoted below this score, at which the fallback starts.
    floor: f32,
}

impl<'a> Selection<'a> {
    pub fn new(filter: Filter<'a>, assessor: &'a Assessor, k: usize, floor: f32) -> Self {
        let (entries, seen) = (Vec::with_capacity(k), HashSet::with_capacity(2 * k));
        Self { entries, filter, assessor, k, seen, demoted: VecDeque::new(), floor }
    }

    pub fn has_room_for(&self, score: f32) -> bool {
        self.entries.len() < self.k && self.filter.allows_score(score)
    }

    pub fn offer(&mut self, mut offered: impl Iterator<Item = Ranked<Slot>>) {
        let in_stock = self.filter.stock_test();
        while self.entries.len() < self.k
            && let Some(entry) = offered.next()
        {
            self.admit_demoted_from(entry.score);
            let slot = entry.product;
            if !(self.has_room_for(entry.score) && in_stock(slot) && self.seen.insert(slot) && self.filter.allows(slot))
            {
                continue;
            }
            let verdict = match entry.reason {
                Reason::Pinned => self.assessor.verdict_on_pin(slot),
                _ => self.assessor.verdict(slot, self.filter.packs_in_stock(slot)),
            };
            match verdict {
                Verdict::LeftOut => {}
                Verdict::Sound => self.admit(entry),
                Verdict::Demoted(demotion) => {
                    let score = demotion.apply(entry.score, self.floor);
                    let place = self.demoted.partition_point(|waiting| waiting.score >= score);
                    self.demoted.insert(place, Ranked { score, ..entry });
                    self.admit_demoted_from(entry.score);
                }
            }
        }
    }

    /// Admits the demoted entries that score this or more.
    pub fn admit_demoted_from(&mut self, score: f32) {
        while let Some(entry) = self.demoted.pop_front_if(|waiting| waiting.score >= score) {
            self.admit(entry);
        }
    }

    fn admit(&mut self, entry: Ranked<Slot>) {
        if self.has_room_for(entry.score) && self.filter.take_group(entry.product) {
            self.entries.push(entry);
        }
    }
}
