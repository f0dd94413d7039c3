//! What the synthetic shoppers view and buy.

use rand::prelude::*;
use standin_core::{SECONDS_PER_DAY, input::EventKind};

use crate::SampleShop;

/// 2025-01-01, in seconds since 1970.
const OPENING_DAY: i64 = 1_735_689_600;
const DAYS_OPEN: i64 = 120;

#[derive(Clone, Copy, Debug)]
pub struct SampleEvent {
    pub shopper: u32,
    /// The shopper's how-manieth visit. Each is one session and one order.
    pub visit: u32,
    pub time: i64,
    pub product: u32,
    pub kind: EventKind,
}

/// A shelf that a shopper comes back to.
struct Preference {
    shelf: usize,
    favourite: u32,
    chance: f64,
}

impl SampleShop {
    pub fn events(&self) -> impl Iterator<Item = SampleEvent> {
        (0..self.shoppers).flat_map(|shopper| self.events_of(shopper))
    }

    fn events_of(&self, shopper: u32) -> Vec<SampleEvent> {
        let random = &mut self.random(shopper.into());
        let preferences: Vec<_> = (0..random.random_range(3..=6)).flat_map(|_| self.new_habit(random)).collect();
        let usual_gap = random.random_range(9..=24) * SECONDS_PER_DAY;
        let mut time = OPENING_DAY + random.random_range(0..2 * usual_gap);
        let mut events = Vec::new();
        for visit in 1.. {
            if time > OPENING_DAY + DAYS_OPEN * SECONDS_PER_DAY {
                break;
            }
            let whim = if random.random_bool(0.3) { self.new_habit(random) } else { Vec::new() };
            let mut last_bought_from = None;
            let mut shelves_seen = Vec::new();
            for preference in preferences.iter().chain(&whim) {
                let goes_with_last =
                    last_bought_from.is_some() && self.shelves[preference.shelf].complement == last_bought_from;
                last_bought_from = None;
                if shelves_seen.contains(&preference.shelf)
                    || !random.random_bool(if goes_with_last { 0.8 } else { preference.chance })
                {
                    continue;
                }
                for (product, kind) in self.choose(preference, random) {
                    time += random.random_range(5..60);
                    events.push(SampleEvent { shopper, visit, time, product, kind });
                }
                shelves_seen.push(preference.shelf);
                last_bought_from = Some(preference.shelf);
            }
            time += random.random_range(usual_gap / 2..usual_gap * 3 / 2);
        }
        events
    }

    /// A preference, and one for its complement, which is seldom bought alone.
    fn new_habit(&self, random: &mut StdRng) -> Vec<Preference> {
        let shelf = random.random_range(0..self.shelves.len());
        let chances = [(Some(shelf), random.random_range(0.2..0.8)), (self.shelves[shelf].complement, 0.05)];
        let preference =
            |(shelf, chance)| Some(Preference { shelf: shelf?, favourite: self.pick(shelf?, random), chance });
        chances.into_iter().filter_map(preference).collect()
    }

    /// A shopper takes the favourite unseen, or compares a few products and buys one of them.
    fn choose(&self, preference: &Preference, random: &mut StdRng) -> Vec<(u32, EventKind)> {
        if random.random_bool(0.55) {
            return vec![(preference.favourite, EventKind::Purchase)];
        }
        let mut viewed: Vec<_> = (0..random.random_range(2..=4)).map(|_| self.pick(preference.shelf, random)).collect();
        viewed.push(preference.favourite);
        let bought = if random.random_bool(0.4) { preference.favourite } else { viewed[0] };
        viewed.into_iter().map(|product| (product, EventKind::View)).chain([(bought, EventKind::Purchase)]).collect()
    }

    fn pick(&self, shelf: usize, random: &mut StdRng) -> u32 {
        let products = &self.shelves[shelf].products;
        products[(random.random::<f64>().powf(1.6) * products.len() as f64) as usize]
    }
}
