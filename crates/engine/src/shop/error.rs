//! Why a query can fail.

use standin_core::model::Task;

#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    #[error("there is no product {0:?}. Ids are text and must match exactly; import or post a new product first")]
    UnknownProduct(String),
    #[error("there is no stock for the store {0:?}. Import or post its stock first")]
    UnknownStore(String),
    #[error("no product has the tag {0:?}, so it is probably misspelt")]
    UnknownTag(String),
    #[error("there is no need {0:?}. Name a claim such as gluten-free, or a fit with its value such as size=4")]
    UnknownNeed(String),
    #[error("{0:?} is no usual allergen and no product declares it, so it is probably misspelt")]
    UnknownAllergen(String),
    #[error("no {0} model is active. Import the shop's data, then run `standin train`")]
    NoModel(Task),
    #[error(
        "there is no links model, because no purchases with a user_id are stored. Import some, then run `standin train`"
    )]
    NoPurchases,
    #[error("the answer must be computed")]
    CacheMiss,
}
