//! Shoppers' orders up to some point, and the ways of going back to an earlier one.

use itertools::Itertools;
use standin_core::{History, SECONDS_PER_DAY, model::Clock, short_digest};

const USUAL_PERIOD: f32 = 14.0 * SECONDS_PER_DAY as f32;
/// A short log is divided into this many periods instead.
const MIN_PERIODS: f32 = 8.0;
/// In a log without dates, one shopper in this many is taken back to their first orders, so that the ranker meets new
/// shoppers even if the export has only regulars.
const SHOPPERS_PER_COLD_START: u64 = 25;

pub struct OrderLog {
    pub histories: Vec<History>,
    /// `None` if the orders have no dates.
    pub clock: Option<Clock>,
    mean_orders: f32,
}

/// A log as it stood earlier, and what came next.
pub struct TemporalSplit {
    pub before: OrderLog,
    /// Shoppers who ordered again, with that order.
    pub next_orders: Vec<(u32, Vec<u32>)>,
}

impl OrderLog {
    pub fn new(histories: Vec<History>) -> Self {
        let times = histories
            .iter()
            .flat_map(|history| history.times.iter().flatten().copied())
            .sorted_unstable()
            .collect_vec();
        let orders: usize = histories.iter().map(History::len).sum();
        // A few mistyped dates must not set the clock.
        let stray = times.len() / 1000;
        let span = times.get(stray).map(|first| (*first, times[times.len() - 1 - stray]));
        let clock = span.filter(|(first, now)| now > first && times.len() * 10 >= orders * 9);
        let clock =
            clock.map(|(first, now)| Clock { now, period: USUAL_PERIOD.min((now - first) as f32 / MIN_PERIODS) });
        Self::at(histories, clock)
    }

    /// How old an order is: in periods, or without dates in the gaps between an average shopper's orders. A frequent
    /// shopper's last order is likely newer than an occasional one's.
    pub fn age(&self, history: &History, order: usize) -> f32 {
        let undated =
            || ((history.len() - order) as f32 * (self.mean_orders + 1.0) / (history.len() + 1) as f32 - 0.5).max(0.0);
        let dated = self.clock.zip(history.times[order]);
        dated.map_or_else(undated, |(clock, time)| (clock.now - time).max(0) as f32 / clock.period)
    }

    fn at(histories: Vec<History>, clock: Option<Clock>) -> Self {
        let orders = histories.iter().filter(|history| !history.is_empty()).map(|history| history.len() as f64);
        Self { mean_orders: crate::figures::mean(orders).unwrap_or(0.0) as f32, histories, clock }
    }

    /// Goes back `steps` periods, with every shopper split at the same time. Without dates, it goes back `steps` orders.
    pub fn split(&self, steps: usize) -> TemporalSplit {
        let Some(clock) = self.clock else {
            return self.split_at(None, |shopper, history| {
                let lot = short_digest(&[&shopper.to_le_bytes(), &steps.to_le_bytes()]);
                match history.len().saturating_sub(steps) {
                    // If all shoppers with few orders lost them all, nothing might be left to describe the products.
                    0 => history.len() * (lot % 2) as usize,
                    kept if lot.is_multiple_of(SHOPPERS_PER_COLD_START) => kept.min((lot >> 32) as usize % 3),
                    kept => kept,
                }
            });
        };
        let now = clock.now - (steps as f32 * clock.period).ceil() as i64;
        self.split_at(Some(Clock { now, ..clock }), |_, history| {
            history.times.partition_point(|time| time.is_none_or(|time| time <= now))
        })
    }

    /// The paper's split: each shopper loses their last `orders`, whatever the dates.
    pub fn without_last_orders(&self, orders: usize) -> TemporalSplit {
        self.split_at(None, |_, history| {
            history.len().checked_sub(orders).filter(|&kept| kept > 0).unwrap_or(history.len())
        })
    }

    fn split_at(&self, clock: Option<Clock>, orders_kept: impl Fn(u32, &History) -> usize) -> TemporalSplit {
        let (mut histories, mut next_orders) = (Vec::new(), Vec::new());
        for (shopper, history) in (0..).zip(&self.histories) {
            let kept = orders_kept(shopper, history);
            histories.push(history.first(kept));
            next_orders.extend((kept < history.len()).then(|| (shopper, history.orders[kept as u32].to_vec())));
        }
        TemporalSplit { before: Self::at(histories, clock), next_orders }
    }
}

impl TemporalSplit {
    /// Each shopper with each product that was new to them in their next order.
    pub fn first_purchases(&self) -> Vec<(u32, u32)> {
        let of_shopper = |(shopper, order): &(u32, Vec<u32>)| {
            let bought = self.before.histories[*shopper as usize].products();
            order
                .iter()
                .filter(|product| bought.binary_search(product).is_err())
                .map(|&product| (*shopper, product))
                .collect_vec()
        };
        self.next_orders.iter().flat_map(of_shopper).collect()
    }
}

#[cfg(test)]
mod tests {
    use standin_core::Occasion;

    use super::*;

    #[test]
    fn a_dated_log_is_cut_at_one_time_for_everyone() {
        let on_days = |days: &[i64]| {
            History::from_purchases(
                days.iter()
                    .map(|&day| (Occasion { time: Some(day * SECONDS_PER_DAY), ..Occasion::default() }, day as u32)),
            )
        };
        let split = OrderLog::new(vec![on_days(&[0, 150, 190, 200]), on_days(&[10, 20]), on_days(&[195])]).split(1);
        assert_eq!(split.before.histories.iter().map(History::len).collect_vec(), [2, 2, 0]);
        assert_eq!(split.next_orders, [(0, vec![190]), (2, vec![195])]);
    }
}
