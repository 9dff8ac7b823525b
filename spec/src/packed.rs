//! A list of keyed byte strings that is read in place.
//!
//! Layout: a count, then for each entry the offsets at which its key and its value end, then each key followed
//! by its value. Numbers are little-endian `u32`.

/// A view of bytes that [`write()`] made. Other bytes read as empty entries.
#[derive(Clone, Copy)]
pub struct PackedList<'a>(pub &'a [u8]);

/// Writes the entries in the order given. [`PackedList::find`] needs them sorted by key.
pub fn write<K: AsRef<[u8]>, V: AsRef<[u8]>>(entries: impl IntoIterator<Item = (K, V)>) -> Vec<u8> {
    let mut count: u32 = 0;
    let mut ends = Vec::new();
    let mut content = Vec::new();
    for (key, value) in entries {
        count += 1;
        for bytes in [key.as_ref(), value.as_ref()] {
            content.extend_from_slice(bytes);
            ends.extend((content.len() as u32).to_le_bytes());
        }
    }
    [&count.to_le_bytes()[..], &ends, &content].concat()
}

impl<'a> PackedList<'a> {
    /// The number of entries.
    pub fn count(self) -> usize {
        self.number(0)
    }

    /// The key of an entry.
    pub fn key(self, index: usize) -> &'a str {
        std::str::from_utf8(self.slot(2 * index)).unwrap_or_default()
    }

    /// The value of an entry.
    pub fn value(self, index: usize) -> &'a [u8] {
        self.slot(2 * index + 1)
    }

    /// The index of the first key that is not less than `key`.
    pub fn seek(self, key: &str) -> usize {
        let mut low = 0;
        let mut high = self.count();
        while low < high {
            let middle = low.midpoint(high);
            if self.slot(2 * middle) < key.as_bytes() {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }

    /// The index of exactly this key.
    pub fn find(self, key: &str) -> Option<usize> {
        let index = self.seek(key);
        (index < self.count() && self.key(index) == key).then_some(index)
    }

    fn slot(self, slot: usize) -> &'a [u8] {
        let content = 4 + 8 * self.count();
        let start = if slot == 0 { 0 } else { self.number(slot) };
        self.0
            .get(content + start..content + self.number(slot + 1))
            .unwrap_or_default()
    }

    fn number(self, position: usize) -> usize {
        let bytes = self
            .0
            .get(4 * position..)
            .and_then(|rest| rest.first_chunk());
        bytes.map_or(0, |bytes| u32::from_le_bytes(*bytes) as usize)
    }
}
