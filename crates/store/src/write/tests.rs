//! Seeded property tests of the merges: random writes to a real Postgres, beside a plain model of what they mean.

use std::collections::BTreeMap;

use chrono::DateTime;
use rand::prelude::*;
use standin_core::{
    Change,
    input::{Column, Origin, Record, RecordKind},
};
use tempfile::TempDir;

use crate::{DatabaseOptions, Replace, Store};

struct TestDatabase {
    store: Store,
    options: DatabaseOptions,
    _folder: TempDir,
}

type TestRow = Vec<(Column, String)>;

impl TestDatabase {
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let options = DatabaseOptions { home: Some(folder.path().into()), ..DatabaseOptions::default() };
        Self { store: Store::open(&options).await.unwrap(), options, _folder: folder }
    }

    /// Gives the number of records that changed.
    async fn write(&self, kind: RecordKind, files: &[&[TestRow]]) -> u64 {
        let mut write = self.store.begin_write().await.unwrap();
        for file in files {
            for cells in *file {
                let row = cells.iter().map(|(column, text)| (*column, Some(text.as_str()))).collect();
                let origin = Origin { as_of: DateTime::UNIX_EPOCH, folder: None };
                write.add(Record::parse(kind, &row, &origin).unwrap()).await.unwrap();
            }
            write.next_file();
        }
        write.commit(Replace::default()).await.unwrap().changed.values().sum()
    }

    async fn changes(&self) -> Vec<Change> {
        let mut changes = Vec::new();
        self.store.offer(|change| changes.push(change)).await.unwrap();
        changes
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        self.options.private_postgres().and_then(|postgres| postgres.stop()).ok();
    }
}

#[tokio::test]
async fn the_newest_stock_wins_in_whatever_order_it_arrives() {
    let (database, random) = (TestDatabase::new().await, &mut StdRng::seed_from_u64(1));
    let (mut rows, mut expected) = (Vec::new(), BTreeMap::new());
    for second in 0..200 {
        let (product, in_stock) = (random.random_range(0..15).to_string(), random.random_bool(0.5));
        expected.insert(product.clone(), in_stock);
        let time = (1_700_000_000 + second).to_string();
        rows.push(vec![
            (Column::ProductId, product),
            (Column::InStock, in_stock.to_string()),
            (Column::UpdatedAt, time),
        ]);
    }
    rows.shuffle(random);
    for part in rows.chunks(23) {
        database.write(RecordKind::Stock, &[part]).await;
    }
    let state = |change| match change {
        Change::Stock { product_id, in_stock, .. } => (product_id.to_string(), in_stock),
        other => panic!("{other:?}"),
    };
    assert_eq!(database.changes().await.into_iter().map(state).collect::<BTreeMap<_, _>>(), expected);
    assert_eq!(database.write(RecordKind::Stock, &[&rows]).await, 0);
}

#[tokio::test]
async fn product_patches_apply_in_order_within_and_across_writes() {
    let (database, random) = (TestDatabase::new().await, &mut StdRng::seed_from_u64(2));
    let mut expected = BTreeMap::<String, [Option<String>; 2]>::new();
    for _ in 0..8 {
        let mut rows = Vec::new();
        for _ in 0..20 {
            let id = random.random_range(0..10).to_string();
            let mut row = vec![(Column::ProductId, id.clone())];
            for (column, stored) in [Column::Title, Column::Brand].into_iter().zip(expected.entry(id).or_default()) {
                if let Some(text) = [None, Some(""), Some("a"), Some("b")].choose(random).unwrap() {
                    row.push((column, text.to_string()));
                    *stored = Some(text.to_string()).filter(|text| !text.is_empty());
                }
            }
            rows.push(row);
        }
        database.write(RecordKind::Products, &[&rows]).await;
        let fields = |change| match change {
            Change::Product(product) => {
                (product.id.to_string(), [product.title, product.brand].map(|text| text.map(Into::into)))
            }
            other => panic!("{other:?}"),
        };
        assert_eq!(database.changes().await.into_iter().map(fields).collect::<BTreeMap<_, _>>(), expected);
    }
}

#[tokio::test]
async fn an_events_lines_add_up_within_a_file_and_a_later_file_replaces_them() {
    let (database, random) = (TestDatabase::new().await, &mut StdRng::seed_from_u64(3));
    let mut expected = BTreeMap::new();
    for _ in 0..4 {
        let mut files = [Vec::new(), Vec::new()];
        for file in &mut files {
            let mut sums = BTreeMap::new();
            for _ in 0..30 {
                let (product, order, quantity) =
                    (random.random_range(0..8), random.random_range(0..4), random.random_range(1..4));
                *sums.entry((product.to_string(), order)).or_insert(0.0) += f64::from(quantity);
                let cells = [
                    (Column::UserId, 7),
                    (Column::ProductId, product),
                    (Column::OrderNumber, order),
                    (Column::Quantity, quantity),
                ];
                file.push(cells.map(|(column, number)| (column, number.to_string())).into());
            }
            expected.extend(sums);
        }
        database.write(RecordKind::Events, &[&files[0], &files[1]]).await;
        let query = sqlx::query_as::<_, (String, i32, f64)>("SELECT product_id, order_number, quantity FROM events");
        let stored = query.fetch_all(&database.store.pool).await.unwrap().into_iter();
        assert_eq!(stored.map(|(product, order, sum)| ((product, order), sum)).collect::<BTreeMap<_, _>>(), expected);
    }
}
