//! `standin db`

use anyhow::Result;
use serde_json::json;
use standin_store::Store;

use crate::Context;

#[derive(clap::Subcommand)]
pub enum DbCommand {
    /// Bring the schema up to date
    Migrate,
    /// Stop the private Postgres. Its data stays, and the next command starts it again
    Stop,
}

impl DbCommand {
    pub async fn execute(self, context: &Context) -> Result<()> {
        match self {
            Self::Migrate => {
                Store::open_and_migrate(&context.database).await?;
                context.print(&json!({"migrated": true}), "The schema is up to date.")
            }
            Self::Stop => {
                let stopped = context.database.private_postgres()?.stop()?;
                let text =
                    if stopped { "Stopped the private Postgres." } else { "The private Postgres was not running." };
                context.print(&json!({"stopped": stopped}), text)
            }
        }
    }
}
