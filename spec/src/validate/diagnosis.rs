//! The verdict that keeps a few problems, and for a union those of the branch that was most likely meant.

use std::cmp::Reverse;

use super::node::Id;
use super::types::Types;
use super::verdict::{Address, Fault, Listing, Verdict};

/// How many problems are shown. One more is kept, to know that there are more.
pub(super) const MOST_PROBLEMS: usize = 10;

#[derive(Clone, Default)]
pub(super) struct Diagnosis<'a> {
    pub problems: Vec<(Address, Fault<'a>)>,
    /// All faults, kept or not.
    faults: u32,
    /// The types that are wanted, if the value has none of them.
    wanted: Option<Types>,
    /// How the value itself compares with `const` and `enum`.
    listing: Option<Listing>,
    /// How many of its properties have a listed value.
    right_tags: u32,
    /// Of the properties whose value is not listed, the one that counts most against the schema.
    wrong_tag: Option<(Listing, Address)>,
}

impl<'a> Diagnosis<'a> {
    fn keep(&mut self, problems: &[(Address, Fault<'a>)], faults: u32) {
        self.faults = self.faults.saturating_add(faults);
        for problem in problems {
            if self.problems.len() <= MOST_PROBLEMS && !self.problems.contains(problem) {
                self.problems.push(*problem);
            }
        }
    }

    fn note_tag(&mut self, tag: Option<(Listing, Address)>) {
        if tag.map(|(listing, _)| listing) > self.wrong_tag.map(|(listing, _)| listing) {
            self.wrong_tag = tag;
        }
    }

    /// The branch with the least distance is the one most likely meant. A right tag outweighs any number of faults further in.
    fn distance(&self) -> impl Ord + use<> {
        let lacks_its_tag = matches!(self.wrong_tag, Some((Listing::NotTheOne, _)));
        let tags = (
            lacks_its_tag,
            Reverse(self.right_tags),
            self.wrong_tag.is_some(),
        );
        (!self.passes(), self.wanted.is_some(), tags, self.faults)
    }

    fn is_unlisted(&self) -> bool {
        self.listing > Some(Listing::Listed)
    }
}

impl<'a> Verdict<'a> for Diagnosis<'a> {
    const IS_THOROUGH: bool = true;

    fn passes(&self) -> bool {
        self.faults == 0
    }

    fn fail(&mut self, at: Address, fault: Fault<'a>) {
        self.keep(&[(at, fault)], 1);
    }

    fn note(&mut self, listing: Listing) {
        if Some(listing) > self.listing {
            self.listing = Some(listing);
        }
    }

    fn want(&mut self, types: Types) {
        self.wanted = Some(self.wanted.map_or(types, |known| known & types));
    }

    fn include(&mut self, other: &Self) {
        self.keep(&other.problems, other.faults);
        if let Some(types) = other.wanted {
            self.want(types);
        }
        if let Some(listing) = other.listing {
            self.note(listing);
        }
        self.right_tags = self.right_tags.saturating_add(other.right_tags);
        self.note_tag(other.wrong_tag);
    }

    fn include_property(&mut self, position: usize, at: Address, property: &Self) {
        self.include_item(position, property);
        match property.listing {
            Some(Listing::Listed) => self.right_tags = self.right_tags.saturating_add(1),
            listing => self.note_tag(listing.map(|listing| (listing, at))),
        }
    }

    fn include_item(&mut self, _: usize, item: &Self) {
        self.keep(&item.problems, item.faults);
    }

    fn include_union<'v>(
        &mut self,
        at: Address,
        union: Id,
        branches: impl Iterator<Item = &'v Self> + Clone,
    ) where
        'a: 'v,
    {
        let Some(closest) = branches.clone().min_by_key(|branch| branch.distance()) else {
            return;
        };
        if closest.passes() {
            self.include(closest);
            return;
        }
        // The branches that are about values of this type.
        let mut candidates = branches.clone().filter(|branch| branch.wanted.is_none());
        let has_several = candidates.clone().nth(1).is_some();
        let tag_of = |branch: &Self| branch.wrong_tag.map(|(_, tag)| tag);
        // Where no branch stands out, the problems of any one of them would mislead.
        let mut summary = Self {
            problems: Vec::new(),
            ..*closest
        };
        let problem = if closest.wanted.is_some() {
            let types = branches
                .filter_map(|branch| branch.wanted)
                .fold(Types::NONE, |all, types| all | types);
            summary.wanted = Some(types);
            (at, Fault::Type(types))
        } else if has_several
            && let Some(tag) = tag_of(closest)
            && candidates.clone().all(|branch| tag_of(branch) == Some(tag))
        {
            (tag, Fault::UnknownTag(union))
        } else if has_several && candidates.all(Self::is_unlisted) {
            (at, Fault::Unlisted(union))
        } else {
            self.include(closest);
            return;
        };
        summary.problems.push(problem);
        self.include(&summary);
    }
}
