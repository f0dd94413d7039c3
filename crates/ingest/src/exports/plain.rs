//! Any file that is no known export, Google Merchant feeds among them.

use standin_core::input::{Column, RecordKind};

use super::{Export, Skip, apply_sale};
use crate::{
    draft::Draft,
    formats::Cells,
    layout::{Layout, Names},
};

pub(super) struct Plain {
    sale_price: Option<usize>,
    /// Written `start/end`.
    sale_period: Option<usize>,
    has_dotted_category: bool,
}

impl Plain {
    pub fn new(layout: &Layout, names: &Names) -> Self {
        Self {
            sale_price: names
                .find("sale_price")
                .filter(|_| matches!(layout.kind, RecordKind::Products | RecordKind::Stock)),
            sale_period: names.find("sale_price_effective_date"),
            has_dotted_category: names
                .find("category_code")
                .is_some_and(|at| layout.position(Column::Category) == Some(at)),
        }
    }
}

impl Export for Plain {
    fn name(&self) -> Option<&'static str> {
        None
    }

    fn adjust<'a>(&mut self, cells: &'a Cells, draft: &mut Draft<'a>) -> Result<(), Skip> {
        apply_sale(
            draft,
            cells.text(self.sale_price),
            cells.text(self.sale_period).split_once('/').unwrap_or_default(),
        );
        if self.has_dotted_category {
            draft.change(Column::Category, |path| path.replace('.', " > "));
        }
        Ok(())
    }
}
