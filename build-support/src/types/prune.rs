//! Keeps only the types that some tools need. All have their names by now, so no name depends on which are kept.

use super::{Model, Origin, Shape};

impl Model {
    /// `is_typed` has an entry for each tool. An item without a name is not emitted.
    pub fn keep_only(&mut self, is_typed: &[bool]) {
        let mut pending = Vec::new();
        for (mut tool, is_typed) in std::mem::take(&mut self.tools).into_iter().zip(is_typed) {
            if *is_typed {
                pending.push(tool.item);
                pending.extend(tool.types_mut().filter_map(|kind| kind.item()));
                self.tools.push(tool);
            } else {
                self.untyped.push(self.items[tool.item].name.clone());
            }
        }
        let mut is_needed = vec![false; self.items.len()];
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut is_needed[index], true) {
                pending.extend(
                    self.items[index]
                        .shape
                        .types_mut()
                        .into_iter()
                        .filter_map(|kind| kind.item()),
                );
            }
        }
        for (index, item) in self.items.iter_mut().enumerate() {
            // A kept tool may know a shared type by any of its names.
            let is_kept = match &item.shape {
                Shape::Alias(kind) if item.origin != Origin::Tool && !self.tools.is_empty() => {
                    kind.item().is_none_or(|other| is_needed[other])
                }
                _ => is_needed[index],
            };
            if !is_kept {
                item.name.clear();
            }
        }
    }
}
