//! A query reads a little of many products, and would spend most of its time waiting for memory. So it asks for the
//! next products' data while it works on the present one.

use branches::prefetch_read_data;
use standin_core::Rows;

const CACHE_LINE: usize = 64;
const INTO_L1: i32 = 0;
/// How many items ahead [`ahead`] asks for.
const DISTANCE: usize = 3;

#[inline]
pub fn prefetch<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    let (mut line, end) =
        (start.map_addr(|address| address & !(CACHE_LINE - 1)), start.wrapping_add(size_of_val(value)));
    while line < end {
        prefetch_read_data::<u8, INTO_L1>(line);
        line = line.wrapping_add(CACHE_LINE);
    }
}

/// Where a row lies must itself be read from memory, before the row can be asked for.
#[inline]
pub fn prefetch_place<T>(rows: &Rows<T>, row: u32) {
    prefetch(&rows.offsets()[row as usize]);
}

/// Yields the items, and calls `ask` for each a few turns earlier.
#[inline]
pub fn ahead<T: Copy>(items: &[T], ask: impl Fn(T)) -> impl Iterator<Item = T> {
    items.iter().take(DISTANCE).for_each(|&item| ask(item));
    items.iter().enumerate().map(move |(position, &item)| {
        if let Some(&later) = items.get(position + DISTANCE) {
            ask(later);
        }
        item
    })
}
