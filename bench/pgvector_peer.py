"""Substitutes as nearest neighbours in pgvector's HNSW index, with its default settings."""

import json
from collections.abc import Container
from pathlib import Path

import csv_files
import postgres
from load import SqlLoad
from postgres import Database
from process import Failed
from workbench import Workbench

# The vectors have length 1, so the inner product ranks as the cosine does, and costs less.
# Stock is a column, which spares the peer a join.
SET_UP = """
CREATE EXTENSION vector;
CREATE TABLE items (id integer PRIMARY KEY, product_id text, in_store boolean, embedding vector({dimensions}));
\\copy items FROM '{file}' (FORMAT csv, HEADER)
SET maintenance_work_mem = '1GB';
CREATE INDEX nearest ON items USING hnsw (embedding vector_ip_ops);
VACUUM ANALYZE items;
CHECKPOINT;
"""
NEAREST = """SELECT product_id, embedding <#> (SELECT embedding FROM items WHERE id = :id) AS distance
FROM items WHERE id <> :id {condition} ORDER BY distance LIMIT 10;"""


class Pgvector:
    def __init__(self, bench: Workbench, shop: Database, stocked: Container[str]) -> None:
        if not bench.options.pgvector:
            raise Failed("this row needs --pgvector DIR, a Postgres installation that has the extension")
        self.programs: Path = bench.options.pgvector / "bin"
        server = bench.enter_context(postgres.running(bench.standin, bench.work / "pgvector", self.programs))
        exported, file = bench.work / "embeddings.jsonl", bench.work / "embeddings.csv"
        shop.standin("export", "embeddings", exported)
        vectors = [json.loads(line) for line in exported.read_text().splitlines()]
        self.count = len(vectors)

        def index(marker: Path) -> None:
            rows = ((i, v["product_id"], v["product_id"] in stocked, v["embedding"]) for i, v in enumerate(vectors))
            csv_files.write(file, ["id", "product_id", "in_store", "embedding"], rows)
            server.create("items").sql(SET_UP.format(dimensions=len(vectors[0]["embedding"]), file=file))
            marker.touch()

        model = shop.sql("SELECT version FROM active_models WHERE task = 'substitutes'").output.strip()
        bench.kept(f"pgvector/indexed-model-{model}", index)
        self.database = Database(server, "items")

    def load(self, in_store: bool) -> SqlLoad:
        query = NEAREST.format(condition="AND in_store" if in_store else "")
        scan = "relaxed_order" if in_store else "off"
        self.database.sql(
            f"ALTER DATABASE items SET hnsw.iterative_scan = {scan}; ALTER DATABASE items SET enable_seqscan = off"
        )
        if "using nearest" not in self.database.sql(f"\\set id 0\nEXPLAIN {query}").output:
            raise Failed("Postgres does not use the HNSW index")
        return SqlLoad(self.programs / "pgbench", self.database, f"\\set id random(0, {self.count - 1})\n{query}")
