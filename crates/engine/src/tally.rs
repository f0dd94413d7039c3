//! Sums by product number, at a cost that depends on how many are touched and not on how many exist.

use std::cell::RefCell;

thread_local! {
    /// All zero. They are kept because clearing a catalog-sized array for each query would be the query's main cost.
    static SPARE_PLACES: RefCell<Vec<Vec<u32>>> = const { RefCell::new(Vec::new()) };
}

/// A map from the numbers below a bound to values, which lists its entries in the order of their insertion.
pub struct Tally<T = f32> {
    /// One more than each number's position in `entries`; zero if it has none.
    places: Vec<u32>,
    entries: Vec<(u32, T)>,
}

impl<T: Default> Tally<T> {
    pub fn new(bound: usize) -> Self {
        let mut places = SPARE_PLACES.with_borrow_mut(Vec::pop).unwrap_or_default();
        places.resize(places.len().max(bound), 0);
        Self { places, entries: Vec::with_capacity(256) }
    }

    #[inline]
    pub fn entry(&mut self, number: u32) -> &mut T {
        self.insert(number);
        &mut self.entries[self.places[number as usize] as usize - 1].1
    }

    /// Says whether the number is new.
    #[inline]
    pub fn insert(&mut self, number: u32) -> bool {
        let place = &mut self.places[number as usize];
        let is_new = *place == 0;
        if is_new {
            self.entries.push((number, T::default()));
            *place = self.entries.len() as u32;
        }
        is_new
    }

    #[inline]
    pub fn position(&self, number: u32) -> Option<usize> {
        (self.places[number as usize] as usize).checked_sub(1)
    }

    #[inline]
    pub fn get(&self, number: u32) -> Option<&T> {
        self.position(number).map(|position| &self.entries[position].1)
    }

    pub fn entries(&self) -> &[(u32, T)] {
        &self.entries
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = (u32, &mut T)> {
        self.entries.iter_mut().map(|(number, value)| (*number, value))
    }
}

impl<T> Drop for Tally<T> {
    fn drop(&mut self) {
        self.entries.iter().for_each(|&(number, _)| self.places[number as usize] = 0);
        SPARE_PLACES.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.places)));
    }
}
