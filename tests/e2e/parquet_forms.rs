//! Parquet as warehouses write it gives the result of the same table in CSV.

use parquet::{
    basic::Compression,
    column::writer::ColumnWriter,
    data_type::ByteArray,
    file::{properties::WriterProperties, writer::SerializedFileWriter},
    schema::parser::parse_message_type,
};

use crate::harness::Site;

/// A column's declaration, and its one value.
type ParquetCell<'a> = (&'a str, &'a [u8]);

const USER: ParquetCell = ("BINARY user_id (UTF8)", b"u");
const PRODUCT: ParquetCell = ("BINARY product_id (UTF8)", b"100");
const TIME: ParquetCell = ("BINARY timestamp (UTF8)", b"2025-06-01");

fn one_row(cells: &[ParquetCell], compression: Compression) -> Vec<u8> {
    let columns: String = cells.iter().map(|(column, _)| format!("REQUIRED {column};")).collect();
    let schema = parse_message_type(&format!("message row {{ {columns} }}")).unwrap();
    let properties = WriterProperties::builder().set_compression(compression).build();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), properties.into()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for (_, value) in cells {
        let (mut column, value) = (group.next_column().unwrap().unwrap(), ByteArray::from(value.to_vec()));
        match column.untyped() {
            ColumnWriter::ByteArrayColumnWriter(writer) => writer.write_batch(&[value], None, None).unwrap(),
            ColumnWriter::FixedLenByteArrayColumnWriter(writer) => {
                writer.write_batch(&[value.into()], None, None).unwrap()
            }
            _ => unreachable!("every cell is bytes"),
        };
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

fn plain(cells: &[ParquetCell]) -> Vec<u8> {
    one_row(cells, Compression::UNCOMPRESSED)
}

#[track_caller]
fn assert_reads_as(site: &Site, path: &str, user_product_and_event: &str) {
    let stored = |path| {
        site.ok(&["import", path]);
        site.sql(
            "WITH gone AS (DELETE FROM events RETURNING *) SELECT shopper, product_id, kind, occurred_at FROM gone",
        )
    };
    site.write("clean.csv", format!("user_id,product_id,event,timestamp\n{user_product_and_event},2025-06-01\n"));
    assert_eq!(stored(path), stored("clean.csv"), "{path}");
}

#[test]
fn typed_ids_read_as_their_text() {
    let site = Site::new();
    for (decimal, unscaled) in [("DECIMAL(9,0)", 100i32), ("DECIMAL(9,3)", 100_000)] {
        let column = format!("FIXED_LEN_BYTE_ARRAY (4) product_id ({decimal})");
        site.write("decimal.parquet", plain(&[USER, (&column, &unscaled.to_be_bytes()), TIME]));
        assert_reads_as(&site, "decimal.parquet", "u,100,purchase");
    }
    for (bytes, text) in [
        (&[0xfe; 16], "fefefefe-fefe-fefe-fefe-fefefefefefe"),
        (b"ABCDEFGHIJKLMNOP", "41424344-4546-4748-494a-4b4c4d4e4f50"),
    ] {
        site.write("uuid.parquet", plain(&[("FIXED_LEN_BYTE_ARRAY (16) user_id (UUID)", bytes), PRODUCT, TIME]));
        assert_reads_as(&site, "uuid.parquet", &format!("{text},100,purchase"));
    }
    site.write("bare.parquet", plain(&[("BINARY user_id", b"ABCDEFGHIJKLMNOP"), PRODUCT, TIME]));
    assert_reads_as(&site, "bare.parquet", "ABCDEFGHIJKLMNOP,100,purchase");
}

#[test]
fn what_is_not_text_matters_only_in_a_column_that_is_read() {
    let site = Site::new();
    let (thumbnail, delay) =
        (("BINARY thumbnail", &[0xff][..]), ("FIXED_LEN_BYTE_ARRAY (12) delay (INTERVAL)", &[0; 12][..]));
    site.write("wide.parquet", plain(&[thumbnail, delay, USER, PRODUCT, TIME]));
    assert_reads_as(&site, "wide.parquet", "u,100,purchase");
    site.write("hashed.parquet", plain(&[("BINARY user_id", &[0xff]), PRODUCT, TIME]));
    site.fails(&["import", "hashed.parquet"]).says(&["line 1", "the user_id is binary data"]);
}

#[test]
fn files_and_parts_are_found_as_other_programs_name_them() {
    let site = Site::new();
    site.write("unloaded/000000000000.bak", plain(&[USER, ("BINARY product_id (UTF8)", b"stale"), TIME]));
    site.write("spark/README.md", "Exported on Monday.");
    for (file, imported, event) in [
        ("events.parquet.gzip", "events.parquet.gzip", "purchase"),
        ("unloaded/000000000000", "unloaded", "purchase"),
        ("events/event=cart/data_0.parquet", "events", "cart"),
        ("spark/event=view/part-0.parquet", "spark", "view"),
    ] {
        site.write(file, one_row(&[USER, PRODUCT, TIME], Compression::BROTLI(Default::default())));
        assert_reads_as(&site, imported, &format!("u,100,{event}"));
    }
}

#[test]
fn a_typed_number_keeps_its_point_whatever_mark_the_text_has() {
    let site = Site::new();
    let price = ("FIXED_LEN_BYTE_ARRAY (4) price (DECIMAL(9,4))", &11_250i32.to_be_bytes()[..]);
    site.write("prices.parquet", plain(&[PRODUCT, price]));
    site.ok(&["import", "prices.parquet", "--decimal-mark", "comma"]);
    site.import("prices.jsonl", "{\"sku\": \"a\", \"price\": 1.125}\n{\"sku\": \"b\", \"price\": \"1,99\"}");
    assert_eq!(site.sql("SELECT price FROM products ORDER BY product_id"), "1.125\n1.125\n1.99");
}
