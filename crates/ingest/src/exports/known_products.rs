//! Finds the product that an order line names by its title.

use foldhash::{HashMap, HashSet};
use standin_core::ProductId;

/// The catalog, as far as an order line needs it to find its product.
#[derive(Clone, Default)]
pub struct KnownProducts {
    ids: HashSet<ProductId>,
    /// `None` where several products share a title.
    by_title: HashMap<String, Option<ProductId>>,
}

impl KnownProducts {
    pub fn insert(&mut self, id: &ProductId, title: Option<&str>) {
        self.ids.insert(id.clone());
        if let Some(title) = title {
            self.by_title.entry(title_key(title)).or_insert(Some(id.clone())).take_if(|other| other != id);
        }
    }

    pub(super) fn has_id(&self, id: &str) -> bool {
        self.ids.contains(id)
    }

    pub(super) fn with_title(&self, title: &str) -> Option<&str> {
        self.by_title.get(&title_key(title))?.as_deref()
    }
}

fn title_key(title: &str) -> String {
    html_escape::decode_html_entities(title).to_lowercase().split_whitespace().collect()
}
