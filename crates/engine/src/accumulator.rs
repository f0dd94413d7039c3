//! Sums by product number, at a cost that depends on how many are touched and not on how many exist.

use std::{cell::RefCell, hint::select_unpredictable};

thread_local! {
    /// All zero. They are kept because clearing a catalog-sized array for each query would be the query's main cost.
    static SPARE_PLACES: RefCell<Vec<Vec<u32>>> = const { RefCell::new(Vec::new()) };
}

/// A map from the numbers below a bound to values, which lists its entries in the order of their insertion.
///
/// Whether a number is present is as good as random, so neither reading nor writing branches on it.
pub struct SparseAccumulator<T = f32> {
    /// Each number's position in `entries`. The absent ones share the first entry, which stays blank.
    places: Vec<u32>,
    entries: Vec<(u32, T)>,
}

impl<T: Default> SparseAccumulator<T> {
    pub fn new(bound: usize) -> Self {
        let mut places = SPARE_PLACES.with_borrow_mut(Vec::pop).unwrap_or_default();
        places.resize(places.len().max(bound), 0);
        let mut entries = Vec::with_capacity(256);
        entries.push(Default::default());
        Self { places, entries }
    }

    #[inline]
    pub fn entry(&mut self, number: u32) -> &mut T {
        let (place, end) = (&mut self.places[number as usize], self.entries.len());
        let is_new = *place == 0;
        *place = select_unpredictable(is_new, end as u32, *place);
        self.entries.push((number, T::default()));
        self.entries.truncate(end + usize::from(is_new));
        &mut self.entries[*place as usize].1
    }

    /// Says whether the number is new.
    #[inline]
    pub fn insert(&mut self, number: u32) -> bool {
        let is_new = !self.contains(number);
        self.entry(number);
        is_new
    }

    #[inline]
    pub fn contains(&self, number: u32) -> bool {
        self.places[number as usize] > 0
    }

    /// Counts in [`SparseAccumulator::entries`].
    pub fn position(&self, number: u32) -> Option<usize> {
        (self.places[number as usize] as usize).checked_sub(1)
    }

    /// The default, for a number that is absent.
    #[inline]
    pub fn get(&self, number: u32) -> &T {
        &self.entries[self.places[number as usize] as usize].1
    }

    pub fn entries(&self) -> &[(u32, T)] {
        &self.entries[1..]
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = (u32, &mut T)> {
        self.entries[1..].iter_mut().map(|(number, value)| (*number, value))
    }
}

impl SparseAccumulator {
    /// The dot product with a sparse vector.
    #[inline]
    pub fn dot(&self, vector: &[(u32, f32)]) -> f32 {
        vector.iter().map(|&(number, weight)| weight * self.get(number)).sum()
    }
}

impl<T> Drop for SparseAccumulator<T> {
    fn drop(&mut self) {
        self.entries[1..].iter().for_each(|&(number, _)| self.places[number as usize] = 0);
        SPARE_PLACES.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.places)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absent_numbers_read_as_zero_and_a_new_one_starts_empty() {
        for _ in 0..2 {
            let mut sums = SparseAccumulator::<f32>::new(10);
            [7, 0, 7].into_iter().for_each(|number| *sums.entry(number) += 2.0);
            assert_eq!(sums.entries(), [(7, 4.0), (0, 2.0)]);
            assert_eq!((*sums.get(3), sums.position(3), sums.position(0)), (0.0, None, Some(1)));
            assert_eq!(sums.dot(&[(0, 0.5), (3, 9.0), (7, 1.0)]), 5.0);
        }
    }
}
