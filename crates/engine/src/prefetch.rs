//! A query reads a little of many products, and would spend much of its time waiting for memory.

use branches::prefetch_read_data;

const CACHE_LINE: usize = 64;
const INTO_L1: i32 = 0;

/// Starts loading a value that will be read soon. Call it only where a benchmark shows a gain.
#[inline]
pub fn prefetch<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    let end = start.wrapping_add(size_of_val(value));
    let mut line = start.map_addr(|address| address & !(CACHE_LINE - 1));
    while line < end {
        prefetch_read_data::<u8, INTO_L1>(line);
        line = line.wrapping_add(CACHE_LINE);
    }
}
