//! A product as stored.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use strum::EnumString;

use crate::ProductId;

/// `None` is unknown. An empty list of tags or allergens is known to be empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Product {
    pub id: ProductId,
    pub status: Status,
    pub title: Option<CompactString>,
    /// The start of the description, for a product that has no title.
    pub summary: Option<CompactString>,
    pub brand: Option<CompactString>,
    /// A path such as `Dairy > Milk`.
    pub category: Option<CompactString>,
    pub price: Option<f64>,
    pub size: Option<CompactString>,
    pub tags: Option<Box<[CompactString]>>,
    pub allergens: Option<Box<[CompactString]>>,
    /// Each is `name=value`. Training does not read them, so a snapshot leaves them out.
    #[serde(skip)]
    pub attributes: Option<Box<[CompactString]>>,
    pub group_id: Option<CompactString>,
    pub image: Option<CompactString>,
    /// Where the trainer finds `image`, if an imported file gave it as a path.
    pub image_file: Option<CompactString>,
    pub url: Option<CompactString>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    #[default]
    Listed,
    /// Dropped from the catalog, or unpublished: still a valid query, but never offered.
    Retired,
    Deleted,
}

impl Product {
    /// What the product is called, for matching by words.
    pub fn text(&self) -> Option<&str> {
        self.title.as_deref().or(self.summary.as_deref())
    }

    /// The names in the category path, from the widest to the narrowest.
    pub fn category_path(&self) -> impl Iterator<Item = &str> {
        self.category.iter().flat_map(|path| path.split('>')).map(str::trim).filter(|name| !name.is_empty())
    }

    pub fn attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.attributes.iter().flatten().filter_map(|entry| entry.split_once('='))
    }

    /// Only its id is known, so it may be a group's.
    pub fn is_bare(&self) -> bool {
        !self.has_content() && self.group_id.is_none()
    }

    pub fn has_content(&self) -> bool {
        self.text().is_some() || self.brand.is_some() || self.category.is_some() || self.image_file.is_some()
    }
}
