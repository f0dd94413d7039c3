//! Flat storage for many short lists: adjacency, sparse vectors and dense vectors.

use std::ops::Index;

use serde::{Deserialize, Serialize};

/// Lists of any length, one per row number (compressed sparse rows).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rows<T> {
    offsets: Vec<u32>,
    values: Vec<T>,
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self { offsets: vec![0], values: Vec::new() }
    }
}

impl<T> Rows<T> {
    pub fn push(&mut self, row: impl IntoIterator<Item = T>) {
        self.values.extend(row);
        self.offsets.push(u32::try_from(self.values.len()).expect("fewer than 2^32 entries"));
    }

    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Row `i` is `values()[offsets()[i]..offsets()[i + 1]]`.
    pub fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[T]> + ExactSizeIterator + Clone {
        self.offsets.windows(2).map(|ends| &self.values[ends[0] as usize..ends[1] as usize])
    }

    /// Every value with its row number.
    pub fn entries(&self) -> impl Iterator<Item = (u32, &T)> + Clone {
        (0..).zip(self.iter()).flat_map(|(row, values)| values.iter().map(move |value| (row, value)))
    }
}

impl<T: Copy + Default> Rows<T> {
    /// Puts each value into its row, in the order given.
    pub fn grouped(rows: usize, entries: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        let mut offsets = vec![0u32; rows + 1];
        entries.clone().for_each(|(row, _)| offsets[row as usize + 1] += 1);
        (0..rows).for_each(|row| offsets[row + 1] += offsets[row]);
        let mut values = vec![T::default(); offsets[rows] as usize];
        let mut next = offsets.clone();
        entries.for_each(|(row, value)| {
            values[next[row as usize] as usize] = value;
            next[row as usize] += 1;
        });
        Self { offsets, values }
    }
}

/// Each node's neighbours, ascending and distinct.
pub type Adjacency = Rows<u32>;

impl Adjacency {
    pub fn from_pairs(nodes: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let distinct = |row: &[u32]| {
            let mut row = row.to_vec();
            row.sort_unstable();
            row.dedup();
            row
        };
        Self::grouped(nodes, pairs).iter().map(distinct).collect()
    }

    pub fn both_ways(nodes: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        Self::from_pairs(nodes, pairs.flat_map(|(a, b)| [(a, b), (b, a)]))
    }

    pub fn pairs(&self) -> impl Iterator<Item = (u32, u32)> + Clone {
        self.entries().map(|(from, &to)| (from, to))
    }

    pub fn contains(&self, from: u32, to: u32) -> bool {
        self[from].binary_search(&to).is_ok()
    }

    pub fn filtered(&self, keep: impl Fn(u32, u32) -> bool) -> Self {
        let keep = &keep;
        (0..).zip(self.iter()).map(|(from, row)| row.iter().copied().filter(move |&to| keep(from, to))).collect()
    }

    pub fn reversed(&self, nodes: usize) -> Self {
        Self::grouped(nodes, self.pairs().map(|(from, to)| (to, from)))
    }
}

impl<T> Index<u32> for Rows<T> {
    type Output = [T];

    #[inline]
    fn index(&self, row: u32) -> &[T] {
        &self.values[self.offsets[row as usize] as usize..self.offsets[row as usize + 1] as usize]
    }
}

impl<T, Row: IntoIterator<Item = T>> FromIterator<Row> for Rows<T> {
    fn from_iter<I: IntoIterator<Item = Row>>(rows: I) -> Self {
        let mut all = Self::default();
        rows.into_iter().for_each(|row| all.push(row));
        all
    }
}

/// Rows of one width, which may be zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Matrix<T = f32> {
    width: usize,
    values: Vec<T>,
}

impl<T> Matrix<T> {
    pub fn new(width: usize, values: Vec<T>) -> Self {
        assert!(values.len().is_multiple_of(width), "{} values do not fill rows of {width}", values.len());
        Self { width, values }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows; zero if they have no width.
    pub fn len(&self) -> usize {
        self.values.len().checked_div(self.width).unwrap_or(0)
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }

    pub fn iter(&self) -> std::slice::ChunksExact<'_, T> {
        self.values.chunks_exact(self.width.max(1))
    }
}

impl<T> Index<u32> for Matrix<T> {
    type Output = [T];

    #[inline]
    fn index(&self, row: u32) -> &[T] {
        &self.values[row as usize * self.width..][..self.width]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adjacency_is_sorted_and_distinct() {
        let edges = Adjacency::both_ways(4, [(0, 2), (0, 1), (2, 0)].into_iter());
        assert_eq!(edges.iter().collect::<Vec<_>>(), [&[1, 2][..], &[0], &[0], &[]]);
        assert_eq!(edges.reversed(4), edges);
        assert_eq!(edges.filtered(|from, _| from == 0).pairs().collect::<Vec<_>>(), [(0, 1), (0, 2)]);
    }
}
