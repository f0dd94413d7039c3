//! Fills a temporary table through binary COPY.

use sqlx::{AssertSqlSafe, Encode, PgConnection, Postgres, encode::IsNull, postgres::PgArgumentBuffer};

use crate::StoreError;

/// The signature, then no flags and no header extension.
const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const TRAILER: [u8; 2] = (-1i16).to_be_bytes();
const NULL: i32 = -1;
const BYTES_PER_COPY: usize = 4 << 20;

pub(crate) struct CopyRows {
    table: String,
    columns: i16,
    buffer: PgArgumentBuffer,
    pub count: u64,
}

impl CopyRows {
    pub async fn create(connection: &mut PgConnection, table: &str, columns: &str) -> Result<Self, StoreError> {
        // Kept for the session, so that small writes do not churn the system catalog.
        let create = format!("CREATE TEMP TABLE IF NOT EXISTS {table} ({columns}) ON COMMIT DELETE ROWS");
        sqlx::raw_sql(AssertSqlSafe(create)).execute(connection).await?;
        let mut buffer = PgArgumentBuffer::default();
        buffer.extend_from_slice(HEADER);
        Ok(Self { table: table.to_owned(), columns: columns.split(',').count() as i16, buffer, count: 0 })
    }

    /// Starts a row. Call [`CopyRows::with`] once for each column.
    pub fn row(&mut self) -> &mut Self {
        self.count += 1;
        self.buffer.extend_from_slice(&self.columns.to_be_bytes());
        self
    }

    pub fn with<'q>(&mut self, value: impl Encode<'q, Postgres>) -> &mut Self {
        let start = self.buffer.len();
        self.buffer.extend_from_slice(&NULL.to_be_bytes());
        if let IsNull::No = value.encode(&mut self.buffer).expect("validated values can be encoded") {
            let length = (self.buffer.len() - start - 4) as i32;
            self.buffer[start..start + 4].copy_from_slice(&length.to_be_bytes());
        }
        self
    }

    pub async fn send_if_full(&mut self, connection: &mut PgConnection) -> Result<(), StoreError> {
        if self.buffer.len() >= BYTES_PER_COPY { self.send(connection).await } else { Ok(()) }
    }

    /// Sends the rest, and tells the planner what the table holds.
    pub async fn finish(&mut self, connection: &mut PgConnection) -> Result<(), StoreError> {
        self.send(connection).await?;
        sqlx::raw_sql(AssertSqlSafe(format!("ANALYZE {}", self.table))).execute(connection).await?;
        Ok(())
    }

    async fn send(&mut self, connection: &mut PgConnection) -> Result<(), StoreError> {
        self.buffer.extend_from_slice(&TRAILER);
        let mut copy = connection.copy_in_raw(&format!("COPY {} FROM STDIN (FORMAT binary)", self.table)).await?;
        copy.send(self.buffer.as_slice()).await?;
        copy.finish().await?;
        self.buffer.truncate(HEADER.len());
        Ok(())
    }
}
